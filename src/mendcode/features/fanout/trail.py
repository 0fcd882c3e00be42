"""What a child has done, as a fold over its own log, so that it includes what the user asked of it afterwards."""

import time
from collections import deque
from dataclasses import dataclass, field

from mendcode.api.daemon import Context
from mendcode.features.fanout.contract import State
from mendcode.protocol.events import Event, message_text
from mendcode.system.text import clip, one_line

_TYPES = ("turn.started", "turn.finished", "assistant.message", "tool.finished", "session.rewound")
_CALLS, _SUMMARY_BYTES = 12, 8 << 10


@dataclass
class Trail:
    seq: int = 0
    state: State = "interrupted"  # which is also what a turn that a crash left open comes to
    error: str = ""
    summary: str = ""
    calls: deque[str] = field(default_factory=lambda: deque(maxlen=_CALLS))
    _seconds: float = 0
    _open_since: float = 0
    _latest: float = 0

    def seconds(self, *, is_at_work: bool) -> float:
        end = time.time() if is_at_work else self._latest
        return round(self._seconds + (max(0, end - self._open_since) if self._open_since else 0), 3)

    def take(self, event: Event) -> None:
        self.seq, self._latest = event["seq"], event["at"] / 1000
        match event["type"]:
            case "turn.started":
                self.state, self.error, self._open_since = "interrupted", "", self._latest
            case "turn.finished":
                self.state, self.error, self._open_since = event["status"], event.get("error", ""), 0
                self._seconds += event.get("seconds", 0)
            case "assistant.message":
                self.summary = clip(message_text(event["blocks"]).strip(), _SUMMARY_BYTES) or self.summary
            case "tool.finished":
                mark = "✗" if event.get("error") else "→"
                self.calls.append(one_line(f"{mark} {event['name']} {event.get('summary', '')}", 200))


class _Trails(dict[str, Trail]):
    """Kept, since an open page asks several times a second."""


async def trail_of(context: Context, child: str) -> Trail:
    trails = context.state(_Trails)
    trail = trails.setdefault(child, Trail())
    events = await context.events_of(child, _TYPES, trail.seq)
    if trail.seq and any(each["type"] == "session.rewound" for each in events):
        trail, events = Trail(), await context.events_of(child, _TYPES)
        trails[child] = trail
    for event in events:
        if event["seq"] > trail.seq:  # another call may have read the same meanwhile
            trail.take(event)
    return trail
