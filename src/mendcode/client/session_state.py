"""What is going on in a session now: a pure fold over its events. What is over is in `History`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mendcode.protocol.events import Event, context_tokens

_LIVE_OUTPUT_CHARACTERS = 16_000
_NOTHING_STREAMS = {"text": "", "reasoning": "", "delay": "", "compacting": None}


class SessionState(NamedTuple):
    last_seq: int = 0
    title: str = ""
    started: float | None = None  # of the running turn
    reasoning: str = ""
    text: str = ""
    calls: Mapping[str, Event] = {}  # running, each with its latest output as `text`
    requests: tuple[Event, ...] = ()
    queued: tuple[Event, ...] = ()
    background: tuple[Mapping[str, Any], ...] = ()
    children: tuple[Mapping[str, Any], ...] = ()  # those at work
    child_of: str | None = None
    delay: str = ""  # why the model has not answered
    tokens: int = 0  # in the model's context
    compacting: Event | None = None

    def has_work(self, kind: str) -> bool:
        return any(item["kind"] == kind for item in self.background)


def reduce(state: SessionState, event: Event) -> SessionState:
    changes = _changes(state, event)
    return state._replace(**changes, last_seq=event.get("seq", state.last_seq))


def _changes(state: SessionState, event: Event) -> dict[str, Any]:
    match event["type"]:
        case "text.delta" | "reasoning.delta" as kind:
            part = kind.removesuffix(".delta")
            return {part: ("" if event.get("soFar") else getattr(state, part)) + event["text"], "delay": ""}
        case "assistant.message":
            return _NOTHING_STREAMS | {"tokens": context_tokens(event) or state.tokens}
        case "context.compacting":
            return {"compacting": event, "delay": ""}
        case "context.compacted":
            return {"compacting": None, "delay": "", "tokens": context_tokens(event) or state.tokens}
        case "context.snipped":
            return {"tokens": context_tokens(event) or state.tokens}
        case "model.retrying":
            return _NOTHING_STREAMS | {"delay": f"Retrying: {event['text']}"}
        case "model.waiting":
            return {"delay": "Waiting for the model"}
        case "tool.started":
            return {"calls": {**state.calls, event["call"]: event | {"text": ""}}}
        case "tool.output" if call := state.calls.get(event["call"]):
            text = (call["text"] + event["text"])[-_LIVE_OUTPUT_CHARACTERS:]
            return {"calls": {**state.calls, event["call"]: call | {"text": text}}}
        case "tool.finished":
            return {"calls": {name: call for name, call in state.calls.items() if name != event["call"]}}
        case "turn.started":
            return {"started": event["at"] / 1000}
        case "turn.finished":
            own = {name: call for name, call in state.calls.items() if "by" in call}
            relayed = tuple(each for each in state.requests if "from" in each)  # a child may outlast the turn
            return _NOTHING_STREAMS | {"started": None, "calls": own, "requests": relayed}
        case "request.opened" if all(each["request"] != event["request"] for each in state.requests):
            return {"requests": (*state.requests, event)}
        case "request.closed":
            return {"requests": tuple(each for each in state.requests if each["request"] != event["request"])}
        case "input.queued":
            return {"queued": (*state.queued, event)}
        case "user.message" | "input.dropped":
            return {"queued": tuple(each for each in state.queued if each["input"] != event["input"])}
        case "background.changed":
            return {"background": tuple(event["items"])}
        case "children.changed":
            return {"children": tuple(event["items"])}
        case "session.renamed":
            return {"title": event["title"]}
    return {}
