"""Parts of a row, by cell."""

import re
from collections.abc import Sequence

from mendcode.api.ui.rows import WRAPPED_AT_SPACE, WRAPPED_IN_WORD, Row, Span, cells, head, text_of, width_of
from mendcode.api.ui.slots import CARET


def cut(row: Row, start: int, end: int) -> tuple[Row, Row, Row]:
    """Before, between and after two columns. A wide character goes with the column that it ends in."""
    parts: tuple[list[Span], list[Span], list[Span]] = ([], [], [])
    at = 0
    for span in row:
        first, second = len(head(span.text, start - at)), len(head(span.text, end - at))
        for part, text in zip(parts, (span.text[:first], span.text[first:second], span.text[second:]), strict=True):
            part += [span._replace(text=text)] if text else []
        at += cells(span.text)
    return tuple(parts[0]), tuple(parts[1]), tuple(parts[2])


def marked(row: Row, start: int, end: int, style: str, *, skips_gutter: bool = False) -> Row:
    before, inside, after = cut(row, start, end)
    restyled = (s if skips_gutter and "gutter" in s.style else s._replace(style=f"{s.style} {style}") for s in inside)
    return (*before, *restyled, *after)


def occurrences(row: Row, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    text = text_of(row)
    return [(cells(text[: match.start()]), cells(text[: match.end()])) for match in pattern.finditer(text)]


def span_at(row: Row, column: int) -> Span | None:
    for span in row:
        if 0 <= column < cells(span.text):
            return span
        column -= cells(span.text)
    return None


def copied(row: Row, start: int, end: int) -> str:
    """The text between two columns without decoration, and with what joins it to the next row."""
    _, inside, _ = cut(row, start, end)
    text = text_of(span for span in inside if "gutter" not in span.style)
    whole = text_of(span for span in row if "gutter" not in span.style)
    if not whole and any(span.text.strip() for span in row) and not any(span.style == "code-block" for span in row):
        return ""  # a border
    if text == whole:
        text = next((span.action[1] for span in row if span.style == "logical" and span.action), text)
    return text + ("" if WRAPPED_IN_WORD in row else " " if WRAPPED_AT_SPACE in row else "\n")


def caret_in(rows: Sequence[Row]) -> tuple[int, int] | None:
    """The column and the row of the last caret."""
    y = next((y for y in reversed(range(len(rows))) if CARET in rows[y]), None)
    return None if y is None else (width_of(rows[y][: rows[y].index(CARET)]), y)
