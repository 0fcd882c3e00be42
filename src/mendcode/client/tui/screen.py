"""The full screen as commands see it, and where each key goes."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from mendcode.api.client import dialogs
from mendcode.api.client.terminal import Indicator
from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import Level
from mendcode.client import desk
from mendcode.client.tui import actions
from mendcode.client.tui.composer import Composer
from mendcode.client.tui.crash_screen import CrashScreen
from mendcode.client.tui.dialogs import Dialog, InputDialog, PageDialog, PickerDialog
from mendcode.client.tui.finder import Finder
from mendcode.client.tui.inputs import Key, Mouse, Paste
from mendcode.client.tui.layout import Layout
from mendcode.client.tui.pointer import Pointer
from mendcode.client.tui.request_panel import PAUSE_SECONDS, RequestPanel
from mendcode.client.tui.toasts import Toasts
from mendcode.client.tui.transcript import Transcript
from mendcode.client.type_ahead import TypeAhead
from mendcode.client.warming import warm
from mendcode.client.workbench import Ending, Workbench
from mendcode.protocol.events import DRIVES_TURNS, Event, is_quiet_end, is_settled
from mendcode.system.errors import UsageError, UserError, explain
from mendcode.system.text import one_line
from mendcode.system.tty import Tty

if TYPE_CHECKING:
    from mendcode.api.client.page import LivePage
    from mendcode.client.tui.side import Side

T = TypeVar("T")
_STREAMED = ("text.delta", "reasoning.delta", "tool.output", "context.compacting", "children.changed")
_SCROLLING = ("pageUp", "pageDown", "lineUp", "lineDown", "top", "latest", "expandAll", "redraw", "suspend")
_ON_PAGES = ("redraw", "suspend")


class Window(Protocol):
    def take(self, given: Key | Paste) -> None: ...

    def invalidate(self, *, is_urgent: bool = True) -> None: ...

    def paint_at_once(self) -> None: ...

    def resized(self) -> None: ...

    def emit(self, sequence: str) -> None: ...

    def leave(self, ending: Ending) -> None: ...

    def lent(self) -> AbstractContextManager[Tty]: ...


class Screen:
    workbench: Workbench
    window: Window
    composer: Composer
    transcript: Transcript
    is_plain = False

    def __init__(self, workbench: Workbench, window: Window) -> None:
        self.workbench, self.window = workbench, window
        self.composer = Composer(workbench)
        self.transcript = Transcript(workbench)
        self.toasts = Toasts(window.invalidate)
        self.layout = Layout(self)
        self.pointer = Pointer(self)
        self.indicators: dict[str, Indicator] = {}
        self.chord = ""
        self.has_focus: bool | None = None  # unknown until the terminal says
        self._is_driven = False  # as of the last event
        self._dialogs: list[Dialog[Any]] = []
        self._unfinished: dict[tuple[str, str], str] = {}
        self._sides: list[Side] = []
        self._focused: Side | None = None
        self._ahead: TypeAhead[Key | Paste] = TypeAhead(window.take, window.invalidate)
        self._request: RequestPanel | None = None
        self._last_key = self._last_typed = 0.0
        self.is_lent = self._is_warm = False

    @property
    def dialog(self) -> Dialog[Any] | None:
        self._dialogs = [dialog for dialog in self._dialogs if not dialog.result.done()]
        return self._dialogs[-1] if self._dialogs else None

    @property
    def page(self) -> Dialog[Any] | None:
        """The topmost interactive page, even if a dialog is open on it."""
        return next((each for each in reversed(self._dialogs) if each.is_live and not each.result.done()), None)

    @property
    def side(self) -> "Side | None":
        self._sides = [side for side in self._sides if not side.page.closed.is_set()]
        return self._sides[-1] if self._sides else None

    @property
    def focused_side(self) -> "Side | None":
        """It has the keys in place of the prompt, unless a dialog has them."""
        if self._focused and self._focused.page.closed.is_set():
            self._focused = self._focused.opened_from
        return self._focused if self._focused and self._focused is self.side else None

    @property
    def pages_beside(self) -> list["LivePage"]:
        return [side.page for side in self._sides if not side.page.closed.is_set()]

    def focus(self, *, side: bool) -> None:
        self._focused = self.side if side else None
        self.composer.completion.close()

    @property
    def request(self) -> RequestPanel | None:
        """It waits while it cannot be seen, so that it starts its pause afresh when it comes into view."""
        waiting = self.workbench.chat.state.requests
        is_hidden = self.dialog or self.focused_side or self.is_lent or self._ahead.is_holding
        event = waiting[0] if waiting and not (is_hidden or self.is_looking_on) else None
        if self._request and not (event and event["request"] == self._request.event["request"]):
            if unsent := self._request.unsent:
                self.composer.put_before(self.workbench.as_message(unsent))
            self._request = None
        if event and not self._request:
            has_draft = bool(self.composer.editor.text)
            self._request = RequestPanel(self.workbench, event, self._last_key, has_draft=has_draft)
        return self._request

    @property
    def is_looking_on(self) -> bool:
        """Then the prompt stays, for /sessions and /quit, and the bar tells of a request."""
        return bool(self.workbench.remote and self.workbench.remote.is_read_only)

    @property
    def draft(self) -> str:
        return self.composer.draft.text

    @draft.setter
    def draft(self, text: str) -> None:
        self.composer.replace(text)

    @property
    def window_title(self) -> str:
        chat = self.workbench.chat
        mark = "? " if chat.state.requests else "● " if chat.is_busy else ""
        where = f" on {remote.name}" if (remote := self.workbench.remote) else ""
        return f"{mark}{one_line(chat.title or chat.directory.name, 60)} · mendcode{where}"

    def take(self, given: Key | Paste | Mouse) -> None:
        if not isinstance(given, Mouse) and self._ahead.holds(given):
            return
        had_dialog = self.dialog
        try:
            if isinstance(given, Mouse):
                self.pointer.take(given)
            elif isinstance(given, Key):
                self._key(given)
                self._last_key = time.monotonic()
            elif dialog := self.dialog:
                dialog.paste(given.text)
            elif side := self.focused_side:
                side.dialog.paste(given.text)
            elif not ((request := self.request) and request.paste(given.text)):
                self.composer.draft.paste(given.text)
                self._last_key = time.monotonic()
        except (UserError, OSError) as error:
            self.notify(explain(error) if isinstance(error, OSError) else str(error), "error")
        if had_dialog and had_dialog.result.done():
            self._ahead.answered()
        self.composer.completion.update()
        if not self._is_warm and self.composer.editor.text[:1] not in ("", "/"):
            self._is_warm = True
            self.workbench.spawn(warm(self.workbench))

    def _key(self, key: Key) -> None:
        keymap, chord, self.chord = self.workbench.keymap, self.chord, ""
        stroke = f"{chord} {key.name}" if chord else key.name
        action = keymap.actions.get(stroke)
        if action != "interrupt":
            self.layout.twice_until = 0
        if dialog := self.dialog:
            if action and action in (_SCROLLING if isinstance(dialog, Finder) else _ON_PAGES * dialog.is_live):
                actions.perform(self, action)
            else:
                dialog.key(key)
        elif stroke in keymap.chord_starts:
            self.chord = stroke
        elif (side := self.focused_side) and action != "switchFocus" and action not in _ON_PAGES:
            is_leaving = action == "complete" or (side.page.is_lasting and key.name in ("escape", "ctrl+c"))
            if chord or is_leaving:  # what a chord does happens in the conversation
                self.focus(side=False)
                actions.perform(self, (chord and action) or "")
            else:
                side.dialog.key(key)
        elif chord:
            actions.perform(self, action or "")
        elif not self._offer(key, action):
            if key.name == "ctrl+d" and not action and not self.composer.editor.text:
                action = "quit"
            if action:
                actions.perform(self, action)
            else:
                self.composer.key(key)
                self._last_typed = time.monotonic()

    def _offer(self, key: Key, action: str | None) -> bool:
        """Whether an open request, or else an open menu, takes the key."""
        if request := self.request:
            return (request.is_writing or action in (None, "send", "complete")) and request.key(key)
        return bool(self.composer.completion.kind) and self.composer.completion.steer(key.name)

    def draw(self, width: int, height: int) -> list[Row]:
        try:
            return self.layout.draw(width, height)
        except Exception as error:
            self.crashed(error)
            return self.layout.draw(width, height)

    def changed(self) -> None:
        self.window.invalidate()

    def received(self, event: Event) -> None:
        self.transcript.note(event)
        self.window.invalidate(is_urgent=event["type"] not in _STREAMED)
        if event["type"] == "turn.finished":
            self.window.paint_at_once()
        chat, was_driven = self.workbench.chat, self._is_driven
        self._is_driven = is_driven = chat.state.has_work(DRIVES_TURNS)
        if event["type"] == "request.opened":
            self.alert(f"Needs your {'approval' if event['kind'] == 'approval' else 'answer'}: {event['text']}")
        elif self.has_focus is False and not is_driven:  # of many turns in a row, only the end is news
            if is_settled(event) and not is_quiet_end(event):
                self.alert(f"{chat.title}: {event['status']}")
            elif was_driven and event["type"] == "background.changed":
                self.alert(f"{chat.title}: ended")

    def alert(self, text: str) -> None:
        desk.alert(self.workbench, self.window.emit, text, is_watched=bool(self.has_focus))

    def crashed(self, error: Exception) -> None:
        if self.workbench.extending.blame(error, self.dialog):
            for dialog in [*self._dialogs, *(side.dialog for side in self._sides if side.is_own_code)]:
                dialog.finish(None)
        elif not isinstance(self.dialog, CrashScreen):
            for dialog in self._dialogs:  # it may be what fails
                dialog.finish(None)
            self._dialogs.append(CrashScreen(self.workbench, error))
        self.changed()

    def notify(self, text: str, level: Level = "info") -> None:
        self.toasts.add(text, level)

    def withdraw(self, text: str) -> None:
        self.toasts.withdraw(text)

    async def pick(self, picker: dialogs.Picker) -> dialogs.Picked | None:
        return await self._open(PickerDialog(self.workbench, picker))

    async def ask(self, question: dialogs.Input) -> str | None:
        return await self._open(InputDialog(self.workbench, question, self._unfinished))

    async def show(self, page: dialogs.Page | dialogs.Report) -> None:
        await self._open(PageDialog(self.workbench, page))

    async def browse(self, page: "LivePage") -> None:
        from mendcode.client.tui.live_page import LiveDialog

        dialog = LiveDialog(self.workbench, page, self._ahead.wait_for)
        try:
            await self._open(dialog)
        finally:
            dialog.finish(None)

    async def show_beside(self, page: "LivePage") -> None:
        from mendcode.client.tui.live_page import LiveDialog
        from mendcode.client.tui.side import Side

        if not page.is_lasting:
            await self._until_typing_pauses()
        side = next((each for each in self._sides if each.page is page), None)
        side = side or Side(self, page, LiveDialog(self.workbench, page, self._ahead.wait_for))
        if (focused := self.focused_side) and focused.page.is_lasting and focused is not side:
            side.opened_from = focused
        others = [each for each in self._sides if each is not side]
        self._sides = [side, *others] if page.is_lasting else [*others, side]
        if not page.is_lasting:
            self.focus(side=True)
        self.changed()

    def redraw(self) -> None:
        self.changed()

    def decorate(self, name: str, *sizes: Sequence[Row]) -> None:
        self.layout.decorate(name, sizes)

    def indicate(self, name: str, indicator: Indicator | None) -> None:
        if indicator:
            if indicator.cancel and not ((shown := self.indicators.get(name)) and shown.cancel):
                self.toasts.clear()  # or the last try's error would stand beside this one
            self.indicators[name] = indicator
        else:
            self.indicators.pop(name, None)
        self.window.invalidate(is_urgent=False)

    async def insert(self, text: str) -> None:
        await self._until_typing_pauses()
        while self.is_lent:  # what the outside editor saves replaces the draft
            await asyncio.sleep(PAUSE_SECONDS)
        self.composer.draft.add_words(text)
        self.composer.completion.close()
        self.changed()

    async def find(self, text: str) -> None:
        await self._open(Finder(self.workbench, self.transcript, text))

    async def copy(self, text: str, what: str) -> None:
        await desk.copy(self.workbench, self.window.emit, text, what)

    async def hand_over(self, argv: Sequence[str], *, waits: bool = False, **variables: str) -> int:
        with self.lent() as tty:
            return await desk.hand_over(self.workbench, tty, argv, variables, waits=waits)

    def require_nothing_live(self) -> None:
        if any(each.bar.kind == "live" for each in self.indicators.values()):
            raise UsageError("Finish or cancel what has the red dot first: it would go on unseen.")

    @contextmanager
    def lent(self) -> Iterator[Tty]:
        self.require_nothing_live()
        self.is_lent = True
        try:
            with self.window.lent() as tty:
                yield tty
        finally:
            self.is_lent, self._request, self._last_key = False, None, time.monotonic()

    def quit(self) -> None:
        self.window.leave("quit")

    async def _until_typing_pauses(self) -> None:
        """What opens by itself must not take the rest of a sentence."""
        while self.composer.editor.text and (wait := self._last_typed + PAUSE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    async def _open(self, dialog: Dialog[T]) -> T | None:
        self.workbench.extending.note_opener(dialog)
        await self._until_typing_pauses()
        self._dialogs.append(dialog)
        self._ahead.asked()
        self.changed()
        try:
            return await dialog.result
        finally:
            asyncio.get_running_loop().call_soon(self.changed)
