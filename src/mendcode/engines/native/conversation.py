"""What the engine remembers of one session, all of it rebuilt from the log after a restart."""

from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.daemon import Log
from mendcode.engines.native.cache import CacheWatch
from mendcode.engines.native.history import History, is_deferred
from mendcode.protocol.events import Event

_RELEVANT = (
    "user.message",
    "assistant.message",
    "tool.finished",
    "turn.finished",
    "context.added",
    "context.expanded",
    "context.frozen",
    "context.compacted",
    "context.snipped",
    "native.adjusted",
    "native.effort",
    "native.told",
)


class Conversation:
    def __init__(self) -> None:
        self.frozen: Event | None = None
        self.compaction: Event | None = None  # the latest
        self.told: dict[str, str | None] = {}  # the hash of each standing text, as the model last heard it
        self.effort: str | None = None  # as the prefix or the latest update has it
        self.noticed_point: int | None = None  # the compaction point that the user was told is near
        self.adjustments: list[Event] = []
        self.cache = CacheWatch()
        self._last_seq = 0
        self._has_untold = False
        self._history: History | None = None
        self._has_folded = False
        self._unfolded: list[Event] = []
        self._blobs: dict[str, bytes] = {}

    @property
    def last_seq(self) -> int:
        return self._last_seq

    async def catch_up(self, log: Log) -> None:
        self._log = log
        if not self._last_seq:
            await self._skip_packed(log)
        for event in await log.read(self._last_seq):
            self._last_seq = event["seq"]
            self._note(event)

    async def _skip_packed(self, log: Log) -> None:
        """So a long session takes no more time and memory to load than a short one."""
        if compaction := await anext(log.newest("context.compacted"), None):
            adjustments = await log.read(types=["native.adjusted"])
            reply = await anext(log.newest("assistant.message"), None)
            self._last_seq = compaction["keptFrom"] - 1
            self.adjustments = [event for event in adjustments if event["seq"] <= self._last_seq]
            if reply and reply["seq"] <= self._last_seq:
                self.cache.note(reply)

    def _note(self, event: Event) -> None:
        self.cache.note(event)
        if event["type"] in _RELEVANT:
            self._unfolded.append(event)
            self._has_untold = event["type"] != "native.told" and (self._has_untold or is_deferred(event))
        match event["type"]:
            case "context.frozen":
                self.frozen, self.told, self.effort = event, dict(event["blobs"]), event.get("effort")
            case "context.compacted":
                # The cache is lost anyway, so the prefix is made anew, with all that has changed since it was frozen.
                self.compaction, self.frozen, self.noticed_point, self._blobs = event, None, None, {}
            case "context.snipped" if event["after"] < (self.noticed_point or 0) // 2:
                self.noticed_point = None
            case "compaction.near":
                self.noticed_point = event["point"]
            case "native.effort":
                self.effort = event["effort"]
            case "native.adjusted":
                self.adjustments.append(event)
            case "context.added" if "fragment" in event:
                self.told[event["fragment"]] = event["hash"]

    async def release_deferred(self, log: Log) -> None:
        """Call just before a request, when adding to the history cannot change what was already sent."""
        await self.catch_up(log)
        if self._has_untold:
            log.append({"type": "native.told"})

    async def history(self, profile: Mapping[str, Any], trials: Sequence[Event] = ()) -> History:
        """As it would be with the `trials` in the log. A usual step folds only its own events."""
        events, self._unfolded = self._unfolded, []
        history, self._history = self._history, None
        has_folded, self._has_folded = self._has_folded, True
        if trials or not (history and history.extend(events, profile)):
            first = self.compaction["keptFrom"] if self.compaction else 1
            if has_folded:
                events = await self._log.read(first - 1, types=_RELEVANT)
            events = [each for each in events if first <= each["seq"] <= self._last_seq]
            kept_too = [await self._log.event(seq) for seq in (self.compaction or {}).get("keptToo", ())]
            events[:0] = filter(None, kept_too)
            events += [trial | {"seq": self._last_seq + 1} for trial in trials]
            history = History(events, profile, self.blob)
        self._history = None if trials else history
        return history

    def blob(self, name: str) -> bytes:
        if name not in self._blobs:
            self._blobs[name] = self._log.blob(name)
        return self._blobs[name]
