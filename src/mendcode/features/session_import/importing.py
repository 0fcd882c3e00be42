"""Importing one history, for the first time or again.

A session's marks say which history it is, and how far it has it. They are stored with the turns that they describe.
"""

import hashlib
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import anyio.to_thread

from mendcode.api.daemon import Place
from mendcode.api.daemon.archive import Dated
from mendcode.api.daemon.place import SessionFacts
from mendcode.features.session_import import claude, codex, pi
from mendcode.features.session_import.contract import PROGRAMS, Outcome, Source, Status
from mendcode.features.session_import.conversation import Conversation
from mendcode.features.session_import.entries import Entries
from mendcode.features.session_import.finding import directory_of, files_of, stamp_of
from mendcode.features.session_import.turns import DIGEST, LAST_EVENTS, Turn, turns_of
from mendcode.protocol.events import DRIVEN, Event
from mendcode.system.text import one_line, scrub

ORIGIN, PROGRESS = "importedFrom", "importState"
_OWN_WORK = ("turn.started", "tool.finished", "session.rewound")
_BATCH = 200  # events; a batch ends with a turn, so that a crash leaves none open


class _History(NamedTuple):
    program: str  # as people write it
    origin: str
    stamp: str
    conversation: Conversation
    turns: list[Turn]

    @property
    def events(self) -> Iterator[Event]:
        return (event for turn in self.turns for event in turn.events)

    @property
    def updated(self) -> int:
        return int(self.turns[-1].events[-1]["at"])

    @property
    def title_hash(self) -> str:
        """Marks are not masked, so they cannot hold the title itself."""
        return hashlib.sha256(scrub(self.conversation.title).encode()).hexdigest()[:8]


class _Stored(NamedTuple):
    """What a session has of its history, and what the user has done with it since."""

    ends: list[Event]  # of each imported turn
    has_gone_on: bool
    has_own_title: bool


def outcome_for(source: Source, status: Status, session: SessionFacts) -> Outcome:
    return Outcome(
        path=source["path"],
        program=source["program"],
        status=status,
        id=session.id or None,
        title=session.title,
        cwd=str(session.directory),
        isDirectoryGone=not os.path.isdir(session.directory),
        updatedAt=round(session.updated * 1000),
    )


async def import_history(place: Place, source: Source, *, is_dry: bool) -> Outcome:
    history = await anyio.to_thread.run_sync(_read, source)
    messages = sum(event["type"] in ("user.message", "assistant.message") for event in history.events)
    warnings = history.conversation.warnings
    if not messages:
        return Outcome(path=source["path"], status="skipped", reason="It has no messages.", warnings=warnings)
    if any(event["type"] == "user.message" and event["text"].startswith(DRIVEN) for event in history.events):
        return Outcome(path=source["path"], status="skipped", reason="mendcode ran it, and has the session already.")
    directory = directory_of(history.conversation.directory, place.workspace)
    importer, sessions = _Importer(place, history, directory), place.archive.marked(ORIGIN, history.origin)
    status = await importer.bring_up_to_date(sessions[0], is_dry=is_dry) if sessions else "imported"
    if status in ("imported", "copied"):
        sessions = [SessionFacts("", importer.title(), directory, history.updated / 1000, None, {}, {})]
        if not is_dry:
            await importer.create()
    if not is_dry:
        sessions = place.archive.marked(ORIGIN, history.origin) or sessions
    outcome = outcome_for(source, status, sessions[0])
    outcome.update({"messages": messages, "warnings": warnings})
    return outcome


def _read(source: Source) -> _History:
    stamp, path = stamp_of(source), Path(source["path"])  # first, so that what is written meanwhile counts as new
    if source["program"] == "codex":
        conversation = codex.read([*map(Path, files_of(source))], source.get("title", ""))
    else:
        conversation = (claude if source["program"] == "claude" else pi).read(path)
    program, origin = PROGRAMS[source["program"]], f"{source['program']}:{one_line(conversation.id, 200)}"
    turns = turns_of(conversation.items, program, path.stat().st_mtime_ns // 1_000_000)
    return _History(program, origin, stamp, conversation, turns)


class _Importer:
    def __init__(self, place: Place, history: _History, directory: Path) -> None:
        self._place, self._history, self._directory = place, history, directory
        self._mask = place.archive.mask(directory)
        self._seqs: list[int] = []

    def title(self) -> str:
        if title := one_line(self._mask(self._history.conversation.title), 200):
            return title
        prompts = (event["text"].strip() for event in self._history.events if event["type"] == "user.message")
        first = self._mask(next(filter(None, prompts), ""))
        return one_line(first.partition("\n")[0], 80) or f"From {self._history.program}"

    async def create(self) -> None:
        turns = self._history.turns
        entries = await self._entries(turns, 0)
        await self._place.archive.create(self._directory, entries + self._closing(turns[-1], has_own_title=False))

    async def bring_up_to_date(self, session: SessionFacts, *, is_dry: bool) -> Status:
        history, progress = self._history, session.marks[PROGRESS]
        here, there = (progress["at"], progress["events"]), (history.updated, sum(1 for _ in history.events))
        if there != here and all(map(operator.le, there, here)):  # an older copy of the file must not take turns away
            return "unchanged"
        has_news = history.turns[-1].digest != progress["digest"]
        if not has_news and history.title_hash == progress["title"]:
            return "unchanged"
        stored = await self._stored(session, progress)
        if stored.has_gone_on:
            return "copied" if has_news else "unchanged"
        if not is_dry:
            await self._extend(session, stored)
        return "updated"

    async def _stored(self, session: SessionFacts, progress: Mapping[str, Any]) -> _Stored:
        events = await self._place.events_of(session.id, [*LAST_EVENTS, "session.marked"])
        last = max((event["seq"] for event in events if PROGRESS in event.get("marks", ())), default=0)
        since = {
            event["type"] for event in await self._place.events_of(session.id, [*_OWN_WORK, "session.renamed"], last)
        }
        has_own_title = progress["hasOwnTitle"] or "session.renamed" in since
        return _Stored([event for event in events if DIGEST in event], not since.isdisjoint(_OWN_WORK), has_own_title)

    async def _extend(self, session: SessionFacts, stored: _Stored) -> None:
        turns, shared = self._history.turns, 0
        for turn, end in zip(turns, stored.ends, strict=False):
            if turn.digest != end[DIGEST]:
                break
            self._seqs += range(end["seq"] - len(turn.events) + 1, end["seq"] + 1)
            shared += 1
        # The last turn was still running, or the user has gone back to an earlier one there.
        why = f"The conversation went on from here in {self._history.program}."
        rewind = (self._seqs[-1] if shared else 0, why) if shared < len(stored.ends) else None
        last_seq = session.last_seq
        for batch in _batches(turns[shared:]):
            entries = await self._entries(batch, last_seq + bool(rewind))
            entries += self._closing((batch or turns)[-1], has_own_title=stored.has_own_title)
            await self._place.archive.extend(session.id, last_seq, entries, rewind)
            last_seq, rewind = last_seq + bool(rewind) + len(entries), None

    async def _entries(self, turns: Sequence[Turn], after: int) -> list[Dated]:
        events = [event for turn in turns for event in turn.events]
        self._seqs += range(after + 1, after + 1 + len(events))
        entries = Entries(self._history.program, self._mask, self._seqs)
        return await anyio.to_thread.run_sync(lambda: [*map(entries.of, events)])

    def _closing(self, last: Turn, *, has_own_title: bool) -> list[Dated]:
        history, at = self._history, last.events[-1]["at"]
        progress = {"digest": last.digest, "at": at, "title": history.title_hash, "hasOwnTitle": has_own_title}
        progress |= {"events": len(self._seqs), "stamp": history.stamp if last is history.turns[-1] else ""}
        marked = {"type": "session.marked", "at": at, "marks": {ORIGIN: history.origin, PROGRESS: progress}}
        renamed = [] if has_own_title else [Dated({"type": "session.renamed", "at": at, "title": self.title()})]
        return [*renamed, Dated(marked)]


def _batches(turns: Sequence[Turn]) -> Iterator[list[Turn]]:
    """At least one, even if it is empty."""
    batch, size = list[Turn](), 0
    for turn in turns:
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
        batch.append(turn)
        size += len(turn.events)
    yield batch
