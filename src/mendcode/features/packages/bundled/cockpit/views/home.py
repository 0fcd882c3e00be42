"""A board of what is loaded, and of where the keys lead."""

from mendcode.api.ui.rows import BLANK, Row, Span, clip, line, pad, under
from mendcode.api.ui.slots import Home, Room
from mendcode.api.ui.words import ago

KEYS = {"alt+1": "sidebar", "alt+2": "changes", "alt+3": "usage", "alt+4": "context"}


def view(home: Home, room: Room) -> list[Row]:
    width = min(56, room.width - 2)

    def card(title: str, colour: str, entries: list[tuple[str, str, str]]) -> list[Row]:
        rows: list[Row] = [BLANK, (Span(f" {title} ", f"{colour} reverse bold"),)]
        for label, text, command in entries:
            row = pad([Span("▌", colour), line(f" {label:<10}", "muted"), line(text)], width)
            rows.append(under("on:surface", row, ("command", command)))
        return rows if entries else []

    model = ("model", "none; /setup connects one", "/setup") if home.is_unconnected else ("model", home.model, "/model")
    rows = card(f"MENDCODE {home.version}", "accent", [("folder", home.directory, "/pwd"), model])
    rows += card("RECENT", "cyan", [(ago(each.updated), each.title, f"/sessions {each.id}") for each in home.recent])
    rows += card("KEYS", "green", [(key, name, f"/{name}") for key, name in KEYS.items()])
    return [clip([Span(" "), *row], room.width) for row in rows[: room.height]]
