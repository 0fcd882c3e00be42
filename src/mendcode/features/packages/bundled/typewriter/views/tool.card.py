"""A diff or an output, set in like a quotation."""

from mendcode.api.ui.rows import Row, Span, clip
from mendcode.api.ui.slots import Room, ToolCall
from mendcode.views import BUILT_IN

MEASURE = 88


def view(call: ToolCall, room: Room) -> list[Row]:
    rows = BUILT_IN["tool.card"](call, room._replace(width=min(room.width, MEASURE) - 4))
    return [clip([Span("    ", "gutter"), *row], room.width) for row in rows]
