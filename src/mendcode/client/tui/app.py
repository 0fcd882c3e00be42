"""The Textual application: one plain widget that shows the screen's rows, repainted where they changed."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

from textual import constants, events
from textual.app import App, ComposeResult
from textual.geometry import Offset, Region
from textual.strip import Strip
from textual.widget import Widget

from mendcode.api.ui import themes
from mendcode.api.ui.rows import Row
from mendcode.client.tui import actions
from mendcode.client.tui.cutting import caret_in
from mendcode.client.tui.driver import TtyDriver
from mendcode.client.tui.frames import Frames
from mendcode.client.tui.inputs import Focus, Input, Key, Mouse, Paste
from mendcode.client.tui.paint import Painter
from mendcode.client.tui.screen import Screen
from mendcode.client.workbench import Ending, Workbench
from mendcode.system import colours
from mendcode.system.job_control import terminal_signals
from mendcode.system.tty import Tty

_FRAME_SECONDS, _SLOWEST_FRAME_SECONDS = 1 / 60, 1 / 25
_STREAM_SHARE = 1 / 8  # of a core. Within that, a stream is drawn as soon as it comes
_MOUSE: dict[type, Any] = {events.MouseDown: "down", events.MouseMove: "drag", events.MouseUp: "up"}
_MOUSE |= {events.MouseScrollUp: "wheel-up", events.MouseScrollDown: "wheel-down"}


class Canvas(Widget):
    DEFAULT_CSS = "Canvas { width: 100%; height: 100%; }"
    ALLOW_SELECT = False
    can_focus = True

    def __init__(self, on_input: Callable[[Input], None], on_resize: Callable[[], None]) -> None:
        super().__init__()
        self._on_input, self._resized = on_input, on_resize
        self.rows: list[Row] = []
        self.strips: list[Strip] = []

    def render_lines(self, crop: Region) -> list[Strip]:
        width = self.size.width
        strips = [strip if strip.cell_length == width else strip.adjust_cell_length(width) for strip in self.strips]
        strips += [Strip.blank(width)] * (crop.bottom - len(strips))
        return [strip.crop(crop.x, crop.right) for strip in strips[crop.y : crop.bottom]]

    def on_resize(self) -> None:
        self._resized()

    async def on_event(self, event: events.Event) -> None:
        """Input that comes through Textual, as a Pilot's does. Our own driver calls the screen directly."""
        if isinstance(event, events.Key):
            text = event.character if event.character and event.is_printable else ""
            self._on_input(Key(text or event.key, text))
        elif isinstance(event, events.Paste):
            self._on_input(Paste(event.text))
        elif isinstance(event, events.MouseEvent) and type(event) in _MOUSE:
            self._on_input(Mouse(_MOUSE[type(event)], event.screen_offset.x, event.screen_offset.y))
        else:
            await super().on_event(event)


class TerminalApp(App[Ending], inherit_bindings=False):
    AUTO_FOCUS = "Canvas"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, workbench: Workbench, tty: Tty | None, typed_early: Callable[[], list[bytes]] = list) -> None:
        """Without a tty it can only run headless."""
        self._tty, self._typed_early = tty, typed_early
        # The painter has already reduced the colours. Rich would do so again, by a guess of its own.
        constants.COLOR_SYSTEM = "truecolor"  # type: ignore[misc]
        super().__init__()
        self.workbench = workbench
        self.surface = workbench.screen = Screen(workbench, self)
        self.canvas = Canvas(self.take, self.repaint_all)
        self._next_frame: asyncio.TimerHandle | None = None
        self._last_frame = 0.0
        self._stream_frame_seconds = _FRAME_SECONDS
        self._window_title = ""
        self._painted_width = 0
        # GNU screen erases in the default colour, and tmux leaves erased cells' colour out of what it captures.
        is_multiplexed = workbench.environment.get("TERM", "").startswith(("screen", "tmux"))
        self._frames = Frames(erases_in_colour=not is_multiplexed and "TMUX" not in workbench.environment)
        self.is_leaving = False

    def get_driver_class(self) -> Any:
        def build(app: App[Any], **_: Any) -> TtyDriver:
            assert self._tty
            return TtyDriver(app, self._tty, self._typed_early, self.take, lambda: self.leave("hangup"))

        return build

    @property
    def _own_driver(self) -> TtyDriver | None:
        return self._driver if isinstance(self._driver, TtyDriver) else None

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_mount(self) -> None:
        self.workbench.preferences.listeners.append(self._apply_preferences)
        self._apply_preferences()
        self._paint()

    def on_ready(self) -> None:
        """The daemon is loaded only now, so that it does not delay the first frame."""
        self.workbench.spawn(self.workbench.start())
        if self._own_driver:
            self._own_driver.listen()

    async def on_unmount(self) -> None:
        self.is_leaving = True
        await self.workbench.close()

    def take(self, given: Input) -> None:
        if isinstance(given, Focus):
            self.surface.has_focus = given.is_in
        elif not self.is_leaving:
            try:
                self.surface.take(given)
            except Exception as error:
                self.surface.crashed(error)
        self.invalidate()

    def invalidate(self, *, is_urgent: bool = True) -> None:
        due = self._last_frame + (_FRAME_SECONDS if is_urgent else self._stream_frame_seconds)
        if not self._next_frame or due < self._next_frame.when():
            if self._next_frame:
                self._next_frame.cancel()
            self._next_frame = asyncio.get_running_loop().call_at(due, self._paint)

    def paint_at_once(self) -> None:
        """For what is rare and waited for, which need not wait for the next frame."""
        self._last_frame = 0.0
        self.invalidate()

    def repaint_all(self) -> None:
        self.canvas.rows = []
        self._frames.forget()
        self.invalidate()

    def resized(self) -> None:
        if self._own_driver:
            self._own_driver.report_size()
        self.repaint_all()

    def emit(self, sequence: str) -> None:
        if self._tty:
            self._tty.write(sequence)

    def leave(self, ending: Ending) -> None:
        if self._tty and ending == "hangup":
            self._tty.give_back()  # the signal may have come from `kill`, with the window still there
            self._tty.is_gone = True
        if not self.is_leaving:
            self.is_leaving = True
            self.exit(ending)

    @contextlib.contextmanager
    def lent(self) -> Iterator[Tty]:
        """The terminal as the shell left it. Sessions go on meanwhile."""
        assert self._own_driver and self._tty
        self._own_driver.stop_application_mode()
        try:
            yield self._tty
        finally:
            if not self.is_leaving:
                self._own_driver.start_application_mode()
                self._own_driver.listen()
                self._window_title = ""
                self._apply_preferences()

    def _apply_preferences(self) -> None:
        preferences = self.workbench.preferences
        bits = colours.depth(preferences.environment)
        self._painter = Painter(themes.resolve(themes.THEMES["terminal"]) if bits == 4 else preferences.colours, bits)
        if self._tty and self._tty.is_taken:
            self._tty.report_mouse(preferences.values["mouse"])
        self.repaint_all()

    def _paint(self) -> None:
        if self._next_frame:
            self._next_frame.cancel()
        self._next_frame, self._last_frame = None, time.monotonic()
        if self.is_leaving:
            return
        (width, height), canvas, cpu = self.size, self.canvas, time.thread_time()
        rows = self.surface.draw(width, height)
        known = dict(zip(canvas.rows, canvas.strips, strict=False)) if self._painted_width == width else {}
        has_changed = not known or rows != canvas.rows
        canvas.rows, self._painted_width = rows, width
        canvas.strips = [known.get(row) or self._painter.strip(row, width) for row in rows]
        caret = caret_in(rows)
        if caret:  # the real cursor, so that an input method's window opens at the text
            self.cursor_position = Offset(*caret)
        if not (driver := self._own_driver):
            canvas.refresh()
        elif has_changed:
            driver.shows_cursor = caret is not None
            x, y = self.cursor_position
            driver.write(f"{self._frames.change_to(canvas.strips)}\x1b[{y + 1};{x + 1}H")
            driver.flush()
        if (title := self.surface.window_title) != self._window_title and self._tty and self._tty.is_taken:
            self._window_title = title
            self.emit(f"\x1b]2;{title}\x07")
        affordable = (time.thread_time() - cpu) / _STREAM_SHARE
        self._stream_frame_seconds = max(_FRAME_SECONDS, min(affordable, _SLOWEST_FRAME_SECONDS))


def run_full_screen(workbench: Workbench, tty: Tty, typed_early: Callable[[], list[bytes]]) -> Ending:
    async def run() -> Ending:
        app = TerminalApp(workbench, tty, typed_early)
        terminated = functools.partial(app.leave, "terminated")
        with terminal_signals(
            SIGHUP=lambda: app.leave("hangup"), SIGTERM=terminated, SIGINT=terminated, SIGWINCH=app.resized,
            SIGTSTP=lambda: actions.perform(app.surface, "suspend"),
        ):  # fmt: skip
            return await app.run_async() or "quit"

    return asyncio.run(run())
