"""/dream."""

import asyncio
from collections.abc import Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker, Report
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Check, Choice
from mendcode.features.dream.words import TITLE, WHAT_IT_DOES, last_report
from mendcode.system.errors import UsageError
from mendcode.system.times import time_of_day

_waiting: set[asyncio.Task[None]] = set()  # the loop holds a task only weakly


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    if list(earlier) == ["daily"]:
        return [Word("03:00", "Or any other local time"), Word("off", "Only on request")]
    own = [Word("status", "The schedule and the last report"), Word("daily", "Run every day", needs_more=True)]
    return [] if earlier else [*own, Word("on", "Allow it"), Word("off", "Stop it, the daily run too")]


async def dream(terminal: Terminal, arguments: str) -> None:
    match arguments.lower().split(maxsplit=1):
        case ["on" | "off" as word]:
            await _switch(terminal, is_on=word == "on")
            on = "Dream is on. /dream runs it, and /dream daily 03:00 every day."
            terminal.screen.notify(on if word == "on" else "Dream is off, and no daily run is kept.", "success")
        case ["status"] | ["daily", "off"] if not _is_on(terminal):
            terminal.screen.notify("Dream is off.")
        case ["status"]:
            await _show(terminal)
        case ["daily", *written]:
            wanted = {} if written == ["off"] else {"daily": time_of_day("".join(written))}
            if await _is_allowed(terminal):
                status = await terminal.daemon.call("dream.schedule", **await _in_own_session(terminal), **wanted)
                terminal.screen.notify(status["plan"], "success")
        case []:
            if await _is_allowed(terminal):
                await terminal.daemon.call("dream.run", **await _in_own_session(terminal))
                terminal.screen.notify("Dream is reading your recent sessions…")
                _waiting.add(task := asyncio.create_task(_tell_end(terminal)))  # the prompt stays free meanwhile
                task.add_done_callback(_waiting.discard)
        case _:
            raise UsageError("Say /dream, or /dream status, daily HH:MM, daily off, on or off.")


def _is_on(terminal: Terminal) -> bool:
    return any(feature.id == "dream" and feature.on for feature in terminal.settings.features())


async def _is_allowed(terminal: Terminal) -> bool:
    if not _is_on(terminal):
        choices = [Choice("Switch it on", True), Choice("Not now", False)]
        picked = await terminal.screen.pick(Picker("Dream is off", choices, WHAT_IT_DOES, query=None))
        if picked and picked.value:
            await _switch(terminal, is_on=True)
    return _is_on(terminal)


async def _switch(terminal: Terminal, *, is_on: bool) -> None:
    await terminal.settings.save(["tierOverrides", "dream"], None)
    await terminal.settings.save(["dreamEnabled"], is_on)


async def _in_own_session(terminal: Terminal) -> dict[str, Any]:
    call, environment = terminal.daemon.call, dict(terminal.environment)
    folder = await call("dream.folder", **terminal.chat.place())
    sessions = await call("session.list", cwd=folder, limit=1, only="top")
    sessions = sessions or [await call("session.create", cwd=folder, environment=environment, title=TITLE)]
    return {"session": sessions[0]["id"], "environment": environment}


async def _tell_end(terminal: Terminal) -> None:
    try:
        report = (await terminal.chat.call("dream.status", wait=True))["report"]
        if report["problem"]:
            raise UserError(report["text"])
    except UserError as error:
        terminal.screen.notify(str(error), "error")
    else:
        more = " /memory has them; /dream status has the report." * bool(report["proposals"])
        terminal.screen.notify(report["text"].partition("\n")[0] + more, "success")


async def _show(terminal: Terminal) -> None:
    status = await terminal.chat.call("dream.status")
    has_failed, has_lapsed = status["report"] and status["report"]["problem"], status["daily"] and not status["nextAt"]
    checks = [
        Check("area", "info", status["area"]),
        Check("schedule", "warning" if has_lapsed else "info", status["plan"]),
        *[Check("now", "info", "It is running.")] * status["isRunning"],
        Check("last run", "warning" if has_failed else "ok", last_report(status)),
    ]
    await terminal.screen.show(Report(TITLE, checks))
