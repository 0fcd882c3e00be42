"""One tab of the Git page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mendcode.api.client.page import Click
from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import Hints, Room

if TYPE_CHECKING:
    from mendcode.features.git_hub.hub import Hub


class Tab:
    """Made when it is first shown. `arguments` are the words after the command; raise `UsageError` for bad ones."""

    needs_repository = True  # without one the page says so, and calls nothing here

    def __init__(self, hub: Hub, arguments: str) -> None:
        self.hub, self.terminal, self.screen = hub, hub.terminal, hub.terminal.screen

    async def refresh(self) -> None:
        """Before it is first drawn, after each of the agent's tool calls, and every few seconds. Never two at once.

        A `UserError` is shown in place of the tab.
        """

    def draw(self, room: Room) -> Sequence[Row]:
        """The rows between the tabs and the hints."""
        raise NotImplementedError

    def hints(self) -> Hints:
        """The most useful first: those that do not fit are dropped from the end."""
        return ()

    def keys(self) -> Hints:
        """All of them, for `?`."""
        return self.hints()

    async def key(self, name: str) -> bool:
        """False leaves it to the page: tab, shift+tab, 1 to 3, ?, q and escape."""
        return False

    async def click(self, click: Click) -> None:
        """Its `y` counts from the tab's first row."""

    def wheel(self, x: int, y: int, lines: int) -> None:
        pass

    async def turn_to(self, path: str) -> None:
        """Select a file that another tab has selected."""

    async def may_close(self) -> bool:
        """Asked of every tab that was shown, except on Ctrl+C."""
        return True

    async def converse(self) -> None:
        """The tab in the plain screen, after one `refresh`."""
        raise NotImplementedError
