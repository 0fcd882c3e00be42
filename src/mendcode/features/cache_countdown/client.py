import asyncio
import math
import time
from collections.abc import AsyncIterator

from mendcode.api.client.terminal import Chat, Terminal
from mendcode.protocol.events import SIZED

_MINUTE = 60


async def watch(terminal: Terminal) -> AsyncIterator[str]:
    while True:
        change = terminal.chat.next_change(*SIZED)
        lapses = await _lapses_at(terminal.chat)
        while lapses and not change.done() and (left := lapses - time.time()) > 0:
            yield f"cache {math.ceil(left / _MINUTE)}m"
            await asyncio.wait([change], timeout=left % _MINUTE or _MINUTE)
        if not change.done():
            yield "cache cold" if lapses else ""
            await change


async def _lapses_at(chat: Chat) -> float | None:
    """None when it is unknown, or when the next request would not find that cache anyway."""
    for event in await chat.newest(1, *SIZED):
        if event.get("cacheUntil") and event["model"] == chat.setup.get("model"):
            return float(event["cacheUntil"] / 1000)
    return None
