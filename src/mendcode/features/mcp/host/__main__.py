import asyncio
import logging
import os
import sys
import warnings
from typing import Any

import anyio.to_thread

from mendcode.features.mcp.host import oauth
from mendcode.features.mcp.host.connection import Connection
from mendcode.features.mcp.host.errors import plain_errors
from mendcode.features.mcp.host.login import Login
from mendcode.features.mcp.wire import LOST, MAX_MESSAGE_BYTES, Lines, Peer, failure


class Host:
    def __init__(self) -> None:
        self._connections: dict[int, Connection] = {}
        self._logins: dict[int, Login] = {}
        methods: dict[str, Any] = {
            "ready": lambda: asyncio.sleep(0),
            "open": self._open,
            "request": lambda connection, **request: self._connection(connection).request(**request),
            "drain": lambda connection: self._connection(connection).drain(),
            "close": self._close,
            "login": self._log_in,
            "await_login": lambda login, callback: self._logins[login].wait(callback),
            "logout": self._log_out,
        }
        self.peer = Peer(_write, methods, {"drop": self._drop}, self._deliver)

    def receive(self, lines: list[bytes]) -> None:
        for line in lines:
            self.peer.receive(line)

    def _connection(self, number: int) -> Connection:
        if number not in self._connections:
            raise failure(LOST, "it was stopped")
        return self._connections[number]

    async def _open(self, connection: int, remote: dict[str, Any] | None) -> Any:
        self._connections[connection] = opened = Connection(self.peer, connection, remote)
        return await opened.open()

    async def _close(self, connection: int) -> None:
        if closing := self._connections.pop(connection, None):
            await asyncio.wait([closing.close()])

    def _drop(self, connection: int) -> None:
        if dropped := self._connections.pop(connection, None) or self._logins.pop(connection, None):
            dropped.close()

    def _deliver(self, connection: int, message: bytes) -> None:
        if receiver := self._connections.get(connection):
            receiver.deliver(message)

    async def _log_in(self, login: int, remote: dict[str, Any]) -> str:
        self._logins[login] = started = Login(self.peer, remote)
        return await started.start()

    async def _log_out(self, remote: dict[str, Any]) -> bool:
        with plain_errors():
            return await (await oauth.authority(self.peer, remote)).delete_tokens()


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


async def _serve() -> None:
    host = Host()
    lines = Lines(host.receive, 4 * MAX_MESSAGE_BYTES)
    while data := await anyio.to_thread.run_sync(os.read, 0, 1 << 16):
        lines(data)
    os._exit(0)  # the daemon is gone, and with it whoever could use an answer


logging.disable()  # the SDK's messages may quote addresses and tokens
warnings.simplefilter("ignore")
asyncio.run(_serve())
