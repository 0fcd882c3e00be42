"""The usual answer, on a narrower page."""

from collections.abc import Sequence

from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import AssistantMessage, Room
from mendcode.views import BUILT_IN

MEASURE = 88


def view(message: AssistantMessage, room: Room) -> Sequence[Row]:
    return BUILT_IN["message.assistant"](message, room._replace(width=min(room.width, MEASURE)))
