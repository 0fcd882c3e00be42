"""The to-do list in the dock, while any of it is left to do."""

from mendcode.api.ui.rows import Row, Span, clip, line
from mendcode.api.ui.slots import Room
from mendcode.protocol.events import Event

_LOOKS = {"done": ("✓", "green", "muted strike"), "in_progress": ("▸", "accent", "bold"), "pending": ("○", "muted", "")}
_SHOWN = 5


def dock(event: Event, room: Room) -> list[Row]:
    items = event["items"]
    left = [index for index, item in enumerate(items) if item["status"] != "done"]
    if not left:
        return []
    count = max(0, min(_SHOWN, room.height - 1))
    first = max(0, min(left[0] - (count > 2), len(items) - count))
    rows: list[Row] = [(Span(" To do ", "bold"), Span(f"{len(items) - len(left)} of {len(items)} done", "muted"))]
    for item in items[first : first + count]:
        mark, colour, style = _LOOKS[item["status"]]
        rows.append(clip([Span(f"   {mark} ", colour), line(item["text"], style)], room.width - 1))
    return rows
