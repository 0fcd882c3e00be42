"""The approvals and questions of a thread's children. Each is an item of its own, and may come between turns."""

import time
from collections.abc import Iterator

from mendcode.api.app_server import events
from mendcode.features.app_server.calls import Call
from mendcode.features.app_server.open_turn import Emit, Message
from mendcode.protocol.events import Event


class ChildRequests:
    def __init__(self, emit: Emit, request_ids: Iterator[int]) -> None:
        self._emit, self._request_ids = emit, request_ids
        self.requests: dict[str, Message] = {}  # the open ones, by the daemon's names for them
        self.askers: dict[str, str] = {}
        self._calls: dict[str, tuple[Call, events.InTurn]] = {}

    def open(self, event: Event, where: events.InTurn, cwd: str) -> None:
        if (name := event["request"]) in self.requests:  # a new subscription brings it again
            return
        child, is_approval = event["from"], event["kind"] == "approval"
        arguments = {"command": command} if is_approval and (command := event["effects"]["command"]) else {}
        call = Call(f"{child['session']}-{name}", event.get("name", "question"), arguments, cwd)
        call.approval = event if is_approval else None
        self._calls[name], self.askers[name] = (call, where), child["session"]
        self._emit({"method": "item/started", "params": {**where, "item": call.item(), "startedAtMs": event["at"]}})
        field = "reason" if is_approval else "text"
        named = event | {field: f"From the child {child['role']} ({child['title']}): {event[field]}"}
        self.requests[name] = call.request(next(self._request_ids), where, named)
        self._emit(self.requests[name])

    def close(self, name: str, answer: Event | None) -> None:
        if not (request := self.requests.pop(name, None)):
            return
        (call, where), _ = self._calls.pop(name), self.askers.pop(name)
        resolved: events.RequestResolved = {"threadId": where["threadId"], "requestId": request["id"]}
        self._emit({"method": "serverRequest/resolved", "params": resolved})
        is_declined = not answer or answer.get("choice") == "deny"
        item = call.item({"text": "", **({"refused": True} if is_declined else {})})
        self._emit(
            {"method": "item/completed", "params": {**where, "item": item, "completedAtMs": int(time.time() * 1000)}}
        )
