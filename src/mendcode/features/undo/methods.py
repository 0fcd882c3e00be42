"""Undo and redo of a session's turns."""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import anyio

from mendcode.api.daemon import Context
from mendcode.features.undo import outcome, words
from mendcode.features.undo.contract import Outcome, Request, Scope
from mendcode.features.undo.plan import Plan, plan_for
from mendcode.features.undo.restore import restore, save_present
from mendcode.features.undo.store import Owner, Record
from mendcode.features.undo.tracker import Tracker, tracking
from mendcode.features.undo.turns import TYPES, Turn, turns_in
from mendcode.features.undo.versions import ABSENT, Change, look
from mendcode.system.errors import NotFoundError, UsageError, UserError

_DROPPED = "Some file changes were dropped to keep the store within undo.maxStoreBytes, and cannot be taken back."
_KILLED = "mendcode was killed in mid-turn, and what the last command changed is not known."
_NONE_ON_RECORD = "No changes to files are on record. Those deep in ignored folders or outside the project go unseen."
_JOBS = "A background job is still running, and may change files again. /ps can stop it."
_CHILDREN = "What a child session changes in the background is undone in that session, which /tasks opens."
_ASIDE = b".before-undo"
_TOLD_PATHS = 30


async def handle(context: Context, request: Request, *, applies: bool) -> Outcome:
    if request.get("redo") and set(request) & {"scope", "turn", "at", "force"}:
        raise UsageError("A redo takes no `scope`, `turn`, `at` or `force`.")
    if request.get("scope") != "conversation" and not (project := context.workspace.project).is_dir():
        raise UserError(f"{project} no longer exists. Move it back, or make an empty folder there, and try again.")
    with context.at_rest():
        every = turns_in(await context.log.read(types=TYPES, undone=True))
        if not every:
            raise NotFoundError(f"There is nothing to {'redo' if request.get('redo') else 'undo'}: no turn has run.")
        standing = {event["seq"] for event in await context.log.read(types=["turn.started"])}
        last_seq = (await context.log.read(every[-1].seq - 1, undone=True))[-1]["seq"]
        has_jobs = any(each["kind"] == "command" for each in context.work())
        # A child's end comes just before the turn that it wakes.
        ends = await context.log.read([0, 0, *sorted(standing)][-2], types=["child.ended"])
        has_children = context.has_children_at_work or any("isAwaited" not in each for each in ends)
        with anyio.CancelScope(shield=applies):  # a client that leaves must not part the files from the conversation
            async with tracking(context.workspace) as tracker:
                reversal = _Reversal(context, tracker, every, standing, last_seq, applies)
                result = await tracker.run(reversal.redo if request.get("redo") else lambda: reversal.undo(request))
                if applies and reversal.rewind_to is not None:
                    context.rewind(reversal.rewind_to, words.headline(result))
                elif applies:
                    context.log.notify("info", words.headline(result))
                if applies and reversal.for_model:
                    context.tell(reversal.for_model)
                if applies and reversal.spent:
                    await tracker.run(lambda: tracker.store.remove("key = ?", reversal.spent))
        if result["scope"] != "conversation":
            result["notes"] += [_JOBS] * has_jobs + [_CHILDREN] * has_children
        return result


class _Reversal:
    """The part that blocks. An undo is a record too: its changes are what a redo takes back."""

    def __init__(
        self, context: Context, tracker: Tracker, every: list[Turn], standing: set[int], last_seq: int, applies: bool
    ) -> None:
        self._context, self._tracker, self._store = context, tracker, tracker.store
        self._every, self._standing, self._last_seq, self._applies = every, standing, last_seq, applies
        self._asked = [turn for turn in every if turn.seq in standing and turn.message is not None]
        self._most_bytes = tracker.limits.file_bytes
        self.rewind_to: int | None = None
        self.for_model = ""
        self.spent = ""  # the undo that was reversed, which is kept until the conversation is back too

    def undo(self, request: Request) -> Outcome:
        self._tracker.catch_up(self._context.session)
        scope, records = request.get("scope", "both"), self._turn_records()
        undos, is_forced = self._undos(), request.get("force", False)
        if is_forced and undos and undos[-1].facts["kept"] and not {"turn", "at"} & set(request):
            return self._override(undos)
        first = self._first_turn(request, scope, records)
        # Files that the user chose to keep, when taking back only a conversation, stay unless they are asked for.
        later = [turn for turn in self._every if turn.seq >= first.seq]
        turns = [turn for turn in later if turn.seq in self._standing or first.seq not in self._standing]
        due = [turn for turn in turns if scope != "conversation" and _is_due(turn, records)]
        if scope == "files" and not due:
            raise NotFoundError("There are no changes to files to undo.")
        unfinished = undos[-1] if undos and undos[-1].is_open and "redoing" not in undos[-1].facts else None
        changes = [change for turn in due for change in self._store.changes(turn.key)]
        half_done = {change.path for change in self._store.changes(unfinished.key)} if unfinished else set()
        plan = self._plan(changes, force=is_forced, unfinished=half_done)
        notes = [gap for turn in due for gap in turn.gaps]
        notes += [_DROPPED] * any(turn.key in records and records[turn.key].is_dropped for turn in due)
        notes += [_KILLED] * bool({owner.key for owner in self._tracker.killed()} & {turn.key for turn in due})
        notes += [_NONE_ON_RECORD] * (scope != "conversation" and not changes and not notes)
        count = max(1, sum(turn.message is not None for turn in turns))
        if self._applies:
            facts: dict[str, Any] = {"after": self._every[-1].seq, "scope": scope, "first": first.seq, "count": count}
            facts |= {
                "force": is_forced,
                "kept": bool(plan.conflicts) and not is_forced,
                "resume": self._last_seq,
                "turns": [turn.key for turn in due],
            }
            self._carry_out(unfinished.key if unfinished else f"undo:{os.urandom(8).hex()}", facts, plan)
            if scope != "files":
                self.rewind_to = first.seq - 1
                self._standing = {seq for seq in self._standing if seq < first.seq}
            self.for_model = self._differences(plan, notes)
        return self._outcome(False, scope, first, count, plan, notes)

    def _override(self, undos: Sequence[Record]) -> Outcome:
        """Just after an undo that kept conflicts, forcing means those, and not the turn before."""
        start = max(at for at, each in enumerate(undos) if "overrides" not in each.facts)
        undo, done, half_done = undos[start], set[bytes](), set[bytes]()
        for each in undos[start:]:
            paths = {change.path for change in self._store.changes(each.key)}
            failed = paths if each.is_open else {*map(os.fsencode, each.facts.get("failed", ()))}
            done, half_done = done | (paths - failed), half_done | failed
        changes = [each for key in undo.facts["turns"] for each in self._store.changes(key) if each.path not in done]
        plan = self._plan(changes, force=True, unfinished=half_done)
        if self._applies:
            facts = undo.facts | {"scope": "files", "force": True, "kept": False, "turns": [], "overrides": True}
            self._carry_out(undos[-1].key if undos[-1].is_open else f"undo:{os.urandom(8).hex()}", facts, plan)
            self.for_model = " ".join(self._listing("The user also took back the changes to these files", plan.moves))
        first = next(turn for turn in self._every if turn.seq == undo.facts["first"])
        return self._outcome(False, "files", first, undo.facts["count"], plan, [])

    def redo(self) -> Outcome:
        self._tracker.catch_up(self._context.session)
        if not (undos := self._undos()):
            raise NotFoundError("There is nothing to redo. An undo can be reversed only until the next turn starts.")
        undo, facts = undos[-1], undos[-1].facts
        changes = self._store.changes(undo.key)
        half_done = {change.path for change in changes if undo.is_open}
        plan = self._plan(changes, force=False, unfinished=half_done)
        notes = [_DROPPED] * undo.is_dropped
        for path, before, *_ in changes if facts["force"] else ():
            # The undo may have replaced the user's own version, of which this record has the only copy.
            if path in plan.conflicts and before.kind == "file" and look(aside := path + _ASIDE, 0)[0] == ABSENT:
                plan.moves[aside] = Change(aside, ABSENT, before)
                notes.append(f"The version that the undo replaced goes in {outcome.shown(self._context, aside)}.")
        if self._applies:
            self._store.mark(self._owner(undo.key), facts=facts | {"redoing": True}, is_open=True)
            self._restore(plan)
            self._set_undone(facts["turns"], False)
            self.spent = undo.key
            self.rewind_to = None if facts["scope"] == "files" else facts["resume"]
            told = ["The user has put back file changes that they had taken back."] * (facts["scope"] == "files")
            self.for_model = " ".join(told + self._listing("These files stay as the user left them", plan.conflicts))
        first = next(turn for turn in self._every if turn.seq == facts["first"])
        return self._outcome(True, facts["scope"], first, facts["count"], plan, notes)

    def _plan(self, changes: Sequence[Change], *, force: bool, unfinished: Collection[bytes]) -> Plan:
        folders = {Path(os.fsdecode(each.path)).parent for each in changes}
        if not all(map(self._context.client_covers, folders)):
            raise UserError("That would change files outside this client's project. Do it on the daemon's own machine.")
        return plan_for(changes, self._most_bytes, force=force, unfinished=unfinished)

    def _first_turn(self, request: Request, scope: Scope, records: dict[str, Record]) -> Turn:
        if "turn" in request:
            if not 1 <= request["turn"] <= len(self._asked):
                raise NotFoundError(f"There is no turn {request['turn']}: the conversation has {len(self._asked)}.")
            return self._asked[request["turn"] - 1]
        if "at" in request:
            found = [turn for turn in self._asked if turn.seq <= request["at"]]
        elif scope == "files":
            newest = max((turn.seq for turn in self._every if _is_due(turn, records)), default=0)
            found = [turn for turn in self._every if turn.seq <= newest and turn.message is not None]
        else:
            found = self._asked
        if not found:
            raise NotFoundError(f"There {'are no changes to files' if scope == 'files' else 'is nothing'} to undo.")
        return found[-1]

    def _carry_out(self, key: str, facts: dict[str, Any], plan: Plan) -> None:
        store, owner = self._store, self._owner(key)
        store.remove("session = ? AND facts ->> 'after' != ?", owner.session, facts["after"])
        # Until it has ended, only an override is gone on with as one.
        store.mark(owner, facts=facts | {"kept": "overrides" in facts}, is_open=True)
        planned = set(plan.moves)
        save_present(store, owner, plan, self._most_bytes)
        self._restore(plan)
        failed = [*map(os.fsdecode, planned - set(plan.moves))]
        with store.transaction():
            self._set_undone(facts["turns"], True)
            store.mark(owner, facts=facts | {"kept": facts["kept"] or bool(failed), "failed": failed}, is_open=False)
            store.trim(self._tracker.limits.store_bytes)

    def _restore(self, plan: Plan) -> None:
        try:
            restore(self._store, plan, self._most_bytes)
        finally:
            self._tracker.written |= {path: move.after for path, move in plan.moves.items()}

    def _set_undone(self, keys: Sequence[str], is_undone: bool) -> None:
        with self._store.transaction():
            for key in keys:
                self._store.mark(self._owner(key), is_undone=is_undone)

    def _owner(self, key: str) -> Owner:
        return Owner(key, self._context.session, self._tracker.root)

    def _turn_records(self) -> dict[str, Record]:
        keys = json.dumps([turn.key for turn in self._every])
        return {each.key: each for each in self._store.records("key IN (SELECT value FROM json_each(?))", keys)}

    def _undos(self) -> list[Record]:
        """Those made since the last turn started, oldest first."""
        return self._store.records("session = ? AND facts ->> 'after' = ?", self._context.session, self._every[-1].seq)

    def _differences(self, plan: Plan, notes: list[str]) -> str:
        """All that the conversation would lead the model to get wrong, since a rewind may hide an earlier note."""
        records, paths = self._turn_records(), {True: set[bytes](), False: set[bytes]()}
        for turn in self._every:
            if (record := records.get(turn.key)) and record.is_undone == (turn.seq in self._standing):
                changes = self._store.changes(turn.key)
                paths[record.is_undone] |= {each.path for each in changes if each.after.is_captured}
        kept = {*plan.conflicts, *plan.uncaptured}
        told = self._listing("The user took back the changes that you made to these files", paths[True] - kept)
        told += self._listing("Turns that the user removed from this conversation changed these files", paths[False])
        told += self._listing("An undo left these files as they were", kept)
        gaps = [note for note in notes if note != _NONE_ON_RECORD]
        told += [f"The user took back a turn, but not all of it. {' '.join(dict.fromkeys(gaps))}"] * bool(gaps)
        return " ".join([*told, "Look again before relying on them."]) if told else ""

    def _listing(self, lead: str, paths: Iterable[bytes]) -> list[str]:
        names = [outcome.shown(self._context, path) for path in sorted(paths)]
        more = f" and {len(names) - _TOLD_PATHS:,} more" * (len(names) > _TOLD_PATHS)
        return [f"{lead}: {', '.join(names[:_TOLD_PATHS])}{more}."] if names else []

    def _outcome(self, is_redo: bool, scope: Scope, first: Turn, count: int, plan: Plan, notes: list[str]) -> Outcome:
        return {
            "redo": is_redo,
            "scope": scope,
            "turn": self._asked.index(first) + 1 if first in self._asked else None,
            "at": first.seq,
            "turns": count,
            "message": first.message or "",
            "isCommand": first.is_command,
            "files": outcome.files(self._context, self._store, plan, with_diffs=not self._applies),
            "conflicts": outcome.left(self._context, plan.conflicts),
            "notCaptured": outcome.left(self._context, plan.uncaptured),
            "notes": list(dict.fromkeys(notes)),
        }


def _is_due(turn: Turn, records: dict[str, Record]) -> bool:
    return not records[turn.key].is_undone if turn.key in records else bool(turn.gaps)
