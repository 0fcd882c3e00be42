"""A call that went well is only a stage direction."""

from mendcode.api.ui.rows import Row, Span, clip, line, under
from mendcode.api.ui.slots import TOGGLE, Room, ToolCall
from mendcode.views import BUILT_IN

MEASURE = 88


def view(call: ToolCall, room: Room) -> list[Row]:
    if call.state != "done" or "child" in call.details or call.details.get("exitCode"):
        return [*BUILT_IN["tool.row"](call, room)]
    words = clip([line(f"{call.name} {call.summary}".strip())], min(room.width, MEASURE) - 6)
    return [under("muted italic", [Span("    ", "gutter"), Span("["), *words, Span("]")], TOGGLE)]
