"""Which part of the conversation is in view. The position is an entry and a line of it, so only that part is drawn."""

import asyncio
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import Room
from mendcode.client.entries import LIVE, Entry, Key, live_entries
from mendcode.client.history import History
from mendcode.client.tui.entry_rows import EntryRows
from mendcode.client.workbench import Workbench
from mendcode.protocol.events import Event
from mendcode.system.errors import UserError

Position = tuple[Key, int]
_LOAD_AHEAD = 30  # entries
_RETRY_SECONDS = 5


class Line(NamedTuple):
    position: Position
    row: Row


class Transcript:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._history = workbench.chat.history
        self._is_loading = False
        self._height = 1
        self.rows = EntryRows(workbench)
        self.top: Position | None = None  # None follows the newest
        self.lines: list[Line] = []

    @property
    def history(self) -> History:
        if self._history is not self._workbench.chat.history:
            self._history, self.top, self.lines = self._workbench.chat.history, None, []
            self.rows.forget()
        return self._history

    def entries(self) -> list[Entry]:
        history = self.history
        return history.entries if history.has_newer else [*history.entries, *live_entries(self._workbench.chat.state)]

    def draw(self, room: Room) -> list[Line]:
        if self.top is None:
            self.history.skip_to_newest()
        entries, self._height = self.entries(), room.height
        self._rewrap(entries, room._replace(height=0))
        lines = list(self._from(entries, self.top, room.height + 1)) if self.top else []
        if len(lines) <= room.height and not self.history.has_newer:
            self.top = None
            end = (entries[-1].key, len(self.rows.of(entries, len(entries) - 1))) if entries else ((0, 0), 0)
            lines = list(self._from(entries, self._moved(entries, end, -room.height), room.height))
        self.lines = lines[: room.height]
        self.history.viewed = self.top[0][0] if self.top else None
        self._load_ahead(entries)
        return self.lines

    def scroll(self, count: int) -> None:
        if start := self.top or (self.lines[0].position if self.lines and count < 0 else None):
            self.top = self._moved(self.entries(), start, count)

    def page(self, direction: int) -> None:
        self.scroll(direction * max(1, self._height - 2))

    def toggle(self, key: Key) -> None:
        """It opens downwards, and folds without leaving the screen."""
        self.top = min(self.lines[0].position, (key, 0))
        self.rows.toggle(key)

    def note(self, event: Event) -> None:
        """What was streaming is now stored under another key, and must not move."""
        if self.top and self.top[0][0] == LIVE and event["type"] in ("assistant.message", "tool.finished"):
            self.top = (event["seq"], self.top[0][1] if event["type"] == "assistant.message" else 0), self.top[1]
        if event["type"] in ("assistant.message", "tool.finished"):
            self.rows.carry_over(event)

    async def go_to(self, key: Key) -> None:
        await self.history.load_around(min(key[0], self.history.newest))
        self.top = key, 0

    def extent(self) -> tuple[float, float] | None:
        """The part of the whole that is in view, by event number; None when all of it is."""
        entries, history = self.entries(), self.history
        if not self.lines or (not self.top and not history.has_older and self.lines[0].position == (entries[0].key, 0)):
            return None
        if not history.has_older and not history.has_newer and len(entries) <= _LOAD_AHEAD:
            heights = [len(self.rows.of(entries, index)) for index in range(len(entries))]
            key, line = self.lines[0].position
            above = sum(heights[: _index(entries, key)]) + line
            return above / sum(heights), (above + len(self.lines)) / sum(heights)
        first, last = (min(line.position[0][0], history.newest) for line in (self.lines[0], self.lines[-1]))
        size = (last - first + 1) / history.newest
        return (1 - size, 1) if not self.top else ((first - 1) / history.newest, (first - 1) / history.newest + size)

    def seek(self, fraction: float) -> None:
        entries, history = self.entries(), self.history
        if fraction >= 1:
            self.top = None
        elif entries and not history.has_older and not history.has_newer and len(entries) <= _LOAD_AHEAD:
            total = sum(len(self.rows.of(entries, index)) for index in range(len(entries)))
            self.top = self._moved(entries, (entries[0].key, 0), round(fraction * (total - self._height)))
        else:
            self._workbench.spawn(self.go_to((max(1, round(fraction * history.newest)), 0)))

    def _from(self, entries: Sequence[Entry], start: Position, count: int) -> Iterator[Line]:
        for index in range(_index(entries, start[0]), len(entries)):
            key, rows = entries[index].key, self.rows.of(entries, index)
            first = start[1] if key == start[0] else 0
            for line in range(first, min(len(rows), first + count)):
                yield Line((key, line), rows[line])
            if (count := count - max(0, len(rows) - first)) <= 0:
                return

    def _moved(self, entries: Sequence[Entry], start: Position, count: int) -> Position:
        if not entries:
            return start
        index = min(_index(entries, start[0]), len(entries) - 1)
        line = (start[1] if entries[index].key == start[0] else 0) + count
        while line < 0 and index > 0:
            index -= 1
            line += len(self.rows.of(entries, index))
        while index < len(entries) - 1 and line >= (height := len(self.rows.of(entries, index))):
            index, line = index + 1, line - height
        return entries[index].key, max(0, line)

    def _rewrap(self, entries: Sequence[Entry], room: Room) -> None:
        """Wrapping changes lines but not letters, so the same letter stays at the top."""
        if room == self.rows.room:
            return
        index = _index(entries, self.top[0]) if self.top else len(entries)
        if not self.top or index == len(entries) or not self.top[1]:
            self.rows.room = room
            return
        letters = sum(map(_letters, self.rows.of(entries, index)[: self.top[1]]))
        self.rows.room = room
        for line, row in enumerate(self.rows.of(entries, index)):
            self.top = entries[index].key, line
            if (letters := letters - _letters(row)) < 0:
                break

    def _load_ahead(self, entries: Sequence[Entry]) -> None:
        history = self.history
        first, last = (_index(entries, self.lines[at].position[0]) if self.lines else 0 for at in (0, -1))
        is_short = len(self.lines) < self._height
        if history.has_newer and self.top and (is_short or last >= len(entries) - _LOAD_AHEAD):
            load = history.load_newer
        elif history.has_older and first < (_LOAD_AHEAD if self.top else 1):
            load = history.load_older
        else:
            return

        async def run() -> None:
            try:
                await load()
            except UserError:  # the next frame would only ask again
                asyncio.get_running_loop().call_later(_RETRY_SECONDS, setattr, self, "_is_loading", False)
                raise
            self._is_loading = False

        if not self._is_loading and self._workbench.daemon.state == "connected":
            self._is_loading = True
            self._workbench.spawn(run())


def _index(entries: Sequence[Entry], key: Key) -> int:
    return bisect_left(entries, key, key=lambda entry: entry.key)


def _letters(row: Row) -> int:
    return sum(sum(map(str.isalnum, span.text)) for span in row if "gutter" not in span.style)
