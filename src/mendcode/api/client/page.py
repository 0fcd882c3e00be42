"""A page that fills the screen and takes the keys and the mouse. A feature subclasses it, for `Screen.browse`."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from mendcode.api.ui.rows import Action, Row
from mendcode.api.ui.slots import Room

_FROM_COLUMNS, _MOST_COLUMNS = 100, 130


class Click(NamedTuple):
    x: int
    y: int
    action: Action | None = None  # of the span there. The screen itself does `key`, `copy` and `open`
    is_double: bool = False


class LivePage:
    """Inputs come in order: the next key waits until a handler returns, opens a dialog, or has taken a second.

    The page is drawn again after each. A handler may await the screen's dialogs, which open on top, and raise
    `UserError` to show a message. An approval or a question waits until the page closes, and a bar says so.
    """

    # Kept up to date for a page that `Screen.show_beside` shows, which must make plain where typing goes.
    has_keys = True
    focus_key = ""  # moves the keys between the page and the prompt
    # One that stays beside the conversation until it closes itself. Esc and Ctrl+C only give the prompt the keys.
    is_lasting = False
    name = "the page"  # in a notice

    def __init__(self) -> None:
        self.closed = asyncio.Event()

    def close(self) -> None:
        self.closed.set()

    def columns(self, width: int) -> int:
        """Its share of the screen beside the conversation, with its edge; none if that is too narrow to share."""
        return min(width // 2, _MOST_COLUMNS) if width >= _FROM_COLUMNS else 0

    def draw(self, room: Room) -> Sequence[Row]:
        """Called for every frame, so make only the rows in view. The last is for hints: a dialog covers it."""
        raise NotImplementedError

    async def key(self, name: str) -> None:
        """A name such as `enter` or `ctrl+d`, or the character typed. Ctrl+C never arrives: it closes the page."""
        if name in ("escape", "q"):
            self.close()

    async def paste(self, text: str) -> None:
        pass

    async def click(self, click: Click) -> None:
        pass

    def wheel(self, x: int, y: int, lines: int) -> None:
        """Downwards if `lines` is positive."""

    async def follow(self) -> None:
        """Runs from when the page opens, and is cancelled when it closes. Call `Screen.redraw` after a change."""

    async def converse(self) -> None:
        """All that the plain screen calls: the same job through `pick`, `ask`, `show` and `notify`."""
        raise NotImplementedError
