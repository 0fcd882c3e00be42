"""A session's work outside its turns."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import anyio

from mendcode.daemon.feed import Feed
from mendcode.protocol.events import LIKE_A_TURN
from mendcode.store.sessions import now

TIMER = "timer"  # the kind of quiet work that is still waiting for its time
_logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Work:
    feature: str
    label: str | None  # quiet work has none, and is not listed
    kind: str = "task"
    standing: bool = False
    on_stop: Callable[[], None] | None = None
    id: str = field(default_factory=lambda: os.urandom(4).hex())
    started: int = field(default_factory=now)
    cancel_scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class Background:
    def __init__(self, feed: Feed, on_change: Callable[[], None], on_settled: Callable[[str], None]) -> None:
        """`on_settled` gets a feature whose last standing work has ended."""
        self._feed = feed
        self._on_settled = on_settled
        self._on_change = on_change
        self.tasks: dict[Work, asyncio.Task[None]] = {}

    def listed(self) -> list[Work]:
        return [work for work in self.tasks if work.label is not None]

    def items(self) -> list[dict[str, Any]]:
        return [
            {"id": w.id, "label": w.label, "kind": w.kind, "startedAt": w.started}
            | ({"standing": True} if w.standing else {})
            for w in self.listed()
        ]

    def start(self, work: Work, run: Callable[[], Awaitable[None]]) -> None:
        self.tasks[work] = asyncio.create_task(self._see_out(work, run))
        self._announce(work)
        if work.kind == LIKE_A_TURN:
            self._on_change()

    async def stop(self, name: str | None) -> int:
        """At the user's wish: one piece of listed work, or all. Returns how many, once they have ended."""
        await self.cancel(chosen := self._halt(work for work in self.listed() if name in (None, work.id)))
        return len(chosen)

    def halt(self, kind: str) -> bool:
        """The same for all work of a kind, without waiting. Returns whether there was any."""
        return bool(self._halt(work for work in self.listed() if work.kind == kind))

    def _halt(self, wanted: Iterable[Work]) -> list[Work]:
        chosen = [work for work in wanted if not work.cancel_scope.cancel_called]
        for work in chosen:
            if work.on_stop:
                work.on_stop()
            work.cancel_scope.cancel()
        return chosen

    async def cancel(self, chosen: Iterable[Work]) -> None:
        tasks = []
        for work in chosen:
            work.cancel_scope.cancel()
            tasks.append(self.tasks[work])
        if tasks:
            await asyncio.wait(tasks)

    async def _see_out(self, work: Work, run: Callable[[], Awaitable[None]]) -> None:
        try:
            with work.cancel_scope:
                await run()
        except Exception:
            _logger.exception("background work of %s failed", work.feature)
        finally:
            del self.tasks[work]
            if work.standing and not any(each.standing and each.feature == work.feature for each in self.tasks):
                self._on_settled(work.feature)
            self._announce(work)
            self._on_change()

    def _announce(self, changed: Work) -> None:
        if changed.label is not None:
            self._feed.broadcast({"type": "background.changed", "items": self.items()})
