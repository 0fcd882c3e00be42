"""The parts of a board as rows."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

from mendcode.api.ui import markdown
from mendcode.api.ui.board import Board, Gauge, Item, Passage, Step
from mendcode.api.ui.charts import meter
from mendcode.api.ui.rows import (
    BLANK,
    Row,
    Span,
    cells,
    clip,
    fold,
    hang,
    line,
    literal,
    pad,
    paragraphs,
    spread,
    under,
    width_of,
    wrap,
)
from mendcode.api.ui.sheet import top_bar
from mendcode.api.ui.slots import Room

CHOOSE = "item"  # the action of a row of the list, with the item's key
_ROOMY, _TALL = 20, 30  # rows
_MARGIN = Span("   ", "gutter")
_LINK = Span(" ── ", "gutter border")
_METERS, _GAUGE_GAP = (14, 10, 6), 4
_NEARLY_SPENT = 0.8
_NARROWEST_LABEL, _WIDEST_NAME = 20, 32


def head(board: Board, room: Room) -> list[Row]:
    """A low screen loses the gaps and the description, so that the list keeps its room."""
    width, is_roomy = room.width - 4, room.height >= _ROOMY
    most = 4 if room.height >= _TALL else 3 if is_roomy else 1
    gap = [BLANK] * (room.height >= _TALL)
    about = [clip([line(board.about, "muted")], width)] * bool(board.about and is_roomy)
    progress = [steps(board.steps, width)] if board.steps else []
    notices = [row for each in board.notices for row in _shortened(each, room._replace(width=width), most)]
    rows: list[Row] = []
    has_ended = bool(board.state and board.state.colour in ("green", "muted"))  # so a full meter is no warning
    spend = _gauges(board.gauges, width, 2 if is_roomy else 1, warns=not has_ended)
    for part in (about, progress, spend, notices[: most + 1]):
        rows += [*gap, *((_MARGIN, *row) for row in part)] if part else ()
    return [_top(board, room.width), *rows, *(gap if rows else ())]


def steps(all_steps: Sequence[Step], width: int) -> Row:
    """All of them by name, or as marks around the current one's name, or only that one with its number."""
    at = next((at for at, each in enumerate(all_steps) if each.is_current), len(all_steps) - 1)
    marks = [Span(each.state.sign, each.state.colour) for each in all_steps]
    names = [line(f" {each.name}", "bold" if each.is_current else "muted") for each in all_steps]
    named = [span for pair in zip(marks, names, strict=True) for span in (_LINK, *pair)][1:]
    short = [span for index, mark in enumerate(marks) for span in (Span(" "), mark, *[names[index]] * (index == at))]
    if row := next((each for each in (named, short[1:]) if width_of(each) <= width), None):
        return tuple(row)
    number = Span(f"  {at + 1} of {len(all_steps)}", "muted")
    return clip([*clip([marks[at], names[at]], width - len(number.text)), number], width)


def rule(title: str, width: int, aside: str = "") -> Row:
    end = [Span(f" {aside} ", "muted"), Span("─", "gutter border")] * bool(aside)
    start = clip([Span("─", "gutter border"), *[line(f" {title} ", "muted")] * bool(title)], width - width_of(end))
    return clip([*start, Span("─" * (width - width_of([*start, *end])), "gutter border"), *end], width)


def listing(items: Sequence[Item], chosen: Item | None, width: int) -> list[Row]:
    """Of the items in view."""
    listed = [each for each in items if each.state]
    sizes = [0] * max((len(each.figures) for each in listed), default=0)
    for each in listed:
        for at, figure in enumerate(each.figures):
            sizes[at] = max(sizes[at], cells(figure) + 2 * bool(figure))
    for at in range(len(sizes)):
        if width - 6 - sum(sizes) < _NARROWEST_LABEL:
            sizes[at] = 0
    names = min(_WIDEST_NAME, max((cells(each.label) for each in listed if each.note), default=0))
    return [_entry(each, each is chosen, names, sizes, width) for each in items]


def passages(all_passages: Sequence[Passage], room: Room) -> Iterator[Row]:
    for text, style, kind, sign in all_passages:
        width = room.width - cells(sign.text)
        rows = markdown.render(text, width, room.look) if kind == "markdown" else _wrapped(text, style, kind, width)
        for index, row in enumerate(rows):
            yield (Span(" " * cells(sign.text), "gutter") if index else sign, *row)


def log_lines(log: Sequence[tuple[float, str]], width: int) -> list[Row]:
    stamped = ((Span(f"{clock(at)} ", "muted"), text) for at, text in log)
    rows = (row for stamp, text in stamped for row in hang(stamp, paragraphs(text, width - len(stamp.text))))
    return [clip(row, width) for row in rows]


def log_end(log: Sequence[tuple[float, str]], width: int, height: int) -> list[Row]:
    """The latest lines, a row each."""
    return [clip([Span(f"{clock(at)} ", "muted"), line(text)], width) for at, text in log[max(0, len(log) - height) :]]


def clock(moment: float) -> str:
    local = time.localtime(moment)
    return time.strftime("%H:%M:%S" if local[:3] == time.localtime()[:3] else "%b %d %H:%M", local)


def _top(board: Board, width: int) -> Row:
    is_narrow = width < 60 and bool(board.name)
    title = [line(board.name, "bold")] if is_narrow else [Span(f"{board.kind}  ", "bold"), line(board.name)]
    state = [Span(f"{board.state.sign} {board.state.word}", board.state.colour)] if board.state else []
    return top_bar(title, [*state, *[line(f"  {board.aside}", "muted")] * bool(board.aside and not is_narrow)], width)


def _wrapped(text: str, style: str, kind: str, width: int) -> Iterator[Row]:
    """A line at a time, since only the start of a long text may be wanted."""
    for each in literal(text).split("\n"):
        yield from (fold if kind == "code" else wrap)([Span(each, style)], width)


def _shortened(passage: Passage, room: Room, most: int) -> list[Row]:
    rows = list(islice(passages([passage._replace(text=passage.text[:2000])], room), most + 1))
    if len(rows) > most:
        rows[most - 1 :] = [clip([*rows[most - 1], Span("…", passage.style)], room.width)]
    return rows


def _gauges(gauges: Sequence[Gauge], width: int, most: int, *, warns: bool) -> list[Row]:
    """In the fewest rows that have room for the meters, or else as words alone."""
    if not gauges:
        return []
    for count in range(1, most + 1):
        across = -(-len(gauges) // count)
        for size in _METERS:
            parts = [_gauge(each, size, warns) for each in gauges]
            widths = [max(map(width_of, parts[at::across])) + _GAUGE_GAP for at in range(across)]
            if sum(widths) - _GAUGE_GAP <= width:
                padded = [pad(part, widths[at % across]) for at, part in enumerate(parts)]
                return [clip(sum(padded[at : at + across], ()), width, "") for at in range(0, len(parts), across)]
    rows: list[Row] = []
    for part in (_gauge(each, 0, warns) for each in gauges):
        if rows and width_of([*rows[-1], *part]) + 3 <= width:
            rows[-1] += (Span(" · ", "muted"), *part)
        else:
            rows.append(clip(part, width))
    return rows


def _gauge(gauge: Gauge, size: int, warns: bool) -> Row:
    share = gauge.share or 0
    colour = "" if not warns else "red" if share >= 1 else "yellow" if share >= _NEARLY_SPENT else ""
    bar = (*meter(share, size, colour or "blue"), Span(" ")) if size and gauge.share is not None else ()
    return (*bar, Span(gauge.text, colour))


def _entry(item: Item, is_chosen: bool, names: int, sizes: Sequence[int], width: int) -> Row:
    if not item.state:
        return spread([_MARGIN, line(item.label, "bold")], [line(f"{item.note} ", "muted")], width)
    written = "".join(each.rjust(size) for each, size in zip(item.figures, sizes, strict=False) if size)
    written += " " * (sum(sizes) - len(written))
    figures = Span(f"  {written.lstrip()}" * bool(written.strip()), "muted")  # empty columns are the label's
    start = [Span(" ❯ " if is_chosen else "   ", "accent bold"), Span(f"{item.state.sign} ", item.state.colour)]
    room = width - 6 - cells(figures.text)
    label: Row = (line(item.label, "bold" if is_chosen else "muted" if item.state.colour == "muted" else ""),)
    if item.note and room - names >= 10:
        label = (*pad(clip(label, names), names + 2), line(item.note, "muted"))
    return under("on:raised" * is_chosen, pad([*start, *pad(label, room), figures], width), (CHOOSE, item.key))
