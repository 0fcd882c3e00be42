"""One of our own modules, run as a process that answers requests in order. It ends when idle."""

import asyncio
import contextlib
import json
import os
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mendcode.system.child import Child
from mendcode.system.detach import own_python
from mendcode.system.errors import UserError
from mendcode.system.watchdog import Watchdog

_IDLE_SECONDS = 600
_PIPE_BYTES = 1 << 16
_STOPPED = "The helper process was stopped before it could answer."
_MARK = b"\x1e"  # starts a message, since whatever else the process prints comes the same way
_KEPT_VARIABLES = ("HOME", "SYSTEMROOT", "TEMP", "TMPDIR")


class EndedError(UserError):
    kind = "ended"


class Worker:
    def __init__(self, watchdog: Watchdog, module: str, arguments: Sequence[str]) -> None:
        self._watchdog, self._argv = watchdog, [*own_python(module), *arguments]
        self._unsent: deque[tuple[bytes, asyncio.Future[Any]]] = deque()
        self._current: asyncio.Future[Any] | None = None
        self._wanted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._received, self._last_words = bytearray(), b""
        self.progress: Mapping[str, Any] | None = None  # what it last announced of the request in hand

    @property
    def is_busy(self) -> bool:
        return bool(self._current or self._unsent)

    def ask(self, request: Any) -> asyncio.Future[Any]:
        """The answer, or a `UserError`. Cancelling it drops the request, unless that has begun."""
        answer = asyncio.get_running_loop().create_future()
        answer.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody need wait for it
        self._unsent.append((json.dumps(request).encode() + b"\n", answer))
        self._wanted.set()
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())
        return answer

    async def stop(self) -> None:
        while self._unsent:
            _fail(self._unsent.popleft()[1], UserError(_STOPPED))
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        while self._unsent:
            self._received, self._last_words = bytearray(), b""
            environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
            try:
                child = Child(self._watchdog, self._argv, Path(os.sep), environment, self._receive, takes_input=True)
            except OSError as error:
                _fail(self._unsent.popleft()[1], UserError(f"A process could not be started: {error.strerror}."))
                continue
            ended = asyncio.ensure_future(child.wait())
            try:
                await self._feed(child, ended)
            finally:
                ended.cancel()
                await child.stop()

    async def _feed(self, child: Child, ended: asyncio.Future[int]) -> None:
        has_answered = False
        while not ended.done():
            if not self._unsent:
                self._wanted.clear()
                wanted: asyncio.Future[Any] = asyncio.ensure_future(self._wanted.wait())
                try:
                    await asyncio.wait([wanted, ended], timeout=_IDLE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    wanted.cancel()
                if not self._unsent or ended.done():
                    return
            request, answer = self._unsent[0]
            if answer.done():
                self._unsent.popleft()
                continue
            try:
                request = request[child.write(request) :]
            except OSError:
                if has_answered:  # it ended while idle, so the next process takes the request
                    return
            self._unsent.popleft()
            await self._exchange(child, ended, request, answer)
            has_answered = True

    async def _exchange(
        self, child: Child, ended: asyncio.Future[int], request: bytes, answer: asyncio.Future[Any]
    ) -> None:
        reply = self._current = asyncio.get_running_loop().create_future()
        try:
            rest = memoryview(request)  # slices of bytes would copy a large request hundreds of times
            with contextlib.suppress(OSError):  # it has ended, which is reported below
                while rest and (rest := rest[child.write(bytes(rest[:_PIPE_BYTES])) :]) and not ended.done():
                    await asyncio.sleep(0.001)
            await asyncio.wait([reply, ended], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._current = self.progress = None
            if not reply.done() and not ended.done():
                _fail(answer, UserError(_STOPPED))
            elif not reply.done():
                why = self._last_words.decode(errors="replace")[:300] or "it was killed"
                _fail(answer, EndedError(f"A helper process ended before it could answer ({why}). Try again."))
            elif "error" in (message := reply.result()):
                error = UserError(message["error"])
                error.kind = message["kind"]
                _fail(answer, error)
            elif not answer.done():
                answer.set_result(message["result"])

    def _receive(self, data: bytes) -> None:
        self._received += data
        if b"\n" not in data:
            return
        *lines, self._received = self._received.split(b"\n")
        for line in filter(None, lines):
            if not line.startswith(_MARK):
                self._last_words = bytes(line)
            elif "progress" in (message := json.loads(line[1:])):
                self.progress = message["progress"]
            elif self._current and not self._current.done():
                self._current.set_result(message)


def _fail(answer: asyncio.Future[Any], error: UserError) -> None:
    if not answer.done():
        answer.set_exception(error)
