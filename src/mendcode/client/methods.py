"""The daemon's methods, typed."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from mendcode.client.connection import Connection
from mendcode.protocol.events import Event
from mendcode.protocol.limits import MAX_PAGE_EVENTS

if TYPE_CHECKING:
    from mendcode.protocol import methods

SessionInfo = dict[str, Any]


class Accepted(TypedDict):
    session: str
    input: str | None  # None when a hook consumed the prompt
    after: int  # subscribe from here to see all that follows from it
    queued: bool
    warnings: list[str]


class Client:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def sessions(self, params: methods.List) -> list[SessionInfo]:
        return list(self.connection.call("session.list", params))

    def search(self, params: methods.Search) -> list[SessionInfo]:
        return list(self.connection.call("session.search", params))

    def session(self, session: str) -> SessionInfo:
        return dict(self.connection.call("session.get", {"session": session}))

    def history(self, session: str) -> Iterator[Event]:
        after = 0
        while True:
            page = self.connection.call(
                "session.events", {"session": session, "after": after, "limit": MAX_PAGE_EVENTS}
            )
            yield from page["events"]
            if not page["events"] or (after := page["events"][-1]["seq"]) >= page["lastSeq"]:
                return

    def blob(self, name: str) -> bytes:
        return base64.b64decode(self.connection.call("blob.read", {"blob": name})["data"])

    def subscribe(self, session: str, after: int, *, unless_followed: bool = False) -> None:
        self.connection.call(
            "session.subscribe", {"session": session, "after": after, "unlessFollowed": unless_followed}
        )

    def prompt(self, params: methods.Prompt, request_id: str | None = None, command: str | None = None) -> Accepted:
        """With a custom `command`, the text is its arguments."""
        if command is None:
            accepted: Accepted = self._mutate("session.prompt", params, request_id)
        else:
            rest = {key: value for key, value in params.items() if key not in ("text", "delivery")}
            accepted = self._mutate(
                "commands.execute", rest | {"name": command, "arguments": params["text"]}, request_id
            )
        return accepted

    def interrupt(self, params: methods.Interrupt) -> bool:
        return bool(self.connection.call("session.interrupt", params)["interrupted"])

    def fork(self, params: methods.Fork, request_id: str | None = None) -> SessionInfo:
        return dict(self._mutate("session.fork", params, request_id))

    def delete(self, params: methods.InSession, request_id: str | None = None) -> dict[str, Any]:
        return dict(self._mutate("session.delete", params, request_id))

    def _mutate(self, method: str, params: Mapping[str, Any], request_id: str | None) -> Any:
        return self.connection.call(method, {**params, **({"clientRequestId": request_id} if request_id else {})})
