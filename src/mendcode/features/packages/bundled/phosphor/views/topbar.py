"""A title in inverse video."""

from mendcode.api.ui.rows import Row, Span, line, spread, under
from mendcode.api.ui.slots import Room, TopBar


def view(bar: TopBar, room: Room) -> list[Row]:
    back = [Span("<PARENT> ", "", ("command", f"/sessions {bar.child_of}"))] if bar.child_of else []
    left = [Span(" MENDCODE ■ ", "bold"), *back, line((bar.title or "No job").upper())]
    notes = [line(f"*{text.upper()}*  ", "bold", ("command", "/sessions")) for text, _ in bar.notes]
    return [under("reverse", spread(left, [*notes, line(bar.directory), Span(" ")], room.width))]
