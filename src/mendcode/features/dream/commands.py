"""`mendcode dream`."""

import contextlib
from collections.abc import Mapping
from typing import Any

from mendcode.api.client import Channel, CommandLine, UserError
from mendcode.features.dream.words import TITLE, WHAT_IT_DOES, last_report
from mendcode.system.errors import UsageError
from mendcode.system.times import time_of_day


def dream(command: CommandLine) -> int:
    action, written = command.options.action or "run", command.options.time or ""
    if written and action != "daily":
        raise UsageError("A time goes with `mendcode dream daily`.")
    if action in ("on", "off"):
        command.save(["tierOverrides", "dream"], None)
        command.save(["dreamEnabled"], action == "on")
    if action == "off":
        # Only a daemon drops standing work. Without one, a later `on` would bring the daily run back.
        command.connect(may_start=True).close()
        command.report({"isOn": False}, "Dream is off, and no daily run is kept.")
        return 0
    if not command.is_on("memory_ux"):
        raise UserError("Dream needs memory, which is off. Switch it on: mendcode memory on")
    if not command.is_on("dream"):
        raise UserError(f"Dream is off. {WHAT_IT_DOES} Switch it on: mendcode dream on")
    if action == "on":
        command.report(
            {"isOn": True}, f"{WHAT_IT_DOES}\nRun it with `mendcode dream`, or `mendcode dream daily HH:MM`."
        )
    elif action == "status":
        status = command.call("dream.status", **command.caller())
        command.report(status, f"{status['plan']}\n{last_report(status)}")
    elif action == "daily":
        _schedule(command, {} if written.lower() == "off" else {"daily": time_of_day(written)})
    else:
        with command.calling() as channel:
            channel.call("dream.run", _in_own_session(command, channel))
            report = channel.call("dream.status", {**command.caller(), "wait": True})["report"]
        if report["problem"]:
            raise UserError(report["text"])
        command.report(report, report["text"].replace("\n/memory", "\n`mendcode memory`"))
    return 0


def _schedule(command: CommandLine, wanted: Mapping[str, str]) -> None:
    lasting = command.connect(may_start=True) if wanted else None  # a schedule needs a daemon that stays
    with contextlib.closing(lasting) if lasting else command.calling() as channel:
        status = channel.call("dream.schedule", {**_in_own_session(command, channel), **wanted})
    command.report(status, status["plan"])


def _in_own_session(command: CommandLine, channel: Channel) -> dict[str, Any]:
    caller = command.caller()
    folder, environment = channel.call("dream.folder", caller), caller["environment"]
    sessions = channel.call("session.list", {"cwd": folder, "limit": 1, "only": "top"})
    sessions = sessions or [channel.call("session.create", {"cwd": folder, "environment": environment, "title": TITLE})]
    return {"session": sessions[0]["id"], "environment": environment, "flags": caller["flags"]}
