"""What the keys of the two pages do."""

import time

from mendcode.api.client import UserError
from mendcode.api.client.board_page import BoardPage
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.board import Board, Item
from mendcode.features.script_workflows.contract import Details, Summary
from mendcode.features.script_workflows.page import actions, boards, starting

_ACTIONS = {"p": actions.pause, "r": actions.resume, "b": actions.budget, "v": actions.verify, "x": actions.cancel}
_ON_A_RUN = {
    "a": "answer its question; without one, apply its merged work. You see the command or the diff first",
    "p": "pause it",
    "r": "resume it",
    "b": "change its budget. If that had paused it, it goes on",
    "v": "verify it against its contract again",
    "x": "cancel it; once it has ended, remove it",
    "o": "open the session that it was started in",
}
_ON_THE_LIST = {"enter": "open the run", "n": "start a workflow", **_ON_A_RUN}
_ON_ITS_PAGE = {"enter": "open the chosen agent's session", **_ON_A_RUN, "i": "its script, worktrees and session"}


class RunsPage(BoardPage):
    keys = _ON_THE_LIST
    opens_boards = True

    def __init__(self, terminal: Terminal, runs: list[Summary]) -> None:
        super().__init__(terminal, boards.of_runs(runs))

    async def read(self) -> Board:
        return boards.of_runs(await actions.runs(self.terminal))

    async def act(self, key: str, item: Item | None) -> None:
        if key == "n":
            if started := await starting.start(self.terminal):
                await self.descend(RunPage(self.terminal, await actions.details(self.terminal, started["id"])))
        elif not item:
            raise UserError("There is no run. n starts one.")
        elif key == "enter":
            await self.descend(RunPage(self.terminal, await actions.details(self.terminal, item.key)))
        else:
            await _act_on(self, key, await actions.details(self.terminal, item.key))


class RunPage(BoardPage):
    keys = _ON_ITS_PAGE

    def __init__(self, terminal: Terminal, run: Details) -> None:
        super().__init__(terminal, boards.of_run(run, time.time()))
        self._run = run

    async def read(self) -> Board:
        self._run = await actions.details(self.terminal, self._run["id"])
        return boards.of_run(self._run, time.time())

    async def act(self, key: str, item: Item | None) -> None:
        run = self._run
        if key == "i":
            await self.explain("About this run", boards.about(run))
        elif key in ("a", "enter") and item and (question := boards.question_of(run, item.key)):
            await actions.answer(self.terminal, run, question)
        elif key != "enter":
            if await _act_on(self, key, run):
                self.close()
        elif session := _session_of(run, item):
            await self.open_session(session)
        elif item and item.state == boards.RUNS["waiting"]:
            await actions.answer(self.terminal, run)
        else:
            raise UserError("Only an agent that has started has a session.")


async def _act_on(page: BoardPage, key: str, run: Details) -> bool:
    """Whether the run was removed."""
    if key == "o":
        await page.open_session(run["session"])
    elif key == "a":
        await (actions.apply if run["integration"] and not run["questions"] else actions.answer)(page.terminal, run)
    elif key == "x" and not boards.is_open(run):
        return await actions.remove(page.terminal, run)
    else:
        await _ACTIONS[key](page.terminal, run)
    return False


def _session_of(run: Details, item: Item | None) -> str:
    sessions = {str(each["number"]): each["session"] for each in run["calls"]}
    sessions[boards.VERDICT] = run["verdict"]["auditor"] if run["verdict"] else ""
    return sessions.get(item.key, "") if item else ""
