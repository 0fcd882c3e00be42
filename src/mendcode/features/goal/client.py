"""/goal."""

import os
from collections.abc import Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Report
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Check
from mendcode.features.goal import words as wording
from mendcode.features.goal.arguments import parse
from mendcode.features.goal.contract import Goal

_NONE = 'There is no goal. Set one, as in: /goal fix the parser --check "pytest -q"'
_ACTIONS = [
    Word("pause", "Start no further turn"),
    Word("resume", "Go on with it"),
    Word("budget", "Change its limits", needs_more=True),
    Word("clear", "Drop it"),
]
_LIMITS = [
    Word("--turns", "Such as 30, +10 or off", needs_more=True),
    Word("--tokens", "Such as 2m, +500k or off", needs_more=True),
    Word("--usd", "Such as 5, +2.50 or off", needs_more=True),
    Word("--minutes", "Such as 30, +10, 2h or off", needs_more=True),
]


async def goal(terminal: Terminal, written: str) -> None:
    request, chat = parse(written), terminal.chat
    wanted: dict[str, Any] = {"budget": request.budget} if request.budget else {}
    if request.action == "set":
        await chat.require()
        wanted |= {"objective": request.objective, "checks": request.checks, "criteria": request.criteria}
    elif not chat.id:
        raise UserError(_NONE)
    if request.action != "status":
        await chat.call(f"goal.{request.action}", **wanted, clientRequestId=os.urandom(8).hex())
    elif found := (await chat.call("goal.status"))["goal"]:
        await terminal.screen.show(Report("Goal", _rows(found)))
    else:
        raise UserError(_NONE)


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    if not earlier:
        return _ACTIONS
    return _LIMITS if earlier[0] == "budget" and len(earlier) == 1 else []


def _rows(goal: Goal) -> list[Check]:
    state = goal["state"]
    standing = f"{wording.STATES[state].capitalize()}. {goal['reason'] or goal['finding']}".rstrip()
    ways = {"active": "/goal pause, /goal budget --turns +10, /goal clear", "complete": "/goal OBJECTIVE"}
    return [
        Check("objective", "info", goal["objective"]),
        Check("state", "ok" if state in ways else "warning", standing),
        *(Check("check", "info", each) for each in goal["checks"]),
        *(Check("criterion", "info", each) for each in goal["criteria"]),
        Check("used", "info", wording.spending(goal)),
        Check("next", "info", ways.get(state) or f"{wording.way_on(goal)}, /goal clear"),
    ]
