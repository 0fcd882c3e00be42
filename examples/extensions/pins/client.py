"""The terminal's half: a slash command that calls the method, and a dock that draws the newest event."""

from mendcode.api.client.terminal import Terminal, in_session
from mendcode.api.ui.rows import Row, Span, clip, line
from mendcode.api.ui.slots import Room
from mendcode.protocol.events import Event


async def pin(terminal: Terminal, note: str) -> None:
    await terminal.daemon.call("pins.set", **in_session(terminal, await terminal.chat.require()), note=note)


def dock(event: Event, room: Room) -> list[Row]:
    return [clip([Span(" ◆ ", "accent"), line(event["note"])], room.width)] if event["note"] else []
