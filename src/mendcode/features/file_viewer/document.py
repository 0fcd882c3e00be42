"""A file's text, ready to be drawn a piece at a time. A place in it is an offset in characters."""

import itertools
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache

from mendcode.api.ui import code
from mendcode.api.ui.rows import Row, Span, cells
from mendcode.features.file_viewer.contract import Content

PIECE = 4000  # a longer line is laid out in pieces of this many characters
CURRENT_MATCH, _MATCH, _ESCAPE = "accent reverse bold", "accent underline bold", "yellow reverse"
_TAB_STOP = 4
_JOINERS = "\u200c\u200d"


class Matches:
    """Of literal text, in any letter case unless it has a capital. Slow to make for a large file."""

    def __init__(self, query: str = "", text: str = "") -> None:
        self.query = query
        pattern = re.compile(re.escape(query), re.IGNORECASE if query == query.lower() else re.NOFLAG)
        self.starts = [found.start() for found in pattern.finditer(text)] if query else []

    def between(self, start: int, end: int) -> list[int]:
        return self.starts[bisect_right(self.starts, start - len(self.query)) : bisect_left(self.starts, end)]


class Document:
    def __init__(self, content: Content) -> None:
        """Slow for a large file, and when a language is first met."""
        self.content, self.text, self.first = content, content["text"], content["first"]
        self.is_folder = content["kind"] == "folder"
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self.text.split("\n"))]
        self.last = self.first + len(self._starts) - 2
        self.changes = [each for each in content["changes"] if each[2] >= self.first and each[1] <= self.last]
        self._language = code.language_of(content["name"]) if content["kind"] == "text" else ""
        starts = [start for start, _ in code.pieces(self.text)] if self._language else [0]
        self._blocks = [*starts, len(self.text) + 1]
        self._coloured = lru_cache(16)(self._colour)
        self._spans(0)

    def line_at(self, offset: int) -> int:
        return self.first + bisect_right(self._starts, offset) - 1

    def start_of(self, line: int) -> int:
        return self._starts[max(self.first, min(line, self.last)) - self.first]

    def line(self, number: int) -> str:
        return self.text[self.start_of(number) : self._end_of_line(self.start_of(number))]

    def change_at(self, line: int) -> str:
        index = bisect_right(self.changes, line, key=lambda change: change[1]) - 1
        return self.changes[index][0] if index >= 0 and line <= self.changes[index][2] else ""

    def piece_at(self, offset: int) -> int:
        start = self.start_of(self.line_at(offset))
        return start + max(0, min(offset, self._end_of_line(start) - 1) - start) // PIECE * PIECE

    def piece_after(self, piece: int) -> int | None:
        end = self._end_of_line(piece)
        return piece + PIECE if piece + PIECE < end else end + 1 if end < len(self.text) else None

    def row(self, piece: int, matches: Matches, current: int | None) -> Row:
        """One piece, not yet wrapped."""
        spans = self._spans(piece)
        found = matches.between(piece, min(piece + PIECE, self._end_of_line(piece)))
        if found:
            styles = [span.style for span in spans for _ in span.text]
            for start in found:
                for at in range(max(0, start - piece), min(len(styles), start - piece + len(matches.query))):
                    styles[at] = CURRENT_MATCH if start == current else _MATCH
            runs = itertools.groupby(zip(self.text[piece : piece + len(styles)], styles, strict=True), lambda x: x[1])
            spans = tuple(Span("".join(letter for letter, _ in run), style) for style, run in runs)
        return tuple(visible(spans))

    def _end_of_line(self, offset: int) -> int:
        return self._starts[bisect_right(self._starts, offset)] - 1

    def _spans(self, piece: int) -> Row:
        line, end = self.line_at(piece), self._end_of_line(piece)
        if self._language and end - self.start_of(line) <= PIECE:
            block = bisect_right(self._blocks, piece) - 1
            return self._coloured(block)[line - self.line_at(self._blocks[block])]
        text = self.text[piece : min(end, piece + PIECE)]
        return (Span(text, "blue bold" if self.is_folder and text.endswith("/") else "codeText"),)

    def _colour(self, block: int) -> list[Row]:
        return code.highlight_piece(self.text[self._blocks[block] : self._blocks[block + 1] - 1], self._language, 0)


def visible(spans: Sequence[Span]) -> Iterator[Span]:
    """With tabs as spaces, and an escape in place of each character that a terminal would obey or hide."""
    column = 0
    for span in spans:
        runs = [(True, span.text)] if span.text.isprintable() else itertools.groupby(span.text, _is_shown)
        for is_shown, run in runs:
            for text in ["".join(run)] if is_shown else run:
                if text == "\t":
                    piece = Span(" " * (_TAB_STOP - column % _TAB_STOP), span.style)
                elif is_shown:
                    piece = Span(text, span.style)
                else:
                    piece = Span(text.encode("unicode_escape").decode(), f"{span.style} {_ESCAPE}")
                column += cells(piece.text)
                yield piece


def _is_shown(character: str) -> bool:
    # An unassigned one is most likely an emoji that is newer than this Python.
    return character.isprintable() or character in _JOINERS or unicodedata.category(character) in ("Zs", "Cn")
