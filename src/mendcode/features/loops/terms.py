"""What a loop does, when, and until when: a wish that has been checked."""

from collections.abc import Mapping
from typing import NamedTuple

from mendcode.features.loops.contract import UNITS, Trigger, Wish
from mendcode.features.loops.durations import delay_of, spelled
from mendcode.system import budgets
from mendcode.system.errors import UsageError
from mendcode.system.times import time_of_day

_LONGEST_TEXT, _MOST_CONDITIONS = 20_000, 20
_SHORTEST_DELAY, _LONGEST_DELAY = 60, 3600


class Terms(NamedTuple):
    objective: str
    trigger: Trigger
    until: str
    checks: list[str]
    criteria: list[str]
    limits: dict[str, float]  # by unit, and `runs`
    has_worktree: bool

    @property
    def has_goal(self) -> bool:
        return bool(self.until or self.checks or self.criteria)


def terms_of(wish: Wish) -> Terms:
    if not wish.get("objective", "").strip():
        raise UsageError('Say what the loop is to do, such as: "Report new TODO comments" --every 1h')
    checks, criteria = wish.get("checks", []), wish.get("criteria", [])
    if len(checks) + len(criteria) > _MOST_CONDITIONS:
        raise UsageError(f"A loop takes {_MOST_CONDITIONS} checks and criteria at most. Put some in a script.")
    runs = {"runs": wish["runs"]} if "runs" in wish else {}
    return Terms(
        checked_text("The objective", wish["objective"]),
        _trigger_of(wish),
        checked_text("--until", wish["until"]) if "until" in wish else "",
        [checked_text("--check", each) for each in checks],
        [checked_text("--criterion", each) for each in criteria],
        limits_after({}, {}, wish.get("budget", {}) | runs),
        wish.get("worktree", False),
    )


def checked_text(name: str, text: str) -> str:
    if not text.strip():
        raise UsageError(f"{name} is empty.")
    if len(text) > _LONGEST_TEXT:
        raise UsageError(f"{name} is over {_LONGEST_TEXT:,} characters long. Put it in a file, and name the file.")
    if "\0" in text:
        raise UsageError(f"{name} has a NUL character in it.")
    return text.strip()


def limits_after(limits: budgets.Amounts, spent: budgets.Amounts, written: Mapping[str, str]) -> dict[str, float]:
    result = dict(limits)
    for unit, text in written.items():
        if unit not in (*UNITS, "runs"):
            raise UsageError(f"A loop has no limit on {unit[:40]!r}, only on runs, tokens, usd and minutes.")
        try:
            result = budgets.changed(result, spent, {unit: text})
        except UsageError as error:
            raise UsageError(f"--{unit}: {error}") from None
    return result


def _trigger_of(wish: Wish) -> Trigger:
    is_adaptive = wish.get("adaptive") or "minDelay" in wish or "maxDelay" in wish
    if ("every" in wish) + ("daily" in wish) + is_adaptive > 1:
        raise UsageError("Give only one of --every, --daily and --adaptive. The delays go with --adaptive.")
    if "every" in wish:
        return Trigger(kind="interval", seconds=delay_of("--every", wish["every"]))
    if "daily" in wish:
        return Trigger(kind="daily", at=time_of_day(wish["daily"], may_be_off=False))
    if not is_adaptive:
        return Trigger(kind="manual")
    shortest = delay_of("--min-delay", wish["minDelay"]) if "minDelay" in wish else None
    longest = delay_of("--max-delay", wish["maxDelay"]) if "maxDelay" in wish else max(shortest or 0, _LONGEST_DELAY)
    if shortest and shortest > longest:
        raise UsageError("--min-delay is longer than --max-delay.")
    return Trigger(kind="adaptive", shortest=shortest or min(_SHORTEST_DELAY, longest), longest=longest)


def cadence_of(trigger: Trigger) -> str:
    match trigger["kind"]:
        case "interval":
            return f"every {spelled(trigger['seconds'])}"
        case "daily":
            return f"daily at {trigger['at']}"
        case "adaptive":
            return f"every {spelled(trigger['shortest'])} to {spelled(trigger['longest'])}"
    return "on request"
