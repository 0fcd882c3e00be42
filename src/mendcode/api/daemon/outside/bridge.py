"""An MCP server on loopback, for one process of an outside agent. Its token ends with that process."""

import asyncio
import contextlib
import hmac
import json
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

import h11

from mendcode import __version__
from mendcode.api.daemon.outside.signals import BRIDGE, Json

_MAX_BODY_BYTES = 16 << 20
PATIENCE_SECONDS = 7 * 24 * 3600  # to ask of the agent, since a call may wait for the user
_PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26")
_GREETING_SECONDS = 10
_PULSE_SECONDS = 10
_Handler = Callable[
    [Json], Awaitable[tuple[str, bool]]
]  # from a call's parameters to a text, and whether it is an error


class Bridge:
    url: str

    def __init__(self, definitions: Sequence[Mapping[str, Any]]) -> None:
        self.tools = [
            {"name": each["name"], "description": each["description"], "inputSchema": each["parameters"]}
            for each in definitions
        ]
        self.handlers: dict[str, _Handler] = {}  # one that is not among the tools is for the program, not its model
        self.token = secrets.token_urlsafe(32)
        self._serving: set[asyncio.Task[Any]] = set()

    @property
    def names(self) -> list[str]:
        return [tool["name"] for tool in self.tools]

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    async def open(self) -> None:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self._host = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.url = f"http://{self._host}/mcp"

    async def close(self) -> None:
        self._server.close()
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task, connection = asyncio.current_task(), h11.Connection(h11.SERVER)
        assert task
        self._serving.add(task)

        async def receive() -> Any:
            while (event := connection.next_event()) is h11.NEED_DATA:
                connection.receive_data(await reader.read(1 << 16))
            return event

        def send(*events: Any) -> None:
            writer.write(b"".join(connection.send(event) or b"" for event in events))

        try:
            with contextlib.suppress(h11.ProtocolError, OSError, asyncio.CancelledError):
                request = await asyncio.wait_for(receive(), _GREETING_SECONDS)
                while isinstance(request, h11.Request) and await self._exchange(request, receive, send):
                    connection.start_next_cycle()
                    request = await receive()
        finally:
            self._serving.discard(task)
            writer.close()

    async def _exchange(
        self, request: h11.Request, receive: Callable[[], Awaitable[Any]], send: Callable[..., None]
    ) -> bool:
        """Whether the connection goes on."""

        def whole(status: int, body: bytes = b"", *more: tuple[str, str]) -> bool:
            headers = [("content-type", "application/json"), ("content-length", str(len(body))), *more]
            send(h11.Response(status_code=status, headers=headers), h11.Data(body), h11.EndOfMessage())
            return not more

        if status := self._refusal(request):
            return whole(status, b"", ("connection", "close"))
        body = bytearray()
        while isinstance(event := await receive(), h11.Data):
            body += event.data
            if len(body) > _MAX_BODY_BYTES:
                return whole(413, b"", ("connection", "close"))
        try:
            message = json.loads(body)
            method, params = message.get("method"), dict(message.get("params") or {})
        except (ValueError, AttributeError, TypeError, RecursionError):
            return whole(400)
        if "id" not in message or not method:
            return whole(202)
        answering = asyncio.create_task(self._answer(method, params))
        try:
            if (await asyncio.wait([answering], timeout=_PULSE_SECONDS))[0]:
                return whole(200, _encoded({"id": message["id"], **answering.result()}))
            # The user is being asked, or a child works. Clients give up on a silent server.
            send(h11.Response(status_code=200, headers=[("content-type", "text/event-stream")]))
            token, pulses = (params.get("_meta") or {}).get("progressToken"), 0
            while not answering.done():
                pulse = {"method": "notifications/progress", "params": {"progressToken": token, "progress": pulses}}
                send(h11.Data(b": waiting\n\n" if token is None else b"data: %s\n\n" % _encoded(pulse)))
                await asyncio.wait([answering], timeout=_PULSE_SECONDS)
                pulses += 1
            send(h11.Data(b"data: %s\n\n" % _encoded({"id": message["id"], **answering.result()})), h11.EndOfMessage())
            return True
        finally:
            answering.cancel()

    def _refusal(self, request: h11.Request) -> int | None:
        headers = dict(request.headers)
        if b"origin" in headers or headers.get(b"host") != self._host.encode():  # a web page's
            return 403
        if not hmac.compare_digest(headers.get(b"authorization", b""), self.headers["Authorization"].encode()):
            return 401
        return 404 if request.target != b"/mcp" else 405 if request.method != b"POST" else None

    async def _answer(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                version = asked if (asked := params.get("protocolVersion")) in _PROTOCOLS else _PROTOCOLS[0]
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": BRIDGE, "version": __version__}}
                return {"result": {"protocolVersion": version, **about}}
            case "ping":
                return {"result": {}}
            case "tools/list":
                return {"result": {"tools": self.tools}}
            case "tools/call" if str(params.get("name")) in self.handlers:
                text, is_error = await self.handlers[params["name"]](params)
                return {"result": {"content": [{"type": "text", "text": text}], "isError": is_error}}
            case "tools/call":
                return {"error": {"code": -32602, "message": "There is no such tool."}}
        return {"error": {"code": -32601, "message": "There is no such method."}}


def _encoded(message: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode()
