"""The mouse: the wheel, clicks on spans, selecting, and the scrollbar."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from mendcode.api.ui.rows import Action
from mendcode.client.tui import actions, cutting
from mendcode.client.tui.inputs import Key, Mouse
from mendcode.client.tui.selection import Place, Selection
from mendcode.system import desktop

if TYPE_CHECKING:
    from mendcode.client.tui.screen import Screen

_WHEEL_LINES = 3
_DOUBLE_SECONDS = 0.4
_DONE_FOR_PAGES = ("key", "copy", "open")


class Pointer:
    def __init__(self, screen: Screen) -> None:
        self._screen, self._layout = screen, screen.layout
        self.selection: Selection | None = None
        self._pressed: Mouse | None = None
        self._start: Place | None = None
        self._clicked = (0.0, (0, 0))

    def take(self, mouse: Mouse) -> None:
        if mouse.kind.startswith("wheel"):
            self._wheel(mouse, _WHEEL_LINES if mouse.kind == "wheel-down" else -_WHEEL_LINES)
            return
        area = self._layout.transcript_area
        if mouse.kind == "down":
            self._pressed, self.selection = mouse, None
            self._start = self._place(mouse) if area.holds(mouse.x, mouse.y) else None
        if not (pressed := self._pressed):
            return
        if pressed.x >= area.x + area.width and area.holds(area.x, pressed.y):
            self._screen.transcript.seek(max(0, (mouse.y - area.y) / max(1, area.height - 1)))
        elif self._start and (self.selection or mouse[1:] != pressed[1:]):
            if mouse.kind == "drag" and not area.y < mouse.y < area.y + area.height:
                self._screen.transcript.scroll(-1 if mouse.y <= area.y else 1)
            self.selection = Selection(self._start, self._place(mouse) or self._start)
        elif mouse.kind == "up":
            self._click(mouse)
        if mouse.kind == "up":
            self._pressed = None
            if self._screen.workbench.preferences.values["copyOnSelect"]:
                self.copy_selection()

    def copy_selection(self) -> None:
        if self.selection and (text := self.selection.text(self._screen.transcript)):
            self._screen.workbench.spawn(self._screen.copy(text, "the selection"))

    def _wheel(self, mouse: Mouse, count: int) -> None:
        screen = self._screen
        area, dialog, request = self._layout.transcript_area, screen.dialog, screen.request
        if area.holds(area.x, mouse.y) or not (
            dialog.wheel(mouse, count) if dialog else request and request.scroll(count)
        ):
            screen.transcript.scroll(count)

    def _place(self, mouse: Mouse) -> Place | None:
        area, lines = self._layout.transcript_area, self._screen.transcript.lines
        y = mouse.y - area.y
        column = area.width if y >= len(lines) else max(0, mouse.x - area.x)
        return (lines[max(0, min(y, len(lines) - 1))].position, column) if lines else None

    def _click(self, mouse: Mouse) -> None:
        screen, layout, rows = self._screen, self._layout, self._layout.rows
        span = cutting.span_at(rows[mouse.y], mouse.x) if 0 <= mouse.y < len(rows) else None
        is_double = mouse[1:] == self._clicked[1] and time.monotonic() - self._clicked[0] < _DOUBLE_SECONDS
        self._clicked = time.monotonic(), (mouse.x, mouse.y)
        action = span.action if span else None
        if (dialog := screen.dialog) and dialog.is_live and not (action and action[0] in _DONE_FOR_PAGES):
            dialog.click(mouse, action, is_double=is_double)
        elif span and span.action:
            self._act(span.action)
        elif is_double and self._start and (y := mouse.y - layout.transcript_area.y) < len(screen.transcript.lines):
            self.selection = Selection.of_word(screen.transcript.lines[y], self._start[1])
        elif layout.editor_area.holds(mouse.x, mouse.y):
            screen.composer.editor.click(mouse.y - layout.editor_area.y, mouse.x - layout.editor_area.x)

    def _act(self, action: Action) -> None:
        screen, (kind, value) = self._screen, action
        workbench, completion = screen.workbench, screen.composer.completion
        if kind == "copy":
            workbench.spawn(screen.copy(value, "the source"))
        elif kind == "open" and desktop.open_link(value, workbench.preferences.helper_environment):
            screen.notify(f"Opening {value}")
        elif kind == "open":
            workbench.spawn(screen.copy(value, "the link"))
        elif kind == "toggle" and self._start:
            screen.transcript.toggle(self._start[0][0])
        elif kind == "choose" and (holder := screen.dialog or screen.request):
            holder.choose(int(value))
        elif kind == "choose" and int(value) < len(completion.choices):
            completion.choose(int(value))
            screen.composer.enter()
        elif kind == "tab":
            completion.show_tab(value)
        elif kind == "key":
            for name in value.split():
                screen.take(Key(name, name if len(name) == 1 else ""))
        elif kind == "command" and not screen.dialog:
            actions.perform(screen, value)
