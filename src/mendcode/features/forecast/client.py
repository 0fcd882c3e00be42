from collections.abc import AsyncIterator

from mendcode.api.client.terminal import Chat, Terminal
from mendcode.protocol.forecast import TURNS_LOOKED_AT, turns_left
from mendcode.system.text import counted

_MOST_TURNS = 99  # a few turns say nothing finer about so many


async def watch(terminal: Terminal) -> AsyncIterator[str]:
    while True:
        change = terminal.chat.next_change("turn.finished")
        yield await _note(terminal.chat)
        await change


async def _note(chat: Chat) -> str:
    if not (point := chat.setup.get("compactAt")):
        return ""
    ends = [end for end in await chat.newest(TURNS_LOOKED_AT, "turn.finished") if end.get("contextTokens")]
    sizes = [end["contextTokens"] for end in reversed(ends)]
    if not sizes or (left := turns_left(sizes, sizes[-1], point)) is None:
        return ""
    if left > _MOST_TURNS:
        return f"compacts in {_MOST_TURNS}+ turns"
    return f"compacts in ~{counted(left, 'turn')}" if left else "compacts soon"
