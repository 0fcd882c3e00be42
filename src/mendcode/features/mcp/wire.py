"""The line between the daemon and the host. Either side may call the other, and cancel its call.

A line is a JSON object, or a connection's number, a space, and a message to or from that server's own process.
"""

import asyncio
import contextlib
import itertools
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import anyio

from mendcode.system.errors import UserError
from mendcode.system.text import to_json

MAX_MESSAGE_BYTES = 32 << 20
NEEDS_LOGIN = "needs_login"  # the kinds of error that the daemon acts on
LOST = "connection_lost"
NOT_DELIVERED = "not_delivered"  # the server has forgotten the session, so the request may be repeated
FLOODED = "it sent messages faster than they could be read, so it was stopped"
_logger = logging.getLogger(__name__)


def failure(kind: str, text: str) -> UserError:
    error = UserError(text)
    error.kind = kind
    return error


class Lines:
    """Hands on each piece of output's whole lines. Of a line past the limit only the start is kept."""

    def __init__(self, on_lines: Callable[[list[bytes]], None], limit: int) -> None:
        self._on_lines, self._limit = on_lines, limit
        self._unfinished = bytearray()

    def __call__(self, data: bytes) -> None:
        first, *lines = data.split(b"\n")
        if len(self._unfinished) <= self._limit:
            self._unfinished += first
        if lines:
            whole, self._unfinished = bytes(self._unfinished), bytearray(lines.pop())
            self._on_lines([whole, *lines])

    def finish(self) -> None:
        if self._unfinished:
            self(b"\n")


class Peer:
    def __init__(
        self,
        send: Callable[[bytes], None],
        methods: Mapping[str, Callable[..., Awaitable[Any]]],
        notices: Mapping[str, Callable[..., None]],
        on_relayed: Callable[[int, bytes], None],
    ) -> None:
        self._send, self._methods, self._notices, self._on_relayed = send, methods, notices, on_relayed
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._serving: dict[int, tuple[anyio.CancelScope, asyncio.Task[None]]] = {}
        self._end: str | None = None

    async def call(self, method: str, /, **params: Any) -> Any:
        if self._end:
            raise failure(LOST, self._end)
        number = next(self._numbers)
        answer = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._write({"call": number, "method": method, "params": params})
        try:
            return await answer
        finally:
            if self._waiting.pop(number, None):
                self._write({"cancel": number})

    def notify(self, notice: str, /, **params: Any) -> None:
        self._write({"notice": notice, "params": params})

    def relay(self, connection: int, message: bytes) -> None:
        self._send(b"%d %s\n" % (connection, message))

    def receive(self, line: bytes) -> None:
        if not line.startswith(b"{"):
            connection, _, relayed = line.partition(b" ")
            self._on_relayed(int(connection), relayed)
            return
        message = json.loads(line)
        if "notice" in message:
            self._notices[message["notice"]](**message["params"])
        elif "call" in message:
            scope = anyio.CancelScope()
            self._serving[message["call"]] = scope, asyncio.create_task(self._serve(message, scope))
        elif served := self._serving.get(message.get("cancel")):
            served[0].cancel()
        elif (answer := self._waiting.pop(message.get("answer"), None)) and not answer.done():
            if "error" in message:
                answer.set_exception(failure(message["kind"], message["error"]))
            else:
                answer.set_result(message["result"])

    def end(self, why: str) -> None:
        self._end = why
        while self._waiting:
            with contextlib.suppress(asyncio.InvalidStateError):
                self._waiting.popitem()[1].set_exception(failure(LOST, why))
        for scope, _ in self._serving.values():
            scope.cancel()

    async def _serve(self, message: dict[str, Any], scope: anyio.CancelScope) -> None:
        reply: dict[str, Any] = {"answer": message["call"]}
        try:
            with scope:
                self._write(reply | {"result": await self._methods[message["method"]](**message["params"])})
        except (UserError, OSError) as error:
            self._write(reply | {"error": str(error), "kind": getattr(error, "kind", "failed")})
        except Exception as error:
            _logger.exception("%s failed", message["method"])
            self._write(reply | {"error": f"an internal error: {error!r}"[:500], "kind": "internal"})
        finally:
            del self._serving[message["call"]]

    def _write(self, message: dict[str, Any]) -> None:
        if not self._end:
            self._send(to_json(message) + b"\n")
