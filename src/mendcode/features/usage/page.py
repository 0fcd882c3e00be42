"""The usage figures, laid out for a screen or read out for the plain mode."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from mendcode.api.ui import tables
from mendcode.api.ui.charts import columns, meter
from mendcode.api.ui.rows import BLANK, Row, Span, cells, hang, line, pad, paragraphs, spread
from mendcode.api.ui.words import amount
from mendcode.features.usage.figures import Figures, Limit

_NOTHING = "No model was used in this time. Tokens, cost and savings appear here with the first answer."
_WIDEST, _SIDE_BY_SIDE_FROM, _MARGIN = 100, 160, 6
_CHART_ROWS, _WIDEST_DAY, _AXIS = 5, 6, 7
_NAME_COLUMNS = 14


def drawn(figures: Figures, width: int) -> list[Row]:
    is_wide = width >= _SIDE_BY_SIDE_FROM
    width = min(_WIDEST, (width - _MARGIN) // 2 if is_wide else width)
    overview, details = _spaced(list(_overview(figures, width))), _spaced(tables.drawn(figures.tables, width))
    if not is_wide:
        return [*overview, *details]
    return [(*pad(left, width + _MARGIN), *right) for left, right in zip_longest(overview, details, fillvalue=BLANK)]


def spoken(figures: Figures, _width: int) -> list[Row]:
    totals = ", ".join(f"{name} {figure}" for name, figure in figures.totals) or _NOTHING
    lines = [f"{figures.period}: {totals}", figures.caveat, figures.session and f"This session: {figures.session}"]
    lines += [f"{name}: {text}" for name, text in figures.savings]
    lines += [f"Limit {each.name}: {each.text}" for each in figures.limits]
    lines += [each for table in figures.tables for each in tables.spoken(table)]
    return [(line(each),) for each in lines if each]


def _spaced(sections: Sequence[Sequence[Row]]) -> list[Row]:
    return [row for section in sections if section for row in (BLANK, *section)]


def _overview(figures: Figures, width: int) -> Iterator[list[Row]]:
    totals = _tiles(figures.totals, width) or paragraphs(_NOTHING, width, "muted")
    yield [
        _heading(figures.period),
        *totals,
        *(paragraphs(figures.caveat, width, "muted italic") if figures.caveat else ()),
    ]
    if sum(bool(tokens) for _, tokens in figures.daily) > 1:
        yield _chart(figures.daily, width)
    if figures.session:
        yield [_heading("This session"), *paragraphs(figures.session, width)]
    if figures.savings:
        named = ((Span(name.ljust(_NAME_COLUMNS), "green"), text) for name, text in figures.savings)
        lines = (hang(name, paragraphs(text, width - _NAME_COLUMNS)) for name, text in named)
        yield [_heading("Savings"), *(row for rows in lines for row in rows)]
    if figures.limits:
        yield [_heading("Limits"), *_limits(figures.limits, width)]


def _heading(text: str) -> Row:
    return (Span(text, "bold"),)


def _tiles(totals: Sequence[tuple[str, str]], width: int) -> list[Row]:
    """Each figure above its name, as many abreast as fit."""
    size = max((len(text) for pair in totals for text in pair), default=0) + 2
    across = max(1, min(len(totals), (width + 2) // size))
    size, rows = max(size, width // across), list[Row]()
    for start in range(0, len(totals), across):
        names, figures = zip(*totals[start : start + across], strict=True)
        for texts, style in (figures, "accent bold"), (names, "muted"):
            rows.append((Span("".join(text.ljust(size) for text in texts).rstrip(), style),))
    return rows


def _chart(daily: Sequence[tuple[str, int]], width: int) -> list[Row]:
    """Where the days outnumber the cells, a bar stands for several, counted back from today."""
    each = -(-len(daily) // (width - _AXIS))
    sums = [sum(tokens for _, tokens in daily[max(0, end - each) : end]) for end in range(len(daily), 0, -each)][::-1]
    step = min(_WIDEST_DAY, (width - _AXIS) // len(sums))
    bars, span = columns(sums, _CHART_ROWS, step, "accent"), step * len(sums)
    scale = [f"{amount(max(sums))} ┤", *["│"] * (_CHART_ROWS - 1)]
    ends = spread([Span(daily[0][0], "muted")], [Span("today", "muted")], max(span - (step > 1), 18))
    return [
        _heading("Tokens a day" if each == 1 else f"Tokens every {each} days"),
        *((Span(label.rjust(_AXIS), "gutter muted"), *row) for label, row in zip(scale, bars, strict=True)),
        (Span(f"{'└':>{_AXIS}}{'─' * span}", "gutter muted"),),
        (Span(" " * _AXIS, "gutter"), *ends),
    ]


def _limits(limits: Sequence[Limit], width: int) -> Iterator[Row]:
    names = min(max(_NAME_COLUMNS, *(cells(each.name) + 2 for each in limits)), width // 2)
    bar = width - names - max(len(each.text) for each in limits) - 2
    for each in limits:
        colour = "red" if each.used >= 0.9 else "yellow" if each.used >= 0.7 else "green"
        name = (*pad([line(each.name)], names - 1), Span(" "))
        if bar >= 8:
            yield (*name, *meter(each.used, bar, colour), Span(f"  {each.text}"))
        else:
            yield (*name, *meter(each.used, width - names, colour))
            yield from paragraphs(each.text, width, "muted")
