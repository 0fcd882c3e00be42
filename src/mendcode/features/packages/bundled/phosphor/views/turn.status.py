"""The last line of a batch job."""

from mendcode.api.ui.rows import Row, Span, clip
from mendcode.api.ui.slots import Room, TurnStatus
from mendcode.api.ui.words import amount, dollars, duration
from mendcode.views import BUILT_IN


def view(turn: TurnStatus, room: Room) -> list[Row]:
    if turn.status != "completed" or turn.error or turn.cache_miss:
        return [*BUILT_IN["turn.status"](turn, room)]
    facts = ["END OF JOB", f"TIME {duration(turn.seconds or 0, is_precise=True)}"]
    facts += [f"IN {amount(turn.usage.get('inputTokens', 0))}", f"OUT {amount(turn.usage.get('outputTokens', 0))}"]
    facts += [dollars(cost)] if (cost := turn.usage.get("costUsd")) else []
    text = f"== {' == '.join(facts).upper()} "
    return [clip([Span(text.ljust(room.width, "="), "gutter muted")], room.width, "")]
