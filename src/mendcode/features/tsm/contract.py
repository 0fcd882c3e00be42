"""The results of the `tsm` methods. Each takes a place, whose environment says which terminal the user is in."""

from typing import Literal, TypedDict

MUXES = ("tmux", "kitty", "wezterm")


class Status(TypedDict):
    """Of `tsm.status`, `tsm.setup`, `tsm.activate`, `tsm.deactivate` and `tsm.remove`."""

    mux: str | None  # None until it is set up
    isActive: bool
    installed: list[str]
    text: str


class Check(TypedDict):
    subject: str
    status: Literal["ok", "info", "warning", "error"]
    text: str


class Diagnosis(TypedDict):
    """Of `tsm.doctor`."""

    ok: bool  # a window can be opened from here
    checks: list[Check]


class Worktree(TypedDict):
    """`tsm.worktrees` gives a list of them."""

    name: str
    path: str
    isCurrent: bool


class Opened(TypedDict):
    """Of `tsm.open`."""

    mux: str
    directory: str
    session: str | None  # None for a new chat, which becomes a session with its first message
    attach: str | None  # the command that shows the window, if it is not in view
    lacking: list[str]  # the caller's key and address variables that the window has not got
    text: str
    warning: str | None
