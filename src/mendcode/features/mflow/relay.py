"""Rooms for several daemons, on a loopback port. A daemon's leases end with its connection."""

import asyncio
import contextlib
import json
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mendcode.features.mflow.requests import MAX_LINE_BYTES, answer
from mendcode.features.mflow.rooms import Rooms
from mendcode.system import loopback
from mendcode.system.console import stopping_on_signals
from mendcode.system.errors import UserError
from mendcode.system.lock import DirectoryLock

_MOST_CONNECTIONS = 128
_PROOF_SECONDS = 5


def serve(data: Path, on_ready: Callable[[Path, int], None]) -> None:
    """Until a signal. Each run has a new port and token, which daemons read from the same file."""
    key_file, lock = data / "keys" / "mflow.key", DirectoryLock(data / "mflow.lock")
    if not lock.acquire():
        raise UserError(f"A relay is already running for this data directory. Its key file is {key_file}.")
    with contextlib.ExitStack() as stack:
        stack.callback(lock.release)
        key_file.parent.mkdir(mode=0o700, exist_ok=True)
        key_file.unlink(missing_ok=True)  # a crash leaves it
        listener, token = loopback.listen(str(key_file))
        stack.callback(key_file.unlink, missing_ok=True)
        asyncio.run(_Relay(token).run(listener, lambda: on_ready(key_file, listener.getsockname()[1])))


class _Relay:
    def __init__(self, token: bytes) -> None:
        self._token = token
        self._rooms = Rooms()
        self._connections = 0

    async def run(self, listener: socket.socket, on_ready: Callable[[], None]) -> None:
        stopped = asyncio.Event()
        server = await asyncio.start_server(self._meet, sock=listener, limit=MAX_LINE_BYTES)
        with contextlib.closing(server), stopping_on_signals(stopped.set):
            on_ready()
            await stopped.wait()

    async def _meet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def send(data: bytes) -> None:
            writer.write(data)
            await writer.drain()

        self._connections += 1
        try:
            # Cancelled is how the relay stops, and ValueError is a line that is too long.
            with contextlib.suppress(OSError, ValueError, asyncio.CancelledError):
                async with asyncio.timeout(_PROOF_SECONDS):
                    has_room = self._connections <= _MOST_CONNECTIONS
                    is_admitted = has_room and await loopback.knows_token(self._token, reader.read, send)
                while is_admitted and (line := await reader.readline()):
                    await send(json.dumps(self._reply(writer, line)).encode() + b"\n")
        finally:
            self._connections -= 1
            self._rooms.disconnect(writer)
            writer.close()

    def _reply(self, link: object, line: bytes) -> dict[str, Any]:
        try:
            return {"result": answer(self._rooms, link, json.loads(line))}
        except (ValueError, RecursionError):
            return {"error": "The Mflow relay takes one JSON array on each line."}
        except UserError as error:
            return {"error": str(error)}
