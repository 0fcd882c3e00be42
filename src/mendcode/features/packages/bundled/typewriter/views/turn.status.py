"""A break between scenes. Only trouble gets words; /usage has the figures."""

from mendcode.api.ui.rows import Row, Span
from mendcode.api.ui.slots import Room, TurnStatus
from mendcode.views import BUILT_IN

MEASURE = 88


def view(turn: TurnStatus, room: Room) -> list[Row]:
    if turn.status != "completed" or turn.error:
        return [*BUILT_IN["turn.status"](turn, room)]
    return [(Span("*  *  *".center(min(room.width, MEASURE)), "gutter muted"),)]
