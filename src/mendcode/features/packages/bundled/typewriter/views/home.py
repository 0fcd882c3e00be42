"""A manuscript's title page."""

from pathlib import PurePath

from mendcode.api.ui.rows import BLANK, Row, Span, clip, line, width_of
from mendcode.api.ui.slots import Home, Room


def view(home: Home, room: Room) -> list[Row]:
    title = " ".join((PurePath(home.directory).name or home.directory).upper())
    command, does = ("/setup", "connects a model") if home.is_unconnected else ("/help", "lists the commands")
    rows: list[Row] = [
        (line(title, "bold"),),
        (Span("───────", "accent"),),
        BLANK,
        (Span("a work in progress, with", "muted italic"),),
        (line(home.model if home.model and not home.is_unconnected else "nobody yet"),),
        BLANK,
        (Span(command, "accent", ("command", command)), Span(f" {does}", "muted italic")),
    ]
    if home.recent:
        rows += [BLANK, BLANK, (Span("EARLIER CHAPTERS", "muted"),)]
        rows += [(line(each.title, "italic", ("command", f"/sessions {each.id}")),) for each in home.recent]
    rows = [clip(row, room.width - 2) for row in rows[: room.height]]
    centred = [(Span(" " * ((room.width - width_of(row)) // 2)), *row) for row in rows]
    return [*[BLANK] * ((room.height - len(rows)) // 2), *centred]
