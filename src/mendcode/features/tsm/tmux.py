"""A window in the tmux server that the caller is in, or else in the default server's session `mendcode`."""

import re
from collections.abc import Sequence
from pathlib import Path

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.tsm.mux import Window, environment_of
from mendcode.system import outliving
from mendcode.system.secrets import Mask
from mendcode.system.text import one_line

_SESSION = "mendcode"
_OLDEST = (3, 2)  # for `new-session -e` and `remain-on-exit failed`
Command = Sequence[str]


class Tmux:
    def __init__(self, program: str, workspace: Workspace) -> None:
        self._program, self._workspace, self._environment = program, workspace, environment_of(workspace)
        # SOCKET,PID,SESSION. tmux itself would cut the socket's path at its first comma.
        self._socket = self._environment.get("TMUX", "").rsplit(",", 2)[0]

    def check(self) -> str:
        version = outliving.version(self._program, "-V", self._environment)
        if (found := re.search(r"(\d+)\.(\d+)", version)) and (int(found[1]), int(found[2])) < _OLDEST:
            raise UserError(f"{version} is too old. Install tmux {_OLDEST[0]}.{_OLDEST[1]} or later.")
        if not self._socket:
            return f"{version}. You are outside it, so windows go in its session “{_SESSION}”."
        if not self._has_server():
            raise UserError(f"$TMUX names {self._socket}, where no tmux server answers. Unset TMUX, or start tmux.")
        return f"{version}. You are inside it, so windows open beside this one."

    def lacking(self) -> list[str]:
        """A window gets its server's environment. Only argv could add to that, where every user could read a key."""
        if not self._has_server():  # then one starts, with the caller's
            return []
        lines = self._run(["show-environment", "-g"]).output.splitlines()
        if self._socket or self._has_session():
            lines += self._run(["show-environment", *self._target()]).output.splitlines()
        # A line `-NAME` takes a variable away.
        theirs = dict(line.removeprefix("-").partition("=")[::2] for line in lines)
        return [name for name in self._private_names() if theirs.get(name) != self._environment[name]]

    def open(self, window: Window) -> str | None:
        if self._socket or self._has_session():
            first = ["new-window", *self._target()]
        else:
            first = ["new-session", "-d", "-s", _SESSION]
        # The name is a format. So is `-c`, and not every path can be escaped there: the client's own directory serves.
        first += ["-n", window.name.replace("#", "##"), *self._settings(), "--", *window.argv]
        # So that a mendcode which cannot start leaves its reason on the screen.
        staying = ["set-option", "-w", *self._target(), "remain-on-exit", "failed"]
        done = self._run(first, staying, directory=window.directory)
        if done.status:
            raise UserError(f"tmux could not open the window: {one_line(done.errors, 300)}. See /tsm doctor.")
        return None if self._socket else f"tmux attach -t {_SESSION}"

    def _private_names(self) -> list[str]:
        """Those that the caller has, of the variables that hold a key or say where it is sent."""
        settings = self._workspace.settings
        addresses = (entry.get("baseUrlEnv", "") for entry in settings["providers"].values())
        names = {*self._workspace.withheld, *settings["shell"]["passEnv"], *addresses}
        return sorted(name for name in names if self._environment.get(name))

    def _settings(self) -> list[str]:
        """The caller's MENDCODE_ variables, since one may set a cap or the sandbox."""
        private, mask = self._private_names(), Mask({})
        ours = {name: value for name, value in self._environment.items() if name.startswith("MENDCODE_")}
        # An address may have a password in it.
        plain = {name: value for name, value in ours.items() if mask(value) == value and "://" not in value}
        return [f"-e{name}={value}" for name, value in plain.items() if name not in private]

    def _target(self) -> list[str]:
        """Inside, tmux finds the caller's session by $TMUX_PANE."""
        return [] if self._socket else ["-t", f"={_SESSION}:"]

    def _has_server(self) -> bool:
        return not self._run(["show-options", "-s", "exit-empty"]).status

    def _has_session(self) -> bool:
        return not self._run(["has-session", *self._target()]).status

    def _run(self, *commands: Command, directory: Path | None = None) -> outliving.Ended:
        # Without -u, it writes `_` for all but ASCII unless the locale says UTF-8.
        argv = [self._program, "-u", *(["-S", self._socket] if self._socket else [])]
        for command in commands:
            argv += [*map(_literal, command), ";"]
        return outliving.run(argv[:-1], self._environment, directory, self._workspace.umask)


def _literal(word: str) -> str:
    """tmux ends a command at any argument that ends with a semicolon."""
    return f"{word[:-1]}\\;" if word.endswith(";") else word
