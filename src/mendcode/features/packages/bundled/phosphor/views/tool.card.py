"""The built-in card, behind a boot log's verdict."""

from mendcode.api.ui.rows import Row, Span, clip, hang
from mendcode.api.ui.slots import TOGGLE, Room, ToolCall
from mendcode.views import BUILT_IN

VERDICTS = {
    "running": Span("[ .. ] ", "gutter accent", TOGGLE),
    "done": Span("[ OK ] ", "gutter muted", TOGGLE),
    "failed": Span("[FAIL] ", "gutter red bold", TOGGLE),
    "refused": Span("[DENY] ", "gutter yellow bold", TOGGLE),
}


def view(call: ToolCall, room: Room) -> list[Row]:
    call = call._replace(name=call.name.upper().ljust(5))
    (_mark, *first), *rest = BUILT_IN["tool.card"](call, room._replace(width=room.width - 7))
    return [clip(row, room.width) for row in hang(VERDICTS[call.state], [tuple(first), *rest])]
