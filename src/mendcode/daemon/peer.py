"""One connected client. Nothing that it does or fails to do can hold up a turn or another client."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from mendcode.protocol.framing import MAX_LINE_BYTES, LineSplitter, encode
from mendcode.protocol.methods import Access
from mendcode.protocol.rpc import RpcError, error_reply
from mendcode.system.text import byte_size

if TYPE_CHECKING:
    from mendcode.daemon.guests import Guest
    from mendcode.store.sessions import SessionRecord

MAX_BACKLOG_BYTES = 4 << 20
_MAX_IN_FLIGHT = 16


class Peer(asyncio.Protocol):
    def __init__(
        self, handle: Callable[[Peer, bytes], Awaitable[None]], on_gone: Callable[[Peer], None], guest: Guest | None
    ) -> None:
        self.guest = guest
        self.access: Access = guest.access if guest else "local"
        self.has_greeted = False
        self.is_one_shot = False
        self.is_terminal = False
        self.is_gone = False
        self.followed_by_prompt: str | None = None  # a session
        self._handle, self._on_gone = handle, on_gone
        self._splitter = LineSplitter()
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._outgoing = bytearray()
        self._writable = asyncio.Event()
        self._in_flight: set[asyncio.Task[None]] = set()

    def sees(self, record: SessionRecord) -> bool:
        return not self.guest or self.guest.sees(record)

    def covers(self, directory: Path) -> bool:
        return not self.guest or self.guest.covers(directory)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._loop = asyncio.get_running_loop()
        self._writable.set()
        self._server = asyncio.create_task(self._serve())

    def data_received(self, data: bytes) -> None:
        for line in self._splitter.feed(data):
            self._lines.put_nowait(line)
        if self._lines.qsize() > _MAX_IN_FLIGHT:
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        """A client may close its sending side and still wait for the answers."""
        self.data_received(b"\n")
        self._lines.put_nowait(b"")
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_gone = True
        self._writable.set()
        self._server.cancel()  # requests already started run to their end
        self._on_gone(self)

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    async def _serve(self) -> None:
        while (line := await self._lines.get()) != b"":
            await self._writable.wait()  # a client that reads no answers gets no more made
            if len(self._in_flight) >= _MAX_IN_FLIGHT:
                await asyncio.wait(self._in_flight, return_when=asyncio.FIRST_COMPLETED)
            if line is None:
                error = RpcError("invalid_request", f"The line is over {byte_size(MAX_LINE_BYTES)} and was skipped.")
                self.send(error_reply(None, error))
            else:
                task = asyncio.ensure_future(self._handle(self, line))
                self._in_flight.add(task)
                task.add_done_callback(self._in_flight.discard)
            if self._lines.empty():
                self._transport.resume_reading()
            else:
                await asyncio.sleep(0)  # other clients get their turn
        if self._in_flight:
            await asyncio.wait(self._in_flight)
        self.close()

    def send(self, message: dict[str, Any]) -> None:
        if "id" in message:  # somebody is waiting for it
            self._outgoing += encode(message)
            self._flush()
        else:
            self._queue(encode(message))

    def notify(self, method: str, params: dict[str, Any]) -> None:
        self.send({"method": method, "params": params})

    def offer(self, line: bytes) -> bool:
        if len(self._outgoing) + self._transport.get_write_buffer_size() > MAX_BACKLOG_BYTES:
            return False
        self._queue(line)
        return True

    def _queue(self, line: bytes) -> None:
        """Notifications of one loop iteration leave in one write."""
        if not self._outgoing:
            self._loop.call_soon(self._flush)
        self._outgoing += line

    async def drain(self) -> None:
        self._flush()
        await asyncio.sleep(0)
        await self._writable.wait()
        if self.is_gone:
            raise RpcError("failed", "The client has gone.")

    def _flush(self) -> None:
        data, self._outgoing = self._outgoing, bytearray()
        if data and not self._transport.is_closing():
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def abort(self) -> None:
        self._transport.abort()
