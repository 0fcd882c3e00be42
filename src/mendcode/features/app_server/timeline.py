"""A session's events as a thread's messages. No I/O."""

import itertools

from mendcode.api.app_server import events, items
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
        self._usage: Usage = {}

    def apply(self, event: Event) -> items.Turn | None:
        """Returns the turn that the event ended."""
        self.last_seq = event.get("seq", self.last_seq)
        if self.turn:
            self.turn.apply(event)
        match event["type"]:
            case "turn.started":
                self.turn = OpenTurn(self.thread, self.cwd, event, lambda message: self.emit(message), _REQUEST_IDS)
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
