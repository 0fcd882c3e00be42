"""The kernel's side of `api.daemon.limits`."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon.limits import LimitWindow, Spent
from mendcode.protocol.events import Usage
from mendcode.store import Store
from mendcode.store.ledger import NO_SESSION
from mendcode.store.sessions import now

if TYPE_CHECKING:
    from mendcode.daemon.session import Session

_MOST_DOUBLINGS = 5


class Probes:
    def __init__(self, limits: Limits, provider: str) -> None:
        self._limits, self._provider, self._lock = limits, provider, asyncio.Lock()
        self._tried_at = 0.0
        self._failures = 0  # in a row
        self._problem: str | None = None

    async def refresh(self, every: float, ask: Callable[[], Awaitable[str | None]]) -> dict[str, Any]:
        async with self._lock:
            heard_at = max((window.seen_at for window in self._limits.of(self._provider)), default=0)
            if heard_at > self._tried_at:  # a turn got through since
                self._failures, self._problem = 0, None
            wait = every * 2 ** min(self._failures, _MOST_DOUBLINGS)
            if is_due := time.time() - max(heard_at, self._tried_at) >= wait:
                self._problem = await ask()
                self._tried_at, self._failures = time.time(), self._failures + 1 if self._problem else 0
        return {"provider": self._provider, "sent": is_due, "failures": self._failures, "problem": self._problem}


class Limits:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.windows: dict[str, dict[str, LimitWindow]] = {}
        self._probes: dict[str, Probes] = {}

    def probes(self, provider: str) -> Probes:
        return self._probes.setdefault(provider, Probes(self, provider))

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
