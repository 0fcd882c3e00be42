"""/cap."""

import os
import re
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Report
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Check
from mendcode.features.caps import words
from mendcode.system.budgets import OFF
from mendcode.system.errors import UsageError

_HOW = (
    "/cap $5 or /cap 2m tokens sets a cap, /cap +$1 raises it, and /cap off lifts both. "
    "The settings `capUsd` and `capTokens` give every session one."
)


async def cap(terminal: Terminal, arguments: str) -> None:
    request = _request(arguments.lower()) if arguments else None
    await terminal.chat.require()
    place = terminal.chat.place()
    if request is None:
        await _show(terminal, await terminal.daemon.call("cap.status", **place))
        return
    status = await terminal.daemon.call("cap.set", **place, **request, resume=True, clientRequestId=os.urandom(8).hex())
    if reached := next((account for account in status["accounts"] if account["isReached"]), None):
        whose = "This session" if reached["session"] == terminal.chat.id else f"Session {reached['session']}"
        terminal.screen.notify(f"{whose} has used {words.summary(reached)}.", "warning")
    elif not request and not status["resumed"]:
        raise UserError("No turn is paused by a cap.")
    else:
        going_on = " Going on." * status["resumed"]
        terminal.screen.notify(
            f"{'Cap changed. ' * bool(request)}Used {words.summary(status['accounts'][0])}.{going_on}", "success"
        )


def _request(text: str) -> dict[str, Any]:
    if text == "continue":
        return {}
    if text in OFF:
        return words.request_for({"capUsd": text, "capTokens": text})
    if re.search(r"\$|usd|dollar", text):
        return words.request_for({"capUsd": text})
    if re.search(r"token|\d\s*[kmb]$", text):
        return words.request_for({"capTokens": text})
    raise UsageError("Say whether that is dollars or tokens: /cap $5, /cap 500k tokens, /cap +$1, or /cap off.")


async def _show(terminal: Terminal, status: dict[str, Any]) -> None:
    checks = [
        Check(
            "this session" if account["session"] == terminal.chat.id else account["session"],
            "warning" if account["isReached"] else "ok",
            words.summary(account),
        )
        for account in status["accounts"]
    ]
    if status["isPaused"]:
        checks.append(Check("turn", "warning", "Paused. It goes on when you raise the cap here, or on /cap continue."))
    await terminal.screen.show(Report("Caps", [*checks, Check("to change", "info", _HOW)]))
