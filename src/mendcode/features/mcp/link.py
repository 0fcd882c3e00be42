"""The daemon's side of the host process."""

import asyncio
import contextlib
import itertools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

from mendcode.api.daemon import Place, UserError
from mendcode.features.mcp.logins import Logins
from mendcode.features.mcp.pipes import Outbox
from mendcode.features.mcp.wire import MAX_MESSAGE_BYTES, Lines, Peer
from mendcode.system.detach import own_python

_MODULE = "mendcode.features.mcp.host"
_LINGER_SECONDS = 2.0  # a server that has died is often wanted again at once


class User(Protocol):
    """What the host's messages about one connection are for."""

    def hear(self, kind: str, value: Any) -> None: ...

    async def elicit(self, form: Mapping[str, Any]) -> dict[str, Any]: ...


class Link:
    """The process runs until it has had no user for a while."""

    def __init__(self, place: Place, logins: Logins, on_gone: Callable[["Link"], None]) -> None:
        self._users: dict[int, User | None] = {}
        self._numbers = itertools.count(1)
        self._linger = min(_LINGER_SECONDS, place.workspace.settings["mcp"]["idleSeconds"])
        self._timer: asyncio.TimerHandle | None = None
        self._last_words = ""
        self._is_unwanted = asyncio.Event()
        self._received: asyncio.Queue[list[bytes]] = asyncio.Queue()
        self.is_open = True
        methods: dict[str, Any] = {"elicit": self._elicit, "load": logins.load, "swap": logins.swap}
        self.peer = Peer(self._send, methods, {"hear": self._hear}, self._relayed)
        output, errors = Lines(self._received.put_nowait, 4 * MAX_MESSAGE_BYTES), Lines(self._note, 1000)
        try:
            self._child = place.spawn(
                own_python(_MODULE), output, directory=Path(os.sep), takes_input=True, on_errors=errors
            )
        except OSError as error:
            raise UserError(f"the MCP helper process could not be started ({error.strerror})") from None
        self._outbox = Outbox(self._child)
        self.task = asyncio.create_task(self._live())
        self.task.add_done_callback(lambda _: on_gone(self))
        self._wait_for_users()

    @property
    def backlog(self) -> int:
        return len(self._outbox)

    def join(self, user: User | None = None) -> int:
        """Returns a number that is this user's until it leaves."""
        if self._timer:
            self._timer.cancel()
        self._users[number := next(self._numbers)] = user
        return number

    def leave(self, number: int) -> None:
        self._users.pop(number, None)
        self._wait_for_users()

    def close(self) -> None:
        self.is_open = False
        self._is_unwanted.set()

    def _wait_for_users(self) -> None:
        if not self._users and self.is_open:
            self._timer = asyncio.get_running_loop().call_later(self._linger, self.close)

    async def _live(self) -> None:
        ends = [asyncio.ensure_future(each) for each in (self._child.wait(), self._is_unwanted.wait(), self._receive())]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.is_open = False
            for end in ends:
                end.cancel()
            self.peer.end(why := f"the MCP helper process ended ({self._last_words or 'it was stopped'})")
            for number in list(self._users):
                self._hear(number, "ended", why)
            await self._child.stop()

    def _send(self, line: bytes) -> None:
        self._outbox.put(line)

    async def _receive(self) -> None:
        while True:
            for line in await self._received.get():
                with contextlib.suppress(ValueError):  # something that Python's own start-up printed
                    self.peer.receive(line)

    def _note(self, lines: list[bytes]) -> None:
        self._last_words = lines[-1].decode(errors="replace").strip()[:300] or self._last_words

    def _hear(self, connection: int, kind: str, value: Any) -> None:
        if user := self._users.get(connection):
            user.hear(kind, value)

    def _relayed(self, connection: int, message: bytes) -> None:
        self._hear(connection, "message", message)

    async def _elicit(self, connection: int, form: Mapping[str, Any]) -> dict[str, Any]:
        return await user.elicit(form) if (user := self._users.get(connection)) else {"action": "cancel"}
