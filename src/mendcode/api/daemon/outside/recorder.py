"""From an outside agent's signals to the events that every engine emits."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mendcode.api.daemon.context import Context
from mendcode.api.daemon.engines import Verdict
from mendcode.api.daemon.outside import calls
from mendcode.api.daemon.outside.signals import Call, Delta, Output, Replied, Result
from mendcode.api.daemon.tools import Effects
from mendcode.protocol.events import Block, Event, Usage, add_usage
from mendcode.system.errors import UserError
from mendcode.system.secrets import MaskedStream
from mendcode.system.text import clip, scrub

_MAX_RESULT_BYTES = 128 << 10
_BRIEF_LINES = 3


def new_id() -> str:
    return os.urandom(5).hex()[:9]  # the one shape that every provider takes


@dataclass
class Card:
    call: Call
    id: str = field(default_factory=new_id)
    verdict: Verdict | None = None
    is_gated: bool = False
    is_noted: bool = False  # as a block of the reply
    is_shown: bool = False
    before: calls.Contents = field(default_factory=dict)
    output: str = ""
    stream: MaskedStream | None = None
    is_clear: asyncio.Event = field(default_factory=asyncio.Event)  # its arguments have come
    has_ended: asyncio.Event = field(default_factory=asyncio.Event)


class Recorder:
    def __init__(self, context: Context, engine: str, model: str) -> None:
        self._context, self._log, self._engine, self._model = context, context.log, engine, model
        self.cards: dict[str, Card] = {}  # by the agent's ids
        self._ended: set[str] = set()
        self._blocks: list[Block] = []
        self._pieces: list[list[str]] = []  # of each block's text
        self._usage: Usage = {}
        self._unanswered: set[str] = set()  # stored calls
        self._half_character = ""
        self._streams: dict[str, MaskedStream] = {}

    def delta(self, delta: Delta) -> None:
        # JSON lets a program split a character between two messages.
        text, self._half_character = self._half_character + delta.text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_character = text[:-1], text[-1]
        if text := scrub(text):
            if not self._blocks or self._blocks[-1]["type"] != delta.kind:
                self.add({"type": delta.kind})
            self._pieces[-1].append(text)
            self._stream(delta.kind, self._streams.setdefault(delta.kind, self._masking()).feed(text))

    def _masking(self) -> MaskedStream:
        """Unlike our own engine's model, this one may have seen a key, and repeat it."""
        return MaskedStream(lambda: self._context.mask)

    def _stream(self, kind: str, text: str) -> None:
        if text:
            self._log.broadcast({"type": f"{kind}.delta", "text": text})

    def add(self, block: Block) -> None:
        self._blocks.append(block)
        self._pieces.append([])

    def discard_streamed(self) -> None:
        self._blocks = [block for block in self._blocks if block["type"] == "call"]
        self._streams.clear()
        self._pieces = [[] for _ in self._blocks]

    def replied(self, reply: Replied) -> None:
        self._model = f"{self._engine}/{reply.model}" if reply.model else self._model
        counts = {key: count for key, count in reply.usage.items() if count or key == "costUsd"}
        self._usage = add_usage(self._usage, counts) if self._usage and counts else self._usage or counts

    def spent(self, dollars: float) -> None:
        if self._blocks or self._usage:
            self._usage["costUsd"] = round(self._usage.get("costUsd", 0) + dollars, 8)
        elif dollars:
            self.used({"costUsd": round(dollars, 8)})

    def used(self, usage: Usage) -> None:
        self._log.append(
            {"type": "usage.added", "ofTurn": True, "source": "engine", "model": self._model, "usage": usage}
        )

    def flush(self, stop: str = "end") -> None:
        """A reply is stored in parts when a call cannot wait for its end."""
        if not self._blocks and not self._usage:
            return
        blocks, usage, mask = self._blocks, self._usage, self._context.mask
        for kind in list(self._streams):
            self._stream(kind, self._streams.pop(kind).finish())
        for block, pieces in zip(blocks, self._pieces, strict=True):
            if block["type"] == "call":
                block["arguments"] = mask.deep(block["arguments"])
            else:
                block["text"] = mask("".join(pieces))
        self._blocks, self._pieces, self._usage = [], [], {}
        event: Event = {"type": "assistant.message", "engine": self._engine, "model": self._model, "blocks": blocks}
        self._log.append(event | {"stop": stop, "usage": usage} | ({"continues": True} if self._unanswered else {}))
        self._unanswered |= {block["id"] for block in blocks if block["type"] == "call"}

    def answered(self, call: str) -> None:
        self._unanswered.discard(call)

    def update(self, call: Call) -> None:
        if call.id in self._ended:
            return
        card = self.cards.setdefault(call.id, Card(call))
        if not card.verdict:  # what was judged stays what is shown
            card.call = call._replace(name=calls.tool_name(call.name))
        if not call.is_vague:
            card.is_clear.set()
            if call.is_running and not card.is_gated:
                self.show(card)

    def effects(self, card: Card) -> Effects:
        try:
            return calls.effects_of(card.call, self._context.workspace)
        except (UserError, OSError):
            return Effects()

    def note(self, card: Card) -> None:
        if not card.is_noted:
            card.is_noted = True
            self.add({"type": "call", "id": card.id, "name": card.call.name, "arguments": dict(card.call.arguments)})

    def show(self, card: Card) -> None:
        if not card.is_shown:
            card.is_shown = True
            self.note(card)
            self._log.broadcast({"type": "tool.started", **self._heading(card)})

    def output(self, output: Output) -> None:
        if not (card := self.cards.get(output.call)):
            return
        self.show(card)
        text = output.text.removeprefix(card.output) if output.is_whole else output.text
        card.output = output.text if output.is_whole else clip(card.output + text, _MAX_RESULT_BYTES)
        card.stream = card.stream or self._masking()
        if text := card.stream.feed(scrub(text)):
            self._log.broadcast({"type": "tool.output", "call": card.id, "text": text})

    def finish(self, result: Result) -> None:
        if not (card := self.cards.pop(result.call, None)):
            return
        self._ended.add(result.call)
        self.note(card)
        self.flush()
        text = clip(self._context.mask(scrub(result.text or card.output)), _MAX_RESULT_BYTES)
        facts: Mapping[str, Any] = card.verdict.facts if card.verdict else {}
        event = {"type": "tool.finished", **self._heading(card), **facts, "text": text}
        details = self._details(card, result, text)
        self._log.append(
            event | ({"error": True} if result.is_error else {}) | ({"details": details} if details else {})
        )
        self.answered(card.id)
        card.has_ended.set()

    def _details(self, card: Card, result: Result, text: str) -> dict[str, Any]:
        details: dict[str, Any] = {} if result.exit_code is None else {"exitCode": result.exit_code}
        if card.before:
            diff = calls.diff_between(card.before, calls.contents_of(tuple(card.before)), self._context.workspace)
        else:
            diff = result.diff
        if diff and not result.is_error:
            return details | {"diff": diff}
        if card.call.name == "shell" and card.is_shown:
            return details | {"brief": clip("\n".join(text.rstrip().split("\n")[-_BRIEF_LINES:]), 600)}
        return details

    def _heading(self, card: Card) -> Event:
        summary = calls.summary_of(
            card.call._replace(arguments=self._context.mask.deep(dict(card.call.arguments))),
            self.effects(card),
            self._context.workspace,
        )
        return {"call": card.id, "name": card.call.name, "summary": summary}
