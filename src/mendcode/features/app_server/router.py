"""From a line of the host's to the lines that answer it."""

import os
import sys
from collections.abc import Callable
from typing import Any

from mendcode import __version__
from mendcode.api.app_server import methods
from mendcode.api.client import CommandLine, UserError
from mendcode.api.client.lines import for_the_host, request_in
from mendcode.api.client.validation import check
from mendcode.features.app_server.open_turn import Message
from mendcode.features.app_server.subscriptions import Subscriptions
from mendcode.features.app_server.threads import Threads
from mendcode.features.app_server.turns import Turns
from mendcode.protocol.rpc import Request, RequestId, RpcError, error_reply
from mendcode.system.data_directory import DataDirectory
from mendcode.system.errors import suggestion

_INVALID_REQUEST = -32600
# Codex has this code for a request that the state rules out.
_RULED_OUT = ("handshake", "not_found", "conflict")
_SYSTEMS = {"darwin": "macos", "win32": "windows"}


class Router:
    def __init__(self, command: CommandLine, subscriptions: Subscriptions) -> None:
        self._command, self._subscriptions = command, subscriptions
        self._is_initialized = False
        self._unwanted: set[str] = set()
        threads = Threads(command, subscriptions)
        self._turns = Turns(threads, subscriptions)
        self._handlers: dict[str, Callable[[Any], object]] = {
            "initialize": self._initialize,
            "thread/start": threads.start,
            "thread/resume": threads.resume,
            "thread/fork": threads.fork,
            "thread/list": threads.page,
            "thread/read": threads.read,
            "turn/start": self._turns.start,
            "turn/steer": self._turns.steer,
            "turn/interrupt": self._turns.interrupt,
        }

    def handle(self, line: bytes | None) -> list[Message]:
        """A reply comes before the notifications that its request caused."""
        return [*self._replies(line), *self.unsent()]

    def unsent(self) -> list[Message]:
        outbox = self._subscriptions.outbox
        messages = [each for each in outbox if "id" in each or each["method"] not in self._unwanted]
        outbox.clear()
        return messages

    def _replies(self, line: bytes | None) -> list[Message]:
        try:
            request = request_in(line, self._turns.answer)
        except RpcError as error:
            return [_refusal(error.request_id, error)]
        if not request or not request.wants_reply:  # `initialized`, like any other notification, changes nothing
            return []
        try:
            return [{"id": request.id, "result": self._result(request)}]
        except Exception as error:
            return [_refusal(request.id, for_the_host(error))]

    def _result(self, request: Request) -> object:
        if request.method not in self._handlers:
            hint = suggestion(request.method, list(self._handlers), 0.8)
            raise RpcError("unknown_method", f"There is no method {request.method[:100]!r}.{hint}")
        if self._is_initialized and request.method == "initialize":
            raise RpcError("handshake", "Already initialized")
        if not self._is_initialized and request.method != "initialize":
            raise RpcError("handshake", "Not initialized. Send `initialize` first.")
        check(request.params, methods.METHODS[request.method][0], "params")
        return self._handlers[request.method](request.params)

    def _initialize(self, params: methods.InitializeParams) -> methods.InitializeResponse:
        self._is_initialized = True
        self._unwanted = set((params.get("capabilities") or {}).get("optOutNotificationMethods") or ())
        return {
            "protocol": methods.PROTOCOL,
            "userAgent": f"mendcode/{__version__}",
            "codexHome": str(DataDirectory.choose(self._command.options.dir, self._command.environment).root),
            "platformFamily": "windows" if os.name == "nt" else "unix",
            "platformOs": _SYSTEMS.get(sys.platform, sys.platform),
        }


def _refusal(request_id: RequestId, error: UserError) -> Message:
    reply = error_reply(request_id, error)
    if error.kind in _RULED_OUT:
        reply["error"]["code"] = _INVALID_REQUEST
    return reply
