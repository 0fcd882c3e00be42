"""Tables. Cells wrap to fit, and where even that fails each row becomes a record, so no content is lost."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from mendcode.api.ui.markdown import fences, inline, rtl
from mendcode.api.ui.markdown.cache import drawn
from mendcode.api.ui.markdown.nodes import Frame, Node
from mendcode.api.ui.rows import BLANK, Row, Span, cells, paragraphs, text_of, width_of, wrap

_BAR = re.compile(r"(?<!\\)\|")
_CODE = re.compile(r"`[^`]*`")
_BORDER = "gutter tableBorder"
_MAX_CELLS = 20_000
_LONG_WORD = 14  # a column may be too narrow for a word longer than this, but not for a shorter one
_SPACE = Span(" ")  # not a gutter, so that copied cells stay apart

_Cell = list[Row]  # its lines


class _Borders(NamedTuple):
    """A rule is four strings: its left end, its stroke, a crossing and its right end."""

    left: str
    between: str  # after the space that ends a cell
    right: str
    top: Sequence[str] = ()
    under_head: Sequence[str] = ()
    under_row: Sequence[str] = ()
    bottom: Sequence[str] = ()


_CROSSED = ("├─", "─", "─┼─", "─┤")
_HEAVY, _LIGHT = ("━", "━", "━━━", "━"), ("─", "─", "───", "─")
_STYLES = {
    "box": _Borders("│ ", "│ ", " │", ("╭─", "─", "─┬─", "─╮"), _CROSSED, (), ("╰─", "─", "─┴─", "─╯")),
    "grid": _Borders(
        "│ ", "│ ", " │", ("┌─", "─", "─┬─", "─┐"), ("╞═", "═", "═╪═", "═╡"), _CROSSED, ("└─", "─", "─┴─", "─┘")
    ),
    "rules": _Borders(" ", "  ", " ", _HEAVY, _LIGHT, (), _HEAVY),
    "minimal": _Borders("", " ", "", under_head=("", "─", "  ", "")),
}
_CLASSIC = _Borders("", "│ ", "", under_head=("", "─", "─┼─", ""))


def draw(node: Node, frame: Frame) -> list[Row]:
    head, marks, *body = node.text.split("\n")
    alignments = [(mark.startswith(":"), mark.endswith(":")) for mark in _split(marks)]
    if len(alignments) * (len(body) + 1) > _MAX_CELLS:
        return paragraphs(node.text, frame.width, frame.colour)
    styles = ["tableHeader bold", *[frame.colour] * len(body)]
    sources = [_sources(each, len(alignments)) for each in (head, *body)]
    table = [[_cell(each, style, frame) for each in row] for row, style in zip(sources, styles, strict=True)]
    is_full = frame.look.renderer == "full"
    borders = _STYLES.get(frame.look.table_style, _STYLES["box"]) if is_full else _CLASSIC
    edges = len(borders.left + borders.right) + (len(alignments) - 1) * (len(borders.between) + 1)
    if widths := _widths(table, frame.width - edges):
        layout = tuple(widths), tuple(alignments), borders
        bands = []
        for source, style, row in zip(sources, styles, table, strict=True):
            key = source, style, layout, frame.references
            bands.append(drawn.get(key) or drawn.put(key, _band(row, *layout), frame.width))
        rows = _ruled(bands, widths, borders, frame.look.is_compact)
    else:
        rows = _records(table, frame.width)
    if is_full and frame.look.copy_hints == "all":
        rows.append(rtl.to_right((fences.copy_hint(node.text),), max(map(width_of, rows))))
    return rows


def _split(source: str) -> list[str]:
    parts = _BAR.split(source) if "\\" in source else source.split("|")
    return [part.strip().replace("\\|", "|") for part in parts[not parts[0] : len(parts) - (not parts[-1])]]


def _sources(source: str, count: int) -> tuple[str, ...]:
    parts = _split(source)
    if len(parts) > count:  # most likely a bar in inline code; failing that, the last cell takes the surplus
        parts = _split(_CODE.sub(lambda code: _BAR.sub(r"\\|", code[0]), source))
        parts[count - 1 :] = [" | ".join(parts[count - 1 :])] if len(parts) >= count else []
    return (*parts, *[""] * (count - len(parts)))


def _cell(source: str, style: str, frame: Frame) -> _Cell:
    if source.replace(" ", "").isalnum():
        return [(Span(source, style),)]
    key = source, style, frame.references
    return drawn.get(key) or drawn.put(key, inline.lines(source, style, frame.references, is_cell=True), len(source))


def _widths(table: list[list[_Cell]], room: int) -> list[int]:
    """The width of each column, or none if they cannot be read side by side."""
    columns = [[each for cell in column for each in cell] for column in zip(*table, strict=True)]
    wanted = [max(1, *map(width_of, column)) for column in columns]
    if sum(wanted) <= room:
        return wanted
    words = ([cells(word) for each in column for word in text_of(each).split(" ")] for column in columns)
    widths = [min(most, max(4, min(_LONG_WORD, max(sizes)))) for most, sizes in zip(wanted, words, strict=True)]
    if sum(widths) > room:
        return []
    # The narrowest grow first, so short columns stay whole and the long ones share what is left.
    for _ in range(room - sum(widths)):
        widths[min((at for at, most in enumerate(wanted) if widths[at] < most), key=widths.__getitem__)] += 1
    return widths


def _band(
    row: list[_Cell], widths: Sequence[int], alignments: Sequence[tuple[bool, bool]], borders: _Borders
) -> list[Row]:
    """The rows of the screen that one row of the table takes."""
    wrapped = [[part for each in cell for part in wrap(each, width)] for cell, width in zip(row, widths, strict=True)]
    rows = []
    for parts in zip_longest(*wrapped, fillvalue=BLANK):
        spans = []
        edge = borders.left
        for index, (part, width, (is_left, is_right)) in enumerate(zip(parts, widths, alignments, strict=True)):
            gap = width - width_of(part)
            before = (gap // 2 if is_left else gap) if is_right else 0
            if index:
                spans.append(_SPACE)
            # The marks of wrapping go: the next row of the screen continues every cell, not just this one.
            spans += [span for span in (Span(edge + " " * before, _BORDER), *part) if span.text]
            edge = " " * (gap - before) + (borders.between if index < len(widths) - 1 else borders.right)
        rows.append((*spans, Span(edge, _BORDER)))
    return rows


def _ruled(bands: list[list[Row]], widths: list[int], borders: _Borders, is_compact: bool) -> list[Row]:
    def rule(parts: Sequence[str]) -> list[Row]:
        if not parts:
            return []
        left, stroke, crossing, right = parts
        return [(Span(left + crossing.join(stroke * width for width in widths) + right, _BORDER),)]

    head, *body = bands
    between = rule(borders.under_row)
    if not between and not is_compact and any(len(band) > 1 for band in body):
        # Without something between them, rows of several lines run together.
        between = rule(borders.under_head) if "│" in borders.between else [BLANK]
    rows = [*rule(borders.top), *head]
    for index, band in enumerate(body):
        rows += between if index else rule(borders.under_head)
        rows += band
    return rows + rule(borders.bottom)


def _records(table: list[list[_Cell]], width: int) -> list[Row]:
    head, *body = table
    names = [[span for index, each in enumerate(cell) for span in (_SPACE,) * bool(index) + each] for cell in head]
    if not body:
        return [row for name in names for row in wrap(name, width)]
    rows: list[Row] = []
    for record in body:
        if rows:
            rows.append((Span("─" * width, _BORDER),))
        for name, (first, *others) in zip(names, record, strict=True):
            rows += wrap([*name, Span(": ", "tableHeader"), *first] if text_of(name) else first, width)
            rows += [row for each in others for row in wrap(each, width)]
    return rows
