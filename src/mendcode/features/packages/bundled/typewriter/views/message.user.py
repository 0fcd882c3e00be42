"""What you said, typed with the red half of the ribbon."""

from mendcode.api.ui.rows import Row, Span, clip, hang, line, paragraphs
from mendcode.api.ui.slots import Room, UserMessage
from mendcode.views import BUILT_IN

MEASURE = 88  # longer lines are tiring to read


def view(message: UserMessage, room: Room) -> list[Row]:
    if len(message.text) > 800 or message.text.count("\n") > 10:  # the built-in view folds a long one
        return [*BUILT_IN["message.user"](message, room)]
    width = min(room.width, MEASURE) - 2
    rows = paragraphs(message.text.strip("\n"), width, "accent italic")
    rows += [clip([line(f"Enclosed: {name}", "muted")], width) for name in message.attachments]
    return hang(Span("¶ ", "gutter accent bold"), rows)
