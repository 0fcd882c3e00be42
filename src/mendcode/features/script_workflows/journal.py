"""All that a run has done, as entries that are only ever added, and the fold over them.

| Entry | Says |
|---|---|
| script | The text that runs from here on, and which calls no longer count |
| made | The calls and notes of one step of the script |
| began | That a call was started, and what going on with it needs |
| resets | Worktrees that must go back to a commit before anybody works there, or that no longer must |
| done | A call's value or error. The script gets these in the journal's order, live and on a replay alike |
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mendcode.api.daemon import UserError
from mendcode.api.daemon.place import Shelf
from mendcode.features.verification.contract import Verdict
from mendcode.system.side_work import SideWork
from mendcode.system.text import byte_size

MAX_CALLS = 10_000
MAX_NOTES = 5_000
MAX_VALUE_BYTES = 1 << 20
_MAX_BYTES = 256 << 20
ANY_COMMAND = "command:any"  # among the answers, once the user has allowed all
INTEGRATION = "integration"  # the worktree that `merge` writes to


class Note(NamedTuple):
    kind: str  # log or phase, or `host` for one that is not the script's
    at: int
    text: str


class Result(NamedTuple):
    at: int
    value: str  # as JSON, so that the order of its keys is kept
    error: str | None
    outcome: str  # for the user
    is_ok: bool


@dataclass(eq=False)
class Entry:
    """One call."""

    key: str  # a hash of what was asked, and a number among those that ask the same
    kind: str
    label: str
    phase: str
    line: int
    origin: str = ""  # what tells equal calls apart: the result that led to it, and its number in that step
    facts: dict[str, Any] = field(default_factory=dict)  # `at`, an agent's `session`, a sleep's `until` and the like
    result: Result | None = None

    @property
    def digest(self) -> str:
        return self.key.partition("-")[0]

    @property
    def is_scripts(self) -> bool:
        return self.line >= 0


class Journal:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._length, self._size = shelf, 0, 0
        self.text = ""
        self.calls: dict[str, Entry] = {}  # in the order in which they were made
        self.begun: dict[str, Entry] = {}  # in the order in which they began
        self.finished: list[Entry] = []
        self.notes: list[Note] = []
        self.sessions: list[str] = []  # of every agent, whether or not its call still counts
        self.answers: dict[str, str] = {}
        self.worktrees: dict[str, SideWork] = {}
        self.unmade: dict[str, SideWork] = {}  # worktrees that were about to be made, by branch
        self.base = ""  # the commit that all of them start from
        self.resets: dict[str, str] = {}  # by worktree
        self.writers: dict[str, str] = {}  # by worktree: the agent that has begun to write there, and not finished
        self._integrated = ""  # the latest commit of the integration branch
        self.applied = ""  # the one that the checkout has
        self.returned: str | None = None  # as JSON
        self.culprits: list[str] = []  # the calls whose errors the script last failed with
        self.verdict: Verdict | None = None
        self.is_judged = False  # a verdict has been final
        for entry in shelf.values():
            self._fold(entry)

    def add(self, kind: str, /, **fields: Any) -> None:
        if self._size > _MAX_BYTES and kind == "made":
            raise UserError(f"The run's results have come to over {byte_size(_MAX_BYTES)}. Split the workflow.")
        # Numbered, since a shelf keeps equal values once.
        self._shelf.add(entry := {"type": kind, "number": self._length, **fields})
        self._fold(entry)

    def note_made(self, calls: Iterable[Entry], notes: Sequence[Note] = ()) -> None:
        described = [[each.key, each.kind, each.label, each.phase, each.line, each.origin] for each in calls]
        if described or notes:
            self.add("made", calls=described, notes=notes)

    @property
    def has_unapplied(self) -> bool:
        return self._integrated not in ("", self.applied or self.base)

    def value_returned(self) -> Any:
        return json.loads(self.returned or "null")

    def _fold(self, entry: dict[str, Any]) -> None:
        self._length += 1
        match entry["type"]:
            case "script":
                self._revise(entry["text"], set(entry["dropped"]))
                self._note_resets(entry.get("resets", {}))
                for key, origin in entry.get("origins", {}).items():
                    self.calls[key].origin = origin
            case "resets":
                self._note_resets(entry["resets"])
            case "made":
                self.calls |= {call[0]: Entry(*call) for call in entry["calls"]}
                self.notes += (Note(*note) for note in entry["notes"])
            case "began":
                self._begin(self.calls[entry["key"]], entry["facts"])
            case "done":
                self.finished.append(call := self.calls[entry["key"]])
                call.result, self._size = Result(*entry["result"]), self._size + len(entry["result"][1])
                call.facts |= entry["facts"]
                if self.writers.get(name := call.facts.get("worktree", "")) == call.key:
                    del self.writers[name]
                if name == INTEGRATION:
                    self._integrated = call.facts.get("commit", self._integrated)
            case "answered" if entry["text"] is None:
                self.answers.pop(entry["question"], None)
            case "answered":
                self.answers[entry["question"]] = entry["text"]
            case "making":
                self.unmade[entry["work"][1]] = SideWork(*entry["work"])
            case "worktree":
                self.unmade.pop(entry["work"][1], None)
                self.worktrees[entry["name"]] = work = SideWork(*entry["work"])
                self.base = work.base
            case "removed":
                self.unmade.pop(entry["branch"], None)
                self.worktrees = {name: each for name, each in self.worktrees.items() if each.branch != entry["branch"]}
            case "applied":
                self.applied = self._integrated = entry["commit"]
            case "returned":
                self.returned = entry["value"]
            case "failed":
                self.culprits = entry["culprits"]
            case "judged":
                self.verdict, self.is_judged = entry["verdict"], self.is_judged or entry["isFinal"]

    def _begin(self, call: Entry, facts: dict[str, Any]) -> None:
        call.facts |= facts
        self.begun[call.key] = call
        self.sessions += filter(None, [facts.get("session")])
        if call.kind == "agent" and "from" in facts:
            self.writers[call.facts["worktree"]] = call.key
        if merged := facts.get("merged"):
            self._integrated = merged["commit"] if merged["files"] or self.applied else ""

    def _note_resets(self, resets: dict[str, str]) -> None:
        self.resets = {name: commit for name, commit in (self.resets | resets).items() if commit}
        self._integrated = resets.get(INTEGRATION) or self._integrated

    def _revise(self, text: str, dropped: set[str]) -> None:
        """The script's notes go too, since the next replay makes them anew."""
        if text != self.text:  # an agent may have edited it
            self.answers.pop(ANY_COMMAND, None)
        self.text, self.returned, self.culprits, self.verdict, self.is_judged = text, None, [], None, False
        self.calls = {key: each for key, each in self.calls.items() if key not in dropped}
        self.begun = {key: each for key, each in self.begun.items() if key not in dropped}
        self.writers = {name: key for name, key in self.writers.items() if key not in dropped}
        self.finished = [each for each in self.finished if each.key not in dropped]
        self.answers = {name: text for name, text in self.answers.items() if name.partition(":")[0] not in dropped}
        self.notes = [each for each in self.notes if each.kind == "host"]
