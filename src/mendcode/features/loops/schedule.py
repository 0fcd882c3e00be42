"""When a loop is due. Moments are Unix times, and the clock may jump either way between any two calls."""

from typing import NamedTuple

from mendcode.features.loops.contract import Trigger
from mendcode.system.times import next_after

_DAY = 86400
_FIRST_RETRY, _RETRY_GROWTH = 60, 5


class Pace(NamedTuple):
    """It names one next run, never a list of slots, so whatever was missed makes one run."""

    since: float
    delay: float = 0  # from then to the next run; a daily loop has none
    retry: float = 0  # in place of either, after a failed run


class Advice(NamedTuple):
    """What a run says about the next."""

    delay: float | None = None
    found_nothing: bool = False


def due(trigger: Trigger, pace: Pace) -> float | None:
    if trigger["kind"] == "manual":
        return None
    regular = next_after(pace.since, trigger["at"]) if trigger["kind"] == "daily" else pace.since + pace.delay
    return min(regular, pace.since + pace.retry) if pace.retry else regular


def corrected(trigger: Trigger, pace: Pace, now: float) -> Pace:
    """For a clock that was set back. Up to a day of that is waited out by a daily loop, or it would run twice."""
    slack = _DAY if trigger["kind"] == "daily" and not pace.retry else 0
    return pace._replace(since=now) if pace.since > now + slack else pace


def after_run(trigger: Trigger, pace: Pace, started: float, now: float, advice: Advice) -> Pace:
    """The slots that passed during the run are skipped."""
    match trigger["kind"]:
        case "interval":
            return Pace(now - max(now - started, 0) % trigger["seconds"], trigger["seconds"])
        case "adaptive":
            delay = advice.delay or 0
            if advice.delay is None or advice.found_nothing:
                delay = max(delay, 2 * (pace.delay or trigger["shortest"]))
            return Pace(now, min(max(delay, trigger["shortest"]), trigger["longest"]))
    return corrected(trigger, Pace(max(pace.since, started, now)), now)


def after_failure(trigger: Trigger, pace: Pace, now: float, failures: int) -> Pace:
    """It is tried again soon, since a machine that has just woken may have no network yet."""
    delay = trigger.get("seconds") or pace.delay or trigger.get("shortest", 0)
    return Pace(now, delay, _FIRST_RETRY * _RETRY_GROWTH ** (failures - 1))
