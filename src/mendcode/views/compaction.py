"""A compaction: the panel while its summary is written, and the card that stays."""

from collections.abc import Sequence

from mendcode.api.ui import markdown
from mendcode.api.ui.charts import meter
from mendcode.api.ui.rows import BLANK, Row, Span, clip, hang, line, pad, paragraphs, under, width_of
from mendcode.api.ui.slots import TOGGLE, Compaction, Room
from mendcode.api.ui.words import amount, percent

_BAR = Span("  │ ", "gutter border")
_REASONS = {
    "auto": "the context was filling up",
    "asked": "as you asked",
    "overflow": "the model's window overflowed",
    "idle": "while you were away",
}
_METHODS = {
    "chunks": ("Summarised in parts, since it did not fit at once.", "muted"),
    "digest": ("The model gave no usable summary, so a list of the latest steps stands in.", "yellow"),
}
_LIVE_ROWS, _METER_COLUMNS, _TITLE_COLUMNS, _BESIDE_FROM = 4, 30, 19, 50


def card(data: Compaction, room: Room) -> list[Row]:
    width, after = room.width - 4, data.after
    if after is None:
        written = data.summary[-width * _LIVE_ROWS * 2 :].replace("**", "").replace("`", "")
        tail = [row for row in paragraphs(written, width, "muted italic") if width_of(row)]
        head = _head("○ ", "Compacting", f"{amount(data.before)} tokens", data.reason, room.width)
        return [head, *((_BAR, *row) for row in tail[-_LIVE_ROWS:])]
    head = _head("◇ ", "Compacted", f"{amount(data.before)} → {amount(after)} tokens", data.reason, room.width)
    if room.look.is_compact and not data.is_expanded and data.method != "digest":
        return [under("", head, TOGGLE)]
    left = min(1, after / (data.before or 1))
    freed = Span(f"  {percent(1 - left)} freed", "gutter muted")
    rows: list[Row] = [(*meter(left, min(_METER_COLUMNS, width - 12), "cyan"), freed)]
    if after >= data.before:
        rows = paragraphs("Nothing was freed: what was kept is as long as the conversation.", width, "muted")
    if data.method in _METHODS:
        text, colour = _METHODS[data.method]
        rows += paragraphs(text, width, colour)
    rows += [row for title, labels in data.kept.items() if labels for row in _kept(title, labels, data, width)]
    if data.is_expanded:
        rows += [BLANK, *markdown.render(data.summary, width, room.look)]
    rows.append(clip([Span("▴ fold" if data.is_expanded else "▸ show the summary", "gutter muted", TOGGLE)], width))
    return [under("", head, TOGGLE), *((_BAR, *row) for row in rows)]


def _head(mark: str, name: str, size: str, reason: str, width: int) -> Row:
    row = Span(mark, "gutter cyan"), Span(f"{name} ", "bold"), Span(size)
    why = Span(f" · {_REASONS[reason]}" if reason in _REASONS else "", "muted")
    return (*row, why) if width_of((*row, why)) <= width else clip(row, width)


def _kept(title: str, labels: Sequence[str], data: Compaction, width: int) -> list[Row]:
    mark, is_beside = Span("✓ ", "gutter green"), width >= _BESIDE_FROM
    if data.is_expanded:
        items = (hang(Span("  · ", "gutter muted"), paragraphs(label, width - 4, "muted")) for label in labels)
        return [clip([mark, line(title)], width), *(row for rows in items for row in rows)]
    if not is_beside:
        return [clip([mark, line(title), Span(f"  {len(labels)}", "muted")], width)]
    room, shown = width - 2 - _TITLE_COLUMNS, 1
    while shown < len(labels) and width_of([line(" · ".join(labels[: shown + 1]))]) + 10 <= room:
        shown += 1
    more = Span(f"  +{len(labels) - shown} more" * (shown < len(labels)), "gutter muted")
    names = clip([line(" · ".join(labels[:shown]), "muted")], room - len(more.text))
    return [(mark, *pad([line(title)], _TITLE_COLUMNS - 1), Span(" "), *names, more)]
