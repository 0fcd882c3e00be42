"""A goal as the user reads it."""

from mendcode.features.goal.contract import UNITS, Goal, State
from mendcode.system import budgets

STATES: dict[State, str] = {
    "active": "active",
    "paused": "paused",
    "blocked": "blocked",
    "stalled": "stalled",
    "outOfBudget": "out of budget",
    "complete": "complete",
}
UNATTENDED = "Nothing has worked on it since an undo, a fork or the daemon's end."


def as_unattended(goal: Goal) -> Goal:
    """A log can say `active` with no work behind it."""
    return goal | {"state": "paused", "reason": UNATTENDED} if goal["state"] == "active" else goal


def spending(goal: Goal, *, only_limited: bool = False) -> str:
    budget, spent = goal["budget"], goal["spent"]
    units = [unit for unit in UNITS if unit in budget or unit == "turns" or (spent[unit] and not only_limited)]
    return " · ".join(budgets.described(unit, spent[unit], budget.get(unit)) for unit in units)


def used_up(goal: Goal, unit: str) -> str:
    return f"It has used {budgets.described(unit, goal['spent'][unit], goal['budget'][unit])}."


def way_on(goal: Goal) -> str:
    """The command that continues a goal which has stopped."""
    if unit := budgets.used_up(goal["budget"], goal["spent"]):
        return f"/goal resume --{unit} +{goal['budget'][unit]:f}".rstrip("0").rstrip(".")
    return "/goal resume"


def ending(goal: Goal) -> str:
    said = f"The goal is {STATES[goal['state']]}. {goal['reason']}".rstrip()
    if goal["state"] == "complete":
        return f"{said} It took {spending(goal)}."
    return f"{said}\n{'Answer, then continue' if goal['state'] == 'blocked' else 'Continue'} with {way_on(goal)}"


def contract(goal: Goal) -> str:
    """What completes it."""
    checks = " and ".join(f"`{each}`" for each in goal["checks"])
    passing = [f"{checks} {'passes' if len(goal['checks']) == 1 else 'pass'}"] * bool(checks)
    if count := len(goal["criteria"]):
        passing.append(f"an auditor finds {'the criterion' if count == 1 else f'all {count} criteria'} met")
    return f"It is complete when {', and '.join(passing) or 'the agent says so, and an auditor agrees'}."
