"""A row of a table: the state, the tool in its kind's colour, the subject, and the size at the right edge."""

from mendcode.api.ui import diff
from mendcode.api.ui.rows import Row, Span, line, pad, spread, under
from mendcode.api.ui.slots import TOGGLE, Room, ToolCall
from mendcode.views import BUILT_IN

COLOURS = {"read": "blue", "grep": "cyan", "glob": "cyan", "edit": "yellow", "write": "yellow", "shell": "magenta"}


def view(call: ToolCall, room: Room) -> list[Row]:
    if call.state != "done" or "child" in call.details or call.details.get("exitCode"):
        return [*BUILT_IN["tool.row"](call, room)]
    if changes := call.details.get("diff"):
        added, removed = diff.counts(changes)
        size = [Span(f"+{added}", "green"), Span(f" -{removed} ", "red")]
    else:
        size = [Span(f"{len(call.text.splitlines())} ln ", "muted")]
    name = pad([line(call.name, f"{COLOURS.get(call.name, 'text')} bold")], max(6, min(len(call.name) + 1, 16)))
    left = [Span("✓ ", "gutter green"), *name, line(call.summary)]
    return [under("on:surface", spread(left, under("gutter", size), room.width), TOGGLE)]
