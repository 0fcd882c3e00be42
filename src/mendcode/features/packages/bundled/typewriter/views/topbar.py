"""A book's running head."""

from mendcode.api.ui.hints import joined
from mendcode.api.ui.rows import Row, Span, line, spread
from mendcode.api.ui.slots import Room, TopBar


def view(bar: TopBar, room: Room) -> list[Row]:
    back = [Span("‹ back  ", "accent", ("command", f"/sessions {bar.child_of}"))] if bar.child_of else []
    title = line((bar.title or "Untitled").upper(), "muted")
    notes = [[line(text, "accent italic", ("command", "/sessions"))] for text, _ in bar.notes]
    right = joined(notes or [[line(bar.directory, "muted italic")]])
    return [spread([Span("   "), *back, title], [*right, Span("  ")], room.width)]
