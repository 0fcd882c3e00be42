"""What the keys of the two pages do."""

import time

from mendcode.api.client import UserError
from mendcode.api.client.board_page import BoardPage
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.board import Board, Item
from mendcode.features.loops.contract import ENDED, Details, Summary
from mendcode.features.loops.page import actions, boards, creating

_ACTIONS = {"p": actions.pause, "r": actions.resume, "b": actions.budget, "x": actions.cancel}
_ON_A_LOOP = {
    "w": "wake it for a run now",
    "p": "pause it",
    "r": "resume it",
    "b": "change its budget. If that had stopped it, it goes on",
    "x": "cancel it; once it has ended, remove it",
    "o": "open its own session, where its runs ask you",
}
_ON_THE_LIST = {"enter": "open the loop", "n": "create a loop", **_ON_A_LOOP}
_ON_ITS_PAGE = {"enter": "open the chosen run's session", **_ON_A_LOOP, "i": "its objective, goal, model and worktree"}


class LoopsPage(BoardPage):
    keys = _ON_THE_LIST
    opens_boards = True

    def __init__(self, terminal: Terminal, loops: list[Summary]) -> None:
        super().__init__(terminal, boards.of_loops(loops, time.time()))

    async def read(self) -> Board:
        return boards.of_loops(await actions.loops(self.terminal), time.time())

    async def act(self, key: str, item: Item | None) -> None:
        if key == "n":
            if created := await creating.guided(self.terminal):
                await self.descend(LoopPage(self.terminal, await actions.details(self.terminal, created["id"])))
        elif not item:
            raise UserError("There is no loop. n creates one.")
        elif key == "enter":
            await self.descend(LoopPage(self.terminal, await actions.details(self.terminal, item.key)))
        else:
            await _act_on(self, key, await actions.details(self.terminal, item.key))


class LoopPage(BoardPage):
    keys = _ON_ITS_PAGE

    def __init__(self, terminal: Terminal, loop: Details) -> None:
        super().__init__(terminal, boards.of_loop(loop, time.time()))
        self._loop = loop

    async def read(self) -> Board:
        self._loop = await actions.details(self.terminal, self._loop["id"])
        return boards.of_loop(self._loop, time.time())

    async def act(self, key: str, item: Item | None) -> None:
        if key == "i":
            await self.explain("About this loop", boards.about(self._loop))
        elif key != "enter":
            if await _act_on(self, key, self._loop):
                self.close()
        elif session := item and {str(each["number"]): each["session"] for each in self._loop["runs"]}.get(item.key):
            await self.open_session(session)
        else:
            raise UserError("That run has no session." if item else "It has not run yet.")


async def _act_on(page: BoardPage, key: str, loop: Summary) -> bool:
    """Whether the loop was removed."""
    if key == "o":
        await page.open_session(loop["session"])
    elif key == "w":
        await actions.run_now(page.terminal, loop)
    elif key == "x" and loop["status"] in ENDED:
        return await actions.remove(page.terminal, loop)
    else:
        await _ACTIONS[key](page.terminal, loop)
    return False
