"""The other end: what it can do, and the messages on their way to it."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from mendcode.api.client import UserError
from mendcode.protocol.rpc import RequestId, error_reply

Json = dict[str, Any]
_MOST_UNSENT = 100
# The daemon's code for any other failure, -32000, would make an editor ask for a sign-in.
_INTERNAL, _SIGN_IN = -32603, -32000
_CODES = {"auth": _SIGN_IN, "not_found": -32002, "handshake": -32600}


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


class Editor:
    def __init__(self, write: Callable[[Iterable[Json]], None]) -> None:
        self.capabilities: object = None
        self._write, self._unsent, self._request_ids = write, list[Json](), itertools.count()

    def supports(self, *path: str) -> bool:
        """An empty object is a yes, and so is the empty array that Lua makes of one."""
        found = self.capabilities
        for name in path:
            found = found.get(name) if isinstance(found, dict) else None
        return found is not None and found is not False

    def reply(self, request: RequestId, result: Json) -> None:
        self._send({"id": request, "result": result})

    def refuse(self, request: RequestId, error: UserError) -> None:
        reply = error_reply(request, error)
        code = reply["error"]["code"]
        reply["error"]["code"] = _CODES.get(error.kind, _INTERNAL if code == _SIGN_IN else code)
        self._send(reply)

    def update(self, session: str, kind: str, fields: Json) -> None:
        params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
        self._send({"method": "session/update", "params": params})

    def ask(self, method: str, params: Json) -> int:
        self._send({"id": (request := next(self._request_ids)), "method": method, "params": params})
        return request

    def withdraw(self, request: int) -> None:
        self._send({"method": "$/cancel_request", "params": {"requestId": request}})

    def flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        self._write(unsent)

    def _send(self, message: Json) -> None:
        self._unsent.append(message)
        if len(self._unsent) >= _MOST_UNSENT:  # a long history must not pile up in memory
            self.flush()
