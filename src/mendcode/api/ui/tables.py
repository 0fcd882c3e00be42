"""Figures in a table, with a bar for each line."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mendcode.api.ui.charts import meter
from mendcode.api.ui.rows import Row, Span, cells, head, line, pad

_NARROWEST_BAR, _NARROWEST_LABEL, _WIDEST_LABEL = 6, 10, 36
_GAP = 2


class Line(NamedTuple):
    label: str
    size: float  # of its bar, against the largest
    figures: Mapping[str, str]  # by heading; an empty one does not apply
    colour: str = "accent"


class Table(NamedTuple):
    title: str
    lines: Sequence[Line]
    optional: Sequence[str] = ()  # the headings that give way to a narrow screen, the first one first


def drawn(tables: Sequence[Table], width: int) -> list[list[Row]]:
    """The rows of each. Their bars start in one column, and so do the figures of those with the same headings."""
    labels = [cells(line(each.label).text) for table in tables for each in table.lines]
    label = min(
        max([_NARROWEST_LABEL, *labels, *(len(table.title) for table in tables)]), _WIDEST_LABEL, width * 3 // 8
    )
    sizes: dict[str, int] = {}
    for heading, figure in (pair for table in tables for each in table.lines for pair in each.figures.items()):
        sizes[heading] = max(sizes.get(heading, 0), len(heading) + _GAP, len(figure) + _GAP)
    return [_rows(table, label, sizes, width) for table in tables]


def spoken(table: Table) -> list[str]:
    """As sentences, for the plain mode."""
    lines = [
        f"{line(each.label).text}: {', '.join(f'{name} {figure}' for name, figure in each.figures.items() if figure)}"
        for each in table.lines
    ]
    return [table.title, *lines]


def _rows(table: Table, label: int, sizes: Mapping[str, int], width: int) -> list[Row]:
    shown = {heading: sizes[heading] for heading in table.lines[0].figures}
    for heading in table.optional:
        if label + _GAP + _NARROWEST_BAR + sum(shown.values()) > width:
            del shown[heading]
    label = min(label, max(1, width - _GAP - sum(shown.values())))
    bar, largest = max(0, width - label - _GAP - sum(shown.values())), max(each.size for each in table.lines) or 1
    headings = Span("".join(heading.rjust(size) for heading, size in shown.items()), "muted")
    rows = [(*pad([Span(table.title, "bold")], label + _GAP + bar), headings)]
    for each in table.lines:
        figures = Span("".join((each.figures[heading] or "–").rjust(size) for heading, size in shown.items()))
        name = pad([_shortened(each.label, label)], label + _GAP)
        rows.append((*name, *meter(each.size / largest, bar, each.colour, " "), figures))
    return rows


def _shortened(label: str, width: int) -> Span:
    """The end of a path or of a model's name says the most."""
    if cells(text := line(label).text) <= width:
        return Span(text)
    if "/" not in text:
        return Span(f"{head(text, width - 1)}…")
    end = head(text[::-1], width - 1)[::-1]
    return Span(f"…{end[end.index('/') :] if '/' in end[:-1] else end}")
