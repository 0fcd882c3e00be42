"""A daemon's way to its rooms: those in its own memory, and those at relays."""

import asyncio
import contextlib
import json
from collections import deque
from pathlib import Path
from typing import Any, Protocol

from mendcode.api.daemon import Place, UserError
from mendcode.features.mflow.requests import MAX_LINE_BYTES, answer
from mendcode.features.mflow.rooms import Rooms
from mendcode.system import loopback

_ANSWER_SECONDS = 10
_FIX = "Start it with `mendcode mflow serve`, or work without leases: `mendcode mflow leave`."


class Link(Protocol):
    async def ask(self, name: str, /, **arguments: Any) -> Any:
        """Raises `UserError`."""

    def post(self, name: str, /, **arguments: Any) -> None:
        """Without waiting, but ahead of every later request: a turn's end must not undo the next one's claim."""


class _Own:
    def __init__(self) -> None:
        self._rooms = Rooms()

    async def ask(self, name: str, /, **arguments: Any) -> Any:
        return answer(self._rooms, self, [name, arguments])

    def post(self, name: str, /, **arguments: Any) -> None:
        answer(self._rooms, self, [name, arguments])


class _Relayed:
    """One connection. The relay answers in order."""

    def __init__(self, key_file: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._key_file, self._writer = key_file, writer
        self._pending: deque[asyncio.Future[dict[str, Any] | None]] = deque()
        self._reading = asyncio.create_task(self._read(reader))

    @property
    def is_open(self) -> bool:
        return not self._writer.is_closing()

    async def ask(self, name: str, /, **arguments: Any) -> Any:
        await asyncio.wait([future := self._send(name, arguments)], timeout=_ANSWER_SECONDS)
        if not future.done() or (reply := future.result()) is None:
            self._writer.transport.abort()
            raise UserError(f"The Mflow relay of {self._key_file} stopped answering. {_FIX}")
        if "error" in reply:
            raise UserError(reply["error"])
        return reply["result"]

    def post(self, name: str, /, **arguments: Any) -> None:
        self._send(name, arguments)

    async def close(self) -> None:
        self._writer.transport.abort()
        await self._reading

    def _send(self, name: str, arguments: dict[str, Any]) -> asyncio.Future[dict[str, Any] | None]:
        future = asyncio.get_running_loop().create_future()
        if self.is_open:
            self._pending.append(future)
            self._writer.write(json.dumps([name, arguments]).encode() + b"\n")
        else:
            future.set_result(None)
        return future

    async def _read(self, reader: asyncio.StreamReader) -> None:
        with contextlib.suppress(OSError, ValueError):
            while (line := await reader.readline()) and self._pending:
                reply = json.loads(line)
                self._pending.popleft().set_result(reply)
        self._writer.transport.abort()
        while self._pending:
            self._pending.popleft().set_result(None)


class Links:
    """One for the daemon."""

    def __init__(self) -> None:
        self._own = _Own()
        self._relayed: dict[str, _Relayed] = {}
        self._connecting = asyncio.Lock()
        self.at_work: dict[str, Path] = {}  # the sessions that may be in a room, each with its project

    async def to(self, place: Place, key_file: str | None) -> Link:
        """Never the daemon's own rooms in place of a relay's: that would be a lease which the others do not see."""
        if key_file is None:
            return self._own
        async with self._connecting:
            if not ((link := self._relayed.get(key_file)) and link.is_open):
                link = self._relayed[key_file] = await _connect(place, key_file)
            return link

    def depart(self, session: str) -> None:
        """From wherever it has been: it may have moved to another project during its turn."""
        links: list[Link] = [self._own, *self._relayed.values()]
        for link in links if self.at_work.pop(session, None) else ():
            link.post("depart", session=session)

    def depart_all(self, project: Path) -> None:
        for session in [session for session, its in self.at_work.items() if its == project]:
            self.depart(session)

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._relayed.values()))


async def _connect(place: Place, key_file: str) -> _Relayed:
    try:
        announced = loopback.announced(key_file)
    except UserError:
        raise UserError(
            f"The Mflow relay's key file {key_file} belongs to another user or is open to others. "
            "Restart `mendcode mflow serve`, which writes a new one."
        ) from None
    if not announced:
        raise UserError(f"No Mflow relay is running: {key_file} is missing, or is not a relay's key file. {_FIX}")
    port, token = announced
    place.secrets.add(token.hex())  # should a tool ever print the file
    if not (connection := await asyncio.to_thread(loopback.connect, key_file)):
        raise UserError(f"The Mflow relay on port {port} is down, or has another token than {key_file}. {_FIX}")
    return _Relayed(key_file, *await asyncio.open_connection(sock=connection, limit=MAX_LINE_BYTES))
