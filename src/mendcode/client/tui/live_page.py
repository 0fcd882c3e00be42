"""A feature's interactive page, as a dialog."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from mendcode.api.client.page import Click, LivePage
from mendcode.api.ui.rows import Action, Row
from mendcode.api.ui.slots import Room
from mendcode.client.tui.dialogs import Dialog
from mendcode.client.tui.inputs import Key, Mouse
from mendcode.client.workbench import Workbench


class LiveDialog(Dialog[None]):
    covers_all = is_live = True

    def __init__(self, workbench: Workbench, page: LivePage, wait_for: Callable[[asyncio.Task[None]], None]) -> None:
        """`wait_for` holds the next keys back for a handler."""
        super().__init__(workbench)
        self._page, self._wait_for, self._draw = page, wait_for, workbench.extending.drawing(page.draw)
        self._tasks = [workbench.spawn(page.follow()), workbench.spawn(self._until_closed())]

    def finish(self, result: None) -> None:
        self._page.close()
        for task in self._tasks:
            task.cancel()
        super().finish(result)

    def key(self, key: Key) -> None:
        if key.name == "ctrl+c":
            self.finish(None)
        else:
            self._handle(self._page.key(key.name))

    def paste(self, text: str) -> None:
        self._handle(self._page.paste(text))

    def click(self, mouse: Mouse, action: Action | None, *, is_double: bool) -> None:
        self._handle(self._page.click(Click(mouse.x, mouse.y, action, is_double)))

    def wheel(self, mouse: Mouse, count: int) -> bool:
        self._page.wheel(mouse.x, mouse.y, count)
        return True

    def draw(self, room: Room) -> Sequence[Row]:
        return self._draw(room)

    def _handle(self, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            await work
            if self._page.closed.is_set():  # at once, since the keys that waited are no longer the page's
                self.finish(None)

        self._wait_for(self.workbench.spawn(run()))

    async def _until_closed(self) -> None:
        await self._page.closed.wait()
        self.finish(None)
