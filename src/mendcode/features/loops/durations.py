"""Lengths of time, as people write and read them."""

import re

from mendcode.system.errors import UsageError

SHORTEST, LONGEST = 1, 366 * 86400
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"


def seconds_in(written: str) -> float | None:
    if not re.fullmatch(f"(?:{_PART}){{1,4}}", text := written.strip().lower()):
        return None
    return sum(float(number) * _SECONDS[unit[0]] for number, unit in re.findall(_PART, text))


def delay_of(option: str, written: str) -> float:
    if (seconds := seconds_in(written)) is None:
        raise UsageError(f"{option} takes a length of time such as 30s, 10m, 1h30m or 2d, not {written[:40]!r}.")
    if not SHORTEST <= seconds <= LONGEST:
        raise UsageError(f"{option} must be from 1s to 366d.")
    return seconds


def spelled(seconds: float) -> str:
    """Such as `1h30m`."""
    left, parts = round(seconds), []
    for unit, size in _SECONDS.items():
        count, left = divmod(left, size)
        parts += [f"{count}{unit}"] * bool(count)
    return "".join(parts) or "0s"
