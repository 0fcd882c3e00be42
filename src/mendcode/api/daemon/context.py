"""What a feature may do in one session."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from mendcode.protocol.events import Event
from mendcode.system.errors import UserError
from mendcode.system.paths import real

if TYPE_CHECKING:
    from mendcode.api.daemon.tools import ToolSpec
    from mendcode.system.child import Child
    from mendcode.system.http import Http

T = TypeVar("T")


@dataclass(frozen=True)
class Workspace:
    """Where a turn runs, and with which settings."""

    directory: Path
    project: Path  # the boundary for permissions: the enclosing git work tree, else the directory
    data: Path
    settings: Mapping[str, Any]
    features: frozenset[str]  # the ids that are on
    environment: Mapping[str, str] = field(repr=False)  # the client's, keys included
    umask: int  # the client's
    credential_names: frozenset[str]  # the variables that hold providers' keys
    own_settings: Mapping[str, Any]  # as they would be without the project's file
    settings_files: tuple[Path, ...]

    def resolve(self, path: str) -> Path:
        """The real location of a path that the model wrote."""
        if "\0" in path:
            raise UserError("A path cannot contain a NUL character.")
        if (path == "~" or path.startswith("~/")) and (home := self.environment.get("HOME")):
            path = home + path[1:]
        return real(self.directory / path)

    def shown(self, path: Path) -> str:
        """The path as the model should write it."""
        return str(path.relative_to(self.directory) if path.is_relative_to(self.directory) else path)


class Question(NamedTuple):
    text: str
    options: Sequence[str] = ()


class Log(Protocol):
    """A session's events. Name your own `feature.what`, and give them a `text` that can be shown without you."""

    def append(self, event: Event, blobs: Sequence[bytes] = ()) -> Event:
        """Store an event, with the blobs that it refers to by `blob_name`."""

    def broadcast(self, event: Event) -> None:
        """Show an event to attached clients without storing it."""

    def notify(self, level: Literal["info", "warning"], text: str) -> None:
        """Tell the user something that the model does not see."""

    async def read(self, after: int = 0) -> list[Event]: ...

    def blob(self, name: str) -> bytes: ...


class Context(Protocol):
    """One feature's capabilities in one session."""

    @property
    def session(self) -> str: ...

    @property
    def workspace(self) -> Workspace: ...

    @property
    def log(self) -> Log: ...

    @property
    def http(self) -> Http: ...

    @property
    def headless(self) -> bool:
        """Nobody will answer a question in this turn."""

    def scratch(self) -> Path:
        """A folder for the session's long outputs. The model may read it; old files are pruned."""

    def state(self, kind: Callable[[], T]) -> T:
        """An object made on first use and kept until the session is unloaded or the feature switched off."""

    def spawn(
        self,
        argv: Sequence[str],
        on_output: Callable[[bytes], None],
        *,
        directory: Path | None = None,
        variables: Mapping[str, str] | None = None,
        takes_input: bool = False,
        pass_fds: Sequence[int] = (),
    ) -> Child:
        """Start a process with the client's environment, less provider keys. It cannot outlive the daemon."""

    def background(self, label: str, work: Callable[[], Awaitable[None]], *, standing: bool = False) -> None:
        """Run work that outlives the turn. Standing work also keeps a daemon that exits when idle alive."""

    def wake(self, text: str) -> None:
        """Tell the model something: at its next step, or in a new turn when the session is idle."""

    def progress(self, text: str) -> None:
        """Show live output of the running tool call."""

    async def ask(self, question: Question) -> str | None:
        """The user's answer; None when nobody can or will give one."""

    def may_read(self, path: Path) -> bool:
        """False when a deny rule covers the path. For tools that walk a folder."""

    def tools(self) -> list[ToolSpec[Any]]:
        """Every tool that is on, sorted by name. This imports them all."""
