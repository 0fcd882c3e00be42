"""A conversation as text, for an agent that did not take part in it."""

import json
import re
from collections.abc import Sequence

from mendcode.api.daemon.context import Log
from mendcode.protocol.events import Event, is_request, message_text
from mendcode.system.text import clip

_SAID_BYTES, _RESULT_BYTES, _ARGUMENT_BYTES = 24_000, 3000, 3000
_SHARE_WITH_CALLS = 0.6  # of the room; further back, only what was said is kept
_TAGS = re.compile(r"<(?=/?(?:conversation|user|assistant|call|result|summary|note)\b)", re.IGNORECASE)
_TYPES = ("user.message", "context.expanded", "context.added", "assistant.message", "tool.finished")
_TYPES_AND_ENDS = (*_TYPES, "turn.finished", "context.compacted")


async def events_since(log: Log, after: int, most_bytes: int, reader: str | None = None) -> list[Event]:
    """Oldest first. The latest compaction, if any, comes first, in place of what it packed.

    One by the engine that is the `reader` does not count: it has packed only what it had heard.
    """
    events, packed, spoken = list[Event](), list[Event](), 0
    async for event in log.newest(*_TYPES_AND_ENDS):
        if event["seq"] <= after or spoken > most_bytes:
            break
        if "within" in event:
            continue
        if event["type"] != "context.compacted":
            events.append(_shortened(event))
            spoken += 40 + min(len(_said(event)), _SAID_BYTES)
        elif not packed and (not reader or event.get("engine") != reader):
            packed, after = [event], max(after, min([event["keptFrom"], *event.get("keptToo", ())]) - 1)
    return [*packed, *reversed(events)]


def retold(events: Sequence[Event], log: Log, most_bytes: int) -> str:
    """The newest part whole; of the older, the words without the calls."""
    parts, room = list[str](), most_bytes
    summaries = [each for each in events[:1] if each["type"] == "context.compacted"]
    head = [_tagged("summary", clip(log.blob(each["blobs"]["message"]).decode(), room // 2)) for each in summaries]
    room -= sum(map(len, head))
    arguments = {b["id"]: b["arguments"] for each in events for b in each.get("blocks", ()) if b["type"] == "call"}
    for event in reversed(events):
        has_room_for_calls = room > most_bytes * (1 - _SHARE_WITH_CALLS)
        if event["type"] == "tool.finished" and has_room_for_calls:
            given = json.dumps(arguments.get(event["call"], event.get("summary", "")), ensure_ascii=False)
            text = _tagged("call", f"{event['name']} {clip(given, _ARGUMENT_BYTES)}") + _tagged("result", event["text"])
        elif said := _said(event).strip():
            attached = "".join(f"\n{_attachment(each, log)}" for each in event.get("attachments", ()))
            text = _tagged(
                "user" if is_request(event) else "assistant", clip(said + attached, min(_SAID_BYTES, most_bytes // 4))
            )
        else:
            continue
        if (room := room - len(text.encode())) < 0:
            parts.append("[Earlier messages are left out.]\n")
            break
        parts.append(text)
    return "".join([*head, *reversed(parts)])


def _attachment(attachment: Event, log: Log) -> str:
    if attachment["mediaType"] != "text/plain":
        return f"[The image {attachment['name']} was attached.]"
    return f"[Attached: {attachment['name']}]\n{clip(log.blob(attachment['blob']).decode(), _RESULT_BYTES)}"


def _said(event: Event) -> str:
    if event["type"] == "assistant.message":
        return message_text(event["blocks"])
    return event["text"] if is_request(event) else ""


def _shortened(event: Event) -> Event:
    if event["type"] != "tool.finished" or "by" in event:
        return event
    return {key: value for key, value in event.items() if key != "details"} | {
        "text": clip(event["text"], _RESULT_BYTES)
    }


def _tagged(tag: str, text: str) -> str:
    """What a file or a page said cannot pass for the user's words."""
    return f"<{tag}>\n{_TAGS.sub('&lt;', text.strip())}\n</{tag}>\n"
