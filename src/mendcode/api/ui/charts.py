"""Bars made of characters. Their glyphs differ as well as their colours, so they read without colour too."""

import math
from collections.abc import Sequence

from mendcode.api.ui.rows import Row, Span

_EIGHTHS = " ▁▂▃▄▅▆▇█"


def meter(share: float, width: int, colour: str, track: str = "─") -> Row:
    """Exactly `width` cells, of which any share above nothing fills at least one."""
    filled = min(width, max(share > 0, round(share * width)))
    return Span("━" * filled, f"gutter {colour}"), Span(track * (width - filled), "gutter border")


def columns(values: Sequence[float], height: int, step: int, colour: str) -> list[Row]:
    """Upright bars, `step` cells apart, with the largest at full height."""
    top, gap = max(values) or 1, " " * (step > 1)
    heights = [math.ceil(value / top * height * 8) for value in values]
    levels = ([_EIGHTHS[max(0, min(8, each - level * 8))] for each in heights] for level in reversed(range(height)))
    return [(Span("".join(each * (step - len(gap)) + gap for each in level), f"gutter {colour}"),) for level in levels]


def sparkline(values: Sequence[float], width: int, colour: str) -> Row:
    """The last values that fit, in one row that ends with the newest. Exactly `width` cells."""
    shown = values[-width:] if width > 0 else ()
    top = max(shown, default=0) or 1
    bars = "".join([_EIGHTHS[max(1, math.ceil(value / top * 7))] for value in shown])  # clear of the row above
    return Span("▁" * (width - len(bars)), "gutter border"), Span(bars, f"gutter {colour}")


def stacked(parts: Sequence[tuple[float, str]], width: int, track: str = "─") -> Row:
    """A meter of several shares, each with its colour. Exactly `width` cells."""
    row, total, used = [], 0.0, 0
    for share, colour in parts:
        total += share
        end = min(width, max(used + (share > 0), round(total * width)))
        row.append(Span("━" * (end - used), f"gutter {colour}"))
        used = end
    return *row, Span(track * (width - used), "gutter border")
