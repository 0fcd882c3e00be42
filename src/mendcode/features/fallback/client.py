"""/fallback, and the footer's note of the model that stands in."""

import asyncio
import time
from collections.abc import AsyncIterator

from mendcode.api.client.dialogs import Input
from mendcode.api.client.terminal import Terminal
from mendcode.system.errors import UsageError

_SETTING, _EVENT = "fallbackModels", "fallback.changed"
_ABOUT = "PROVIDER/ID, in the order to try them, or off. The conversation is sent to whichever takes over."


async def fallback(terminal: Terminal, arguments: str) -> None:
    current = ", ".join(terminal.settings.values.get(_SETTING, ()))
    if not (answer := arguments or await terminal.screen.ask(Input("Fallback models", _ABOUT, current))):
        return
    if answer.strip().lower() in ("off", "none"):
        await terminal.settings.save([_SETTING], None)
        terminal.screen.notify("No fallback models.", "success")
        return
    if not (names := [await _checked(terminal, name) for name in answer.replace(",", " ").split()]):
        raise UsageError("Name a model, as in /fallback openai/gpt-6.2-sol, or say /fallback off.")
    await terminal.settings.save([_SETTING], names := list(dict.fromkeys(names)))
    terminal.screen.notify(f"At a limit or an outage: {', then '.join(names)}.", "success")


async def _checked(terminal: Terminal, name: str) -> str:
    """Now, rather than in the middle of the night when it is needed."""
    place = terminal.chat.place()
    setup = await terminal.daemon.call("workspace.describe", **place | {"flags": place["flags"] | {"model": name}})
    if setup["problem"]:
        raise UsageError(f"{name[:100]} cannot be used. {setup['problem']}")
    return str(setup["model"])


async def watch(terminal: Terminal) -> AsyncIterator[str]:
    while True:
        change = terminal.chat.next_change(_EVENT)
        detour = next((event["detour"] for event in await terminal.chat.newest(1, _EVENT)), None)
        if detour and detour["own"] == terminal.chat.setup.get("model") and (left := detour["until"] - time.time()) > 0:
            yield f"using {detour['model']}"
            await asyncio.wait([change], timeout=left)
        else:
            yield ""
            await change
