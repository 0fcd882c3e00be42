"""What a session's log says about its dealings with other threads. Being in the log, it outlasts the daemon."""

from typing import NamedTuple

from mendcode.api.daemon import Context
from mendcode.features.threads.wording import hop_of
from mendcode.protocol.events import Event

MENTIONED = "threads.mentioned"
SENT = "threads.sent"
INTERRUPTED = "threads.interrupted"
COLLECTED = "threads.collected"  # the model has been told how a message ended


class Chain(NamedTuple):
    """Since the user's last message here."""

    hops: int  # the furthest that a message had come to get here; 0 if none came
    sent: int


async def chain(context: Context) -> Chain:
    hops = sent = 0
    async for event in context.log.newest("user.message", "context.added", SENT):
        if event["type"] == SENT:
            sent += 1
        elif event["type"] == "context.added":
            hops = max(hops, hop_of(event)) if "sender" in event else hops
        elif "sender" not in event:
            break
    return Chain(hops, sent)


async def is_mentioned(context: Context, thread: str) -> bool:
    return any(event["thread"] == thread for event in await context.log.read(types=[MENTIONED]))


def record(context: Context, kind: str, **fields: object) -> Event:
    return context.log.append({"type": kind, "owner": context.session, **fields})


async def records(context: Context, *kinds: str) -> list[Event]:
    """An undo takes back no message, and a fork has sent none of its parent's."""
    return [each for each in await context.log.read(types=kinds, undone=True) if each["owner"] == context.session]


async def earlier_attempt(context: Context, request: str) -> Event | None:
    made = await records(context, SENT, INTERRUPTED) if request else []
    return next((each for each in made if each["clientRequestId"] == request), None)
