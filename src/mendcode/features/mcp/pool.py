"""The servers of the whole daemon. Sessions share one when its configuration and their environments are the same."""

import asyncio
import contextlib
import contextvars
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Any

from mendcode.api.daemon import Place, UserError
from mendcode.features.mcp.contract import State
from mendcode.features.mcp.entries import Entry
from mendcode.features.mcp.launch import Launch
from mendcode.features.mcp.link import Link
from mendcode.features.mcp.logins import Logins
from mendcode.features.mcp.run import LOG_LINES, TIMED_OUT, Run
from mendcode.features.mcp.wire import NEEDS_LOGIN, failure

_MAX_STOPPED = 100  # kept for their logs
_HOPELESS_SECONDS = 60  # after a start that timed out, so that each call of a turn does not wait as long again


class Server:
    """Its log is kept in memory only."""

    def __init__(self, pool: "Pool", name: str, launch: Launch, learn: Callable[[dict[str, Any]], None]) -> None:
        self._pool, self.name, self.launch, self.learn = pool, name, launch, learn
        self.mark = launch.mark
        self.entry: Entry | None = None  # by which it was last used
        self.log: deque[str] = deque(maxlen=LOG_LINES)
        self.error: UserError | None = None
        self.failed_at = 0.0
        self._run: Run | None = None
        self._users = 0
        self._idle: asyncio.TimerHandle | None = None

    @property
    def state(self) -> State:
        if (run := self._run) and not run.is_ending:
            return "running" if run.is_up else "starting"
        if not (error := self.problem):
            return "stopped"
        return "needs_login" if error.kind == NEEDS_LOGIN else "failed"

    @property
    def problem(self) -> UserError | None:
        return self._run.error if self._run else self.error

    @property
    def is_at_rest(self) -> bool:
        return not (self._run or self._users)

    def note(self, line: str) -> None:
        if (stamped := f"{time.strftime('%H:%M:%S')} {line}") != (self.log and self.log[-1]):
            self.log.append(stamped)

    @contextlib.asynccontextmanager
    async def running(self, place: Place, entry: Entry, start_seconds: float) -> AsyncIterator[Run]:
        """A start goes on when its caller is interrupted, so the next caller need not begin again."""
        self._users, self.entry = self._users + 1, entry
        if self._idle:
            self._idle.cancel()
        try:
            if self.launch.argv and not self._run:  # the copy from before an edit may hold a port or a lock
                await asyncio.gather(*(each.stop() for each in self._pool.servers.values() if self._replaces(each)))
            while self._run and self._run.is_ending:
                await self._ended(self._run)
            run = self._run or self._start(place, start_seconds)
            await run.is_settled.wait()
            if not run.is_up:
                raise run.error or UserError("it was stopped")
            yield run
        finally:
            self._users -= 1
            if not self._users and (last := self._run):
                seconds = place.workspace.settings["mcp"]["idleSeconds"]
                self._idle = asyncio.get_running_loop().call_later(seconds, last.end, context=contextvars.Context())

    async def stop(self) -> None:
        """Also forgets why it failed."""
        if run := self._run:
            run.end()
            await self._ended(run)
        self.error = None

    def _replaces(self, other: "Server") -> bool:
        here, there = ((each.name, each.launch.env.get("CLAUDE_PROJECT_DIR")) for each in (self, other))
        return here == there and other.entry != self.entry and not other._users

    def _start(self, place: Place, seconds: float) -> Run:
        if self.error and self.error.kind == TIMED_OUT and time.monotonic() < self.failed_at + _HOPELESS_SECONDS:
            raise self.error
        self.note("[starting]")
        try:
            # It outlives the call that wanted it, so it takes none of that call's context variables.
            run = contextvars.Context().run(lambda: Run(self, place, self._pool.link(place), self.launch, seconds))
        except UserError as error:
            self._note_end(error)
            raise
        self._run, self.error = run, None
        run.task.add_done_callback(lambda _: self._forget(run))
        return run

    async def _ended(self, run: Run) -> None:
        await asyncio.wait([run.task])
        self._forget(run)

    def _forget(self, run: Run) -> None:
        if self._run is run:
            self._run = None
            self._note_end(run.error)

    def _note_end(self, error: UserError | None) -> None:
        # A new error, since a traceback would keep the session that met the old one in memory.
        self.error, self.failed_at = error and failure(error.kind, str(error)), time.monotonic()
        self.note(f"[{str(error).partition(' (its last words')[0] if error else 'stopped'}]")


class Pool:
    def __init__(self) -> None:
        self.servers: dict[tuple[str, str], Server] = {}
        self.logins_in_hand: dict[str, Any] = {}
        self._logins: Logins | None = None
        self._links: list[Link] = []
        self._is_closed = False

    def server(self, name: str, launch: Launch, learn: Callable[[dict[str, Any]], None]) -> Server:
        if (key := (name, launch.identity)) not in self.servers:
            for old in [each for each, server in self.servers.items() if server.is_at_rest][:-_MAX_STOPPED]:
                del self.servers[old]
            self.servers[key] = Server(self, name, launch, learn)
        return self.servers[key]

    def logins(self, place: Place) -> Logins:
        self._logins = self._logins or Logins(place.workspace.data, place.secrets)
        return self._logins

    def link(self, place: Place) -> Link:
        if self._is_closed:
            raise UserError("MCP was switched off")
        if not (self._links and self._links[-1].is_open):
            self._links.append(Link(place, self.logins(place), self._links.remove))
        return self._links[-1]

    async def close(self) -> None:
        self._is_closed = True
        await asyncio.gather(*(server.stop() for server in self.servers.values()))
        for link in self._links:
            link.close()
        await asyncio.gather(*(link.task for link in self._links))
