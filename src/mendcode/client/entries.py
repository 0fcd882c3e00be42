"""From events to the entries of a transcript, each with the data for its view."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from mendcode.api.ui.slots import AssistantMessage, Compaction, Notice, Reasoning, ToolCall, TurnStatus, UserMessage
from mendcode.client.session_state import SessionState
from mendcode.protocol.events import Event, is_quiet_call, is_quiet_child, is_quiet_end, message_text, tokens_in

Key = tuple[int, int]  # an event's number, and the part of it
LIVE = 1 << 40  # the number of what is not stored yet
_REASONING, _TEXT, _COMPACTION, _FIRST_CALL = range(4)
# Shown elsewhere, or only to the model.
_UNSHOWN = ("context.", "tool.", "request.", "input.", "turn.started", "session.configured", "session.renamed")


class Entry(NamedTuple):
    key: Key
    data: UserMessage | AssistantMessage | Reasoning | ToolCall | TurnStatus | Compaction | Notice


def entries_of(event: Event) -> Iterator[Entry]:
    seq = event["seq"]
    match event["type"]:
        case "user.message":
            yield Entry((seq, 0), UserMessage(event["text"], tuple(a["name"] for a in event.get("attachments", ()))))
        case "assistant.message":
            thoughts = [block.get("text", "") for block in event["blocks"] if block["type"] == "reasoning"]
            if (reasoning := "\n\n".join(filter(None, thoughts))).strip():
                yield Entry((seq, _REASONING), Reasoning(reasoning))
            if (text := message_text(event["blocks"])).strip():
                yield Entry((seq, _TEXT), AssistantMessage(text))
        case "tool.finished" if not is_quiet_call(event):
            yield Entry(
                (seq, 0), _call(event, "refused" if "refused" in event else "failed" if "error" in event else "done")
            )
        case "child.ended":
            if not is_quiet_child(event):
                yield Entry((seq, 0), _ended_child(event))
        case "context.added" if "sender" in event:
            yield Entry((seq, 0), Notice(event["summary"]))
        case "turn.finished" if not is_quiet_end(event):
            is_called_off = event.get("compacts") and event["status"] != "failed"
            error = (
                f"Nothing was compacted. {event.get('error', '')}".strip() if is_called_off else event.get("error", "")
            )
            problems = error, event.get("cacheMiss", "")
            yield Entry((seq, 0), TurnStatus(event["status"], event.get("seconds"), event["usage"], *problems))
        case "context.compacted":
            facts = (event[name] for name in ("reason", "before", "after", "summary", "method", "kept", "text"))
            yield Entry((seq, 0), Compaction(*facts))
        case kind if isinstance(event.get("text"), str) and not kind.startswith(_UNSHOWN):
            yield Entry((seq, 0), Notice(event["text"], "warning" if event.get("level") == "warning" else "info"))


def live_entries(state: SessionState) -> Iterator[Entry]:
    if state.reasoning.strip():
        yield Entry((LIVE, _REASONING), Reasoning(state.reasoning, is_streaming=not state.text))
    if state.text.strip():
        yield Entry((LIVE, _TEXT), AssistantMessage(state.text, is_streaming=True))
    if event := state.compacting:
        yield Entry((LIVE, _COMPACTION), Compaction(event["reason"], event["before"], None, event["text"]))
    delegated = {child["call"] for child in state.children}
    calls = [_call(call, "running") for name, call in state.calls.items() if name not in delegated]
    for index, call in enumerate([*map(_child, state.children), *calls], _FIRST_CALL):
        yield Entry((LIVE, index), call)


def _ended_child(event: Event) -> ToolCall:
    details = {"child": event["child"], "status": event["status"], "brief": event["summary"]}
    details |= {"calls": event.get("calls", 0), "tokens": tokens_in(event.get("usage", {}))}
    is_done = event["status"] == "completed"
    return ToolCall(event["role"], event["title"], "done" if is_done else "failed", event["summary"], details)


def _child(child: Mapping[str, Any]) -> ToolCall:
    details = {"child": child["session"], **{key: child[key] for key in ("calls", "tokens", "isWaiting")}}
    return ToolCall(child["role"], child["title"], "running", child["doing"] or "Starting", details)


def searchable(entry: Entry) -> str:
    match entry.data:
        case ToolCall(summary=summary, text=text, details=details):
            return f"{summary}\n{details.get('diff') or details.get('markdown') or text}"
        case TurnStatus(error=error):
            return error
        case Compaction(text=text, kept=kept, summary=summary):
            return "\n".join([text, *(label for labels in kept.values() for label in labels), summary])
        case data:
            return data.text


def _call(event: Event, state: Literal["running", "done", "failed", "refused"]) -> ToolCall:
    details = {key: value for key, value in event.get("details", {}).items() if isinstance(value, str | int)}
    call = ToolCall(event["name"], event.get("summary", ""), state, event["text"], details, "by" in event)
    return call._replace(is_nested="within" in event)
