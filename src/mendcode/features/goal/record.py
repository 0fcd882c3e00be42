"""A goal lives in the conversation, so it is undone, redone and forked with the turns that it led to."""

import time
from typing import Any, cast

from mendcode.api.daemon import Context
from mendcode.features.goal.contract import UNITS, UPDATED, Goal


async def stored(context: Context) -> Goal | None:
    """An undo gives back nothing that was spent."""
    if not (event := await anext(context.log.newest(UPDATED), None)) or not (goal := event["goal"]):
        return None
    versions = [each["goal"] for each in await context.log.read(event["seq"] - 1, types=[UPDATED], undone=True)]
    spent = [each["spent"] for each in versions if each and each["id"] == goal["id"]]
    return cast(Goal, goal | {"spent": {unit: max(each[unit] for each in spent) for unit in UNITS}})


async def was_rewound_to(context: Context) -> bool:
    return bool((await anext(context.log.newest(UPDATED, "session.rewound")))["type"] != UPDATED)


def save(context: Context, goal: Goal | None, text: str = "", *, is_warning: bool = False, doing: str = "") -> int:
    """Returns the event's number. The text is for the transcript, and `doing` for the dock."""
    event = context.log.append({"type": UPDATED, "goal": goal, "doing": doing})
    if text:
        context.log.notify("warning" if is_warning else "info", text)
    return int(event["seq"])


class Meter:
    """Adds to a goal what its session and that session's children spend from now on."""

    def __init__(self, context: Context, goal: Goal, *, counts_since_saved: bool = False) -> None:
        self._context, self._read_at = context, time.monotonic()
        self._totals = goal["meter"] if counts_since_saved else self._session_totals()
        self._unpriced = context.spending.of(context.session).unpriced

    def _session_totals(self) -> dict[str, float]:
        spent = self._context.spending.of(self._context.session)
        return {"tokens": spent.tokens, "usd": spent.dollars}

    def read(self, goal: Goal) -> Goal:
        totals, now = self._session_totals(), time.monotonic()
        more: dict[str, Any] = {unit: totals[unit] - self._totals[unit] for unit in totals}
        more["minutes"] = (now - self._read_at) / 60
        self._totals, self._read_at = totals, now
        spent = {unit: round(amount + max(0, more.get(unit, 0)), 8) for unit, amount in goal["spent"].items()}
        return goal | {"spent": spent, "meter": totals}

    def has_missed_dollars(self) -> bool:
        return self._context.spending.of(self._context.session).unpriced > self._unpriced
