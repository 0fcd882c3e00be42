"""Reading what follows /limit or `session limit`."""

import re
from typing import Any

from mendcode.system.errors import UsageError

_ACTIONS = ("cancel", "resume", "now", "snooze", "dismiss")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*")


def request_for(action: str, length: str) -> dict[str, Any]:
    action, length = action.lower(), length.strip().lower()
    if action not in _ACTIONS:
        raise UsageError(f"Say one of {', '.join(_ACTIONS)}, or nothing to see the limits.")
    if not length:
        return {"action": action}
    if action != "snooze":
        raise UsageError("Only snooze takes a length of time.")
    if _PART.sub("", length):
        raise UsageError("Give the time with its unit, such as 45m, 2h or 1h30m.")
    return {"action": action, "seconds": sum(float(count) * _SECONDS[unit[0]] for count, unit in _PART.findall(length))}
