"""The kernel's side of `api.daemon.limits`."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon.limits import LimitWindow, Spent
from mendcode.protocol.events import Usage
from mendcode.store import Store
from mendcode.store.ledger import NO_SESSION
from mendcode.store.sessions import now

if TYPE_CHECKING:
    from mendcode.daemon.session import Session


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
    def __init__(self, session: Session) -> None:
        self._session, self._store = session, session.services.store

    def lineage(self) -> list[tuple[str, Mapping[str, Any]]]:
        session = self._session
        # A cap that came as a flag is in no log.
        flags = {each.id: each.caller.flags for each in session.family.superiors()}
        above = ((each.id, {**each.options, **flags.get(each.id, {})}) for each in session.family.ancestors())
        return [(session.id, session.options), *above]

    def of(self, session: str) -> Spent:
        return Spent(*self._store.ledger.spent(self._store.sessions.find(session).key))
