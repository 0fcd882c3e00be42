"""How long the provider's prompt cache lasts, and why it was missed."""

from typing import Any

from mendcode.api.daemon.models import ModelRequest
from mendcode.protocol.events import Event

_SMALLEST_CACHED = 4096  # tokens; some models cache nothing shorter
_LONG_SECONDS = 3600
_SHORTEST_SECONDS = 300
_BREAKS = {
    "context.compacted": "the conversation was compacted",
    "context.snipped": "old results were snipped",
    "session.rewound": "a turn was undone",
    "native.adjusted": "the request was adjusted for this server",
}


def has_marks(request: ModelRequest) -> bool:
    """Claude caches only what is marked, whichever API it is reached by."""
    api, profile = request.model.api, request.model.profile
    style = profile.get("cacheStyle", "marks" if api == "messages" else "none")
    is_refused = "cache_control" in profile.get("omitFields", ())
    return style == "marks" and api in ("messages", "chat") and request.cache != "none" and not is_refused


def is_long(request: ModelRequest) -> bool:
    return request.cache == "long" and has_marks(request)


def lifetime(request: ModelRequest) -> int | None:
    """In seconds."""
    return _LONG_SECONDS if is_long(request) else request.model.profile.get("cacheSeconds")


class CacheWatch:
    def __init__(self) -> None:
        self._reply: Event | None = None
        self._has_cached = False
        self._break: str | None = None

    def note(self, event: Event) -> None:
        if event["type"] == "assistant.message" and (usage := event.get("usage")):
            is_same_model = self._reply is not None and self._reply["model"] == event["model"]
            self._has_cached = (self._has_cached and is_same_model) or _is_cached(usage)
            self._reply, self._break = {key: value for key, value in event.items() if key != "blocks"}, None
        elif event["type"] in _BREAKS:
            self._break = self._break or _BREAKS[event["type"]]

    def facts(self, request: ModelRequest, reply: Event, sent_at: float) -> dict[str, Any]:
        """For a reply that is about to be stored."""
        facts: dict[str, Any] = {}
        if (seconds := lifetime(request)) and (_is_cached(reply["usage"]) or self._has_cached):
            facts["cacheUntil"] = int((sent_at + seconds) * 1000)
        if self._reply and self._has_cached and not reply["usage"].get("estimatedSteps"):
            expected = min(self._reply["usage"]["inputTokens"], reply["usage"]["inputTokens"])
            if expected >= _SMALLEST_CACHED and reply["usage"].get("cacheReadTokens", 0) < expected / 2:
                facts["cacheMiss"] = self._cause(request, self._reply, reply, sent_at)
        return facts

    def _cause(self, request: ModelRequest, last: Event, reply: Event, sent_at: float) -> str:
        if last["model"] != reply["model"]:
            return "the model changed"
        if self._break:
            return self._break
        minutes = round((sent_at - last["at"] / 1000) / 60)
        if sent_at * 1000 > last.get("cacheUntil", last["at"] + _SHORTEST_SECONDS * 1000):
            wait = f" after {minutes} min" if 0 < minutes < 120 else ""
            return f"it {'' if 'cacheUntil' in last else 'probably '}expired{wait}"
        if last.get("effort") != reply.get("effort") and not request.model.profile.get("effortUpdates"):
            return "the effort changed"
        if last.get("fast") != reply.get("fast"):
            return "fast mode was switched"
        return "cause unknown"


def _is_cached(usage: dict[str, float]) -> bool:
    return bool(usage.get("cacheReadTokens") or usage.get("cacheWriteTokens"))
