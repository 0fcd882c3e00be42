"""Git calls that change something, on the user's request. A repository's code runs only if the project is trusted."""

from __future__ import annotations

import os
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import anyio
import anyio.to_thread

from mendcode.system import git
from mendcode.system.errors import UserError
from mendcode.system.paths import without_project
from mendcode.system.text import clip, printable

if TYPE_CHECKING:
    from mendcode.system.child import Child
    from mendcode.system.secrets import Mask
    from mendcode.system.spawning import Spawn

_KEPT_BYTES, _SHOWN_BYTES = 256 << 10, 32 << 10
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
# With the client's GPG_TTY, pinentry would draw over the terminal's own screen.
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "false", "GPG_TTY": os.devnull, "NO_COLOR": "1"}
_NO_HOOKS = ("core.fsmonitor=false", "core.hooksPath=/dev/null")
_NO_CODE = (
    *(*_NO_HOOKS, "protocol.allow=never", "submodule.recurse=false"),
    *("maintenance.auto=false", "gc.auto=0", "rerere.enabled=false", "commit.verbose=false"),
)
_WANTS_TERMINAL = re.compile(
    r"(?i)/dev/tty|not a (tty|terminal)|no tty|terminal prompts disabled|pinentry|passphrase|failed to sign"
    r"|inappropriate ioctl|permission denied \(|host key verification failed|could not read (username|password)"
)


class Project(Protocol):
    @property
    def project(self) -> Path: ...

    @property
    def environment(self) -> Mapping[str, str]: ...

    @property
    def is_trusted(self) -> bool: ...

    def program(self, name: str) -> str | None: ...


class Host(Protocol):
    """The part of a feature's `Context` that is needed here."""

    @property
    def workspace(self) -> Project: ...

    @property
    def mask(self) -> Mask: ...

    def quietly(self, work: Callable[[], Awaitable[None]]) -> None: ...

    def rehouse(self, folder: Path, directory: Path) -> None: ...

    @property
    def spawn(self) -> Spawn: ...


class Done(NamedTuple):
    status: int
    output: str  # both streams, masked and fit to be shown

    @property
    def wants_terminal(self) -> bool:
        return bool(self.status and _WANTS_TERMINAL.search(self.output[-4000:]))


class Call(NamedTuple):
    argv: list[str]
    variables: dict[str, str]  # on top of the client's


class Setting(NamedTuple):
    scope: str
    key: str
    value: str


class Git:
    def __init__(self, host: Host, root: Path | None = None, *, runs_hooks: bool = True) -> None:
        self._host, self._workspace = host, host.workspace
        self._runs_hooks = runs_hooks
        self.root, self.environment = root or host.workspace.project, host.workspace.environment
        self._output = bytearray()
        if not (program := self._workspace.program("git")):
            raise UserError("git was not found on PATH.")
        if name := next((name for name in _ELSEWHERE if name in self.environment), None):
            raise UserError(f"{name} is set, so git might change another repository. Start mendcode without it.")
        self._program = program

    async def call(self, *arguments: str) -> Call:
        if self._workspace.is_trusted and self._runs_hooks:
            return Call([self._program, "-C", str(self.root), *arguments], {})
        if self._workspace.is_trusted:
            options = await anyio.to_thread.run_sync(_without_hooks, self.root, self.environment)
            return Call([self._program, "-C", str(self.root), *options, *arguments], {"MENDCODE_NOTHING": ""})
        restraints = await anyio.to_thread.run_sync(_restraints, self.root, self.environment)
        path = without_project(self.environment, self._workspace.project).get("PATH", os.defpath)
        variables = {"PATH": path, "GIT_ALLOW_PROTOCOL": "", "MENDCODE_NOTHING": ""}
        return Call([self._program, "-C", str(self.root), *restraints, *arguments], variables)

    async def run(self, *arguments: str, given: bytes = b"", variables: Mapping[str, str] | None = None) -> str:
        """What it printed. Raises `UserError` if it fails."""
        call = await self.call(*arguments)
        done = await self.attempt(Call(call.argv, {**call.variables, **(variables or {})}), given)
        if done.status:
            raise UserError(f"git {arguments[0]} failed: {clip(done.output, 1000)}")
        return done.output

    async def attempt(self, call: Call, given: bytes = b"") -> Done:
        output = self._output = bytearray()

        def keep(data: bytes) -> None:
            output.extend(data)
            del output[_KEPT_BYTES:-_KEPT_BYTES]

        variables = _UNATTENDED | call.variables
        child = self._host.spawn(call.argv, keep, directory=self.root, variables=variables, takes_input=bool(given))
        try:
            await feed(child, given)
            status = await child.wait()
        except BaseException:
            await child.stop()
            raise
        if child.has_survivors():  # such as gpg-agent, or a hook's job in the background
            self._host.quietly(lambda: _see_out(child))
        else:
            await child.stop()
        return Done(status, self.output())

    def output(self) -> str:
        """Of the latest call, so far. Of a line that was redrawn, only its last state."""
        lines = self._output.decode(errors="replace").split("\n")
        text = printable("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))
        return clip(self._host.mask(text).strip("\n"), _SHOWN_BYTES)


def settings(root: Path, environment: Mapping[str, str]) -> list[Setting]:
    """Git's configuration from its files. A later one wins. It blocks."""
    words = os.fsdecode(git.read(["config", "--list", "--show-scope", "-z"], root, environment)).split("\0")
    pairs = zip(words[::2], words[1::2], strict=False)
    return [Setting(scope, *entry.partition("\n")[::2]) for scope, entry in pairs if scope != "command"]


def hooks(names: Collection[str], root: Path, environment: Mapping[str, str]) -> list[str]:
    """Those of the named hooks that git would run. It blocks."""
    configured = settings(root, environment)
    if written := {each.key: each.value for each in configured}.get("core.hookspath"):
        folder = root / re.sub(r"^~(?=/|$)", lambda _: environment.get("HOME", "~"), written)
    else:
        folder = root / os.fsdecode(git.read(["rev-parse", "--git-common-dir"], root, environment)[:-1]) / "hooks"
    events = {each.value for each in configured if re.fullmatch(r"hook\..+\.event", each.key)}
    return [name for name in names if name in events or os.access(folder / name, os.X_OK)]


def filters(paths: Sequence[bytes], root: Path, environment: Mapping[str, str]) -> list[str]:
    """The filters that git would pass these files through. It blocks."""
    defined = {each.key.rpartition(".")[0] for each in settings(root, environment) if each.key.startswith("filter.")}
    if not defined:
        return []
    given = b"".join(path + b"\0" for path in paths)
    words = os.fsdecode(git.read(["check-attr", "-z", "--stdin", "filter"], root, environment, given=given)).split("\0")
    return sorted(name for name in set(words[2::3]) if f"filter.{name}" in defined)


def _without_hooks(root: Path, environment: Mapping[str, str]) -> list[str]:
    configured = (each for each in git.without_programs(root, environment) if "=hook." in each)
    return [*(word for each in _NO_HOOKS for word in ("-c", each)), *configured]


def _restraints(root: Path, environment: Mapping[str, str]) -> list[str]:
    return [*(word for each in _NO_CODE for word in ("-c", each)), *git.without_programs(root, environment)]


async def feed(child: Child, given: bytes) -> None:
    sent = 0
    try:
        while sent < len(given):
            sent += (count := child.write(given[sent : sent + (1 << 16)]))
            await anyio.sleep(0 if count else 0.005)
    except BrokenPipeError:  # its exit status will say why
        pass
    child.close_input()


async def _see_out(child: Child) -> None:
    try:
        await child.wait_for_survivors()
    finally:
        await child.stop()
