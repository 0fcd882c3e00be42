"""A card of the panel: a ruled title, then its meters, values, series and items."""

from collections.abc import Iterator

from mendcode.api.ui import charts
from mendcode.api.ui.paths import named
from mendcode.api.ui.rows import Row, Span, cells, clip, line, pad, paragraphs, spread, under, width_of
from mendcode.api.ui.slots import CardItem, CardMeter, CardSeries, PanelCard, Room

_LEVELS = {"info": "", "success": "green", "warning": "yellow", "error": "red"}
_PARTS = ("blue", "magenta", "cyan", "green", "yellow", "red")
_FILES = {"changed": ("◆", "yellow"), "deleted": ("✗", "red"), "read": ("●", "blue"), "found": ("○", "magenta")}
_MARKS = _FILES | {
    "running": ("▸", "accent"),
    "waiting": ("?", "yellow bold"),
    "pending": ("○", "muted"),
    "paused": ("‖", "yellow"),
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "current": ("◆", "accent"),
}
_TEXTS = {"done": "muted", "deleted": "muted strike", "running": "bold", "current": "bold"}
_SERIES_LABEL = 10  # columns


def card(data: PanelCard, room: Room) -> list[Row]:
    width, rows = room.width, [_title(data, room.width)]
    remark = paragraphs(data.remark, width, "muted") if data.remark else []
    if data.orbit:
        from mendcode.views import galaxy

        return [*rows, *galaxy.picture(data, width, room.height - 1 - len(remark), _FILES), *remark]
    rows += [row for meter in data.meters for row in _meter(meter, width)]
    rows += [spread([line(label, "muted")], [line(text, _LEVELS[level])], width) for label, text, level in data.values]
    rows += [_series(each, width, _PARTS[at % len(_PARTS)]) for at, each in enumerate(data.series)]
    rows += [_item(each, width, is_selected=at == data.selected) for at, each in enumerate(data.items)]
    return [*rows, *remark]


def _title(data: PanelCard, width: int) -> Row:
    title = line(f"{data.title} ", "accent bold")
    note = [line(f" {data.note}", f"bold {_LEVELS[data.level]}")] * bool(data.note)
    right = clip(note, max(0, width - cells(title.text) - 1))
    return clip([title, Span("─" * (width - cells(title.text) - width_of(right)), "gutter border"), *right], width)


def _meter(meter: CardMeter, width: int) -> Iterator[Row]:
    if meter.label:
        yield spread([line(meter.label, "muted")], [line(meter.text, _LEVELS[meter.level])], width)
    if not meter.parts:
        yield charts.meter(meter.share, width, _LEVELS[meter.level] or "blue")
        return
    colours = [_PARTS[at % len(_PARTS)] for at in range(len(meter.parts))]
    yield charts.stacked([(part[1], colour) for part, colour in zip(meter.parts, colours, strict=True)], width)
    row: Row = ()
    for (label, _, figure), colour in zip(meter.parts, colours, strict=True):
        key = clip([Span("■ ", f"gutter {colour}"), line(f"{label} ", "muted"), line(figure)], width)
        if row and width_of([*row, *key]) + 2 > width:
            yield row
            row = ()
        row = (*row, Span("  "), *key) if row else key
    yield row


def _series(series: CardSeries, width: int, colour: str) -> Row:
    label, figure = pad([line(series.label, "muted")], _SERIES_LABEL), line(series.text.rjust(8))
    chart = charts.sparkline(series.values, width - _SERIES_LABEL - cells(figure.text), colour)
    return clip([*label, *chart, figure], width)


def _item(item: CardItem, width: int, *, is_selected: bool) -> Row:
    mark, colour = _MARKS.get(item.state, ("·", "muted"))
    start, text = Span(f"{'  ' * item.depth}{mark} ", f"gutter {colour}"), line(item.text, _TEXTS.get(item.state, ""))
    note = clip([line(item.note, "muted")], width // 2) if item.note else ()
    room = width - cells(start.text) - width_of(note) - bool(note)
    spans = named(text.text, room, text.style) if item.state in _FILES else [text]
    return under("on:raised" * is_selected, spread([start, *spans], note, width), item.action)
