"""Which tool results the model can still see whole, after compactions and snips."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mendcode.api.daemon.context import Context
from mendcode.protocol.events import INLINE, Event

_TYPES = ("tool.finished", "context.compacted", "context.snipped")
_BULKY = ("diff", "markdown", "brief", "source")


class Result(NamedTuple):
    name: str
    summary: str
    size: int  # in bytes
    details: Mapping[str, Any]  # without those that are for screens


class InView:
    def __init__(self) -> None:
        self.results: dict[int, Result] = {}  # by `seq`
        self.compaction: Event | None = None  # the latest
        self.cut_at = 0  # the latest compaction or snip
        self._last_seq: int | None = None

    @classmethod
    async def of(cls, context: Context) -> "InView":
        view = context.fold(cls)
        if view._last_seq is None:
            compaction = await anext(context.log.newest("context.compacted"), None)
            view._last_seq = view._last_seq or (compaction["keptFrom"] - 1 if compaction else 0)
        for event in await context.log.read(view._last_seq, types=_TYPES):
            if event["seq"] > view._last_seq:  # parallel calls catch up at the same time
                view._last_seq = event["seq"]
                view._note(event)
        return view

    def _note(self, event: Event) -> None:
        self.cut_at = self.cut_at if event["type"] == "tool.finished" else event["seq"]
        if event["type"] == "context.compacted":
            most, self.compaction = event.get("clippedTo"), event
            kept = ((seq, each) for seq, each in self.results.items() if seq >= event["keptFrom"])
            self.results = {seq: each for seq, each in kept if most is None or each.size <= most}
        elif event["type"] == "context.snipped":
            self.results = {seq: each for seq, each in self.results.items() if seq not in event["results"]}
        elif "by" not in event and "within" not in event and not event["call"].startswith(INLINE):
            details = {key: value for key, value in event.get("details", {}).items() if key not in _BULKY}
            size = len(event["text"].encode())
            self.results[event["seq"]] = Result(event["name"], event.get("summary", ""), size, details)
