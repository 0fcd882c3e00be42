"""A script, and the journal that it is played from and into.

A script is deterministic, given the results of its calls in one order and with their times. So a replay delivers the
journal's results in the journal's order, and the script is then exactly where it was.
"""

import contextlib
import hashlib
import json
import shlex
from collections import Counter
from collections.abc import AsyncIterator, Collection
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.api.daemon import Context, UserError
from mendcode.features.script_workflows.definition import Definition
from mendcode.features.script_workflows.journal import MAX_CALLS, MAX_NOTES, MAX_VALUE_BYTES, Entry, Note
from mendcode.features.script_workflows.run import Run
from mendcode.system.scripts.host import Host, Message, Script, ScriptError, Step, compiled
from mendcode.system.text import byte_size, one_line

_LONGEST_LINE = 2000
_KINDS = ("agent", "check", "ask", "merge", "memo", "sleep")


class DivergedError(UserError):
    kind = "diverged"


class Request(NamedTuple):
    """A call that the script waits for."""

    id: int
    entry: Entry
    data: dict[str, Any]


class Comparison(NamedTuple):
    dropped: set[str]  # the keys of the calls that no longer count
    origins: dict[str, str]  # the new ones of those that do
    divergence: str  # where the script first leaves the journal, if it does


def script_of(context: Context, definition: Definition, run: Run | None = None) -> Script:
    """Without a run, it is good only for finding syntax errors."""
    memos = (each.facts.get("pure") for each in run.journal.finished) if run else ()
    defaults = {name: each.default for name, each in (definition.meta.args or {}).items()}  # an edit may add some
    given: dict[str, Any] = {
        "args": defaults | run.args if run else {},
        "remembered": [each for each in memos if each is not None],
    }
    given |= {"mostNotes": MAX_NOTES, "longestLine": _LONGEST_LINE}
    api, seconds = (
        Path(__file__).with_name("api.js").read_text(),
        context.workspace.settings["workflows"]["busySeconds"],
    )
    return Script(
        definition.body, api, given, *((run.state["seed"], run.state["startedAt"]) if run else ("", 0)), seconds
    )


@contextlib.asynccontextmanager
async def playing(context: Context, run: Run, definition: Definition) -> AsyncIterator["Player"]:
    async with compiled(context, script_of(context, definition, run)) as host:
        yield Player(host, run, definition)


class Player:
    def __init__(self, host: Host, run: Run, definition: Definition) -> None:
        self.host, self._journal, self._definition = host, run.journal, definition
        self._clock, self._times = run.state["startedAt"], Counter[str]()
        self.phase = ""
        self.open: dict[str, Request] = {}  # by key
        self.end: Step | None = None
        self._made: dict[str, Entry] = {}
        self._unwritten: list[Entry] = []
        self._keys = {(each.digest, each.origin): key for key, each in self._journal.calls.items()}
        self._singles: dict[str, str] = {}  # by digest: calls that a comparison knows wherever they are made
        self._notes: list[Note] = []
        self._notes_written = sum(each.kind != "host" for each in self._journal.notes)

    async def replay(self) -> None:
        self._take(await self.host.run())
        for entry in [each for each in self._journal.finished if each.is_scripts]:
            if entry.key not in self.open:
                raise DivergedError(self._divergence(entry))
            await self.deliver(entry)

    async def compare(self, without: Collection[str], gone: Collection[str]) -> Comparison:
        """A call still counts if the script makes it without having waited for any that does not.

        Those that are `gone` were dropped by an earlier comparison, with all that waited for them.
        """
        kept, divergence = set[str](), ""
        calls = {key: each for key, each in self._journal.calls.items() if key not in gone}
        times = Counter(each.digest for each in self._journal.calls.values())
        self._singles = {each.digest: key for key, each in calls.items() if times[each.digest] == 1}
        self._take(await self.host.run())
        for entry in [each for each in self._journal.finished if each.is_scripts and each.key in calls]:
            if entry.key in self.open and entry.key not in without:
                kept.add(entry.key)
                await self.deliver(entry)
            elif entry.key not in without:
                divergence = divergence or self._divergence(entry)
        kept |= {key for key in self.open if key in calls and key not in without and not calls[key].result}
        moved = {
            key: each.origin for key, each in self._made.items() if key in kept and each.origin != calls[key].origin
        }
        return Comparison(calls.keys() - kept, moved, divergence)

    async def deliver(self, entry: Entry) -> None:
        request, result = self.open.pop(entry.key), entry.result
        assert result, "it has finished"
        if not self.end:
            self._clock = max(self._clock, result.at)
            if result.error is None:
                self._take(await self.host.deliver(request.id, result.at, json.loads(result.value)), entry.key)
            else:
                self._take(await self.host.reject(request.id, result.at, result.error, entry.key), entry.key)

    def write_down(self) -> list[Request]:
        """Add to the journal what it lacks. Returns the open calls that were made since the last time."""
        made, self._unwritten = self._unwritten, []
        new = [each for each in made if each.key not in self._journal.calls]
        self._journal.note_made(new, self._notes[self._notes_written :])
        self._notes_written = max(self._notes_written, len(self._notes))
        requests = (self.open[each.key] for each in made if each.key in self.open)
        return [each._replace(entry=self._journal.calls[each.entry.key]) for each in requests]

    def _take(self, step: Step, cause: str = "") -> None:
        made = Counter[str]()
        for message in step.messages:
            if message.id is not None:
                self._take_call(message.id, message, cause, made)
            elif message.kind in ("log", "phase") and len(self._notes) <= MAX_NOTES:
                self._take_note(message.kind, str(message.data)[:_LONGEST_LINE])
        if step.has_returned and (call := next((each for each in step.messages if each.id is not None), None)):
            # One that lost a race was made in an earlier step.
            advice = "Put `await` before it, and before any async function that it is in."
            step = Step(
                [], error=ScriptError(f"The script ended without waiting for {call.kind}(). {advice}", call.line)
            )
        if step.has_returned or step.error:
            self.end = step

    def _take_note(self, kind: str, text: str) -> None:
        if len(self._notes) == MAX_NOTES:
            kind, text = "log", f"The script has logged {MAX_NOTES:,} lines, and the rest are left out."
        if kind == "phase":
            self.phase = text = one_line(text, 200)
        self._notes.append(Note(kind, self._clock, text))

    def _take_call(self, request: int, message: Message, cause: str, made: Counter[str]) -> None:
        kind, data = message.kind, message.data
        if kind not in _KINDS or not isinstance(data, dict):
            raise ScriptError("The script changed built-in objects that its host relies on.")
        if len(self._made) >= MAX_CALLS:
            raise ScriptError(f"The script has made {MAX_CALLS:,} calls, the limit. Is a loop endless?", message.line)
        if len(json.dumps(data, ensure_ascii=False).encode()) > MAX_VALUE_BYTES:
            raise ScriptError(f"{kind}() was given over {byte_size(MAX_VALUE_BYTES)}.", message.line)
        asked = data.get("name") if kind == "memo" else {key: value for key, value in data.items() if key != "label"}
        digest = hashlib.sha256(json.dumps([kind, asked], sort_keys=True).encode()).hexdigest()[:16]
        made[digest] += 1
        key = self._key(digest, origin := f"{cause}:{made[digest]}")
        self._made[key] = entry = Entry(key, kind, _label(kind, data), self.phase, max(message.line, 0), origin)
        self._unwritten.append(entry)
        self.open[key] = Request(request, entry, data)

    def _key(self, digest: str, origin: str) -> str:
        """The journal's, or else a new one."""
        if (key := self._keys.get((digest, origin)) or self._singles.get(digest)) and key not in self._made:
            return key
        while True:
            self._times[digest] += 1
            if (key := f"{digest}-{self._times[digest]}") not in self._journal.calls:
                return key

    def _divergence(self, missed: Entry) -> str:
        def named(entry: Entry) -> str:
            return f"{entry.kind}({json.dumps(one_line(entry.label, 60), ensure_ascii=False)})"

        number = [*self._journal.calls].index(missed.key) + 1
        strangers = [each.entry for key, each in self.open.items() if key not in self._journal.calls]
        instead = next(iter(sorted(strangers, key=lambda each: each.label != missed.label)), None)
        if self.end and self.end.error:
            line, does = self.end.error.line, f"fails there: {self.end.error.reason.rstrip('.')}"
        elif instead and named(instead) == named(missed):
            line, does = instead.line, "makes that call with another text or other options"
        elif instead:
            line, does = instead.line, f"calls {named(instead)} instead"
        else:
            line, does = missed.line, "ends before that" if self.end else "does not make that call"
        return (
            f"{self._definition.where(line)}: the script diverges from the journal at call {number}. "
            f"That was {named(missed)}, and the script now {does}."
        )


def _label(kind: str, data: dict[str, Any]) -> str:
    main = next((data[key] for key in ("label", "prompt", "command", "text", "name") if data.get(key)), "")
    if kind == "merge":
        main = ", ".join(map(str, names)) if isinstance(names := data.get("worktrees"), list) else "every worktree"
        main = main or "nothing more"
    elif kind == "sleep" and isinstance(milliseconds := data.get("milliseconds"), int | float):
        main = f"{milliseconds / 1000:g} s"
    return one_line(shlex.join(map(str, main)) if isinstance(main, list) else str(main), 120)
