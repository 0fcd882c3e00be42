"""The kernel's side of `api.daemon.limits`."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.daemon.limits import LimitWindow, Spent
from mendcode.protocol.events import Usage
from mendcode.store import Store
from mendcode.store.ledger import NO_SESSION
from mendcode.store.sessions import now


class Limits:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.windows: dict[str, dict[str, LimitWindow]] = {}

    def report(self, provider: str, windows: Sequence[LimitWindow]) -> None:
        self.windows.setdefault(provider, {}).update({window.name: window for window in windows})

    def forget(self, provider: str, window: str) -> None:
        self.windows.get(provider, {}).pop(window, None)

    def of(self, provider: str) -> list[LimitWindow]:
        known = self.windows.get(provider, {}).values()
        return [window for window in known if window.resets_at is None or window.resets_at > time.time()]

    def charge(self, model: str, usage: Usage) -> None:
        with self._store.database.transaction():
            self._store.ledger.note(NO_SESSION, now(), {"type": "usage.added", "model": model, "usage": usage})


class Spending:
    def __init__(self, store: Store, session: str, options: Mapping[str, Any], *, is_child: bool) -> None:
        self._store = store
        self._session, self._options, self._is_child = session, options, is_child

    def lineage(self) -> list[tuple[str, Mapping[str, Any]]]:
        found = [(self._session, self._options)]
        parent = self._store.sessions.find(self._session).child_of if self._is_child else None
        while parent:
            record = self._store.sessions.find(parent)
            found.append((record.id, record.options))
            parent = record.child_of
        return found

    def of(self, session: str) -> Spent:
        return Spent(*self._store.ledger.spent(self._store.sessions.find(session).key))
