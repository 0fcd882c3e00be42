"""One file's diff as entries that a cursor can stand on. Lines are highlighted only when they are first drawn."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, zip_longest
from typing import NamedTuple

from mendcode.api.ui import code, diff
from mendcode.api.ui.diff import Line
from mendcode.api.ui.rows import Row, Span
from mendcode.features.git_hub.changes.comments import Comment, mark_of, quote_of
from mendcode.features.git_hub.changes.shapes import Diff, File, Hunk

_BLOCK = 40  # pairs of lines that are highlighted together
_LEAD = 8  # earlier pairs that the lexer also sees, in case a string or comment began there


class Entry(NamedTuple):
    """A hunk's heading, one line, or an old and a new line side by side. Lines are indexes in `Document.lines`."""

    hunk: int
    old: int | None = None
    new: int | None = None

    @property
    def line(self) -> int | None:
        return self.old if self.new is None else self.new


class Document:
    def __init__(self, file: File, found: Diff, context: int) -> None:
        self.file, self.diff, self.context = file, found, context
        self.lines: list[Line] = []
        self.unified: list[Entry] = []
        self.split: list[Entry] = []
        self.old_numbers: dict[int, int] = {}  # of unchanged lines, whose own number is the new one
        self._unended: set[int] = set()
        self._in_string: set[int] = set()  # lines that start between triple quotes
        self._pair_of: dict[int, int] = {}
        self._styled: dict[int, Row] = {}
        for index, hunk in enumerate(found["hunks"]):
            self._add(index, hunk)
        last = max([0, *(each.number or 0 for each in self.lines), *self.old_numbers.values()])
        self.digits = max(3, len(str(last)))

    def spans(self, line: int) -> Row:
        if line not in self._styled:
            self._style_around(self._pair_of[line])
        return self._styled[line]

    def comment_at(self, line: int | None) -> Comment:
        """An empty one."""
        if line is None:
            return Comment(self.file["path"], 0, False, "")
        kind, text, number = self.lines[line]
        quote = "" if self.diff["holdsKey"] else quote_of(text)
        return Comment(self.file["path"], number or 0, kind == "-", quote, mark_of(text))

    def line_of(self, comment: Comment) -> int | None:
        """Its line may have moved since, so it is the nearest that reads the same."""
        same = self._by_mark.get((comment.is_removed, comment.mark), ()) if comment.line else ()
        return min(same, key=lambda at: abs((self.lines[at].number or 0) - comment.line), default=None)

    @cached_property
    def _by_mark(self) -> dict[tuple[bool, int], list[int]]:
        found = defaultdict(list)
        for at, line in enumerate(self.lines):
            found[line.kind == "-", mark_of(line.text)].append(at)
        return found

    def _add(self, index: int, hunk: Hunk) -> None:
        first, old, new = len(self.lines), hunk["old"], hunk["new"]
        is_in_string = hunk["isInString"]
        for text in hunk["lines"]:
            if (sign := text[0]) == "\\":
                self._unended.add(len(self.lines) - 1)
                continue
            if is_in_string:
                self._in_string.add(len(self.lines))
            is_in_string ^= sign != "-" and text.count('"""') % 2 == 1
            if sign == " ":
                self.old_numbers[len(self.lines)] = old
            self.lines.append(Line(sign, text[1:], old if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
        places = range(first, len(self.lines))
        self.unified += [Entry(index), *(Entry(index, None, at) for at in places)]
        self.split.append(Entry(index))
        for is_same, run in groupby(places, lambda at: self.lines[at].kind == " "):
            both = list(run)
            sides = [both, both] if is_same else [[at for at in both if self.lines[at].kind == s] for s in "-+"]
            for pair in zip_longest(*sides):
                self._pair_of |= {at: len(self.split) for at in pair if at is not None}
                self.split.append(Entry(index, *pair))

    def _style_around(self, pair: int) -> None:
        start, hunk = pair - pair % _BLOCK, self.split[pair].hunk
        places = _lines_in([each for each in self.split[max(0, start - _LEAD) : start + _BLOCK] if each.hunk == hunk])
        opener = [Line(" ", '"""')] * (places[0] in self._in_string)
        rows = diff.styled([*opener, *(self.lines[at] for at in places)], code.language_of(self.file["path"]))
        for at, row in zip(places, rows[len(opener) :], strict=True):
            is_marked = at in self._unended and self.lines[at].kind != " "
            self._styled.setdefault(at, (*row, Span(" (no newline at the end)", "muted italic")) if is_marked else row)


def _lines_in(pairs: Sequence[Entry]) -> list[int]:
    return sorted({at for pair in pairs for at in (pair.old, pair.new) if at is not None})
