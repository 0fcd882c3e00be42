"""From a conversation to whole turns of events. The same items always give the same turns."""

import hashlib
import re
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from mendcode.features.session_import.conversation import (
    Call,
    Compaction,
    Content,
    Ending,
    Item,
    OwnCommand,
    Prompt,
    Reply,
    Result,
)
from mendcode.features.undo.contract import GAP
from mendcode.protocol.events import INTERRUPTED_CALL, Block, Event, seconds_between
from mendcode.system.text import one_line, to_json

DIGEST = "imported"  # on a turn's last event: a hash of the conversation up to there
LAST_EVENTS = ("turn.finished", "native.told")
_TELLING_ARGUMENTS = ("command", "cmd", "pattern", "file_path", "path", "url", "query", "description")
_MAX_DEPTH = 50
_CARRIED = 50  # messages before a compaction, of which `entries` keeps as many as fit


class Turn(NamedTuple):
    """Or a command that the user ran between two. The events are not yet as they are stored: see `entries`."""

    events: list[Event]
    digest: str


def note_for_model(program: str) -> str:
    return (
        f"This conversation began in {program}, whose tools differ from yours. "
        "Call only those that you are offered, and read a file again before you change it."
    )


def turns_of(items: Sequence[Item], program: str, time_if_none: int) -> list[Turn]:
    writer = _Writer(program, next((item.at for item in items if item.at), time_if_none))
    for item in items:
        writer.add(item)
    writer.close_turn()
    return writer.turns


class _Writer:
    def __init__(self, program: str, at: int) -> None:
        self.turns: list[Turn] = []
        self._program, self._at = program, at
        self._events: list[Event] = []
        self._count = 0  # of all events so far
        self._places: dict[int, int] = {}  # how many events come before each item, by its identity
        self._hash = hashlib.sha256()
        self._started: int | None = None
        self._ending: Event | None = None  # how the open turn ends if nothing more happens; None in mid-work
        self._said: deque[Event] = deque(maxlen=_CARRIED)
        self._calls = 0
        self._emit(at, "notice", level="info", text=f"Imported from {program}.")
        self._emit(at, "context.added", text=note_for_model(program))

    def add(self, item: Item) -> None:
        if self._is_after_turn(item):
            self.close_turn()
        self._places[id(item)] = self._count
        match item:
            case Prompt():
                self._prompt(item)
            case Reply():
                self._reply(item)
            case Compaction():
                self._compaction(item)
            case OwnCommand():
                self._own_command(item)
            case Ending():
                self._ending = {"status": item.status, **({"error": item.error} if item.error else {})}

    def _is_after_turn(self, item: Item) -> bool:
        if isinstance(item, Reply | Ending):  # a failed request may be tried again
            return False
        return bool(self._ending) or (isinstance(item, Prompt) and not item.steers)

    def _emit(self, at: int, kind: str, /, **fields: Any) -> Event:
        self._at = at or self._at
        self._events.append(event := {"type": kind, "at": self._at, **fields})
        self._count += 1
        return event

    def _seal(self) -> None:
        for event in self._events:
            self._hash.update(to_json({name: value for name, value in event.items() if name != "carried"}))
        self._events[-1][DIGEST] = digest = self._hash.hexdigest()[:16]
        self.turns.append(Turn(self._events, digest))
        self._events = []

    def _open_turn(self, at: int, **purpose: bool) -> None:
        if self._started is None:
            self._started = self._emit(at, "turn.started", **purpose)["at"]
        self._ending = None

    def close_turn(self) -> None:
        if self._started is not None:
            if any(event["type"] == "tool.finished" for event in self._events):
                self._emit(0, GAP, reason=f"What {self._program} did to files is not on record, and stays as it is.")
            seconds = seconds_between(self._started, self._at)
            self._emit(0, "turn.finished", **self._ending or {"status": "interrupted"}, usage={}, seconds=seconds)
            self._started = None
            self._seal()

    def _prompt(self, prompt: Prompt) -> None:
        self._open_turn(prompt.at)
        text, images = prompt.content
        name = hashlib.sha256(f"{self._count} {prompt.at}".encode()).hexdigest()[:12]
        if prompt.expansion:
            command = text.partition(" ")[0].removeprefix("/")
            self._emit(prompt.at, "user.message", input=name, text=text, command=command)
        kind = "context.expanded" if prompt.expansion else "user.message"
        self._said.append(self._emit(prompt.at, kind, input=name, text=prompt.expansion or text, images=images))

    def _reply(self, reply: Reply) -> None:
        blocks: list[Block] = []
        calls: list[tuple[Block, Call]] = []
        for part in reply.parts:
            if isinstance(part, Call):
                self._calls += 1
                # Nine letters and digits, which every provider takes.
                block = Block(type="call", id=f"i{self._calls:08}", name=_tool_name(part), arguments=_arguments(part))
                blocks.append(block)
                calls.append((block, part))
            elif part.text.strip():
                is_next_paragraph = part.kind == "text" and any(each["type"] == "text" for each in blocks)
                blocks.append({"type": part.kind, "text": "\n\n" * is_next_paragraph + part.text})
        if not blocks:
            return
        self._open_turn(reply.at)
        model = one_line(reply.model, 100) or self._program
        event = self._emit(reply.at, "assistant.message", model=model, blocks=blocks, stop="end", usage={})
        for block, call in calls:
            at, (text, images), is_error = call.result or Result(0, Content(INTERRUPTED_CALL), is_error=True)
            facts: Event = {"error": True} if is_error else {"details": {"diff": call.diff}} if call.diff else {}
            facts |= {"call": block["id"], "name": block["name"], "summary": _summary(block["arguments"])}
            self._emit(at, "tool.finished", text=text, images=images, **facts)
        if not calls:
            self._said.append(event)
            self._ending = {"status": "completed"}

    def _own_command(self, own: OwnCommand) -> None:
        self._calls += 1
        facts = {
            "by": "user",
            "command": own.command,
            "summary": own.command,
            **({"error": True} if own.is_error else {}),
        }
        self._emit(own.at, "tool.finished", call=f"i{self._calls:08}", name="shell", text=own.output, **facts)
        self._emit(own.at, "native.told")  # or the model would hear of it only now, as news
        if self._started is None:
            self._seal()

    def _compaction(self, compaction: Compaction) -> None:
        if is_between_turns := self._started is None:
            self._open_turn(compaction.at, compacts=True)
        kept_from = self._places.get(id(compaction.kept_from), self._count)
        before = compaction.tokens_before
        facts = {"summary": compaction.summary, "before": before, "keptFrom": kept_from, "carried": [*self._said]}
        self._emit(compaction.at, "context.compacted", **facts)
        if is_between_turns:
            self._ending = {"status": "completed", "compacts": True}
            self.close_turn()


def _tool_name(call: Call) -> str:
    """One that every API takes."""
    name = re.sub(r"[^\w-]", "_", call.name, flags=re.ASCII) or "tool"
    return (name if re.match("[A-Za-z_]", name) else f"_{name}")[:64]


def _arguments(call: Call) -> dict[str, Any]:
    given = _shallow(call.arguments, _MAX_DEPTH)
    return given if isinstance(given, dict) else {} if given is None else {"input": given}


def _shallow(value: Any, depth: int) -> Any:
    """SQLite takes deeply nested JSON for damage."""
    if isinstance(value, dict):
        return {name: _shallow(each, depth - 1) for name, each in value.items()} if depth else "…"
    if isinstance(value, list):
        return [_shallow(each, depth - 1) for each in value] if depth else "…"
    return value


def _summary(arguments: dict[str, Any]) -> str:
    for value in (*map(arguments.get, _TELLING_ARGUMENTS), *arguments.values()):
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            value = " ".join(value)
        if value and isinstance(value, str):
            return value
    return ""
