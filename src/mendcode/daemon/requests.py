"""Approvals and questions. They are events, so any attached client can show and answer them."""

import asyncio
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from mendcode.daemon.feed import Feed
from mendcode.protocol.events import Event
from mendcode.protocol.turns import Trigger
from mendcode.system.errors import NotFoundError, UsageError

Answer = dict[str, Any]


class _Open(NamedTuple):
    event: Event
    answer: asyncio.Future[Answer]
    is_allowed: Callable[[], bool]  # whether the settings have since made the request needless


class Requests:
    def __init__(self, feed: Feed, advance: Callable[[Trigger], None], on_opened: Callable[[Event], None]) -> None:
        self._feed = feed
        self._advance, self._on_opened = advance, on_opened
        self._open: dict[str, _Open] = {}

    def pending(self) -> list[Event]:
        return [event for event, answer, _ in self._open.values() if not answer.done()]

    async def ask(self, fields: dict[str, Any], is_allowed: Callable[[], bool] = lambda: False) -> Answer:
        """Wait for an answer. If the turn is interrupted first, its end closes the request."""
        name = os.urandom(4).hex()
        event = self._feed.append({"type": "request.opened", "request": name, **fields})
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._open[name] = _Open(event, answer, is_allowed)
        self._advance("ask")
        try:
            self._on_opened(event)
            return await answer
        finally:
            if self._open.pop(name, None) and not self._open:
                self._advance("answered")

    def close_allowed(self) -> None:
        for name, (_, answer, is_allowed) in self._open.items():
            if not answer.done() and is_allowed():
                self.answer(name, {"choice": "once"})

    def cancel_all(self) -> None:
        """A request cannot outlive its turn, even one that background work made."""
        for _, answer, _ in self._open.values():
            if not answer.done():
                answer.set_result({"choice": "deny"})
        if self._open:
            self._open.clear()
            self._advance("answered")

    def answer(self, name: str, answer: Answer) -> None:
        if name not in self._open or self._open[name].answer.done():
            raise NotFoundError("That request is no longer open: it was answered, or its turn ended.")
        event, future, _ = self._open[name]
        if event["kind"] == "approval" and "choice" not in answer:
            raise UsageError("An approval needs a `choice`: once, turn, session, always or deny.")
        if answer.get("choice") == "always" and not event.get("offers"):
            raise UsageError("No rule can allow this call, so `always` is not a choice for it.")
        if event["kind"] == "question" and "text" not in answer and answer.get("choice") != "deny":
            raise UsageError("A question needs `text`, or the `choice` deny.")
        self._feed.append({"type": "request.closed", "request": name, "answer": answer})
        future.set_result(answer)
