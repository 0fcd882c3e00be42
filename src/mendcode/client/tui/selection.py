"""Text selected with the mouse. Its ends are places in the conversation, so it survives scrolling and streaming."""

import re
import sys

from mendcode.api.ui.rows import Row
from mendcode.client.tui import cutting
from mendcode.client.tui.transcript import Line, Position, Transcript

Place = tuple[Position, int]  # and the column
_WORD = re.compile(r"[\w./:@~-]*\w")


class Selection:
    def __init__(self, start: Place, end: Place) -> None:
        self.start, self.end = start, end

    @classmethod
    def of_word(cls, line: Line, column: int) -> "Selection | None":
        for first, last in cutting.occurrences(line.row, _WORD):
            if first <= column < last:
                return cls((line.position, first), (line.position, last - 1))
        return None

    def paint(self, line: Line) -> Row:
        columns = self._columns(line.position)
        return cutting.marked(line.row, *columns, "reverse", skips_gutter=True) if columns else line.row

    def text(self, transcript: Transcript) -> str:
        entries, (first, last) = transcript.entries(), sorted((self.start, self.end))
        pieces = [
            cutting.copied(row, *columns)
            for index, entry in enumerate(entries)
            if first[0][0] <= entry.key <= last[0][0]
            for line, row in enumerate(transcript.rows.of(entries, index))
            if (columns := self._columns((entry.key, line)))
        ]
        return "".join(pieces).strip("\n").rstrip()

    def _columns(self, position: Position) -> tuple[int, int] | None:
        first, last = sorted((self.start, self.end))
        if not first[0] <= position <= last[0]:
            return None
        return first[1] if position == first[0] else 0, last[1] + 1 if position == last[0] else sys.maxsize >> 8
