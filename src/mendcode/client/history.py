"""A window on a session's stored entries. Its size is bounded, so memory does not grow with the session."""

from collections.abc import Collection

from mendcode.api.client.terminal import Daemon
from mendcode.client.entries import Entry, entries_of
from mendcode.protocol.events import Event

PAGE_EVENTS = 80
MAX_ENTRIES = 300


class History:
    """It holds the entries of the events from `first` to `last`."""

    def __init__(self, daemon: Daemon, session: str | None, newest: int, hidden: Collection[str]) -> None:
        self._daemon, self._session, self._hidden = daemon, session, hidden
        self.entries: list[Entry] = []
        self.first, self.last, self.newest = newest + 1, newest, newest
        self.viewed: int | None = None  # the event at the top of the screen, unless it follows the newest

    @property
    def has_older(self) -> bool:
        return self.first > 1

    @property
    def has_newer(self) -> bool:
        return self.last < self.newest

    def add(self, event: Event) -> None:
        is_next, self.newest = not self.has_newer, event["seq"]
        is_full = len(self.entries) >= MAX_ENTRIES and self.viewed is not None
        # Making room must not take away what the user has scrolled up to read.
        if is_next and not (
            is_full and self.viewed is not None and self.viewed <= self.entries[MAX_ENTRIES // 4].key[0]
        ):
            self._append([event])

    async def load_older(self) -> None:
        before = self.first
        events = await self._page(before=before)
        if before == self.first:
            self.first = events[0]["seq"] if events else 1
            self.entries[:0] = self._entries(events)
            if len(self.entries) > MAX_ENTRIES:
                self.last = self.entries[MAX_ENTRIES].key[0] - 1
                self.entries = [entry for entry in self.entries if entry.key[0] <= self.last]

    async def load_newer(self) -> None:
        after = self.last
        events = [event for event in await self._page(after=after) if event["seq"] <= self.newest]
        if after == self.last and events:
            self._append(events)

    async def load_around(self, seq: int) -> None:
        if not self.first <= seq <= self.last:
            events = await self._page(after=max(0, seq - 1))
            if events := [event for event in events if event["seq"] <= self.newest]:
                self.entries, self.first, self.last = self._entries(events), events[0]["seq"], events[-1]["seq"]

    def skip_to_newest(self) -> None:
        if self.has_newer:
            self.entries, self.first, self.last = [], self.newest + 1, self.newest

    def _append(self, events: list[Event]) -> None:
        self.last = events[-1]["seq"]
        self.entries += self._entries(events)
        if len(self.entries) > MAX_ENTRIES:
            self.first = self.entries[-MAX_ENTRIES].key[0]
            self.entries = [entry for entry in self.entries if entry.key[0] >= self.first]

    def _entries(self, events: list[Event]) -> list[Entry]:
        return [entry for event in events if event["type"] not in self._hidden for entry in entries_of(event)]

    async def _page(self, **where: int) -> list[Event]:
        page = await self._daemon.call("session.events", session=self._session, limit=PAGE_EVENTS, **where)
        return list(page["events"])
