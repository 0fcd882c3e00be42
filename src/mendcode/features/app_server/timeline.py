"""A session's events as a thread's messages. No I/O."""

import itertools

from mendcode.api.app_server import events, items
from mendcode.features.app_server.child_requests import ChildRequests
from mendcode.features.app_server.open_turn import Emit, OpenTurn
from mendcode.protocol.events import Event, Usage, add_usage

_REQUEST_IDS = itertools.count()


class Timeline:
    """It is silent until `emit` is set, so that the past can be folded first."""

    def __init__(self, thread: str, cwd: str) -> None:
        self.thread, self.cwd = thread, cwd
        self.emit: Emit = lambda _: None
        self.last_seq = 0
        self.turn: OpenTurn | None = None
        self.context_window: int | None = None
        self.children = ChildRequests(lambda message: self.emit(message), _REQUEST_IDS)
        self._latest_turn = ""
        self._usage: Usage = {}

    def apply(self, event: Event) -> items.Turn | None:
        """Returns the turn that the event ended."""
        self.last_seq = event.get("seq", self.last_seq)
        if event["type"] == "request.opened" and "from" in event:
            self.children.open(event, {"threadId": self.thread, "turnId": self._latest_turn}, self.cwd)
        elif self.turn:
            self.turn.apply(event)
        for name in list(self.children.requests) if event.get("errorKind") == "connection_lost" else ():
            self.children.close(name, None)
        match event["type"]:
            case "request.closed":
                self.children.close(event["request"], event["answer"])
            case "child.ended":  # its requests may have closed while nobody listened
                for name in [name for name, asker in self.children.askers.items() if asker == event["child"]]:
                    self.children.close(name, None)
            case "turn.started":
                self.turn = OpenTurn(self.thread, self.cwd, event, lambda message: self.emit(message), _REQUEST_IDS)
                self._latest_turn = self.turn.where["turnId"]
            case "turn.finished" if turn := self.turn:
                self.turn = None
                return turn.finish(event)
            case "assistant.message" if event.get("usage"):
                self._count(event["usage"])
            case "usage.added" if event.get("ofTurn"):  # in the total, but `last` is read as the context's size
                self._usage = add_usage(self._usage, event["usage"])
            case "session.moved":
                self.cwd = event["cwd"]
            case "session.renamed":
                named: events.ThreadNamed = {"threadId": self.thread, "threadName": event["title"]}
                self.emit({"method": "thread/name/updated", "params": named})
            case "notice" | "session.rewound":
                self.warn(event["text"])
        return None

    def warn(self, text: str) -> None:
        self.emit({"method": "warning", "params": {"threadId": self.thread, "message": text}})

    def _count(self, usage: Usage) -> None:
        self._usage = add_usage(self._usage, usage)
        if self.turn:
            counts: events.TokenUsage = {
                "total": _tokens(self._usage),
                "last": _tokens(usage),
                "modelContextWindow": self.context_window,
            }
            self.emit({"method": "thread/tokenUsage/updated", "params": {**self.turn.where, "tokenUsage": counts}})


def _tokens(usage: Usage) -> events.Tokens:
    taken, given = int(usage.get("inputTokens", 0)), int(usage.get("outputTokens", 0))
    return {
        "totalTokens": taken + given,
        "inputTokens": taken,
        "cachedInputTokens": int(usage.get("cacheReadTokens", 0)),
        "cacheWriteInputTokens": int(usage.get("cacheWriteTokens", 0)),
        "outputTokens": given,
        "reasoningOutputTokens": 0,
    }
