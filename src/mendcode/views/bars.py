"""The rows above the prompt: work in progress, searching, and notices."""

from mendcode.api.ui.hints import hints, joined
from mendcode.api.ui.rows import Row, Span, clip, hang, line, pad, paragraphs, spread, under, width_of
from mendcode.api.ui.slots import Bar, Notice, Room
from mendcode.api.ui.words import duration
from mendcode.views.choices import listed
from mendcode.views.parts import LEVELS, box

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MARGIN = Span(" ")


def bar(data: Bar, room: Room) -> list[Row]:
    if data.kind == "mentions":
        rows = listed(data.choices, data.selected, room.width, room.height, keeps_end=True)
        return [under("on:surface", pad(row, room.width)) for row in rows or [(line(f"  {data.text}", "muted"),)]]
    if data.kind == "search":
        found = spread((Span("/ ", "accent"), *data.editor[0]), (line(data.text, "muted"),), room.width - 4)
        return box([found], room.width, "accent", foot=hints(data.hints, room.width - 6))
    if data.seconds is None:
        mark = Span("? ", "yellow bold") if data.kind == "waiting" else Span("● ", "magenta")
        rest = joined([(Span(""),), hints(data.hints, room.width // 2)])
    else:
        spinner = _SPINNER[int(data.seconds * 8) % len(_SPINNER)]
        mark = Span("● ", "red bold") if data.kind == "live" else Span(f"{spinner} ", "accent")
        elapsed = Span(f" {duration(max(0, data.seconds))}", "muted")
        rest = joined([(elapsed,), hints(data.hints, room.width // 2)])
    text = line(data.text, "accent" if data.kind == "working" else "")
    return [(*clip([_MARGIN, mark, text], room.width - width_of(rest) - 1), *rest)]


def notice(data: Notice, room: Room) -> list[Row]:
    mark, colour = LEVELS[data.level]
    if data.kind == "jump":
        key = data.hints[0][0]
        spans = [Span(f" ↓ {data.text} ", "accent"), line(f"{key} ", "muted")]
        return [under("on:raised", clip(spans, room.width), ("command", "latest"))]
    if data.kind in ("queued", "steering"):
        label = Span(f" ↳ {'steering' if data.kind == 'steering' else 'queued'}  ", "cyan")
        return [spread([label, line(data.text, "muted")], (*hints(data.hints, 20), _MARGIN), room.width)]
    if data.kind == "toast":
        rows = hang(Span(f" {mark} ", f"{colour} bold"), paragraphs(data.text, room.width - 4))
        return [under("on:surface", pad(row, room.width)) for row in rows]
    return hang(Span(f"{mark} ", f"gutter {colour}"), paragraphs(data.text, room.width - 2, colour))
