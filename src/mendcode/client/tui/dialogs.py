"""What takes the keys in place of the prompt: pickers, text questions and pages."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from mendcode.api.client.dialogs import Input, Page, Picked, Picker, Report
from mendcode.api.ui.rows import Action, Row
from mendcode.api.ui.slots import FRAME_COLUMNS, Choice, Overlay, PageFrame, Room, Status
from mendcode.client.tui import cutting
from mendcode.client.tui.editor import Editor
from mendcode.client.tui.inputs import Key, Mouse
from mendcode.client.workbench import Workbench

T = TypeVar("T")
_TYPING_SECONDS = 0.15
_STEPS = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1, "pageup": -8, "pagedown": 8}
_NEWLINES = ("ctrl+j", "shift+enter", "alt+enter")


class Dialog(Generic[T]):
    covers_all = False
    is_live = False  # a feature's page, which stays in view under other dialogs
    editor: Editor | None = None

    def __init__(self, workbench: Workbench) -> None:
        self.workbench = workbench
        self.result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

    def finish(self, result: T | None) -> None:
        if not self.result.done():
            self.result.set_result(result)

    def key(self, key: Key) -> None:
        if key.name in ("escape", "ctrl+c"):
            self.finish(None)
        elif self.editor:
            before = self.editor.text
            self.editor.key(key)
            if self.editor.text != before:
                self.edited()

    def paste(self, text: str) -> None:
        if self.editor:
            self.editor.insert(text.strip("\r\n"))
            self.edited()

    def edited(self) -> None:
        """The editor's text has changed."""

    def choose(self, index: int) -> None:
        """A choice was clicked."""

    def click(self, mouse: Mouse, action: Action | None, *, is_double: bool) -> None:
        """Only if it `is_live`."""

    def wheel(self, mouse: Mouse, count: int) -> bool:
        """Whether the wheel is this dialog's."""
        return self.scroll(count)

    def scroll(self, count: int) -> bool:
        return False

    def draw(self, room: Room) -> Sequence[Row]:
        raise NotImplementedError


class PickerDialog(Dialog[Picked]):
    def __init__(self, workbench: Workbench, picker: Picker) -> None:
        super().__init__(workbench)
        self._picker = picker
        self.editor = None if picker.query is None else Editor(picker.query)
        self._search: asyncio.Task[None] | None = None
        self._filter()
        self._selected = next((at for at, choice in enumerate(self._choices) if choice.value == picker.start), 0)

    @property
    def _query(self) -> str:
        return self.editor.text.strip() if self.editor else ""

    def key(self, key: Key) -> None:
        if key.name in _STEPS:
            step, count = _STEPS[key.name], max(1, len(self._choices))
            self._select((self._selected + step) % count if abs(step) == 1 else self._selected + step)
        elif key.name == "enter" or key.name in self._picker.keys:
            if self._choices or key.name != "enter":
                self.finish(
                    Picked(self._choices[self._selected].value if self._choices else None, key.name, self._query)
                )
        elif not self.editor and key.text in tuple("123456789"):
            self.choose(int(key.text) - 1)
        else:
            super().key(key)

    def choose(self, index: int) -> None:
        if index < len(self._choices):
            self.finish(Picked(self._choices[index].value, "enter", self._query))

    def scroll(self, count: int) -> bool:
        self._select(self._selected + (1 if count > 0 else -1))
        return True

    def edited(self) -> None:
        self._filter()
        self._select(0)

    def draw(self, room: Room) -> Sequence[Row]:
        picker, inner = self._picker, room._replace(width=room.width - FRAME_COLUMNS)
        editor = self.editor.rows(inner.width, placeholder="Type to search") if self.editor else ()
        draw = picker.preview and self.workbench.extending.drawing(picker.preview)
        preview = draw(self._choices[self._selected], inner) if draw and self._choices else ()
        usual = picker.keys.get("enter", "choose")
        hints = [("enter", usual)] * bool(self._choices and usual)
        hints += [(key, does) for key, does in picker.keys.items() if key != "enter" and does]
        overlay = Overlay(
            picker.title, picker.about, editor, self._choices, self._selected, picker.empty, not self.editor, preview,
            [*hints, ("esc", "close")],
        )  # fmt: skip
        return self.workbench.views["overlay"](overlay, room)

    def _select(self, index: int) -> None:
        self._selected = max(0, min(index, len(self._choices) - 1))
        if self._picker.on_move and self._choices:
            self._picker.on_move(self._choices[self._selected])

    def _filter(self) -> None:
        words = self._query.lower().split()
        found = [c for c in self._picker.choices if all(w in f"{c.label} {c.detail} {c.group}".lower() for w in words)]
        by_label = sorted(found, key=lambda choice: not all(word in choice.label.lower() for word in words))
        self._choices: list[Choice] = [choice._replace(group="") for choice in by_label] if words else found
        if self._search:
            self._search.cancel()
        if self._picker.more and words:
            self._search = self.workbench.spawn(self._find_more())

    async def _find_more(self) -> None:
        assert self._picker.more
        await asyncio.sleep(_TYPING_SECONDS * bool(self._choices))
        more = await self._picker.more(self._query)
        known = [choice.value for choice in self._choices]
        self._choices += [choice for choice in more if choice.value not in known]


class InputDialog(Dialog[str]):
    editor: Editor

    def __init__(self, workbench: Workbench, question: Input, unfinished: dict[tuple[str, str], str]) -> None:
        """`unfinished` has the longer texts that were left with Esc, by the title and the text that they began as."""
        super().__init__(workbench)
        self._question, self._unfinished, self._name = question, unfinished, (question.title, question.text)
        self._keeps = question.is_multiline and not question.is_hidden
        text = unfinished.pop(self._name, question.text)
        self.editor = Editor(text, is_multiline=question.is_multiline, is_hidden=question.is_hidden)

    @property
    def _is_worth_keeping(self) -> bool:
        return self._keeps and self.editor.text.strip() not in ("", self._question.text)

    def key(self, key: Key) -> None:
        if key.name == "escape" and self._is_worth_keeping:
            self._unfinished[self._name] = self.editor.text
        if self._question.takes_key and key.name != "escape":
            stroke = f"{self.editor.text} {key.name}".strip()
            self.editor.set(stroke)
            if stroke not in self.workbench.keymap.chord_starts:
                self.finish(stroke)
        elif key.name == "enter":
            self.finish(self.editor.text)
        elif key.name in _NEWLINES and self._question.is_multiline:
            self.editor.insert("\n")
        else:
            super().key(key)

    def draw(self, room: Room) -> Sequence[Row]:
        question = self._question
        editor = self.editor.rows(room.width - FRAME_COLUMNS, max(1, room.height - 6))
        hints = [("enter", "done")] * (not question.takes_key) + [("ctrl+j", "new line")] * question.is_multiline
        hints += [("ctrl+c", "discard"), ("esc", "later")] if self._is_worth_keeping else [("esc", "cancel")]
        return self.workbench.views["overlay"](Overlay(question.title, question.about, editor, hints=hints), room)


class PageDialog(Dialog[None]):
    covers_all = True

    def __init__(self, workbench: Workbench, page: Page | Report) -> None:
        super().__init__(workbench)
        self._title = page.title
        self._draw: Callable[[Room], Sequence[Row]] = (
            workbench.extending.drawing(page.draw)
            if isinstance(page, Page)
            else lambda room: workbench.views["page.status"](Status(page.checks), room)
        )
        self._drawn: tuple[Room, Sequence[Row]] | None = None
        self._views = workbench.views
        self._first, self._height = 0, 1

    def key(self, key: Key) -> None:
        far = len(self._drawn[1]) if self._drawn else 0
        steps = {"up": -1, "k": -1, "down": 1, "j": 1, "pageup": -self._height, "pagedown": self._height}
        steps |= {" ": self._height, "home": -far, "g": -far, "end": far, "G": far}
        if key.name in steps:
            self.scroll(steps[key.name])
        elif key.name == "c" and self._drawn:
            text = "".join(cutting.copied(row, 0, self._drawn[0].width) for row in self._drawn[1])
            self.workbench.spawn(self.workbench.screen.copy(text, "the page"))
        elif key.name in ("q", "enter", "escape", "ctrl+c"):
            self.finish(None)

    def scroll(self, count: int) -> bool:
        self._first = max(0, self._first + count)
        return True

    def draw(self, room: Room) -> Sequence[Row]:
        inner = Room(room.width - 4, 0, room.look)
        if not self._drawn or self._drawn[0] != inner or self._views is not self.workbench.views:
            self._drawn, self._views = (inner, self._draw(inner)), self.workbench.views
        rows, self._height = self._drawn[1], max(1, room.height - 2)
        self._first = max(0, min(self._first, len(rows) - self._height))
        hints = [("↑↓", "scroll")] * (len(rows) > self._height) + [("c", "copy"), ("esc", "close")]
        frame = PageFrame(self._title, rows[self._first : self._first + self._height], self._first, len(rows), hints)
        return self.workbench.views["page"](frame, room)
