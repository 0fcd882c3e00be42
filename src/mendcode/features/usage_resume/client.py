"""/limit."""

import os
from collections.abc import Mapping
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Report
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Check
from mendcode.api.ui.words import ago
from mendcode.features.usage_resume.words import request_for
from mendcode.system.clock import local_time

_METER_CELLS = 10
_NEARLY_USED = 0.9
_ACTIONS = {
    "waiting": "/limit now, /limit snooze 30m, /limit cancel or /limit dismiss",
    "asking": "/limit resume, /limit now, /limit snooze 30m or /limit dismiss",
}


async def limit(terminal: Terminal, arguments: str) -> None:
    place = terminal.chat.place()
    if not arguments:
        await terminal.screen.show(Report("Limits", [*await _pause(terminal), *await _windows(terminal)]))
        return
    action, _, length = arguments.partition(" ")
    request = request_for(action, length)
    if not terminal.chat.id:
        raise UserError("No turn is paused by a usage limit.")
    await terminal.daemon.call("limit.act", **place, **request, clientRequestId=os.urandom(8).hex())


async def _pause(terminal: Terminal) -> list[Check]:
    status = await terminal.chat.call("limit.status") if terminal.chat.id else {}
    if not status.get("pause"):
        return [Check("turn", "ok", "No turn is paused by a usage limit.")]
    return [Check("turn", "warning", f"{status['text']}\n{_ACTIONS[status['pause']['state']]}")]


async def _windows(terminal: Terminal) -> list[Check]:
    checks = [
        _window(window, terminal.settings.values["plain"]) for window in await terminal.daemon.call("limits.list")
    ]
    return checks or [Check("providers", "info", "None has told of a limit that lasts. Any reply may tell of one.")]


def _window(window: Mapping[str, Any], is_plain: bool) -> Check:
    used = window["used"]
    meter = "" if is_plain else ("█" * round(used * _METER_CELLS)).ljust(_METER_CELLS, "░") + " "
    reset = f" · resets at {local_time(window['resetsAt'] / 1000)}" if window["resetsAt"] else ""
    status = "error" if used >= 1 else "warning" if used >= _NEARLY_USED else "ok"
    text = f"{meter}{used:.0%} used{reset} · {ago(window['seenAt'] / 1000)}"
    return Check(f"{window['provider']} {window['name']}", status, text)
