"""The programs that can open a window, and which of them the caller has."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.tsm.emulators import Emulator, kitty_arguments, wezterm_arguments
from mendcode.features.tsm.mux import Mux
from mendcode.features.tsm.tmux import Tmux
from mendcode.system.errors import UsageError


class _Kind(NamedTuple):
    make: Callable[[str, Workspace], Mux]
    inside: str  # the variable that it sets in its windows


_KINDS = {
    "tmux": _Kind(Tmux, "TMUX"),
    "kitty": _Kind(partial(Emulator, kitty_arguments), "KITTY_WINDOW_ID"),
    "wezterm": _Kind(partial(Emulator, wezterm_arguments), "WEZTERM_PANE"),
}


def installed(workspace: Workspace) -> list[str]:
    return [name for name in _KINDS if workspace.program(name)]


def named(name: str, workspace: Workspace) -> Mux:
    if name not in _KINDS:
        raise UsageError(f"{name[:40]!r} is not a terminal that can be opened. Choose one of: {', '.join(_KINDS)}.")
    if not (program := workspace.program(name)):
        others = f", or activate {' or '.join(found)}" if (found := installed(workspace)) else ""
        raise UserError(f"{name} is not on your PATH, outside this project. Install it{others}.")
    return _KINDS[name].make(program, workspace)


def likeliest(workspace: Workspace) -> str:
    """The one that the caller is in, else the first that is installed."""
    if not (found := installed(workspace)):
        raise UserError(f"None of {', '.join(_KINDS)} is on your PATH, outside this project. Install one.")
    return next((name for name in found if workspace.environment.get(_KINDS[name].inside)), found[0])
