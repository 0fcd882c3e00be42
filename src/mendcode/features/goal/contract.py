"""The `goal.*` methods, and the event that holds a session's goal."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.protocol import methods

UPDATED = "goal.updated"  # with the `goal`, which is None once it is cleared
UNITS = ("turns", "tokens", "usd", "minutes")
State = Literal["active", "paused", "blocked", "stalled", "outOfBudget", "complete"]


class Said(TypedDict):
    """What the model has said of the goal, and the host has yet to act on."""

    kind: Literal["done", "blocked"]
    text: str


class Goal(TypedDict):
    id: str
    objective: str
    checks: list[str]
    criteria: list[str]
    budget: dict[str, float]
    spent: dict[str, float]
    meter: dict[str, float]  # the session's own totals when `spent` was taken, so that a crash loses none of it
    state: State
    reason: str  # why it is in that state, in whole sentences
    finding: str  # the summary of the latest rejection
    said: Said | None


class Budget(methods.InSession):
    """For `goal.budget` and `goal.resume`."""

    budget: NotRequired[dict[str, str]]  # by unit, as typed: `500k`, `+5` or `off`
    headless: NotRequired[bool]


class Set(Budget):
    """The checks count as approved by the user."""

    objective: str
    checks: NotRequired[list[str]]
    criteria: NotRequired[list[str]]


class Status(TypedDict):
    """What every method returns."""

    goal: Goal | None


def is_decided_by_checks(goal: Goal) -> bool:
    return bool(goal["checks"]) and not goal["criteria"]
