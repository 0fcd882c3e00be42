"""A stored conversation as text for a person."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mendcode.protocol.events import Event, is_quiet_child, is_quiet_end, message_text
from mendcode.system.text import one_line, printable

_EXPORT_FORMAT = 1


def blob_names(events: Sequence[Event]) -> list[str]:
    names = [attachment["blob"] for event in events for attachment in event.get("attachments", ())]
    return names + [name for event in events for name in event.get("blobs", {}).values()]


def export(form: str, session: Mapping[str, Any], events: Sequence[Event], blobs: Mapping[str, str]) -> bytes:
    """As `json`, `text` or Markdown. Only JSON holds the blobs, which are given in base64."""
    if form == "json":
        text = json.dumps({"format": _EXPORT_FORMAT, "session": session, "events": events, "blobs": blobs})
    elif form == "text":
        text = printable("\n".join([session["title"], *plain(events)]))
    else:
        text = printable("\n\n".join(_markdown(session["title"], events)))
    return (text + "\n").encode()


def usage_line(usage: Mapping[str, float]) -> str:
    about = "about " if usage.get("estimatedSteps") else ""
    read = usage.get("cacheReadTokens")
    cached = f" ({read:,} cached, {100 * read // (usage.get('inputTokens') or read):.0f}%)" if read else ""
    cost = f", ${usage['costUsd']:.4f}" if "costUsd" in usage else ""
    return f"{about}{usage.get('inputTokens', 0):,} tokens in{cached}, {usage.get('outputTokens', 0):,} out{cost}"


def call_line(event: Event) -> str:
    name = "(run by the user)" if "by" in event else "↳ " * ("within" in event) + event["name"]
    return one_line(f"{name} {event.get('summary', '')}", 200)


def compaction_lines(event: Event) -> list[str]:
    """What a compaction did and kept, without its summary."""
    kept = (f"{title}: {'; '.join(labels)}" for title, labels in event["kept"].items() if labels)
    return [event["text"], *(f"  {one_line(each, 300)}" for each in kept)]


def plain(events: Iterable[Event]) -> Iterator[str]:
    """The conversation with one line for each tool call."""
    for event in events:
        match event["type"]:
            case "user.message":
                yield "\n" + "\n".join(f"> {line}" for line in [*event["text"].split("\n"), *_attached(event)]) + "\n"
            case "assistant.message":
                if text := message_text(event["blocks"]).strip():
                    yield text
            case "tool.finished":
                yield f"  {'✗' if event.get('error') else '→'} {call_line(event)}"
                yield from _document(event)
            case "context.compacted":
                first, *kept = compaction_lines(event)
                yield from (f"[{first}]", *kept)
            case "turn.finished" if not is_quiet_end(event):
                yield f"[{_ending(event)}; event {event['seq']}]"
            case _:
                if aside := _aside(event):
                    yield f"[{aside}]"


def _markdown(title: str, events: Iterable[Event]) -> Iterator[str]:
    """The whole conversation, with every tool's result."""
    yield "# " + re.sub(r"[\\`*_\[\]<>#&]", r"\\\g<0>", title or "Untitled session")
    speaker = None
    for event in events:
        match event["type"]:
            case "user.message":
                speaker = "user"
                yield "## User"
                yield from filter(None, [event["text"], *_attached(event)])
            case "assistant.message":
                if speaker != event["model"]:
                    speaker = event["model"]
                    yield f"## Assistant ({one_line(speaker, 100)})"
                if text := message_text(event["blocks"]).strip():
                    yield text
            case "tool.finished":
                diff = event.get("details", {}).get("diff")
                yield from _document(event)
                if source := event.get("details", {}).get("source"):
                    yield _fenced(source, "text")
                yield _fenced(f"{call_line(event)}\n\n{diff or event['text']}", "diff" if diff else "text")
            case "context.compacted":
                speaker = None
                yield "## Compaction"
                yield _fenced("\n".join([*compaction_lines(event), "", event["summary"]]), "text")
            case "turn.finished":
                if event["status"] != "completed":
                    yield _fenced(_ending(event), "text")
            case _:
                if aside := _aside(event):
                    yield _fenced(aside, "text")


def _attached(event: Event) -> list[str]:
    return [f"(attached: {attachment['name']})" for attachment in event.get("attachments", ())]


def _document(call: Event) -> list[str]:
    """What a tool showed the user, such as a plan."""
    text = call.get("details", {}).get("markdown")
    return [text] if isinstance(text, str) else []


def _ending(event: Event) -> str:
    return f"{event['status']}: {event['error']}" if event.get("error") else str(event["status"])


def _aside(event: Event) -> str:
    """Any other event shows its fallback text, so a transcript reads the same with a feature off."""
    match event["type"]:
        case "input.queued":
            return f"queued: {event['text']}"
        case "input.dropped":
            return "a queued message was not sent"
        case "request.opened":
            return f"{event['kind']} asked: {event['text']}"
        case "request.closed":
            return f"answer: {', '.join((event['answer'] or {}).values()) or 'none'}"
    is_unshown = "fragment" in event or is_quiet_child(event) or event["type"] == "context.briefed"
    return "" if is_unshown else str(event.get("text", ""))


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
