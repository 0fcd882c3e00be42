"""Pieces that several views share."""

from collections.abc import Iterable

from mendcode.api.ui.rows import Row, Span, clip, pad, width_of

INDENT = Span("  ", "gutter")
LEVELS = {"info": ("·", "muted"), "success": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}
STATES = {"idle": Span("  "), "waiting": Span("? ", "yellow bold"), "running": Span("● ", "green")}


def box(
    rows: Iterable[Row], width: int, colour: str = "border", title: Row = (), corner: Row = (), foot: Row = ()
) -> list[Row]:
    """A frame that takes four columns."""
    left, right = Span("│ ", f"gutter {colour}"), Span(" │", f"gutter {colour}")
    inside = [(left, *pad(row, width - 4), right) for row in rows]
    return [_edge("╭╮", title, corner, width, colour), *inside, _edge("╰╯", foot, (), width, colour)]


def _edge(corners: str, left: Row, right: Row, width: int, colour: str) -> Row:
    space = Span(" ")
    left = (space, *clip(left, width - 6), space) if left else ()
    right = (space, *right, space) if right and width_of(left) + width_of(right) + 6 <= width else ()
    rule = "─" * (width - 4 - width_of(left) - width_of(right))
    return (Span(f"{corners[0]}─", colour), *left, Span(rule, colour), *right, Span(f"─{corners[1]}", colour))


def window(selected: int, count: int, height: int) -> range:
    """The items in view, with the selected one near the middle."""
    first = max(0, min(selected - height // 2, count - height))
    return range(first, min(count, first + max(1, height)))
