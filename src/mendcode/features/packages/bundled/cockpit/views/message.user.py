"""The built-in message, which wraps and folds, on a band with a label in place of its mark."""

from mendcode.api.ui.rows import Row, Span, hang, under
from mendcode.api.ui.slots import Room, UserMessage
from mendcode.views import BUILT_IN

LABEL = Span(" YOU ", "gutter accent reverse bold")


def view(message: UserMessage, room: Room) -> list[Row]:
    rows = BUILT_IN["message.user"](message, room._replace(width=room.width - len(LABEL.text) + 1))
    return hang(LABEL, [under("on:raised", [Span(" ", "gutter"), *row[1:]]) for row in rows])
