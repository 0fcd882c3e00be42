"""Which rows of a document are in view. The position is a piece and a row of it, so nothing else is ever wrapped."""

import itertools
from collections.abc import Iterator

from mendcode.api.ui.rows import Row, Span, fold, text_of, width_of
from mendcode.api.ui.slots import FileRow
from mendcode.features.file_viewer.document import CURRENT_MATCH, Document, Matches

Position = tuple[int, int]
_REMEMBERED = 400  # pieces


class Viewport:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.top: Position = (0, 0)
        self.line = 0  # the one that was last gone to
        self.matches = Matches()
        self.match: int | None = None
        self.height = 1
        self._width = 80
        self._wanted: int | None = None  # an offset to bring into view, once the size is known
        self._wrapped: dict[int, list[Row]] = {}

    def take_over(self, old: "Viewport", piece: int) -> None:
        self.top, self.line, self.height, self._width = (piece, old.top[1]), old.line, old.height, old._width
        self._wanted = None if old._wanted is None else self.document.start_of(old.line)

    def go_to(self, line: int) -> None:
        self._wanted = self.document.start_of(line)
        self.line = self.document.line_at(self._wanted)

    def show_match(self, matches: Matches, match: int | None) -> None:
        self.matches, self.match, self._wrapped = matches, match, {}
        if match is not None:
            self.line, self._wanted = self.document.line_at(match), match

    def scroll(self, count: int) -> None:
        self._reveal()
        self.top = self._within(self._moved(self.top, count))

    def to_end(self) -> None:
        self._wanted, self.top = None, self._last_top()

    def origin(self) -> int:
        """Where next and previous count from: the line last gone to if it is in view, else the top."""
        self._reveal()
        lines = [self.document.line_at(piece) for piece, _ in self._shown()]
        if self.line not in lines:
            return self.top[0] - 1
        if self.match is not None and self.document.line_at(self.match) == self.line:
            return self.match
        return self.document.start_of(self.line)

    def rows(self, width: int, height: int) -> list[FileRow]:
        if width != self._width:
            self._width, self._wrapped = width, {}
        self.height = max(1, height)
        self.scroll(0)
        document, rows = self.document, []
        for piece, index in self._shown():
            line = document.line_at(piece)
            is_start = not index and piece == document.start_of(line)
            rows.append(FileRow(line, is_start, self._of(piece)[index], document.change_at(line), line == self.line))
        return rows

    def _reveal(self) -> None:
        if self._wanted is None:
            return
        piece = self.document.piece_at(self._wanted)
        rows = enumerate(self._of(piece) if self._wanted == self.match else ())
        place = piece, next((at for at, row in rows if any(CURRENT_MATCH in span.style for span in row)), 0)
        if place not in self._shown():
            self.top = self._moved(place, -(self.height // 3))
        self._wanted = None

    def _of(self, piece: int) -> list[Row]:
        if piece not in self._wrapped:
            if len(self._wrapped) >= _REMEMBERED:
                del self._wrapped[next(iter(self._wrapped))]
            self._wrapped[piece] = _wrapped(self.document.row(piece, self.matches, self.match), self._width)
        return self._wrapped[piece]

    def _shown(self) -> list[Position]:
        return list(itertools.islice(self._from(self.top), self.height))

    def _from(self, start: Position) -> Iterator[Position]:
        piece: int | None = start[0]
        first = min(start[1], len(self._of(start[0])) - 1)
        while piece is not None:
            yield from ((piece, index) for index in range(first, len(self._of(piece))))
            piece, first = self.document.piece_after(piece), 0

    def _moved(self, start: Position, count: int) -> Position:
        if count >= 0:
            return list(itertools.islice(self._from(start), count + 1))[-1]
        piece, index = start[0], start[1] + count
        while index < 0 < piece:
            piece = self.document.piece_at(piece - 1)
            index += len(self._of(piece))
        return piece, max(0, index)

    def _within(self, top: Position) -> Position:
        """No room is left empty below the end."""
        return top if len(list(itertools.islice(self._from(top), self.height))) == self.height else self._last_top()

    def _last_top(self) -> Position:
        piece = self.document.piece_at(len(self.document.text))
        return self._moved((piece, len(self._of(piece)) - 1), 1 - self.height)


def _wrapped(row: Row, width: int) -> list[Row]:
    """The later rows are indented past the first, so that the code keeps its shape."""
    if width_of(row) <= width:
        return [row]
    text = text_of(row)
    left = indent = min(len(text) - len(text.lstrip(" ")), width // 3)
    own, rest = [], []
    for span in row:
        own.append(span._replace(text=span.text[:left]))
        rest.append(span._replace(text=span.text[left:]))
        left = max(0, left - len(span.text))
    hanging = Span(" " * (indent + 2 * bool(indent)), "gutter")
    first, *later = fold([span for span in rest if span.text], width - len(hanging.text))
    return [(*(span for span in own if span.text), *first), *((hanging, *each) for each in later)]
