"""The mouse: the wheel, clicks on spans, selecting, and the scrollbar."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from mendcode.api.ui.rows import Action
from mendcode.api.ui.slots import TOGGLE
from mendcode.client.tui import actions, cutting
from mendcode.client.tui.inputs import Key, Mouse
from mendcode.client.tui.selection import Place, Selection
from mendcode.system import desktop

if TYPE_CHECKING:
    from mendcode.client.tui.screen import Screen
    from mendcode.client.tui.side import Side
    from mendcode.client.tui.transcript import Line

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
        self._is_taken = False  # a feature acted on the last click

    def take(self, mouse: Mouse) -> None:
        if mouse.kind.startswith("wheel"):
            self._wheel(mouse, _WHEEL_LINES if mouse.kind == "wheel-down" else -_WHEEL_LINES)
            return
        area = self._layout.transcript_area
        if mouse.kind == "down":
            self._pressed, self.selection = mouse, None
            if self._screen.side:
                self._screen.side.selection = None
            self._start = self._place(mouse) if area.holds(mouse.x, mouse.y) else None
        if not (pressed := self._pressed):
            return
        if side := self._side_at(pressed):
            self._in_side(side, pressed, mouse)
        elif pressed.x >= area.x + area.width and area.holds(area.x, pressed.y):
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

    def _side_at(self, mouse: Mouse) -> Side | None:
        return self._screen.side if self._layout.side_area.holds(mouse.x, mouse.y) else None

    def _in_side(self, side: Side, pressed: Mouse, mouse: Mouse) -> None:
        screen, area = self._screen, self._layout.side_area
        start, end = (each._replace(x=max(0, each.x - area.x), y=each.y - area.y) for each in (pressed, mouse))
        if screen.dialog:
            if mouse.kind == "up":
                self._click(mouse)
        elif side.selection or mouse[1:] != pressed[1:]:
            side.selection = (start.y, start.x), (end.y, end.x)
            if mouse.kind == "up" and (text := side.selected_text()):
                screen.workbench.spawn(screen.copy(text, "the selection"))
        elif mouse.kind == "up" and not ((is_double := self._is_double(mouse)) and self._is_taken):
            self._is_taken, action = False, self._action_at(mouse)
            if not (action and side.page.is_lasting):  # its links work without taking the keys from the prompt
                screen.focus(side=True)
            if action and action[0] in _DONE_FOR_PAGES:
                self._act(action)
            else:
                side.dialog.click(end, action, is_double=is_double)

    def _wheel(self, mouse: Mouse, count: int) -> None:
        screen, beside = self._screen, self._layout.side_area
        if (side := self._side_at(mouse)) and (beside.x or not screen.dialog):
            side.dialog.wheel(mouse._replace(x=mouse.x - beside.x, y=mouse.y - beside.y), count)
            return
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

    def _action_at(self, mouse: Mouse) -> Action | None:
        rows = self._layout.rows
        span = cutting.span_at(rows[mouse.y], mouse.x) if 0 <= mouse.y < len(rows) else None
        return span.action if span else None

    def _is_double(self, mouse: Mouse) -> bool:
        (at, place), self._clicked = self._clicked, (time.monotonic(), (mouse.x, mouse.y))
        return mouse[1:] == place and time.monotonic() - at < _DOUBLE_SECONDS

    def _click(self, mouse: Mouse) -> None:
        screen, layout, lines = self._screen, self._layout, self._screen.transcript.lines
        action, is_double = self._action_at(mouse), self._is_double(mouse)
        if is_double and self._is_taken:  # the first click has moved what was under the pointer
            return
        self._is_taken = False
        line = lines[y] if self._start and 0 <= (y := mouse.y - layout.transcript_area.y) < len(lines) else None
        column = mouse.x - layout.transcript_area.x
        is_on_text = action in (None, TOGGLE) and not is_double and mouse.y < layout.uncovered
        if screen.focused_side and not screen.dialog:
            screen.focus(side=False)
        if (dialog := screen.dialog) and dialog.is_live and not (action and action[0] in _DONE_FOR_PAGES):
            dialog.click(mouse, action, is_double=is_double)
        elif line and is_on_text and not dialog and (entries := self._click_entries()):
            screen.workbench.spawn(self._offer(entries, line, column, action))
        elif action:
            self._act(action)
        elif is_double and line:
            self.selection = Selection.of_word(line, column)
        elif layout.editor_area.holds(mouse.x, mouse.y):
            screen.composer.editor.click(mouse.y - layout.editor_area.y, mouse.x - layout.editor_area.x)

    def _click_entries(self) -> list[str]:
        preferences = self._screen.workbench.preferences
        return [
            spec["entry"]
            for spec in preferences.catalog.terminal["clicks"].values()
            if preferences.states[spec["feature"]].on and preferences.values.get(spec.get("setting"), True)
        ]

    async def _offer(self, entries: list[str], line: Line, column: int, action: Action | None) -> None:
        """Features get the click first. If none knows the text, it folds or expands as usual."""
        from mendcode.client.tui.clicks import clicked_text

        workbench, transcript = self._screen.workbench, self._screen.transcript
        if clicked := clicked_text(transcript, line, column):
            for entry in entries:
                if await workbench.entry(entry)(workbench, *clicked):
                    self._is_taken = True
                    return
        if action and transcript.lines:
            transcript.toggle(line.position[0])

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
