"""Editing text. Only the lines near the cursor are ever laid out, so a megabyte costs no more than a screenful."""

import functools
import re
from bisect import bisect_right

from rich.cells import split_graphemes

from mendcode.api.ui.rows import Row, Span, cells, head
from mendcode.api.ui.slots import CARET
from mendcode.client.tui.inputs import Key
from mendcode.system.text import printable, scrub

TOKEN = re.compile(r"\[(?:Pasted|Image) #\d+[^\]\n]{0,60}\]")  # stands for a paste, and is edited as one character
_NEAR = 200
_UNDO_STEPS = 100
_MOVES = {
    **dict.fromkeys(("left", "ctrl+b"), "before"),
    **dict.fromkeys(("right", "ctrl+f"), "after"),
    **dict.fromkeys(("alt+b", "alt+left", "ctrl+left"), "word before"),
    **dict.fromkeys(("alt+f", "alt+right", "ctrl+right"), "word after"),
    **dict.fromkeys(("home", "ctrl+a"), "line start"),
    **dict.fromkeys(("end", "ctrl+e"), "line end"),
}
_DELETIONS = {
    **dict.fromkeys(("backspace", "shift+backspace", "ctrl+h"), "before"),
    **dict.fromkeys(("delete", "ctrl+d"), "after"),
    **dict.fromkeys(("ctrl+w", "alt+backspace", "ctrl+backspace"), "word before"),
    **dict.fromkeys(("alt+d", "ctrl+delete"), "word after"),
    "ctrl+u": "line start",
    "ctrl+k": "line end",
}


def cleaned(text: str) -> str:
    return printable(scrub(text).replace("\r\n", "\n").replace("\r", "\n"))


class Editor:
    def __init__(self, text: str = "", *, is_multiline: bool = False, is_hidden: bool = False) -> None:
        self.text, self.cursor = text, len(text)
        self.above = self.below = 0  # lines out of view when it was last drawn
        self._is_multiline, self._is_hidden = is_multiline, is_hidden
        self._undo: list[tuple[str, int]] = []
        self._killed = ""
        self._width, self._top = 80, 0
        self._shown: list[tuple[int, int]] = []

    def set(self, text: str) -> None:
        self.replace(0, len(self.text), text)

    def insert(self, text: str) -> None:
        text = cleaned(text)
        self.replace(self.cursor, self.cursor, text if self._is_multiline else text.replace("\n", " "))

    def replace(self, start: int, end: int, text: str) -> None:
        # The letters of one word are undone together.
        if not (start == end and text.isalnum() and len(text) == 1 and self.text[start - 1 : start].isalnum()):
            self._undo = [*self._undo[-(_UNDO_STEPS if len(self.text) < 100_000 else 3) :], (self.text, self.cursor)]
        self.text, self.cursor = self.text[:start] + text + self.text[end:], start + len(text)

    def key(self, key: Key) -> bool:
        """Whether the key meant anything here."""
        if key.text:
            self.insert(key.text)
        elif key.name in _MOVES:
            self.cursor = self._place(_MOVES[key.name])
        elif place := _DELETIONS.get(key.name):
            target = self._place(place)
            if target == self.cursor and place.startswith("line"):
                target = self._place("before" if place == "line start" else "after")
            start, end = sorted((self.cursor, target))
            self._killed = self.text[start:end] if " " in place else self._killed
            if start < end:
                self.replace(start, end, "")
        elif key.name == "ctrl+y":
            self.insert(self._killed)
        elif key.name in ("ctrl+_", "ctrl+-", "ctrl+/") and self._undo:
            self.text, self.cursor = self._undo.pop()
        else:
            return key.name in ("up", "down") and self._move_by_row(-1 if key.name == "up" else 1)
        return True

    def click(self, row: int, column: int) -> None:
        if 0 <= row < len(self._shown):
            self._go_to(self._shown[row], column)

    def rows(self, width: int, height: int = 1, placeholder: str = "") -> list[Row]:
        self._width = max(2, width - 1)  # the cursor needs a cell after the last character
        if not self.text:
            self.above = self.below = 0
            return [(CARET, Span(head(placeholder, width), "muted"))]
        if self._is_hidden:
            return [(Span("•" * min(len(self.text), self._width)), CARET)]
        lines, at = self._lines_near(height)
        top = max(0, bisect_right(lines, (self._top, len(self.text))) - 1)
        top = max(0, min(max(top, at - height + 1), at, len(lines) - height))
        self._shown = lines[top : top + height]
        self._top, end = self._shown[0][0], self._shown[-1][1]
        self.above = max(top, self.text.count("\n", 0, self._top))
        self.below = max(len(lines) - top - len(self._shown), self.text.count("\n", end))
        return [self._row(line, has_caret=line is lines[at]) for line in self._shown]

    def _row(self, line: tuple[int, int], *, has_caret: bool) -> Row:
        (start, end), tokens = line, self._tokens(*line)
        edges = sorted(
            {start, end, *([self.cursor] * has_caret), *(min(end, max(start, e)) for t in tokens for e in t)}
        )
        row: list[Span] = []
        for first, last in zip(edges, [*edges[1:], end], strict=True):
            row += [CARET] * (has_caret and first == self.cursor)
            style = "cyan" if any(low <= first < high for low, high in tokens) else ""
            row += [Span(self.text[first:last].replace("\t", " "), style)] * (first < last)
        return tuple(row)

    def _tokens(self, start: int, end: int) -> list[tuple[int, int]]:
        return [match.span() for match in TOKEN.finditer(self.text, max(0, start - _NEAR), end + _NEAR)]

    def _lines_near(self, count: int) -> tuple[list[tuple[int, int]], int]:
        """The start and end of each screen line around the cursor, and which of them has it."""
        start, end = self._place("line start"), self._place("line end")
        for _ in range(count):
            start = self.text.rfind("\n", 0, max(0, start - 1)) + 1
            end = found if (found := self.text.find("\n", end + 1)) >= 0 else len(self.text)
        lines: list[tuple[int, int]] = []
        for text in self.text[start:end].split("\n"):
            lines += [(start + first, start + last) for first, last in _wrapped(text, self._width)]
            start += len(text) + 1
        return lines, bisect_right(lines, (self.cursor, len(self.text))) - 1

    def _move_by_row(self, step: int) -> bool:
        lines, at = self._lines_near(1)
        if not 0 <= at + step < len(lines):
            return False
        self._go_to(lines[at + step], cells(self.text[lines[at][0] : self.cursor]))
        return True

    def _go_to(self, line: tuple[int, int], column: int) -> None:
        start, end = line
        is_wrapped = self.text[end : end + 1] not in ("\n", "")
        place = start + len(head(self.text[start : end - is_wrapped], column))
        self.cursor = next((low for low, high in self._tokens(place, place) if low < place < high), place)

    def _place(self, name: str) -> int:
        text, cursor = self.text, self.cursor
        if name == "line start":
            return text.rfind("\n", 0, cursor) + 1
        if name == "line end":
            return end if (end := text.find("\n", cursor)) >= 0 else len(text)
        is_back = name.endswith("before")
        near = text[max(0, cursor - _NEAR) : cursor] if is_back else text[cursor : cursor + _NEAR]
        if name.startswith("word"):
            size = re.match(r"\W*\w*", near[::-1] if is_back else near).end()  # type: ignore[union-attr]
        else:
            size = _character_size(near, is_back=is_back)
        place = cursor - size if is_back else cursor + size
        return next((low if is_back else high for low, high in self._tokens(place, place) if low < place < high), place)


def _character_size(text: str, *, is_back: bool) -> int:
    """Of the first or last character with its marks and joined emoji, in code points."""
    line = text.rpartition("\n")[2] if is_back else text.partition("\n")[0]
    if not line or line.isascii():
        return min(1, len(text))
    start, end, _ = split_graphemes(line.replace("\t", " "))[0][-1 if is_back else 0]
    return end - start


@functools.lru_cache(maxsize=64)
def _wrapped(line: str, width: int) -> list[tuple[int, int]]:
    pieces, start, line = [], 0, line.replace("\t", " ")
    while (end := start + max(1, len(head(line[start : start + width * 8 + 16], width)))) < len(line):
        end = line.rfind(" ", start + 1, end) + 1 or end
        pieces.append((start, end))
        start = end
    return [*pieces, (start, len(line))]
