"""/find: searching the whole session, from the newest, and showing each match in place."""

import asyncio
import re

from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import FRAME_COLUMNS, Bar, Room
from mendcode.client.entries import Key as EntryKey
from mendcode.client.entries import entries_of, live_entries, searchable
from mendcode.client.tui import cutting
from mendcode.client.tui.dialogs import Dialog
from mendcode.client.tui.editor import Editor
from mendcode.client.tui.inputs import Key
from mendcode.client.tui.transcript import Line, Position, Transcript
from mendcode.client.workbench import Workbench

_TYPING_SECONDS = 0.1
_LINES_ABOVE = 3


class Finder(Dialog[None]):
    def __init__(self, workbench: Workbench, transcript: Transcript, text: str) -> None:
        super().__init__(workbench)
        self._transcript = transcript
        self.editor = Editor(text)
        self._pattern: re.Pattern[str] | None = None
        self._hits: list[EntryKey] = []  # newest first
        self._at = 0
        self._lines: list[Position] = []  # the matches in that entry, from the top
        self._current: Position | None = None
        self._search: asyncio.Task[None] | None = None
        self.edited()

    def key(self, key: Key) -> None:
        if key.name in ("enter", "up", "ctrl+p", "ctrl+f"):
            self._step(-1)
        elif key.name in ("down", "shift+enter", "ctrl+n"):
            self._step(1)
        else:
            super().key(key)

    def edited(self) -> None:
        if self._search:
            self._search.cancel()
        text = self.editor.text if self.editor else ""
        self._pattern = re.compile(re.escape(text), re.IGNORECASE) if text.strip() else None
        self._hits, self._at, self._lines, self._current = [], 0, [], None
        self._search = self.workbench.spawn(self._scan(self._pattern)) if self._pattern else None

    def finish(self, result: None) -> None:
        if self._search:
            self._search.cancel()
        super().finish(result)

    def paint(self, line: Line) -> Row:
        row = line.row
        style = "accent reverse bold" if line.position == self._current else "accent underline bold"
        for start, end in cutting.occurrences(row, self._pattern) if self._pattern else ():
            row = cutting.marked(row, start, end, style)
        return row

    def draw(self, room: Room) -> list[Row]:
        assert self.editor
        is_searching = bool(self._search and not self._search.done())
        count = f"{self._at + 1} of {len(self._hits)}{'…' * is_searching}" if self._hits else ""
        text = count or ("searching…" if is_searching else "no match" if self._pattern else "")
        editor = self.editor.rows(room.width - FRAME_COLUMNS - 20, placeholder="Find in this session")
        hints = [("enter ↑", "older"), ("↓", "newer"), ("esc", "close")]
        return list(self.workbench.views["bar"](Bar("search", text, hints=hints, editor=editor), room))

    async def _scan(self, pattern: re.Pattern[str]) -> None:
        await asyncio.sleep(_TYPING_SECONDS)
        chat = self.workbench.chat
        self._hits = [entry.key for entry in live_entries(chat.state) if pattern.search(searchable(entry))][::-1]
        async for event in chat.events():
            self._hits += [entry.key for entry in entries_of(event) if pattern.search(searchable(entry))][::-1]
            if self._hits and not self._current:
                await self._show(-1)

    def _step(self, direction: int) -> None:
        line = self._lines.index(self._current) + direction if self._current in self._lines else -1
        if 0 <= line < len(self._lines):
            self._go_to(self._lines[line])
        elif self._hits:
            self._at, self._lines = (self._at - direction) % len(self._hits), []
            self.workbench.spawn(self._show(direction))

    async def _show(self, direction: int) -> None:
        if not self._hits:  # the text has changed since
            return
        transcript, key = self._transcript, self._hits[self._at]
        await transcript.go_to(key)
        entries, self._lines = transcript.entries(), []
        for index, entry in enumerate(entries):
            if entry.key == key and self._pattern:
                transcript.rows.expand(entry)
                rows = transcript.rows.of(entries, index)
                self._lines = [(key, line) for line, row in enumerate(rows) if cutting.occurrences(row, self._pattern)]
        self._go_to((self._lines or [(key, 0)])[0 if direction > 0 else -1])

    def _go_to(self, position: Position) -> None:
        self._current = self._transcript.top = position
        self._transcript.scroll(-_LINES_ABOVE)
        self.workbench.screen.changed()
