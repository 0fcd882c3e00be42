"""What tmux, kitty and WezTerm have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from mendcode.api.daemon import Workspace
from mendcode.system.paths import without_project


class Window(NamedTuple):
    name: str
    directory: Path
    argv: Sequence[str]


class Mux(Protocol):
    """One of the programs, for one caller. Its methods block, and raise `UserError`."""

    def check(self) -> str:
        """Its version, and where a window would appear. Raises if something is in the way."""

    def lacking(self) -> list[str]:
        """The caller's key and address variables that a window would not have."""

    def open(self, window: Window) -> str | None:
        """Returns the command that shows the window, if it is not in view."""


def environment_of(workspace: Workspace) -> dict[str, str]:
    """The caller's own, so without hidden values. These programs run others from PATH, so it has no project's."""
    return without_project(workspace.environment, workspace.project)
