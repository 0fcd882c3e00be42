"""One session's process: its signals, its background work, and its end once it has been idle."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import anyio

from mendcode.api.daemon.context import Context
from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.program import Agent, Setup
from mendcode.api.daemon.outside.signals import Signal
from mendcode.system.errors import UserError
from mendcode.system.text import one_line

WOKEN = "The engine has gone on by itself, after its background work."
_STOP_SECONDS = 5
_WORK = (signals.Delta, signals.Call, signals.Gate, signals.Ask)

Chore = Callable[[], Awaitable[None] | None]  # done in its turn among the signals


class Lent(NamedTuple):
    """A call of one of our tools, which has come over the bridge."""

    name: str
    arguments: dict[str, Any]
    answer: asyncio.Future[tuple[str, bool]]  # the text, and whether it is an error


class Link:
    agent: Agent
    handle: str

    def __init__(self, context: Context, setup: Setup, terms: object) -> None:
        self._context, self._setup, self.program, self.bridge = context, setup, setup.program, setup.bridge
        self.terms = terms  # what it was started with, and cannot be told afterwards
        self.is_busy = False  # between a prompt, or work of its own, and the `Ended`
        self.is_closed = False
        self.choice: tuple[str | None, str | None] = None, None
        self._queue: deque[Signal | Lent | Chore] = deque()
        self._changed = asyncio.Event()
        self._jobs: dict[str, asyncio.Event] = {}
        self._listing: set[asyncio.Task[None]] = set()
        self._resting: object = None
        self._closing = asyncio.Lock()
        self.heard_at = time.monotonic()

    def take(self, signal: Signal | Lent | Chore) -> None:
        match signal:
            case signals.Window():
                self._setup.note_window(signal)
            case signals.Job(job, label, kind):
                self._list_job(job, label, kind)
            case signals.JobEnded(job):
                self._jobs.pop(job, asyncio.Event()).set()
            case _:
                self.is_busy = not isinstance(signal, signals.Ended) and (self.is_busy or isinstance(signal, _WORK))
                self._queue.append(signal)
        self._changed.set()

    def note_activity(self) -> None:
        self.heard_at = time.monotonic()

    async def next(self) -> Signal | Lent | Chore:
        while not self._queue:
            await self._change()
        return self._queue.popleft()

    @property
    def has_signals(self) -> bool:
        return bool(self._queue)

    def attend(self) -> None:
        self._resting = None
        self._changed.set()
        self.note_activity()

    def rest(self) -> None:
        self._resting = rest = object()
        self._context.quietly(lambda: self._see_out(rest))

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            async with self._closing:
                if self.is_closed:
                    return
                self.is_closed = True
                self._changed.set()
                if hasattr(self, "agent"):
                    if self.is_busy:  # at the end of its input it would go on calling the model
                        self.agent.wire.give_up("was stopped")
                    await self.agent.wire.close()
                if self.bridge:
                    await self.bridge.close()
                for job in list(self._jobs):
                    self._jobs.pop(job).set()

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def _see_out(self, rest: object) -> None:
        context, has_woken = self._context, False
        idle = context.workspace.settings["engines"]["idleSeconds"]
        try:
            with anyio.CancelScope() as timer:
                while self._resting is rest and not (self.is_closed or self.agent.wire.failure):
                    if not has_woken and any(isinstance(each, _WORK) for each in self._queue):
                        has_woken = True
                        if context.current().workspace.settings["engine"] != self.program.name:
                            return
                        context.wake(WOKEN)
                    timer.deadline = float("inf") if self._jobs else anyio.current_time() + idle
                    await self._change()
        except UserError:  # the session is closing, or its settings are broken
            pass
        finally:
            if self._resting is rest:
                await self.close()

    def _list_job(self, job: str, label: str, kind: str) -> None:
        if job in self._jobs:
            return
        ended = self._jobs[job] = asyncio.Event()

        async def follow() -> None:
            try:
                await ended.wait()
            finally:
                if self._jobs.pop(job, None) and not self.is_closed:
                    with anyio.move_on_after(_STOP_SECONDS, shield=True), contextlib.suppress(UserError):
                        await self.agent.stop_job(job)
                    self._changed.set()

        async def begin() -> None:
            self._context.background(one_line(self._context.mask(label), 200), follow, kind=kind)

        # This runs in a callback of the pipe's, and work can only be started from a task.
        self._listing.add(task := asyncio.create_task(begin()))
        task.add_done_callback(self._listing.discard)
