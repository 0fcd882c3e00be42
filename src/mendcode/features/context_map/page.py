"""The window as a grid of cells, with a legend and the largest items."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from mendcode.api.ui import tables
from mendcode.api.ui.rows import BLANK, Row, Span, line, pad, paragraphs, wrap
from mendcode.api.ui.words import amount, percent

Contents = Mapping[str, Any]  # the result of `session.context`
_KINDS = {
    "system": ("System prompt", "muted"),
    "instructions": ("Instructions", "cyan"),
    "tools": ("Tool definitions", "magenta"),
    "summary": ("Summary", "text"),
    "user": ("Your messages", "yellow"),
    "notes": ("Notes", "red"),
    "assistant": ("Answers and calls", "blue"),
    "results": ("Tool results", "green"),
}
_USED, _FREE, _RESERVED = "■", "·", "╱"
_GRID_ROWS, _NARROW_GRID_ROWS = 10, 6
_LEGEND_COLUMNS, _BESIDE_FROM, _WIDEST = 34, 66, 100
_LARGEST_ITEMS = 8


class Share(NamedTuple):
    name: str
    tokens: int
    colour: str
    glyph: str = _USED


def drawn(contents: Contents, width: int) -> list[Row]:
    width, shares = min(width, _WIDEST), _shares(contents)
    whole = sum(each.tokens for each in shares) or 1
    legend = [_legend(each, whole, min(width, _LEGEND_COLUMNS)) for each in shares]
    if width >= _BESIDE_FROM:
        grid = _grid(shares, (width - _LEGEND_COLUMNS - 2) // 2, _GRID_ROWS)
        body = [(*pad(a, width - _LEGEND_COLUMNS), *b) for a, b in zip_longest(grid, legend, fillvalue=BLANK)]
    else:
        body = [*_grid(shares, width // 2, _NARROW_GRID_ROWS), BLANK, *legend]
    title = wrap([Span(_size(contents), "accent bold"), line(f"  {contents['model']}", "muted")], width)
    largest = [row for rows in tables.drawn(_largest(contents, whole), width) for row in (BLANK, *rows)]
    return [BLANK, *title, *paragraphs(_outlook(contents), width, "muted"), BLANK, *body, *largest]


def spoken(contents: Contents, _width: int) -> list[Row]:
    shares = _shares(contents)
    whole = sum(each.tokens for each in shares) or 1
    lines = [f"{contents['model']}: {_size(contents)}. {_outlook(contents)}"]
    lines += [f"{each.name}: {amount(each.tokens)}, {percent(each.tokens / whole)}" for each in shares]
    lines += [each for table in _largest(contents, whole) for each in tables.spoken(table)]
    return [(line(each),) for each in lines]


def _size(contents: Contents) -> str:
    tokens, window = contents["tokens"], contents["contextWindow"]
    of_window = f" of {amount(window)} tokens ({percent(tokens / window)})" if window else " tokens"
    return f"About {amount(tokens)}{of_window}"


def _outlook(contents: Contents) -> str:
    unknown = "" if contents["contextWindow"] else "This model's window is unknown; its profile can set contextWindow. "
    if not (point := contents["compactAt"]):
        return f"{unknown}No size is set at which it compacts."
    left = point - contents["tokens"]
    return f"{unknown}It compacts at {amount(point)}, {f'in another {amount(left)}' if left > 0 else 'which is due'}."


def _kind(name: str) -> tuple[str, str]:
    """Another engine may have kinds of its own."""
    return _KINDS.get(name, (name, "accent"))


def _shares(contents: Contents) -> list[Share]:
    """They add up to the window; without one, to the compaction point, or else to what is used."""
    sums = Counter(dict.fromkeys(_KINDS, 0))
    for part in contents["parts"]:
        sums[part["kind"]] += part["tokens"]
    used, window = contents["tokens"], contents["contextWindow"] or contents["compactAt"] or 0
    point = max(used, min(contents["compactAt"] or window, window))
    shares = [Share(_kind(kind)[0], tokens, _kind(kind)[1]) for kind, tokens in sums.items()]
    shares += [
        Share("Free", point - used, "muted", _FREE),
        Share("Kept in reserve", window - point, "border", _RESERVED),
    ]
    return [each for each in shares if each.tokens > 0]


def _grid(shares: Sequence[Share], across: int, down: int) -> list[Row]:
    if not shares:
        return []
    whole = sum(each.tokens for each in shares)
    # Even the smallest share gets a cell, at the cost of the largest.
    counts = [max(1, round(each.tokens * across * down / whole)) for each in shares]
    counts[counts.index(max(counts))] += across * down - sum(counts)
    owners = [share for share, count in zip(shares, counts, strict=True) for _ in range(count)]
    runs = (groupby(owners[start : start + across]) for start in range(0, len(owners), across))
    return [tuple(Span(f"{s.glyph} " * len(list(run)), f"gutter {s.colour}") for s, run in row) for row in runs]


def _legend(share: Share, whole: int, width: int) -> Row:
    figures = Span(amount(share.tokens).rjust(6)), Span(percent(share.tokens / whole).rjust(5), "muted")
    return Span(f"{share.glyph} ", f"gutter {share.colour}"), *pad([line(share.name)], width - 13), *figures


def _largest(contents: Contents, whole: int) -> list[tables.Table]:
    lines = []
    for part in sorted(contents["parts"], key=lambda part: -part["tokens"])[:_LARGEST_ITEMS]:
        (kind, colour), tokens = _kind(part["kind"]), part["tokens"]
        name = part["name"] + " definition" * (part["kind"] == "tools") or kind
        figures = {"tokens": amount(tokens), "share": percent(tokens / whole)}
        lines.append(tables.Line(name, tokens, figures, colour))
    return [tables.Table("Largest", lines, ("share",))] if lines else []
