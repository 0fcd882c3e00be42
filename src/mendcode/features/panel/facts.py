"""What the cards need from the daemon, kept up to date. Each source has its own pace, so none holds up another."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.api.client.terminal import Terminal
from mendcode.features.panel.presets import usable
from mendcode.system.errors import UserError

_REST = 3  # times as long as a reading took, so that a huge repository does not keep a core busy
_LONGEST_REST = 5.0


class Source(NamedTuple):
    read: Callable[["Facts", Any], Awaitable[Any]]  # it gets what it gave last for this session, or None
    events: tuple[str, ...] = ()  # after which it is read again
    seconds: float | None = None  # for what changes without an event in this session
    is_of_project: bool = False  # it still holds in another session of the same folder
    rest: float = 0.1  # the fewest seconds between two readings


class _Reading(NamedTuple):
    place: tuple[str | None, Path]
    value: Any
    problem: str = ""


class Facts:
    def __init__(self, terminal: Terminal, sources: Mapping[str, Source]) -> None:
        self.terminal, self.chat, self._sources = terminal, terminal.chat, sources
        self.features = usable(terminal)
        self.version = 0  # grows with every change
        self._readings: dict[str, _Reading] = {}
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    def __getitem__(self, name: str) -> Any:
        """None until it has been read for the session that is open."""
        return self._reading(name).value

    def problem(self, name: str) -> str:
        return self._reading(name).problem

    def note_change(self) -> None:
        self.version += 1
        self.terminal.screen.redraw()

    async def read(self, name: str) -> None:
        async with self._locks[name]:
            earlier = self._reading(name)
            try:
                reading = _Reading(earlier.place, await self._sources[name].read(self, earlier.value))
            except UserError as error:
                reading = earlier._replace(problem=str(error))
            self._readings[name] = reading
            if reading != earlier:
                self.note_change()

    async def follow(self, names: Iterable[str]) -> None:
        await asyncio.gather(*map(self._follow, names))

    async def _follow(self, name: str) -> None:
        source = self._sources[name]
        while True:
            # A turn's start also ends the wait, for a reading that failed or found the daemon stopped.
            change, started = self.chat.next_change("turn.started", *source.events), time.monotonic()
            try:
                with self.terminal.unasked():
                    await self.read(name)
                await asyncio.sleep(min(max(source.rest, (time.monotonic() - started) * _REST), _LONGEST_REST))
                await asyncio.wait([change], timeout=source.seconds)
            finally:
                change.cancel()

    def _reading(self, name: str) -> _Reading:
        place = None if self._sources[name].is_of_project else self.chat.id, self.chat.directory
        reading = self._readings.get(name)
        return reading if reading and reading.place == place else _Reading(place, None)
