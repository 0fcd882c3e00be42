# /// mendcode
# [notes.turn_time]
# entry = "note"
# ///
"""A note in the footer, which follows the session's events."""

from collections.abc import AsyncIterator

from mendcode.api.client.terminal import Terminal


async def note(terminal: Terminal) -> AsyncIterator[str]:
    while True:
        changed = terminal.chat.next_change("turn.finished")
        ends = await terminal.chat.newest(1, "turn.finished")
        yield f"last turn {ends[0].get('seconds', 0):.1f} s" if ends else ""
        await changed
