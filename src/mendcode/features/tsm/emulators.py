"""kitty and WezTerm. Each window is a process of its own, so it needs no remote control and gets the caller's keys."""

from collections.abc import Callable
from typing import NamedTuple

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.tsm.mux import Window, environment_of
from mendcode.system import desktop, outliving
from mendcode.system.text import one_line

# They describe the caller's terminal, and would mislead the programs in the new one.
_OF_THE_OLD_WINDOW = {"TMUX", "TMUX_PANE", "STY", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES"}
_OF_THE_OLD_WINDOW |= {"KITTY_WINDOW_ID", "KITTY_PID", "KITTY_LISTEN_ON", "WEZTERM_PANE", "WEZTERM_UNIX_SOCKET"}


def kitty_arguments(window: Window) -> list[str]:
    """It starts in its own directory. `--title` would override the title that mendcode keeps up to date."""
    return [*window.argv]


def wezterm_arguments(window: Window) -> list[str]:
    return ["start", "--always-new-process", "--cwd", str(window.directory), "--", *window.argv]


class Emulator(NamedTuple):
    arguments: Callable[[Window], list[str]]
    program: str
    workspace: Workspace

    def check(self) -> str:
        version = outliving.version(self.program, "--version", self._environment())
        if not desktop.has_display(self.workspace.environment):
            raise UserError(f"{version} has no display to open a window on. Use a desktop's terminal, or tmux.")
        return f"{version}. Windows open on your desktop."

    def lacking(self) -> list[str]:
        return []

    def open(self, window: Window) -> None:
        argv = [self.program, *self.arguments(window)]
        ended = outliving.start(argv, self._environment(), window.directory, self.workspace.umask)
        if ended and ended.status:
            said = one_line(ended.errors[-300:], 300) or f"exit status {ended.status}"
            raise UserError(f"{self.program} could not open the window: {said.rstrip('.')}. See /tsm doctor.")

    def _environment(self) -> dict[str, str]:
        return {name: value for name, value in environment_of(self.workspace).items() if name not in _OF_THE_OLD_WINDOW}
