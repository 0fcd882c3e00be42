"""The diff on the screen: its cursor, and the rows in view."""

from collections.abc import Sequence
from itertools import zip_longest

from mendcode.api.ui import diff
from mendcode.api.ui.rows import BLANK, Row, Span, hang, line, pad, paragraphs, spread, under
from mendcode.features.git_hub.changes.comments import Comment
from mendcode.features.git_hub.changes.document import Document, Entry

_CURSOR, _IN_HUNK, _OUTSIDE = Span("▶", "accent bold"), Span("▏", "accent"), Span(" ")
_MIDDLE = Span("│", "border")
_SPLIT_FROM = 150  # columns, unless the user has chosen
_KEPT = 400  # entries whose rows are remembered
_AHEAD = 2  # entries kept in view beyond the cursor


class Pane:
    def __init__(self, *, has_cursor: bool = True) -> None:
        self._has_cursor = has_cursor
        self._has_jumped = False  # to a hunk, which is placed once the height is known
        self.document: Document | None = None
        self.wants_split: bool | None = None
        self.is_split = False
        self.cursor = self._top = 0
        self.height, self._width = 1, 80
        self._panned = (0, 0)  # an entry that is taller than the pane, and how many of its rows are above the view
        self._comments: Sequence[Comment] = ()
        self._placed: dict[int | None, list[Comment]] = {}
        self._shown: list[int | None] = []  # the entry in each row
        self._made: dict[tuple[Entry, int, bool], list[Row]] = {}

    @property
    def entries(self) -> list[Entry]:
        return [] if not self.document else self.document.split if self.is_split else self.document.unified

    @property
    def entry(self) -> Entry:
        return self.entries[self.cursor] if self.entries else Entry(0)

    def show(self, document: Document | None) -> None:
        """A newer diff of the same file keeps the place."""
        before, at, offset = self.document, self.entry.line, self.cursor - self._top
        is_same = before and document and before.file["path"] == document.file["path"]
        self.document, self._comments, self._placed, self._shown = document, (), {}, []
        self._made.clear()
        if not (is_same and before and document):
            self._top, self.cursor, self._panned, self._has_jumped = 0, 0, (0, 0), False
            self.go_to_hunk(0)
        elif at is not None and (same := document.line_of(before.comment_at(at))) is not None:
            self.go_to_line(same)
            self._top = max(0, self.cursor - offset)
        else:
            self._has_jumped = False
            self.move(0)

    def place(self, comments: Sequence[Comment]) -> None:
        if self.document and comments != self._comments:
            self._comments, self._placed = comments, {}
            for each in comments:
                self._placed.setdefault(self.document.line_of(each), []).append(each)

    def comment(self, *, is_left: bool = False) -> Comment:
        """The one at the cursor, or an empty one. On a hunk's heading, it is about the whole file."""
        assert self.document
        entry = self.entry
        at = entry.old if is_left and entry.old is not None else entry.line
        fresh = self.document.comment_at(at)
        found = [each for each in self._placed.get(at, ()) if at is not None or not each.line]
        return fresh._replace(text=found[0].text, id=found[0].id) if found else fresh

    def line_number(self) -> int:
        """The cursor's, in the file as it is now. For a removed line, that of the one in its place."""
        if not self.document or not self.entries:
            return 1
        lines, hunk = self.document.lines, self.entry.hunk
        above = [each.line for each in self.entries[: self.cursor] if each.hunk == hunk and each.line is not None]
        return self.document.diff["hunks"][hunk]["new"] + sum(lines[at].kind != "-" for at in above)

    def placed(self, comment: Comment) -> Comment:
        """With the number that its line has now."""
        at = self.document.line_of(comment) if self.document and self.document.file["path"] == comment.path else None
        return comment._replace(line=self.document.comment_at(at).line) if self.document and at is not None else comment

    def move(self, count: int) -> None:
        before, self.cursor = self.cursor, max(0, min(self.cursor + count, len(self.entries) - 1))
        if self.cursor != before:
            self._panned = self.cursor, 0

    def step(self, count: int) -> None:
        if not self._pan(count):
            self.move(count)

    def scroll(self, rows: int) -> None:
        """The cursor keeps its place on the screen, as far as that leaves no line unseen."""
        if not self.entries or self._pan(rows):
            return
        before, last = self.cursor, len(self.entries) - self.height
        count = self._fitting(self._top, rows) if rows > 0 else -self._fitting(self._top, rows) if self._top else rows
        if self._top + count > last:
            last = len(self.entries) - self._fitting(len(self.entries), -self.height)
        self._top = max(0, min(self._top + count, max(self._top, last)))
        self.move(max(count, self._top + _AHEAD - self.cursor) if self._top else count)
        if rows > 0 and (end := self._top + self._fitting(self._top, self.height)) < len(self.entries):
            self.cursor = min(self.cursor, max(before + 1, end - 1 - _AHEAD))

    def go_to_line(self, at: int) -> None:
        self.cursor = next(index for index, each in enumerate(self.entries) if at in (each.old, each.new))

    def go_to_hunk(self, hunk: int) -> bool:
        """To its first changed line. False if there is no such hunk."""
        lines = self.document.lines if self.document else []
        for index, each in enumerate(self.entries):
            if each.hunk == hunk and each.line is not None and lines[each.line].kind != " ":
                self.cursor, self._has_jumped = index, True
                return True
        return False

    def click(self, y: int) -> bool:
        index = self._shown[y] if 0 <= y < len(self._shown) else None
        self.cursor = self.cursor if index is None else index
        return index is not None

    def draw(self, width: int, height: int) -> list[Row]:
        if not (document := self.document) or height <= 0:
            return []
        self._choose_layout(document, width)
        head = [
            row for note in document.diff["notes"] for row in hang(Span("  "), paragraphs(note, width - 3, "yellow"))
        ]
        head = [*head, *_comment_rows(self._placed.get(None, ()), width, with_lines=True)][: height // 2 + 1]
        self.height, self._width = max(1, height - len(head)), width
        self._bring_into_view(width)
        rows, self._shown = head, [None] * len(head)
        for index in range(self._top, len(self.entries)):
            if len(rows) >= height:
                break
            own = self._rows(index, width)[self._above if index == self.cursor else 0 :]
            rows, self._shown = rows + own, self._shown + [index] * len(own)
        return rows[:height]

    def extent(self) -> tuple[float, float] | None:
        """The part that is in view, unless all is."""
        last, count = max((each for each in self._shown if each is not None), default=0), len(self.entries)
        return (self._top / count, (last + 1) / count) if count and (self._top or last + 1 < count) else None

    @property
    def _above(self) -> int:
        index, rows = self._panned
        return max(0, min(rows, len(self._rows(index, self._width)) - self.height)) if index == self.cursor else 0

    def _pan(self, rows: int) -> bool:
        """Move inside the cursor's entry. False if all of it on that side is in view."""
        before = self._above if self.entries else 0
        self._panned = self.cursor, before + rows
        return bool(self.entries) and self._above != before

    def _fitting(self, edge: int, rows: int) -> int:
        """How many entries fit in so many rows below an entry's top edge, or if negative above it. At least one."""
        count, room = 0, abs(rows)
        for index in range(edge, len(self.entries)) if rows > 0 else range(min(edge, len(self.entries)) - 1, -1, -1):
            if (room := room - len(self._rows(index, self._width))) < 0:
                break
            count += 1
        return max(1, count)

    def _choose_layout(self, document: Document, width: int) -> None:
        wanted = width >= _SPLIT_FROM if self.wants_split is None else self.wants_split
        is_split = wanted and bool(document.file["oldId"]) and document.file["state"] != "deleted"
        if is_split != self.is_split:
            entry, offset = self.entry, self.cursor - self._top
            self.is_split = is_split
            if entry.line is None:
                self.cursor = self.entries.index(entry) if self.entries else 0
            else:
                self.go_to_line(entry.line)
            self._top = max(0, self.cursor - offset)

    def _bring_into_view(self, width: int) -> None:
        if self._has_jumped and self.cursor >= self._top + self.height * 2 // 3:
            self._top = self.cursor - self.height // 3
        elif self._has_jumped:  # upwards, its heading comes into view with it
            self._top = min(self._top, max(self.entries.index(Entry(self.entry.hunk)), self.cursor - self.height // 2))
        self._has_jumped, count = False, len(self.entries)
        if self._top + self.height > count:  # no room is left empty while lines are hidden above
            self._top = max(0, min(self._top, count - self._fitting(count, -self.height)))
        self._top = min(self._top, max(0, self.cursor - _AHEAD))
        index, room = min(self.cursor + _AHEAD, len(self.entries) - 1), self.height
        while index >= self._top and (room := room - len(self._rows(index, width))) >= 0:
            index -= 1
        self._top = min(max(self._top, index + 1), self.cursor)

    def _rows(self, index: int, width: int) -> list[Row]:
        entry, inner = self.entries[index], width - 1
        if len(self._made) > _KEPT:
            self._made.clear()
        if (rows := self._made.get(key := (entry, inner, self.is_split))) is None:
            rows = self._made[key] = self._bare_rows(entry, inner)
        if not self._has_cursor:
            return [(_OUTSIDE, *row) for row in rows]
        rail = _IN_HUNK if entry.hunk == self.entry.hunk else _OUTSIDE
        if index == self.cursor:
            rows = [tuple([_lit(span) for span in pad(row, inner)]) for row in rows]
        rows = [(_CURSOR if index == self.cursor and not at else rail, *row) for at, row in enumerate(rows)]
        comments = [each for at in {entry.old, entry.new} - {None} for each in self._placed.get(at, ())]
        return rows + [(rail, *row) for row in _comment_rows(comments, inner)]

    def _bare_rows(self, entry: Entry, inner: int) -> list[Row]:
        assert self.document
        document = self.document
        if entry.line is None:
            place = Span(f" {entry.hunk + 1}/{len(document.diff['hunks'])} ", "muted")
            heading = line(document.diff["hunks"][entry.hunk]["heading"], "muted italic")
            rows = [
                under("on:surface", spread([Span(f"{'⋯':>{document.digits}}   ", "muted"), heading], [place], inner))
            ]
        elif self.is_split:
            left, right = (inner - 1) // 2, inner - 1 - (inner - 1) // 2
            sides = zip_longest(self._side(entry.old, left, is_old=True), self._side(entry.new, right), fillvalue=BLANK)
            rows = [(*pad(old, left), _MIDDLE, *new) for old, new in sides]
        else:
            rows = self._side(entry.line, inner)
        return rows

    def _side(self, at: int | None, width: int, *, is_old: bool = False) -> list[Row]:
        assert self.document
        if at is None:
            return []
        shown = self.document.lines[at]
        if is_old and at in self.document.old_numbers:
            shown = shown._replace(number=self.document.old_numbers[at])
        return list(diff.line_rows(shown, self.document.spans(at), width, self.document.digits if width > 20 else 0))


def _lit(span: Span) -> Span:
    """The cursor's line keeps its colours; only its number stands out."""
    return span._replace(style=f"{span.style} accent bold") if "gutter" in span.style else span


def _comment_rows(comments: Sequence[Comment], width: int, *, with_lines: bool = False) -> list[Row]:
    texts = [f"Line {each.line}: " * (with_lines and each.line > 0) + each.text for each in comments]
    rows = [row for text in texts for row in hang(Span(" ✎ ", "accent"), paragraphs(text, width - 10))]
    return [(Span("     "), *under("on:raised", pad(row, width - 6))) for row in rows]
