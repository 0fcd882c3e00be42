"""The right slot: features' pages beside the conversation. The newest is shown, and closing it uncovers the last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mendcode.api.client.page import LivePage
from mendcode.api.ui.rows import BLANK, Row, Span
from mendcode.api.ui.slots import CARET, Room
from mendcode.client.tui import cutting
from mendcode.client.tui.live_page import LiveDialog
from mendcode.loader.homes import OWN_PREFIX

if TYPE_CHECKING:
    from mendcode.client.tui.screen import Screen

_EDGES = {True: Span("┃", "gutter accent"), False: Span("│", "gutter border")}

Cell = tuple[int, int]  # a row and a column of the page


class Side:
    """On a narrow screen the page fills it while it has the keys, and is otherwise out of sight."""

    def __init__(self, screen: Screen, page: LivePage, dialog: LiveDialog) -> None:
        self._screen, self.page, self.dialog = screen, page, dialog
        self._told = ""
        self.opened_from: Side | None = None  # which gets the keys back when this closes
        self.selection: tuple[Cell, Cell] | None = None
        self._rows: Sequence[Row] = ()
        self._has_room = True

    @property
    def is_own_code(self) -> bool:
        return type(self.page).__module__.startswith(OWN_PREFIX)

    def columns(self, width: int) -> int:
        """A lasting page was not given the keys, so without room it would vanish unexplained."""
        columns, screen = self.page.columns(width), self._screen
        if self._has_room and not columns and self.page.is_lasting and not screen.focused_side:
            key = screen.workbench.keymap.key_of("switchFocus")
            self._told = f"The window is too narrow for {self.page.name}; {key} shows it alone."
            screen.notify(self._told)
        elif self._told and (columns or screen.focused_side):
            screen.withdraw(self._told)
            self._told = ""
        self._has_room = bool(columns)
        return columns

    def draw(self, room: Room) -> list[Row]:
        screen, keymap = self._screen, self._screen.workbench.keymap
        self.page.has_keys = bool(screen.focused_side) and not screen.dialog
        is_tab = self.page.has_keys or not (screen.composer.editor.text or screen.request)
        self.page.focus_key = keymap.key_of("complete" if is_tab else "switchFocus")
        rows = [*self.dialog.draw(room)[: room.height]]
        if rows[1:-1] != list(self._rows[1:-1]):  # the selected cells hold other text now
            self.selection = None
        self._rows = rows
        if self.selection:
            rows = [cutting.marked(row, *self._columns(y), "reverse", skips_gutter=True) for y, row in enumerate(rows)]
        if not self.page.has_keys:
            rows = [tuple([span for span in row if span != CARET]) if CARET in row else row for row in rows]
        return [*rows, *[BLANK] * (room.height - len(rows))]

    def draw_beside(self, room: Room) -> list[Row]:
        rows = self.draw(room._replace(width=room.width - 1))
        return [(_EDGES[self.page.has_keys], *row) for row in rows]

    def selected_text(self) -> str:
        ranges = ((row, self._columns(y)) for y, row in enumerate(self._rows))
        return "".join(cutting.copied(row, *columns) for row, columns in ranges if columns[1]).strip("\n").rstrip()

    def _columns(self, y: int) -> tuple[int, int]:
        first, last = sorted(self.selection) if self.selection else ((-1, 0), (-1, 0))
        if not first[0] <= y <= last[0]:
            return 0, 0
        return first[1] if y == first[0] else 0, last[1] + 1 if y == last[0] else 1 << 20
