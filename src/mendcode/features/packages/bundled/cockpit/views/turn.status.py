"""A turn's figures as a row of chips."""

from mendcode.api.ui.rows import Row, Span, clip
from mendcode.api.ui.slots import Room, TurnStatus
from mendcode.api.ui.words import amount, dollars, duration
from mendcode.views import BUILT_IN


def view(turn: TurnStatus, room: Room) -> list[Row]:
    if turn.status != "completed" or turn.error or turn.cache_miss:
        return [*BUILT_IN["turn.status"](turn, room)]
    chips = [
        (duration(turn.seconds or 0, is_precise=True), "text"),
        (f"↑{amount(turn.usage.get('inputTokens', 0))}", "blue"),
        (f"↓{amount(turn.usage.get('outputTokens', 0))}", "cyan"),
        *([(dollars(cost), "yellow")] if (cost := turn.usage.get("costUsd")) else []),
    ]
    spans = [Span(f" {text} ", f"gutter {colour} on:surface") for text, colour in chips]
    return [clip([Span(" END ", "gutter green reverse bold"), *spans], room.width)]
