"""A daily time."""

import datetime
import re

from mendcode.system.errors import UsageError


def time_of_day(written: str, *, may_be_off: bool = True) -> str:
    """As HH:MM, from such as 3:00, 15.30 or 9pm."""
    match = re.fullmatch(r"([0-9]{1,2})(?:[:.]([0-5][0-9]))? ?([ap]m)?", written.strip().lower())
    if not match or not (match[2] or match[3]) or int(match[1]) not in (range(1, 13) if match[3] else range(24)):
        raise UsageError(f"Give a local time, such as 03:00 or 9pm{', or say off' * may_be_off}.")
    hour = int(match[1]) % 12 + 12 * (match[3] == "pm") if match[3] else int(match[1])
    return f"{hour:02}:{match[2] or '00'}"


def next_after(moment: float, daily: str) -> float:
    """By the calendar, so that it keeps its time when the clocks change."""
    day, at = datetime.date.fromtimestamp(moment), datetime.time.fromisoformat(daily)
    times = (datetime.datetime.combine(day + datetime.timedelta(days), at).timestamp() for days in range(3))
    return next(each for each in times if each > moment)
