"""What the log says of a session's latest turn."""

from typing import NamedTuple

from mendcode.api.daemon import Context
from mendcode.protocol.events import Event, message_text


class Start(NamedTuple):
    seq: int
    input: str | None  # of the user's message that began it


class Ended(NamedTuple):
    end: Event
    answer: str
    calls: list[str]  # those that worked


async def latest_start(context: Context) -> Start:
    """Of those that do more than compact."""
    async for started in context.log.newest("turn.started"):
        if "compacts" not in started:
            first = await context.log.event(started["seq"] + 1)
            return Start(started["seq"], first["input"] if first and first["type"] == "user.message" else None)
    return Start(0, None)


async def latest_ended(context: Context, after: int) -> Ended | None:
    """Of those that ended after an event, and did more than compact."""
    end, answer, calls = None, None, list[str]()
    async for event in context.log.newest("turn.started", "turn.finished", "assistant.message", "tool.finished"):
        if not end:
            if event["seq"] <= after:
                return None
            end = event if event["type"] == "turn.finished" and "compacts" not in event else None
        elif event["type"] == "turn.started":
            break
        elif event["type"] == "assistant.message":
            answer = message_text(event["blocks"]) if answer is None else answer
        elif event["type"] == "tool.finished" and "error" not in event and event["name"] != "goal":
            calls.append(f"{event['name']} {event.get('summary', '')}")
    return Ended(end, answer or "", calls) if end else None


async def last_end(context: Context) -> int:
    end = await anext(context.log.newest("turn.finished"), None)
    return int(end["seq"]) if end else 0
