"""Where the parts of a board go, and what is chosen and scrolled in them."""

from collections.abc import Sequence

from mendcode.api.ui import board_rows
from mendcode.api.ui.board import Board, Item, Passage
from mendcode.api.ui.board_rows import rule
from mendcode.api.ui.cursor import Cursor
from mendcode.api.ui.rows import BLANK, Row, Span, hang, pad, paragraphs
from mendcode.api.ui.sheet import Lazy, Scroll
from mendcode.api.ui.slots import Room

_BESIDE_FROM, _WIDEST_LIST, _WIDEST_TEXT = 100, 84, 110  # columns
_LOG_FROM = 12  # rows
_MARGIN = Span(" ", "gutter")


class Panes:
    def __init__(self, board: Board) -> None:
        self.scroll = Scroll()  # of the chosen item's text, or of the whole log
        self.zoom = ""  # `item` or `log`, which then has all the room
        self._cursor = Cursor()
        self._pinned = ""  # what the user has chosen
        self._text: tuple[object, Lazy] | None = None
        self._scrolled = ""  # whose text that is
        self._list_ends = 0, 0  # its right edge, and the row below it
        self._more: tuple[str, Sequence[Passage]] = "", ()
        self.show(board)

    @property
    def chosen(self) -> Item | None:
        return self.board.items[self._cursor.at] if self._choosable else None

    def show(self, board: Board) -> None:
        self.board = board
        self._described: tuple[Item, Sequence[Passage]] | None = None
        self._choosable = [at for at, each in enumerate(board.items) if each.state]
        wanted = self._pinned or board.focus
        self._cursor.reset(
            len(board.items), next((at for at in self._choosable if board.items[at].key == wanted), None)
        )
        self._leave_heading(forwards=True)

    def add_to(self, key: str, passages: Sequence[Passage]) -> None:
        """These follow that item's own description."""
        self._more, self._described = (key, passages), None

    def choose(self, key: str) -> None:
        self._pinned = key
        self.show(self.board)

    def move(self, key: str) -> None:
        before = self._cursor.at
        if self._cursor.key(key):
            self._leave_heading(forwards=self._cursor.at >= before)
            self._pinned = self.chosen.key if self.chosen else ""

    def find_trouble(self) -> bool:
        """Choose the next item that has failed or waits."""
        found = [at for at, each in enumerate(self.board.items) if each.state and each.state.is_trouble]
        if found:
            self.choose(self.board.items[next((at for at in found if at > self._cursor.at), found[0])].key)
        return bool(found)

    def switch_zoom(self, part: str) -> None:
        self.zoom = "" if self.zoom == part else part
        if self.zoom == "item" and self.chosen:  # or it would change under the reader
            self._pinned = self.chosen.key

    def wheel(self, x: int, y: int, lines: int) -> None:
        if not self.zoom and x < self._list_ends[0] and y < self._list_ends[1]:
            self.move("down" if lines > 0 else "up")
        else:
            self.scroll.move(lines)

    def described(self) -> Sequence[Passage]:
        if not (chosen := self.chosen):
            return ()
        if not self._described or self._described[0] is not chosen:
            self._described = chosen, [*chosen.describe(), *(self._more[1] if self._more[0] == chosen.key else ())]
        return self._described[1]

    def draw(self, room: Room) -> list[Row]:
        head = board_rows.head(self.board, room)[: 1 if self.zoom else max(1, room.height - 3)]
        left = room._replace(height=max(1, room.height - len(head)))
        if self.zoom:
            body = self._whole_log(left) if self.zoom == "log" else self._description(left)
        elif room.width >= _BESIDE_FROM and self.chosen:
            body = self._beside(left, len(head))
        else:
            body = self._stacked(left, len(head))
        return _filled([*head, *body], room.height)

    def _leave_heading(self, *, forwards: bool) -> None:
        later = [at for at in self._choosable if at >= self._cursor.at]
        earlier = [at for at in self._choosable if at <= self._cursor.at]
        self._cursor.go(later[0] if later and (forwards or not earlier) else earlier[-1] if earlier else 0)

    def _beside(self, room: Room, top: int) -> list[Row]:
        border = min(room.width // 2, _WIDEST_LIST)
        self._list_ends = border, top + room.height
        width = room.width - border - 1
        share = room.height * 2 // 5 if room.height >= _LOG_FROM else 0
        log = self._log(width, share)
        right = [*self._description(Room(width, room.height - len(log), room.look)), *log]
        joints = {0: "┬"} | ({room.height - len(log): "├"} if log else {})
        return [
            (*pad(row, border), Span(joints.get(y, "│"), "gutter border"), *right[y])
            for y, row in enumerate(self._list(border, room.height))
        ]

    def _stacked(self, room: Room, top: int) -> list[Row]:
        width, height, _ = room
        log = self._log(width, height // 4 if height >= _LOG_FROM else 0)
        height -= len(log)
        if not self.chosen or height < 6:
            self._list_ends = width, top + height
            return [*self._list(width, height), *log]
        listed = min(len(self.board.items) + 1, height * 3 // 5)
        self._list_ends = width, top + listed
        return [*self._list(width, listed), *self._description(room._replace(height=height - listed)), *log]

    def _list(self, width: int, height: int) -> list[Row]:
        board, at, count = self.board, self._cursor.at, max(1, height - 1)
        if not self.chosen:
            text = hang(Span("   "), paragraphs(board.empty, min(width, _WIDEST_TEXT) - 5, "muted"))
            return _filled([rule(board.heading, width), BLANK, *text], height)
        # What follows the focus comes into view with it, and so does a heading above.
        for near in (at + count // 2 * (not self._pinned), at - (not board.items[at - 1].state), at):
            self._cursor.go(near)
            shown = self._cursor.window(count)
        place = f"{self._choosable.index(at) + 1:,} of {len(self._choosable):,}" * (len(shown) < len(board.items))
        rows = board_rows.listing(board.items[shown.start : shown.stop], self.chosen, width)
        return _filled([rule(board.heading, width, place), *rows], height)

    def _description(self, room: Room) -> list[Row]:
        """Its rows are kept between frames, since Markdown is slow."""
        inner, passages = Room(min(room.width - 2, _WIDEST_TEXT), 0, room.look), self.described()
        if (whose := self.chosen.key if self.chosen else "") != self._scrolled:
            self._scrolled, self.scroll.first = whose, 0
        if not self._text or self._text[0] != (passages, inner):
            self._text = (passages, inner), Lazy(board_rows.passages(passages, inner))
        return self._scrolling("", self._text[1], room)

    def _whole_log(self, room: Room) -> list[Row]:
        """It stays at its end, unless the user has scrolled away from there."""
        basis = self.board.log, room.width
        if not self._text or self._text[0] != basis:
            self._text = basis, Lazy(board_rows.log_lines(self.board.log, room.width - 2))
            if self._scrolled != "\0log" or not self.scroll.has_more:
                self.scroll.key("end")
            self._scrolled = "\0log"
        return self._scrolling("Log", self._text[1], room)

    def _scrolling(self, title: str, source: Lazy, room: Room) -> list[Row]:
        [rows] = self.scroll.windows([source], max(0, room.height - 1))
        more = "↑" * bool(self.scroll.first) + "↓" * self.scroll.has_more
        return [rule(title, room.width, more and f"{more} more"), *hang(_MARGIN, rows)]

    def _log(self, width: int, most: int) -> list[Row]:
        rows = board_rows.log_end(self.board.log, width - 2, max(0, most - 1))
        return [rule("Log", width), *hang(_MARGIN, rows)] if rows else []


def _filled(rows: list[Row], height: int) -> list[Row]:
    return [*rows, *[BLANK] * height][:height]
