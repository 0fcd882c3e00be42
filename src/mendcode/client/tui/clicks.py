"""A click on the conversation's text, for the features that may know what it names. Drawing does no work for it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from mendcode.api.ui.rows import WRAPPED_AT_SPACE, WRAPPED_IN_WORD, Row, Span, cells, head, text_of
from mendcode.client.entries import searchable
from mendcode.client.tui.transcript import Line, Transcript

_MOST_JOINED = 8  # rows either side
_MOST_RESTORED = 500  # characters


def clicked_text(transcript: Transcript, line: Line, column: int) -> tuple[list[Span], int] | None:
    """The line as it was before it was wrapped or cut short, and the character under the pointer."""
    entries, (key, y) = transcript.entries(), line.position
    index = next((at for at, entry in enumerate(entries) if entry.key == key), None)
    rows = transcript.rows.of(entries, index) if index is not None else ()
    if index is None or y >= len(rows) or (offset := _offset(rows[y], column)) is None:
        return None
    first = last = y
    while first > max(0, y - _MOST_JOINED) and _goes_on(rows[first - 1]):
        first -= 1
    while last < min(len(rows) - 1, y + _MOST_JOINED) and _goes_on(rows[last]):
        last += 1
    before = [span for row in rows[first:y] for span in _content(row)]
    rest = [span for row in rows[y : last + 1] for span in _content(row)]
    return _restored([*before, *rest], searchable(entries[index])), len(text_of(before)) + offset


def _goes_on(row: Row) -> bool:
    return WRAPPED_AT_SPACE in row or WRAPPED_IN_WORD in row


def _is_decoration(span: Span) -> bool:
    return "gutter" in span.style or not span.text


def _content(row: Row) -> list[Span]:
    """Without the decoration at its ends. What is in the middle, such as a table's rule, keeps words apart."""
    spans = list(itertools.dropwhile(_is_decoration, row))
    while spans and _is_decoration(spans[-1]):
        spans.pop()
    return [*spans, *[Span(" ")] * (WRAPPED_AT_SPACE in row)]


def _offset(row: Row, column: int) -> int | None:
    """In the row's content. None on a space, or on decoration."""
    offset = 0
    for span in row:
        if 0 <= column < cells(span.text):
            at = len(head(span.text, column))
            return None if _is_decoration(span) or not span.text[at : at + 1].strip() else offset + at
        column -= cells(span.text)
        offset += len(span.text) if offset or not _is_decoration(span) else 0
    return None


def _restored(spans: Sequence[Span], source: str) -> list[Span]:
    *whole, last = spans
    if last.text.endswith("…") and len(last.text) > 1 and (at := source.find(last.text[:-1])) >= 0:
        last = last._replace(text=source[at : at + len(last.text) + _MOST_RESTORED].partition("\n")[0])
    return [*whole, last]
