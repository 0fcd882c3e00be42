"""A session's turns, as the log has them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mendcode.features.undo.contract import GAP
from mendcode.protocol.events import Event

TYPES = ("turn.started", "user.message", GAP)


@dataclass
class Turn:
    seq: int
    key: str  # the same in every fork that inherits the turn
    message: str | None = None  # None: it started by itself, as when a job ends
    is_command: bool = False
    gaps: list[str] = field(default_factory=list)


def turns_in(events: Iterable[Event]) -> list[Turn]:
    turns: list[Turn] = []
    for event in events:
        if event["type"] == "turn.started" and "compacts" not in event:
            turns.append(Turn(event["seq"], f"{event['seq']}:{event['at']}"))
        elif turns and event["type"] == GAP:
            turns[-1].gaps.append(event["reason"])
        elif turns and event["type"] == "user.message" and event["seq"] == turns[-1].seq + 1:
            turns[-1].message, turns[-1].is_command = event["text"], "command" in event
            turns[-1].key += f":{event['input']}"
    return turns
