"""The events that every engine emits. docs/protocol.md lists their fields.

A stored event has `seq` and `at`. A live one has neither and goes to screens only.
"""

from collections.abc import Iterable, Mapping
from itertools import dropwhile
from typing import Any, Literal, Required, TypedDict

from mendcode.system.text import one_line

Event = dict[str, Any]
TurnStatus = Literal["completed", "failed", "interrupted", "paused"]
Usage = dict[str, float]

# `inputTokens` includes what was read from and written to the cache; `outputTokens` includes reasoning.
TOKEN_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
SIZED = ("assistant.message", "context.compacted", "context.snipped")
MODES = ("plan", "ask", "edits", "smart", "full")  # the permission modes, from the strictest
LIKE_A_TURN = "running"  # the kind of background work that a daemon finishes before it exits by itself
DRIVES_TURNS = "turns"  # the kind of background work that starts turn after turn, and that an interrupt stops too
OWN_WORK = "yours"  # the kind of background work that the user started, and sees as a running call
DRAFTED = "session.drafted"  # with a `draft` that terminals offer until the next `user.message`
DRIVEN = '<note from="mendcode">\nYou are being run by mendcode.'  # starts the first message to an outside engine
INLINE = "inline-"  # starts the id of a call that is part of a command's prompt, and not the model's
NESTED = "tool.nested"  # a call that a running tool makes. Like its `tool.finished`, it is `within` that tool's call
INTERRUPTED_CALL = "Interrupted before it finished. It may have partly run."
_UNAPPROVED = "the turn was stopped while it waited for approval"


class Block(TypedDict, total=False):
    """One part of an assistant message."""

    type: Required[Literal["text", "reasoning", "call"]]
    text: str
    id: str  # a call's id, unique in the session
    name: str
    arguments: dict[str, Any]
    problem: str  # why the call must not run: its arguments were cut off or not JSON
    wireId: str  # the id that the provider gave the call
    echo: dict[str, Any]  # signatures and the like, replayed only to the model they came from


def message_text(blocks: Iterable[Block]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def is_request(event: Event) -> bool:
    """Whether the model reads it as the user's words. Of a command it reads the expansion, not what was typed."""
    return event["type"] == "context.expanded" or (event["type"] == "user.message" and "command" not in event)


def event_text(event: Event) -> str:
    """What a person reads in a message, a summary or a tool's result."""
    match event["type"]:
        case "assistant.message":
            return message_text(event["blocks"])
        case "user.message":
            return str(event["text"])
        case "context.compacted":
            return str(event["summary"])
        case "tool.finished":
            return f"{event.get('summary', '')}\n{event['text']}"
    return ""


def is_count(value: object) -> bool:
    """Whether another program's figure can be one of usage. The store's sums must fit in 64 bits."""
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e10


def add_usage(total: Mapping[str, float], more: Mapping[str, float]) -> Usage:
    """The cost stays in the sum only while every part has one: an unknown price is not zero."""
    summed = {key: total.get(key, 0) + more.get(key, 0) for key in {**total, **more}}
    if "costUsd" in more and ("costUsd" in total or not total):
        return summed | {"costUsd": round(summed["costUsd"], 8)}
    return {key: count for key, count in summed.items() if key != "costUsd"}


def tokens_in(usage: Mapping[str, float]) -> int:
    return int(usage.get("inputTokens", 0) + usage.get("outputTokens", 0))


def context_tokens(event: Event) -> int:
    """The size of the model's context just after one of the `SIZED` events; 0 when it does not say."""
    if event["type"] != "assistant.message":
        return int(event.get("after", 0))
    return tokens_in(event.get("usage", {}))


def patched(options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A session's options after a `session.configured` event, in which null takes one away."""
    return {key: value for key, value in {**options, **changes}.items() if value is not None}


def is_settled(event: Event) -> bool:
    """Whether the event ends a turn with nothing waiting behind it."""
    return event["type"] == "turn.finished" and not event.get("queued")


def is_quiet_child(event: Event) -> bool:
    """Whether its end needs no card, since a call or a feature reports it."""
    return "isAwaited" in event or "isQuiet" in event


def is_quiet_end(event: Event) -> bool:
    """Whether a `turn.finished` needs no word to the user: the turn only compacted, or goes on in a forked child."""
    return "isHandedOn" in event or (bool(event.get("compacts")) and event["status"] == "completed")


def is_quiet_call(event: Event) -> bool:
    """Whether a `tool.finished` needs no row: its tool has told the user in a notice."""
    return event.get("details", {}).get("isQuiet") is True and "error" not in event


def closing_events(events: Iterable[Event], running: Iterable[Event] = ()) -> list[Event]:
    """What to append so that a log cut short, by a crash or a fork, leaves nothing open.

    `running` has the `tool.started` events, which are not stored, so that each call keeps its heading.
    """
    calls: dict[str, Event] = {}
    requests: dict[str, Event] = {}
    inputs: dict[str, Event] = {}
    turn: Event | None = None
    usage: Usage = {}
    facts: Event = {}
    started = latest = 0
    for event in events:
        latest = event["at"]
        if event["type"] in SIZED and (tokens := context_tokens(event)):
            facts["contextTokens"] = tokens
        match event["type"]:
            case "turn.started":
                turn, usage, started = {"type": "turn.finished", "status": "interrupted"}, {}, latest
                facts = _picked(event, "compacts")
            case "turn.finished":
                turn = None
            case "assistant.message":
                usage = add_usage(usage, event["usage"]) if event.get("usage") else usage
                calls |= {block["id"]: interrupted_call(block) for block in event["blocks"] if block["type"] == "call"}
                facts |= _picked(event, "cacheMiss")
            case "usage.added" | "child.ended" if event.get("ofTurn") and event["usage"]:
                usage = add_usage(usage, event["usage"])
            case "tool.nested":
                calls[event["call"]] = interrupted_call(nested_call(event)) | _picked(event, "within")
            case "tool.finished":
                calls.pop(event["call"], None)
            case "request.opened":
                requests[event["request"]] = event
                if event["kind"] == "approval" and event.get("call") in calls:
                    calls[event["call"]] |= {"name": event["name"], "summary": event["text"]}
            case "request.closed":
                requests.pop(event["request"], None)
            case "input.queued":
                inputs[event["input"]] = {"type": "input.dropped", "input": event["input"]}
            case "user.message" | "input.dropped":
                inputs.pop(event["input"], None)
    for event in running:
        if event["call"] in calls:
            calls[event["call"]] |= _picked(event, "name") | _picked(event, "summary")
    end = [turn | facts | {"usage": usage, "seconds": seconds_between(started, latest)}] if turn else []
    unapproved = {event.get("call") for event in requests.values() if event["kind"] == "approval"}
    refusal = {"reason": _UNAPPROVED, "needsApproval": False, "allowedIn": None}
    for name in dropwhile(lambda name: name not in unapproved, calls):  # later calls waited behind it
        calls[name] |= {"text": f"Not run: {_UNAPPROVED}.", "refused": refusal}
    closed = [{"type": "request.closed", "request": name, "answer": None} for name in requests]
    return [*closed, *calls.values(), *inputs.values(), *end]


def _picked(event: Event, name: str) -> Event:
    return {name: event[name]} if name in event else {}


def seconds_between(start: int, end: int) -> float:
    """From two `at` values. The clock may have been set back between them."""
    return max(0, end - start) / 1000


def compaction_text(before: int, after: int) -> str:
    if after < before:
        return f"Compacted the conversation from {before:,} to about {after:,} tokens."
    return f"Compacted the conversation, which freed nothing: {before:,} tokens are about {after:,} with the summary."


def call_summary(text: str) -> str:
    return one_line(text.strip().replace("\n", " ⏎ "), 200)


def nested_call(event: Event) -> Block:
    return {"type": "call", "id": event["call"], "name": event["name"], "arguments": event["arguments"]}


def interrupted_call(call: Block) -> Event:
    summary = one_line(str(next(iter(call["arguments"].values()), "")), 200)
    result = {"summary": summary, "text": INTERRUPTED_CALL, "error": True}
    return {"type": "tool.finished", "call": call["id"], "name": call["name"], **result}
