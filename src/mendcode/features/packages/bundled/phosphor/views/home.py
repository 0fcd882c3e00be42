"""A power-on self-test."""

from mendcode.api.ui.rows import BLANK, Row, Span, clip, line
from mendcode.api.ui.slots import Home, Room

BANNER = (
    "█▀▄▀█ █▀▀ █▄ █ █▀▄ █▀▀ █▀█ █▀▄ █▀▀",
    "█ ▀ █ ██▄ █ ▀█ █▄▀ █▄▄ █▄█ █▄▀ ██▄",
)


def entry(label: str, value: str, command: str) -> Row:
    return Span(f"{label + ' ':.<12} ", "muted"), line(value, "", ("command", command))


def view(home: Home, room: Room) -> list[Row]:
    rows: list[Row] = [BLANK, *((Span(text, "accent"),) for text in BANNER), BLANK] if room.width > 38 else []
    rows += [(line(f"OPERATOR CONSOLE  REV {home.version}"),), BLANK, entry("VOLUME", home.directory, "/pwd")]
    if home.is_unconnected:
        rows += [entry("PROCESSOR", "NOT FOUND. TYPE /setup", "/setup")]
    else:
        rows += [entry("PROCESSOR", home.model, "/model")]
    rows += [entry(f"JOB {at:02}", job.title, f"/sessions {job.id}") for at, job in enumerate(home.recent, 1)]
    rows += [BLANK, (Span("READY.", "accent bold"),)]
    return [clip([Span("  "), *row], room.width) for row in rows[: room.height]]
