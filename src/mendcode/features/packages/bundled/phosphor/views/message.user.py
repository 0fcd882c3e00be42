"""A command line. The built-in view wraps and folds it; this swaps the mark and drops the background."""

from mendcode.api.ui.rows import Row, Span, hang
from mendcode.api.ui.slots import Room, UserMessage
from mendcode.views import BUILT_IN

PROMPT = Span("A:\\> ", "gutter accent bold")


def view(message: UserMessage, room: Room) -> list[Row]:
    rows = BUILT_IN["message.user"](message, room._replace(width=room.width - len(PROMPT.text) + 2))
    bright = [tuple(span._replace(style=f"accent {span.style} on:background") for span in row[1:]) for row in rows]
    return hang(PROMPT, bright)
