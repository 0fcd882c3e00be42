"""What the user can do with a goal."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from mendcode.api.daemon import Context, Method, UserError
from mendcode.features.goal import record, turns, words
from mendcode.features.goal.contract import UNITS, Budget, Goal, Set, Status
from mendcode.features.goal.progress import files_now
from mendcode.features.goal.pursuit import PLAN_MODE, Pursuit, Slot
from mendcode.features.verification.contract import Permission
from mendcode.protocol import methods
from mendcode.system import budgets
from mendcode.system.errors import UsageError
from mendcode.system.text import one_line

_MOST_CHARACTERS, _MOST_ITEMS = 16_000, 20
_BY_THE_USER = "You paused it."


async def present(context: Context) -> Goal | None:
    if pursuit := context.state(Slot).pursuit:
        return pursuit.goal
    return words.as_unattended(goal) if (goal := await record.stored(context)) else None


async def take_up(context: Context) -> None:
    """After a restart."""
    async with context.state(Slot).lock:
        if context.state(Slot).pursuit or not (goal := await record.stored(context)) or goal["state"] != "active":
            return
        if await record.was_rewound_to(context):  # by a command, while no daemon was keeping it
            return
        meter = record.Meter(context, goal, counts_since_saved=True)
        try:
            context.model.facts()
        except UserError as error:
            lack = "The restarted daemon cannot use its model, since keys from a terminal's environment are not stored."
            goal = meter.read(goal) | {"state": "paused", "reason": f"{lack} ({str(error).rstrip('.')})"}
            record.save(context, goal, words.ending(goal), is_warning=True)
        else:
            mode = context.workspace.settings["permissionMode"]  # a flag that loosened it has lapsed
            pursuit = await _pursuit_of(context, goal, meter)
            pursuit.start(f"The daemon has restarted. The goal goes on in permission mode {mode}.")


async def _pursuit_of(context: Context, goal: Goal, meter: record.Meter) -> Pursuit:
    return Pursuit(context, goal, meter, await files_now(context.workspace), await turns.last_end(context))


async def _set(context: Context, params: Set) -> None:
    if context.state(Slot).pursuit:
        raise UserError("This session already has an active goal. To replace it, use /goal clear first.")
    goal = _new(context, params)
    await _require_workable(context, goal)
    meter, files, after = record.Meter(context, goal), await files_now(context.workspace), await turns.last_end(context)
    # As the user's message it names the session, and is the point to which /undo returns.
    if not (sent := await context.prompt(goal["objective"])):
        raise UserError("A hook took the objective, so no goal was set.")
    goal |= {"objective": context.mask(goal["objective"]), "criteria": [*map(context.mask, goal["criteria"])]}
    context.state(Slot).own_inputs.add(sent)
    Pursuit(context, goal, meter, files, after).start(f"This is now the goal. {words.contract(goal)}")


def _new(context: Context, params: Set) -> Goal:
    objective, checks, criteria = params["objective"].strip(), params.get("checks", []), params.get("criteria", [])
    if not objective or not all(map(str.strip, criteria)):
        raise UsageError("A goal needs an objective, and each criterion some text.")
    if max(len(checks), len(criteria)) > _MOST_ITEMS:
        raise UsageError(f"A goal has at most {_MOST_ITEMS} checks and {_MOST_ITEMS} criteria.")
    if sum(map(len, [objective, *checks, *criteria])) > _MOST_CHARACTERS:
        raise UsageError(f"A goal has at most {_MOST_CHARACTERS:,} characters. Put the details in a file, and name it.")
    if any(context.mask(each) != each for each in checks):
        raise UsageError("A check holds a secret, which cannot be stored. Have it read a variable instead.")
    spent = dict.fromkeys(UNITS, 0.0)
    return Goal(
        id=os.urandom(4).hex(),
        objective=objective,
        checks=checks,
        criteria=criteria,
        budget=_changed({"turns": context.workspace.settings["goalTurns"]}, spent, params),
        spent=spent,
        meter={},
        state="active",
        reason="",
        finding="",
        said=None,
    )


def _changed(budget: budgets.Amounts, spent: budgets.Amounts, params: Budget) -> dict[str, float]:
    if unknown := params.get("budget", {}).keys() - set(UNITS):
        raise UsageError(f"A goal's budget is in {', '.join(UNITS)}, not in {min(unknown)[:40]!r}.")
    return budgets.changed(budget, spent, params.get("budget", {}))


async def _require_workable(context: Context, goal: Goal) -> None:
    if context.role:
        raise UserError("A child session cannot have a goal. Set it in the parent, or in a /fork of this one.")
    if context.workspace.settings["permissionMode"] == "plan":
        raise UserError(PLAN_MODE)
    context.model.facts()
    for command in goal["checks"]:
        allowed: Permission = await context.call("verification.permission", command=command)
        if allowed["verdict"] == "deny":
            raise UserError(f"The check `{one_line(command, 80)}` could never run, because {allowed['reason']}.")


async def _unfinished(context: Context) -> Goal:
    if not (goal := await present(context)) or goal["state"] == "complete":
        raise UserError(f"{'The goal is complete' if goal else 'There is no goal'}. /goal OBJECTIVE sets one.")
    return goal


async def _pause(context: Context, _params: methods.InSession) -> None:
    goal = await _unfinished(context)
    if pursuit := context.state(Slot).pursuit:
        pursuit.end("paused", _BY_THE_USER)
    elif goal["reason"] == words.UNATTENDED:  # stored as active, so the next daemon might take it up
        record.save(context, paused := goal | {"reason": _BY_THE_USER}, words.ending(paused))
    else:
        raise UserError(f"The goal is {words.STATES[goal['state']]} already.")


async def _resume(context: Context, params: Budget) -> None:
    if (goal := await _unfinished(context))["state"] == "active":
        raise UserError("The goal is active already.")
    await _require_workable(context, goal)
    goal = goal | {"budget": _changed(goal["budget"], goal["spent"], params)}
    limits = {unit: limit for unit, limit in goal["budget"].items() if unit != "turns" or not goal["said"]}
    if unit := budgets.used_up(limits, goal["spent"]):  # judging a claim takes no turn
        raise UserError(f"The goal is out of budget. {words.used_up(goal, unit)} Say {words.way_on(goal)}")
    (await _pursuit_of(context, goal, record.Meter(context, goal))).start("The goal is resumed.")


async def _budget(context: Context, params: Budget) -> None:
    goal = await _unfinished(context)
    if not params.get("budget"):
        raise UsageError("Say what to change, as in /goal budget --turns +10 --usd 5.")
    goal = goal | {"budget": _changed(goal["budget"], goal["spent"], params)}
    text = f"The goal's budget has changed: {words.spending(goal, only_limited=True)}."
    if pursuit := context.state(Slot).pursuit:
        pursuit.limit(goal["budget"], text)
        return
    if goal["state"] == "outOfBudget" and not budgets.used_up(goal["budget"], goal["spent"]):
        goal |= {"state": "paused", "reason": "It was out of budget."}
    record.save(context, goal, f"{text}\nContinue with {words.way_on(goal)}")


async def _clear(context: Context, _params: methods.InSession) -> None:
    if not await present(context):
        raise UserError("There is no goal.")
    if pursuit := context.state(Slot).pursuit:
        pursuit.call_off()
        pursuit.save()  # for an undo that brings it back
    record.save(context, None, "The goal is cleared.")


async def _status(context: Context, _params: methods.InSession) -> Status:
    return Status(goal=await present(context))


def _changing(name: str, params: type, change: Callable[[Context, Any], Awaitable[None]]) -> Method:
    async def handle(context: Context, given: Any) -> Status:
        async with context.state(Slot).lock:
            await change(context, given)
            return await _status(context, given)

    return Method(name, params, handle, mutates=True)


METHODS = (
    Method("goal.status", methods.InSession, _status, "read-only"),
    _changing("goal.set", Set, _set),
    _changing("goal.pause", methods.InSession, _pause),
    _changing("goal.resume", Budget, _resume),
    _changing("goal.budget", Budget, _budget),
    _changing("goal.clear", methods.InSession, _clear),
)
