"""One WebSocket as a socket that carries lines, so that what speaks to a local daemon can speak to a remote one."""

import asyncio
import concurrent.futures
import contextlib
import json
import logging
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.http11 import Response

from mendcode import __version__
from mendcode.client.remote import messages
from mendcode.protocol.framing import encode
from mendcode.protocol.rpc import PROTOCOL_VERSION
from mendcode.system.errors import UserError
from mendcode.system.machines import SignIn, why_unreachable
from mendcode.system.text import one_line

_ANSWER_SECONDS, _CLOSE_SECONDS = 15, 1
_PING_SECONDS, _PONG_SECONDS = 10, 20
_MAX_FRAME_BYTES = 64 << 20
_REVOKED, _TOO_LARGE = 4401, 1009
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)  # the library would log the token, and write on the screen
Advice = Callable[[], Mapping[str, str]]  # asked only after a failure, since it reads the settings


class Refused(UserError):
    """Trying again cannot help."""

    kind = "refused"


class Unreachable(UserError):
    kind = "unreachable"


class Route(NamedTuple):
    tls: ssl.SSLContext | None = None
    proxy: str | None = None


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """A token is for one address."""
        return exc


class Bridge:
    """It runs on a thread of its own, so pings are answered whatever the client is busy with."""

    socket: socket.socket
    greeting: dict[str, Any]

    def __init__(self, sign_in: SignIn, route: Route, hello: Mapping[str, bool], advice: Advice) -> None:
        """Blocks until the daemon has answered `hello`."""
        self._sign_in, self._route, self._hello, self._advice = sign_in, route, hello, advice
        self.refusal: Refused | None = None  # these two are set before the socket ends
        self.was_overrun = False
        self._opened: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), name="bridge", daemon=True)
        self._thread.start()
        self._opened.result()

    def close(self) -> None:
        """What has been written still gets a moment to leave."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
        self._thread.join(_CLOSE_SECONDS)
        self.socket.close()

    async def _run(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    websocket = await stack.enter_async_context(self._dial())
                    self.greeting = await self._greet(websocket)
                ours, self.socket = socket.socketpair()
                reader, writer = await asyncio.open_connection(sock=ours, limit=sys.maxsize)
            except Exception as error:
                self._opened.set_exception(self._explained(error))
                return
            self._opened.set_result(None)
            sending = asyncio.create_task(_send(reader, websocket))
            try:
                await self._receive(websocket, writer)
            finally:
                sending.cancel()
                writer.close()
                with contextlib.suppress(OSError):
                    await writer.wait_closed()

    def _dial(self) -> connect:
        address = self._sign_in.address
        return _Connect(
            f"ws{'s' * address.is_secure}://{address.authority}/rpc",
            additional_headers=self._sign_in.headers,
            user_agent_header=f"mendcode/{__version__}",
            compression=None if address.is_loopback else "deflate",
            proxy=self._route.proxy,
            ssl=self._route.tls,
            open_timeout=None,
            ping_interval=_PING_SECONDS,
            ping_timeout=_PONG_SECONDS,
            close_timeout=_CLOSE_SECONDS,
            max_size=_MAX_FRAME_BYTES,
            logger=_SILENT,
        )

    async def _greet(self, websocket: ClientConnection) -> dict[str, Any]:
        hello = {"id": 0, "method": "hello", "params": {"protocol": PROTOCOL_VERSION, **self._hello}}
        await websocket.send(messages.outgoing(encode(hello)))
        while (received := messages.incoming(await websocket.recv())) and "method" in received[0]:
            pass
        match received and received[0]:
            case {"result": {"access": "read-only" | "remote" | "admin", "cwd": str(), "version": str()} as greeting}:
                return dict(greeting)
            case {"error": {"data": {"kind": "protocol"}}}:
                raise Refused(f"{self._sign_in.name} runs a version of mendcode that this one cannot work with.")
            case {"error": {"message": text}}:
                raise Unreachable(f"{self._sign_in.name} answered: {one_line(text, 300)}")
        raise self._foreign()

    async def _receive(self, websocket: ClientConnection, writer: asyncio.StreamWriter) -> None:
        try:
            while received := messages.incoming(await websocket.recv()):
                writer.write(received[1])
                await writer.drain()
            self.refusal = self._foreign()
        except ConnectionClosed as closed:
            codes = [frame.code for frame in (closed.rcvd, closed.sent) if frame]
            self.refusal, self.was_overrun = self._revoked() if _REVOKED in codes else None, _TOO_LARGE in codes
        except OSError:  # the client has left
            pass

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, InvalidStatus):
            return self._revoked() if error.response.status_code == 401 else self._turned_away(error.response)
        if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == _REVOKED:
            return self._revoked()
        if isinstance(error, OSError | EOFError | WebSocketException):
            listener = self._advice().get("listener", "mendcode's listener")
            return Unreachable(why_unreachable(self._sign_in.address, error, listener))
        if isinstance(error, ImportError) and self._route.proxy:
            return Refused("The proxy variable must hold an http:// or https:// address.")
        return error

    def _turned_away(self, response: Response) -> Unreachable:
        url, status = self._sign_in.address.url, response.status_code
        if 300 <= status < 400:
            return Unreachable(f"{url} redirects elsewhere, and a token does not follow. Give the final address.")
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Unreachable(f"{url} answered: {one_line(json.loads(response.body)['error'], 300)}")
        return Unreachable(f"{url} answered with HTTP status {status}, and not as mendcode's listener does.")

    def _revoked(self) -> Refused:
        advice = self._advice().get("refusedToken", "Get a new one there.").replace("{url}", self._sign_in.address.url)
        return Refused(f"{self._sign_in.name} does not accept the token: it was revoked, or is wrong. {advice}")

    def _foreign(self) -> Refused:
        return Refused(f"{self._sign_in.address.url} sent something that no mendcode daemon sends. Check the address.")


async def _send(reader: asyncio.StreamReader, websocket: ClientConnection) -> None:
    with contextlib.suppress(ConnectionClosed, OSError):
        while (line := await reader.readline()).endswith(b"\n"):
            await websocket.send(messages.outgoing(line))
    await websocket.close()
