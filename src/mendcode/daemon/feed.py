"""One session's log, and the clients that follow it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

import anyio.lowlevel

from mendcode.daemon.hidden import Hidden
from mendcode.protocol.events import Event, closing_events, is_settled
from mendcode.protocol.framing import encode
from mendcode.store import Store
from mendcode.store.sessions import SessionRecord
from mendcode.system.errors import NotFoundError
from mendcode.system.secrets import MaskedStream, Secrets
from mendcode.system.text import one_line

_PAGE = 200
_GATHER_SECONDS = 0.005
_TAIL = 4000  # characters of a running call's output


class Subscriber(Protocol):
    def offer(self, line: bytes) -> bool:
        """Queue an encoded event without waiting. False when the client has fallen too far behind to take it."""

    def notify(self, method: str, params: dict[str, object]) -> None: ...

    async def drain(self) -> None: ...

    def sees(self, record: SessionRecord) -> bool: ...

    def covers(self, directory: Path) -> bool:
        """Whether it may follow a session that works there."""


class Feed:
    def __init__(self, store: Store, record: SessionRecord, secrets: Secrets, hidden: Hidden | None = None) -> None:
        """Without `hidden` it can only settle, which adds nothing that is not in the log already."""
        self._store = store
        self._record = record
        self._secrets = secrets
        self._hidden = hidden
        self._streams: dict[str, MaskedStream] = {}
        self._spans = store.sessions.spans(record.key)
        self.last_seq = record.last_seq
        self.subscribers: set[Subscriber] = set()
        self.listener: Callable[[Event], None] | None = None  # the parent, while this session works for it
        self.relayed: dict[str, Event] = {}  # its descendants' open requests, which only their own logs hold
        # What is on screens but not yet in the log, for a client that attaches in the middle of it.
        self._streamed: dict[str, list[str]] = {}
        self._running_calls: dict[str, Event] = {}
        self._outputs: dict[str, str] = {}
        self._unsaved_end: list[Event] = []
        self._compacting: list[Event] = []
        self._is_deleted = False
        self._gathered: list[Event] = []  # deltas that came close together, and go out as one

    def append(self, event: Event, blobs: Sequence[bytes] = ()) -> Event:
        if self._is_deleted:  # a newer session may have its key
            raise NotFoundError("The session was deleted meanwhile.")
        self._send_gathered()
        if event["type"] == "assistant.message":
            self._end_streams()
        stored = self._store.events.append(self._record.key, self._masked(event), blobs)
        before, self.last_seq = self.last_seq, stored["seq"]
        self._publish(stored, before)
        return stored

    def broadcast(self, event: Event) -> None:
        if event["type"] == "model.retrying":
            event = event | {"text": self._secrets.mask(event["text"])}
            self._send_gathered()
            self._streams.clear()
        if self._gathered and self._gathered[0]["type"] != event["type"]:
            self._send_gathered()
        if event["type"] not in ("text.delta", "reasoning.delta"):
            self._publish(self._masked(event), self.last_seq)
            return
        if not self._gathered:
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._send_gathered)
        self._gathered.append(event)

    def _send_gathered(self) -> None:
        if deltas := self._gathered:
            self._gathered = []
            kind, text = deltas[0]["type"], "".join(each["text"] for each in deltas)
            if self._hidden:
                text = self._streams.setdefault(kind, MaskedStream(self._hidden.model_mask)).feed(text)
            if text:
                self._publish(deltas[0] | {"text": text}, self.last_seq)

    def _end_streams(self) -> None:
        streams, self._streams = self._streams, {}
        for kind, stream in streams.items():
            if text := stream.finish():
                self._publish({"type": kind, "text": text}, self.last_seq)

    def _masked(self, event: Event) -> Event:
        return self._hidden.masked(event) if self._hidden else event

    def notify(self, level: Literal["info", "warning"], text: str) -> None:
        self.append({"type": "notice", "level": level, "text": self._secrets.mask(text)})

    def rewind(self, to: int, text: str) -> Event:
        if not 0 <= to <= self.last_seq:
            raise ValueError(f"the session has no event {to}")
        # Short, so that it is stored as JSON which SQLite can read.
        event = self.append({"type": "session.rewound", "to": to, "text": one_line(text, 300)})
        self._spans = self._store.sessions.spans(self._record.key)
        return event

    async def read(self, after: int = 0, *, types: Sequence[str] | None = None, undone: bool = False) -> list[Event]:
        events: list[Event] = []
        spans = self._store.sessions.whole_spans(self._record.key) if undone else self._spans
        while after < self.last_seq and (page := self._store.events.page(spans, after=after, limit=_PAGE, types=types)):
            events += page
            if (after := page[-1]["seq"]) < self.last_seq:
                await anyio.lowlevel.checkpoint()
        return events

    async def newest(self, *types: str) -> AsyncIterator[Event]:
        spans, before, limit = self._spans, self.last_seq + 1, 1
        while page := self._store.events.page(spans, before=before, limit=limit, newest=True, types=types):
            for event in reversed(page):
                yield event
            before, limit = page[0]["seq"], min(limit * 8, _PAGE)
            await anyio.lowlevel.checkpoint()

    async def event(self, seq: int) -> Event | None:
        page = self._store.events.page(self._spans, after=seq - 1, limit=1) if 0 < seq <= self.last_seq else []
        return next((event for event in page if event["seq"] == seq), None)

    def blob(self, name: str) -> bytes:
        return self._store.blobs.get(name)

    async def subscribe(self, subscriber: Subscriber, after: int, *, for_next_turn: bool = False) -> None:
        """Replay at the client's own pace, then go live with no await in between, so nothing is lost or repeated."""
        self.subscribers.discard(subscriber)
        while after < self.last_seq and (page := self._store.events.page(self._spans, after=after, limit=_PAGE)):
            for event in page:
                subscriber.notify("event", {"session": self._record.id, **event})
            if (after := page[-1]["seq"]) < self.last_seq:
                await subscriber.drain()
                if (record := self._store.sessions.at(self._record.key)) and not subscriber.sees(record):
                    raise NotFoundError("The session has left this client's project meanwhile.")
        streamed = [{"type": kind, "text": "".join(parts), "soFar": True} for kind, parts in self._streamed.items()]
        outputs = [{"type": "tool.output", "call": call, "text": text} for call, text in self._outputs.items()]
        calls = [*self._running_calls.values(), *outputs, *self.relayed.values()]
        unsaved_end = [] if for_next_turn else self._unsaved_end  # having no number, it would pass for that turn's
        for event in (*streamed, *calls, *self._compacting, *unsaved_end):
            subscriber.notify("event", {"session": self._record.id, **event})
        self.subscribers.add(subscriber)

    def loose_ends(self, *, of_last_turn: bool = False) -> list[Event]:
        """The events that would close whatever the log leaves open."""
        tail: list[Event] = []
        before = self.last_seq + 1
        while page := self._store.events.page(self._spans, before=before, limit=20, newest=True):
            for event in reversed(page):
                if (
                    is_settled(event)
                    or event["type"] == "session.rewound"
                    or (of_last_turn and event["type"] == "turn.finished")
                ):
                    return self.closing(reversed(tail))
                tail.append(event)
            before = page[0]["seq"]
        return self.closing(reversed(tail))

    def closing(self, events: Iterable[Event]) -> list[Event]:
        return closing_events(events, self._running_calls.values())

    def settle(self, ending: Mapping[str, object] | None = None) -> None:
        """Close what a crash, a full disk or a fork left open. The `ending` is added to the turn's end."""
        for event in self.loose_ends():
            self.append({**event, **ending} if ending and event["type"] == "turn.finished" else event)
        self._store.sessions.mark_settled(self._record.key)

    def _publish(self, event: Event, resume_after: int) -> None:
        match event["type"]:
            case "text.delta" | "reasoning.delta":
                self._streamed.setdefault(event["type"], []).append(event["text"])
            case "assistant.message" | "model.retrying":
                self._streamed.clear()
                self._compacting = []
            case "tool.started":
                self._running_calls[event["call"]] = event
            case "tool.output":
                self._outputs[event["call"]] = (self._outputs.get(event["call"], "") + event["text"])[-_TAIL:]
            case "tool.finished":
                self._running_calls.pop(event["call"], None)
                self._outputs.pop(event["call"], None)
            case "request.opened" if "from" in event:
                self.relayed[event["request"]] = event
            case "request.closed":
                self.relayed.pop(event["request"], None)
            case "context.compacting":
                self._compacting = [event]
            case "context.compacted":
                self._compacting = []
            case "session.deleted":
                self._is_deleted = True
            case "turn.started":
                self._unsaved_end = []
            case "turn.finished":
                self._streamed.clear()
                self._streams.clear()
                self._compacting = []
                # The user's own commands are no part of the turn.
                self._running_calls = {name: call for name, call in self._running_calls.items() if "by" in call}
                self._unsaved_end = [] if "seq" in event else [event]
        if self.listener:
            self.listener(event)
        if not self.subscribers:
            return
        line = encode({"method": "event", "params": {"session": self._record.id, **event}})
        for subscriber in list(self.subscribers):
            if not subscriber.offer(line):
                self.subscribers.discard(subscriber)
                subscriber.notify("resync", {"session": self._record.id, "after": resume_after})
