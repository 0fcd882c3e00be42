"""Sharing the screen's rows among the surfaces. The prompt is served first, and the transcript gets what is left."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mendcode.api.ui.rows import BLANK, Row, Span, pad, text_of, width_of
from mendcode.api.ui.slots import CARET, FRAME_COLUMNS, Bar, Notice, PromptFrame, Room, Sidebar
from mendcode.client.tui import chrome, cutting
from mendcode.client.tui.finder import Finder
from mendcode.client.tui.transcript import Line

if TYPE_CHECKING:
    from mendcode.client.tui.screen import Screen

_MARGIN = Span(" ")
_SIDEBAR_COLUMNS, _SIDEBAR_FROM = 30, 80
_TOP_BAR_FROM = 16  # rows
_MENU_ROWS = 11
_TICK_SECONDS = 0.125
_PROMPT_COLUMNS = 60  # the least that an ornament leaves it
_ORNAMENT_FROM = 18  # rows


class Area(NamedTuple):
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0

    def holds(self, x: int, y: int) -> bool:
        return 0 <= x - self.x < self.width and 0 <= y - self.y < self.height


class Layout:
    def __init__(self, screen: Screen) -> None:
        self._screen, self._workbench = screen, screen.workbench
        self.rows: list[Row] = []
        self.transcript_area = self.editor_area = self.side_area = Area()
        self.uncovered = 0  # the row where toasts and menus start to hide the transcript
        self.quit_until = 0.0  # a second Ctrl+C before then quits
        self.twice_until = 0.0  # a second Esc before then is the key "escape escape"
        self._steady: dict[str, tuple[object, list[Row]]] = {}
        self._tick: asyncio.TimerHandle | None = None
        self._ornaments: dict[str, list[list[Row]]] = {}

    def decorate(self, name: str, sizes: Sequence[Sequence[Row]]) -> None:
        if framed := [_framed(rows) for rows in sizes if rows]:
            self._ornaments[name] = framed
        else:
            self._ornaments.pop(name, None)
        self._screen.window.invalidate(is_urgent=False)

    def draw(self, width: int, height: int) -> list[Row]:
        workbench, dialog = self._workbench, self._screen.dialog
        width = max(width, 16)
        self.transcript_area = self.editor_area = self.side_area = Area()
        if dialog and (page := self._screen.page) and (dialog is page or not dialog.covers_all):
            return self._keep(self._page(page.draw, width, height, is_covered=dialog is not page))
        if dialog and dialog.covers_all:
            bars = self._indicators(width, height - 1)
            rows = _fitted(dialog.draw(self._room(width, height - len(bars))), height - len(bars))
            return self._keep([*_covered(rows[:-1], self._toasts(width, height // 2)), *bars, *rows[-1:]])
        if (side := self._screen.focused_side) and not side.columns(width):
            self.side_area = Area(0, 0, width, height)
            return self._keep(self._page(side.draw, width, height, is_covered=bool(dialog)))
        has_top = height >= _TOP_BAR_FROM and not workbench.preferences.look.is_compact
        top = self._steady_view("topbar", chrome.top_bar(workbench), width, 1) if has_top else []
        footer = self._steady_view("footer", chrome.footer(workbench, self._hint()), width, 1)
        free = max(1, height - len(top) - len(footer))
        ornament = self._ornament(width, free) if self._ornaments and not dialog and height >= _ORNAMENT_FROM else []
        narrowed = width - width_of(ornament[0]) if ornament else width
        panel = self._panel(narrowed, free)
        bars = self._bars(narrowed, max(0, free - len(panel) - min(3, free // 4)))
        headroom = [BLANK] * (len(ornament) - len(panel) - len(bars))
        body = self._body(width, max(0, free - len(panel) - len(bars) - len(headroom)), len(top))
        above = [*body, *headroom, *bars]
        if self.editor_area.height:
            self.editor_area = self.editor_area._replace(y=self.editor_area.y + len(top) + len(above))
        if self._screen.transcript.top and len(body) > 2:
            has_gap = len(above) > len(body) and not above[len(body)]  # under the transcript
            y = len(body) if has_gap else len(body) - 1
            above[y] = self._with_jump_button(above[y], width, narrowed)
        rows = [*self._float_over(above, len(bars), width, narrowed), *panel]
        for y, row in enumerate(ornament, len(rows) - len(ornament)):
            rows[y] = (*pad(rows[y], narrowed), *row)
        return self._keep([*top, *rows, *footer][-height:])

    def _ornament(self, width: int, free: int) -> list[Row]:
        """The newest, in the first of its sizes that there is room for."""
        sizes = next(reversed(self._ornaments.values()))
        fitting = (
            rows for rows in sizes if len(rows) <= free * 3 // 8 and width_of(rows[0]) <= width - _PROMPT_COLUMNS
        )
        return next(fitting, [])

    def _page(self, draw: Callable[[Room], Sequence[Row]], width: int, height: int, *, is_covered: bool) -> list[Row]:
        """A dialog makes the page shorter instead of hiding it, so that what it is about stays in view."""
        foot = self._panel(width, max(1, height - min(6, height // 4))) if is_covered else []
        bar = chrome.bar(self._workbench, is_asking=False)
        bars = self._view("bar", bar, width, height - len(foot) - 1) if bar and bar.kind == "waiting" else []
        bars += self._indicators(width, height - len(foot) - len(bars) - 1)
        own = height - len(foot) - len(bars) + is_covered
        *rows, hints = _fitted(draw(self._room(width, own)), max(1, own))
        if is_covered:  # a click there would act on the dialog
            rows = [tuple([span._replace(action=None) for span in row if span != CARET]) for row in rows]
        return [*_covered(rows, self._toasts(width, len(rows) // 2)), *bars, *(foot if is_covered else [hints])]

    def _keep(self, rows: list[Row]) -> list[Row]:
        self.rows = rows
        return rows

    def _room(self, width: int, height: int) -> Room:
        return Room(width, height, self._workbench.preferences.look)

    def _view(self, slot: str, data: Any, width: int, height: int) -> list[Row]:
        return list(self._workbench.views[slot](data, self._room(width, height)))[:height] if height > 0 else []

    def _steady_view(self, slot: str, data: Any, width: int, height: int) -> list[Row]:
        """For a surface that seldom changes between frames."""
        inputs = (self._workbench.views[slot], data, self._room(width, height))
        if slot not in self._steady or self._steady[slot][0] != inputs:
            self._steady[slot] = inputs, self._view(slot, data, width, height)
        return self._steady[slot][1]

    def _panel(self, width: int, free: int) -> list[Row]:
        screen, chat = self._screen, self._workbench.chat
        most = free if free < 26 else max(24, free * 3 // 4)
        if dialog := screen.dialog:
            return list(dialog.draw(self._room(width, most)))[:most]
        if request := screen.request:
            return list(request.draw(self._room(width, most), screen.composer.editor.text))[:most]
        editor = screen.composer.editor
        inner = width - FRAME_COLUMNS
        lines = editor.rows(inner, max(1, free // 3), chrome.placeholder(self._workbench, inner))
        if screen.focused_side:
            back = f"{self._workbench.keymap.key_of('complete')} returns to the prompt"
            lines = [(Span(text_of(row) if editor.text else back[:inner], "muted"),) for row in lines]
        is_shell = editor.text[:1] in self._workbench.preferences.catalog.terminal["prefixes"]
        rows = self._steady_view(
            "prompt.frame", PromptFrame(lines, chat.mode, is_shell, editor.above, editor.below), width, free
        )
        if (x := cutting.caret_in(rows)) and (own := cutting.caret_in(lines)):
            self.editor_area = Area(x[0] - own[0], x[1] - own[1], width, len(lines))
        return rows

    def _bars(self, width: int, free: int) -> list[Row]:
        """From the prompt upwards, in the order in which they get room."""
        screen, workbench = self._screen, self._workbench
        is_covered = bool(screen.dialog or screen.request)
        rows = self._indicators(width, free)
        if (bar := chrome.bar(workbench, is_asking=bool(screen.request))) and (
            not screen.dialog or bar.kind == "waiting"
        ):
            if screen.focused_side and not screen.dialog:
                bar = self._seen_from_side(bar)
            if any(each.cancel for each in screen.indicators.values()):  # which has the key that would stop this
                bar = bar._replace(hints=[hint for hint in bar.hints if hint[1] != "stop"])
            rows[:0] = self._view("bar", bar, width, free - len(rows))
            if bar.seconds is not None:
                self._animate()
        for notice in chrome.queue(workbench) if not is_covered else ():
            rows[:0] = self._view("notice", notice, width, free - len(rows))
        if workbench.preferences.values["dock"] and not is_covered:
            room = self._room(width, min(free - len(rows), free // 2, 8))
            rows[:0] = itertools.islice(workbench.surroundings.dock_rows(room), room.height)
        return [BLANK, *rows] if len(rows) < free > 3 and not workbench.preferences.look.is_compact else rows

    def _indicators(self, width: int, free: int) -> list[Row]:
        screen, rows = self._screen, list[Row]()
        for bar, cancel in screen.indicators.values():
            hints = [*bar.hints, *[(self._workbench.keymap.key_of("interrupt"), "cancel")] * bool(cancel)]
            has_keys = not (screen.dialog or screen.focused_side)
            rows += self._view("bar", bar._replace(hints=hints * has_keys), width, free - len(rows))
        return rows

    def _seen_from_side(self, bar: Bar) -> Bar:
        """The prompt's keys do not work there."""
        if bar.kind != "waiting":
            return bar._replace(hints=())
        return bar._replace(text=f"The agent needs your answer; {self._workbench.keymap.key_of('complete')} shows it")

    def _body(self, width: int, height: int, y: int) -> list[Row]:
        if not ((side := self._screen.side) and height and (columns := side.columns(width))):
            return self._conversation(width, height, y)
        left = width - columns
        self.side_area = Area(left + 1, y, columns - 1, height)
        pairs = zip(self._conversation(left, height, y), side.draw_beside(self._room(columns, height)), strict=True)
        return [(*pad(row, left), *beside) for row, beside in pairs]

    def _conversation(self, width: int, height: int, y: int) -> list[Row]:
        workbench, transcript = self._workbench, self._screen.transcript
        side: list[Row] = []
        if workbench.preferences.values["sidebar"] and width >= _SIDEBAR_FROM and height:
            listed = Sidebar(workbench.surroundings.sessions(with_children=True))
            side = self._view("sessions.sidebar", listed, _SIDEBAR_COLUMNS, height)
            side = [pad(row, _SIDEBAR_COLUMNS) for row in _fitted(side, height)]
            width -= _SIDEBAR_COLUMNS
        lines = transcript.draw(self._room(width - 3, height)) if height else []
        if lines or workbench.chat.id:
            self.transcript_area = Area(_SIDEBAR_COLUMNS * bool(side) + 1, y, width - 2, height)
            is_marked = self._screen.pointer.selection or isinstance(self._screen.dialog, Finder)
            rows = [self._decorated(line) if is_marked else line.row for line in lines]
            rows = self._beside_scrollbar(_fitted(rows, height), width)
        else:
            rows = _fitted(self._view("home", chrome.home(workbench), width, height), height)
        return [(*left, *right) for left, right in zip(side, rows, strict=True)] if side else rows

    def _decorated(self, line: Line) -> Row:
        if isinstance(finder := self._screen.dialog, Finder):
            line = line._replace(row=finder.paint(line))
        return selection.paint(line) if (selection := self._screen.pointer.selection) else line.row

    def _beside_scrollbar(self, rows: list[Row], width: int) -> list[Row]:
        thumb = range(0)
        if extent := self._screen.transcript.extent():
            size = max(1, round((extent[1] - extent[0]) * len(rows)))
            first = min(round(extent[0] * len(rows)), len(rows) - size)
            thumb = range(first, first + size)
        bar = Span("┃", "border" if self._screen.transcript.top is None else "muted")
        return [(_MARGIN, *pad(row, width - 2), bar) if y in thumb else (_MARGIN, *row) for y, row in enumerate(rows)]

    def _with_jump_button(self, row: Row, width: int, narrowed: int) -> Row:
        area, place = self.transcript_area, self._workbench.preferences.values["jumpToLatest"]
        area = area._replace(width=min(area.width, narrowed - area.x))
        notice = Notice("Jump to latest", kind="jump", hints=[(self._workbench.keymap.key_of("latest"), "")])
        for button in self._view("notice", notice, area.width, 1) if place != "off" else ():
            spare = area.width - width_of(button)
            x = area.x + {"left": 0, "center": spare // 2, "right": spare}[place]
            before, _, after = cutting.cut(pad(row, width), x, x + width_of(button))
            row = (*pad(before, x), *button, *(after if row else ()))
        return row

    def _float_over(self, rows: list[Row], bars: int, width: int, narrowed: int) -> list[Row]:
        """Menus and toasts cover the transcript, so that it does not jump. They are no wider than the prompt."""
        screen, completion = self._screen, self._screen.composer.completion
        if completion.kind and not screen.dialog and not screen.request:
            menu = self._view(*completion.view(), narrowed, min(_MENU_ROWS, len(rows)))
            rows, bars = _covered(rows, menu), len(menu)
        else:
            bars -= bool(bars and not rows[-bars])
        cut = len(rows) - bars
        left = self.side_area.x - 1 if self.side_area.width else width
        toasts = self._toasts(min(left, narrowed), cut)
        if left < width:
            beside = (cutting.cut(row, left, width)[1] for row in rows[cut - len(toasts) : cut])
            toasts = [(*pad(toast, left), *rest) if rest else toast for toast, rest in zip(toasts, beside, strict=True)]
        rows = [*_covered(rows[:cut], toasts), *rows[cut:]]
        area = self.transcript_area
        self.uncovered = area.y + cut - len(toasts)
        if completion.kind and not screen.dialog and not screen.request:
            self.transcript_area = area._replace(height=min(area.height, cut))
            self.side_area = self.side_area._replace(height=min(self.side_area.height, cut))
        return rows

    def _toasts(self, width: int, height: int) -> list[Row]:
        rows = [row for toast in self._screen.toasts.shown for row in self._view("notice", toast, width, height)]
        return rows[max(0, len(rows) - height) :]

    def _hint(self) -> str:
        screen, keymap = self._screen, self._workbench.keymap
        if screen.chord:
            return f"{screen.chord} …"
        if time.monotonic() < self.quit_until:
            return "press again to quit"
        if screen.composer.draft.has_folded_paste and not screen.dialog:
            return f"{keymap.key_of('unfoldPaste')} unfolds the paste"
        if screen.composer.editor.text == "?" and not screen.dialog:
            return "/help lists commands and keys"
        return ""

    def _animate(self) -> None:
        """The only repeating timer, and only while something runs."""
        if self._tick:
            self._tick.cancel()
        self._tick = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._screen.changed)


def _fitted(rows: Sequence[Row], height: int) -> list[Row]:
    return [*map(tuple, rows[:height]), *[BLANK] * (height - len(rows))]


def _framed(rows: Sequence[Row]) -> list[Row]:
    """All of one width, with a margin on each side."""
    width = max(map(width_of, rows))
    return [(_MARGIN, *pad(row, width), _MARGIN) for row in rows]


def _covered(rows: list[Row], cover: list[Row]) -> list[Row]:
    return [*rows[: len(rows) - len(cover)], *cover]
