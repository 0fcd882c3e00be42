"""What the engine remembers of one session, all of it rebuilt from the log after a restart."""

from mendcode.api.daemon import Log
from mendcode.engines.native.history import is_deferred
from mendcode.protocol.events import Event

_RELEVANT = {
    "user.message",
    "assistant.message",
    "tool.finished",
    "turn.finished",
    "context.added",
    "context.frozen",
    "native.adjusted",
    "native.told",
}


class Conversation:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.last_seq = 0
        self._has_untold = False
        self._blobs: dict[str, bytes] = {}

    async def catch_up(self, log: Log) -> None:
        self._log = log
        for event in await log.read(self.last_seq):
            self.last_seq = event["seq"]
            if event["type"] in _RELEVANT:
                self.events.append({key: value for key, value in event.items() if key != "details"})
                self._has_untold = event["type"] != "native.told" and (self._has_untold or is_deferred(event))

    async def release_deferred(self, log: Log) -> None:
        """Call just before a request, when adding to the history cannot change what was already sent."""
        await self.catch_up(log)
        if self._has_untold:
            log.append({"type": "native.told"})

    def blob(self, name: str) -> bytes:
        if name not in self._blobs:
            self._blobs[name] = self._log.blob(name)
        return self._blobs[name]
