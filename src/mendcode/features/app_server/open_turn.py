"""One turn's events as the host's messages. No I/O.

Every id comes from the log, so any process that folds it gives the same ones.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any, Literal

from mendcode.api.app_server import events, items
from mendcode.features.app_server.calls import Call
from mendcode.protocol.events import INTERRUPTED_CALL, Event, nested_call
from mendcode.protocol.methods import PermissionMode

Message = dict[str, Any]
Emit = Callable[[Message], None]
_Stream = Literal["reasoning", "text"]
_STREAMS: tuple[_Stream, ...] = ("reasoning", "text")
_LONGER_THAN_A_RESULT = 1 << 18
_ERROR_INFO: dict[str, items.ErrorInfo] = {
    "overflow": "contextWindowExceeded",
    "quota": "usageLimitExceeded",
    "usage_limit": "usageLimitExceeded",
    "rate_limit": "rateLimitExceeded",
    "auth": "unauthorized",
    "rejected": "badRequest",
}


def new_turn(started: Event) -> items.Turn:
    return {
        "id": f"turn-{started['at']:x}-{started['seq']}",
        "items": [],
        "status": "inProgress",
        "error": None,
        "startedAt": started["at"] // 1000,
        "completedAt": None,
        "durationMs": None,
    }


class OpenTurn:
    def __init__(self, thread: str, cwd: str, started: Event, emit: Emit, request_ids: Iterator[int]) -> None:
        self._turn, self._cwd, self._emit, self._request_ids = new_turn(started), cwd, emit, request_ids
        self.where: events.InTurn = {"threadId": thread, "turnId": self._turn["id"]}
        self.requests: dict[str, Message] = {}  # the open ones, by the daemon's names for them
        self.modes: dict[str, dict[str, PermissionMode]] = {}  # for each request, the answers that choose a mode
        self.first_input: str | None = None
        self._started_at = self._now = int(started["at"])
        self._replies = self._compactions = 0
        self._is_compacting = False
        self._streamed: dict[_Stream, list[str]] = {}
        self._calls: dict[str, Call] = {}
        self._running: dict[str, Call] = {}
        emit({"method": "turn/started", "params": {"threadId": thread, "turn": new_turn(started)}})

    def so_far(self) -> items.Turn:
        return {**self._turn, "items": [*self._turn["items"], *(call.item() for call in self._running.values())]}

    def apply(self, event: Event) -> None:
        self._now = event.get("at") or int(time.time() * 1000)
        match event["type"]:
            case "user.message":
                self.first_input = self.first_input or event["input"]
                self._start(message := _user_message(event))
                self._keep(message)
            case "text.delta" | "reasoning.delta":
                stream: _Stream = "text" if event["type"] == "text.delta" else "reasoning"
                (self._catch_up if event.get("soFar") else self._add)(stream, event["text"])
            case "model.retrying":
                for stream in list(self._streamed):
                    self._discard(stream)
                self._report(_error(event["text"], "transient"), will_retry=True)
            case "assistant.message":
                self._give_up_compaction()
                self._take_reply(event)
            case "context.compacting" | "context.compacted":
                self._follow_compaction(event)
            case "request.closed":
                self._resolve(event["request"])
            case "tool.nested":
                self._calls[event["call"]] = Call.of(nested_call(event), self._cwd)
            case _ if call := self._calls.get(event.get("call", "")):  # the user's own commands are in no turn
                self._follow_call(call, event)

    def finish(self, event: Event) -> items.Turn:
        self._now = event.get("at") or int(time.time() * 1000)
        for name in list(self.requests):
            self._resolve(name)
        self._give_up_compaction()
        for stream, parts in self._streamed.items():  # the log does not have them
            self._complete(self._reply_item(stream, "".join(parts)))
        for call in self._running.values():
            self._keep(call.item({"text": INTERRUPTED_CALL, "error": True}))
        turn = self._turn
        turn["status"] = "failed" if event["status"] == "paused" else event["status"]
        turn["completedAt"] = self._now // 1000
        turn["durationMs"] = max(0, self._now - self._started_at)
        if turn["status"] == "failed":
            turn["error"] = error = _error(event["error"], event.get("errorKind") or str(event["status"]))
            self._report(error, will_retry=False)
        self._emit({"method": "turn/completed", "params": {"threadId": self.where["threadId"], "turn": turn}})
        return turn

    def _take_reply(self, message: Event) -> None:
        for stream in _STREAMS:
            text = "".join(block.get("text", "") for block in message["blocks"] if block["type"] == stream)
            self._catch_up(stream, text)
            if self._streamed.pop(stream, None):
                self._keep(self._reply_item(stream, text))
        self._replies += 1
        self._calls |= {each["id"]: Call.of(each, self._cwd) for each in message["blocks"] if each["type"] == "call"}

    def _reply_id(self, stream: _Stream) -> str:
        return f"{self._turn['id']}-{stream}-{self._replies}"

    def _reply_item(self, stream: _Stream, text: str) -> items.Item:
        if stream == "text":
            return {"type": "agentMessage", "id": self._reply_id(stream), "text": text}
        return {"type": "reasoning", "id": self._reply_id(stream), "summary": [text] if text else [], "content": []}

    def _add(self, stream: _Stream, text: str) -> None:
        if not text:
            return
        if stream not in self._streamed:
            self._start(self._reply_item(stream, ""))
        self._streamed.setdefault(stream, []).append(text)
        delta: events.Delta = {**self.where, "itemId": self._reply_id(stream), "delta": text}
        if stream == "text":
            self._emit({"method": "item/agentMessage/delta", "params": delta})
        else:
            self._emit({"method": "item/reasoning/summaryTextDelta", "params": {**delta, "summaryIndex": 0}})

    def _catch_up(self, stream: _Stream, whole: str) -> None:
        """An item's deltas add up to its text, even when the daemon's were missed."""
        if not whole.startswith(sent := "".join(self._streamed.get(stream, ()))):
            self._discard(stream)
            sent = ""
        self._add(stream, whole[len(sent) :])

    def _discard(self, stream: _Stream) -> None:
        del self._streamed[stream]
        self._complete(self._reply_item(stream, ""))

    def _follow_compaction(self, event: Event) -> None:
        if not self._is_compacting:
            self._start(self._compaction_item({}))
        self._is_compacting = event["type"] == "context.compacting"
        if not self._is_compacting:
            self._keep(self._compaction_item(event))
            self._compactions += 1

    def _give_up_compaction(self) -> None:
        if self._is_compacting:
            self._is_compacting = False
            self._complete(self._compaction_item({}))

    def _compaction_item(self, outcome: Event) -> items.ContextCompaction:
        return {
            "type": "contextCompaction",
            "id": f"{self._turn['id']}-compaction-{self._compactions}",
            "tokensBefore": outcome.get("before"),
            "tokensAfter": outcome.get("after"),
            "summary": outcome.get("summary"),
        }

    def _follow_call(self, call: Call, event: Event) -> None:
        if event["type"] == "request.opened" and event["kind"] == "approval":
            call.approval = event
        if call.id not in self._running:
            self._running[call.id] = call
            self._start(call.item())
        match event["type"]:
            case "request.opened":
                self.modes[event["request"]] = event.get("modes", {})
                request = self.requests[event["request"]] = call.request(next(self._request_ids), self.where, event)
                self._emit(request)
            case "tool.started":
                call.repeats_output = bool(call.output)
            case "tool.output" if call.tool == "shell":
                if not call.repeats_output:
                    self._show_output(call, event["text"])
                call.repeats_output = False
            case "tool.finished":
                # The daemon streams no lines that come just before the end.
                if call.tool == "shell" and "allowed" in event and event["text"].startswith(call.output):
                    self._show_output(call, event["text"][len(call.output) :])
                del self._calls[call.id], self._running[call.id]
                self._keep(call.item(event))

    def _show_output(self, call: Call, text: str) -> None:
        if text:
            call.output = (call.output + text)[:_LONGER_THAN_A_RESULT]
            delta: events.Delta = {**self.where, "itemId": call.id, "delta": text}
            self._emit({"method": "item/commandExecution/outputDelta", "params": delta})

    def _resolve(self, name: str) -> None:
        if request := self.requests.pop(name, None):
            resolved: events.RequestResolved = {"threadId": self.where["threadId"], "requestId": request["id"]}
            self._emit({"method": "serverRequest/resolved", "params": resolved})

    def _start(self, item: items.Item) -> None:
        self._emit({"method": "item/started", "params": {**self.where, "item": item, "startedAtMs": self._now}})

    def _complete(self, item: items.Item) -> None:
        self._emit({"method": "item/completed", "params": {**self.where, "item": item, "completedAtMs": self._now}})

    def _keep(self, item: items.Item) -> None:
        self._turn["items"].append(item)
        self._complete(item)

    def _report(self, error: items.TurnError, *, will_retry: bool) -> None:
        self._emit({"method": "error", "params": {**self.where, "error": error, "willRetry": will_retry}})


def _error(message: str, kind: str) -> items.TurnError:
    return {"message": message, "codexErrorInfo": _ERROR_INFO.get(kind, "other"), "kind": kind}


def _user_message(event: Event) -> items.UserMessage:
    message: items.UserMessage = {"type": "userMessage", "id": f"input-{event['input']}", "content": []}
    if event["text"]:
        message["content"].append({"type": "text", "text": event["text"]})
    for attachment in event.get("attachments", ()):
        if attachment["mediaType"].startswith("image/"):
            message["content"].append({"type": "image", "fileId": attachment["blob"]})
        else:
            message["content"].append({"type": "mention", "name": attachment["name"], "path": attachment["name"]})
    return message
