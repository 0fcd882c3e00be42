"""Recording what one turn changes."""

import contextlib
import os
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from mendcode.api.daemon import Context, Effects
from mendcode.features.undo.contract import GAP
from mendcode.features.undo.repository import Repository
from mendcode.features.undo.store import Owner
from mendcode.features.undo.tracker import Claim, Tracker, described, tracking
from mendcode.features.undo.turns import TYPES, turns_in
from mendcode.features.undo.versions import Change, Version, look
from mendcode.protocol.events import OWN_WORK

_JOB_POLL_SECONDS = 0.5
_YOURS = "changed while a command of yours also ran"
_GIT_CHANGED = "Git's own state changed (such as a commit, a branch, the stash or the index). That is not undone."


@dataclass
class _Memory:
    """Kept from turn to turn."""

    read_to: int = 0
    warnings: set[str] = field(default_factory=set)


class Recording:
    def __init__(self, context: Context, tracker: Tracker, claim: Claim) -> None:
        self._context, self._tracker, self._claim = context, tracker, claim
        self._memory = context.state(_Memory)
        self._repository = Repository(context.workspace.project, context.workspace.environment)
        self._gaps: set[str] = set()

    @contextlib.asynccontextmanager
    async def command(self, effects: Effects | None) -> AsyncIterator[None]:
        """Any file in the project may change."""
        tracker, claim = self._tracker, self._claim
        started, git_state, was_shared = time.time() * 1000, None, self._has_work(OWN_WORK)

        async def count(more: int) -> None:
            has_job = self._has_work("command")

            def note() -> None:
                claim.commands, claim.has_job = claim.commands + more, has_job

            def scan_and_note() -> None:
                tracker.scan()
                tracker.mark(claim)
                note()

            if claim.is_marked and tracker.is_current():
                note()
            elif more > 0 or git_state is not None:
                await tracker.run(scan_and_note)
            else:  # interrupted while it waited for the snapshot, which must not hold up the turn's end
                tracker.run(note)

        try:
            await count(+1)
            claim.doubt, git_state = "", self._repository.state()
            tracker.note_overlap(claim, tracker.root)
            yield
        finally:
            with anyio.CancelScope(shield=True):
                is_shared = was_shared or self._has_work(OWN_WORK)
                if is_shared or (not tracker.is_current() and await self._user_ran_one_since(started)):
                    claim.doubt = _YOURS
                is_alone = claim.commands == 1 and not tracker.is_current()  # children run theirs side by side
                if effects and is_alone and (paths := self._context.written_by(effects)) is not None:
                    claim.may_change = {*map(os.fsencode, paths)}
                await count(-1)
                claim.may_change = None
            if git_state not in (None, self._repository.state()):
                self._note_gap(_GIT_CHANGED)
            if claim.problem and git_state is not None:
                self._note_gap(f"What commands changed in this turn cannot be undone. {claim.problem}", warns=True)

    @contextlib.asynccontextmanager
    async def writing(self, paths: Sequence[Path]) -> AsyncIterator[None]:
        """Only these paths change. They are read directly, so they may be ignored or outside the project."""
        tracker, workspace = self._tracker, self._context.workspace
        before: dict[bytes, tuple[Version, bytes]] = {}

        def read_before() -> None:
            tracker.scan_for_others()
            tracker.mark(self._claim)
            for path in paths:
                if path.is_relative_to(workspace.data) and workspace.data not in workspace.project.parents:
                    continue
                for each in map(os.fsencode, (path, *(up for up in path.parents if not os.path.lexists(up)))):
                    before[each], tracker.written[each] = look(each, tracker.limits.file_bytes), None

        def record() -> None:
            after = {path: look(path, tracker.limits.file_bytes) for path in before}
            changed = {path: version for path, (version, _) in after.items() if version != before[path][0]}
            tracker.written = {path: each for path, each in tracker.written.items() if path not in before} | changed
            if changed:
                with tracker.store.transaction():
                    for path in changed:
                        tracker.store.keep(*before[path])
                        tracker.store.keep(*after[path])
                    tracker.store.add(self._claim.owner, [Change(p, before[p][0], after[p][0]) for p in changed])
                    tracker.store.trim(tracker.limits.store_bytes)

        has_run = False
        try:
            await self._attempt(read_before)
            has_run = True
            for path in paths:
                tracker.note_overlap(self._claim, os.fsencode(path))
            yield
        finally:
            with anyio.CancelScope(shield=has_run):
                await self._attempt(record)
            if has_run and any(os.fsencode(path) not in before for path in paths):
                self._note_gap("A file in mendcode's data directory was written. That is not undone.")

    async def see_jobs_out(self) -> None:
        """Until they end, or a later turn takes them over."""
        while self._claim.has_job and self._has_work("command"):
            await anyio.sleep(_JOB_POLL_SECONDS)

    async def _attempt(self, work: Callable[[], None]) -> None:
        try:
            await self._tracker.run(work)
        except Exception as error:
            self._note_gap(f"A file tool's change in this turn cannot be undone. {described(error)}", warns=True)

    def _has_work(self, kind: str) -> bool:
        return any(each["kind"] == kind for each in self._context.work())

    async def _user_ran_one_since(self, started: float) -> bool:
        events = await self._context.log.read(self._memory.read_to, types=["tool.finished"])
        self._memory.read_to = events[-1]["seq"] if events else self._memory.read_to
        return any(event.get("by") == "user" and event["at"] >= started for event in events)

    def _note_gap(self, reason: str, *, warns: bool = False) -> None:
        if reason not in self._gaps:
            self._gaps.add(reason)
            self._context.log.append({"type": GAP, "reason": self._context.secrets.mask(reason)})
        if warns and reason not in self._memory.warnings:
            self._memory.warnings.add(reason)
            self._context.log.notify("warning", reason)


@contextlib.asynccontextmanager
async def recording(context: Context) -> AsyncIterator[Recording]:
    """Starts the snapshot, and does not wait for it."""
    memory, workspace = context.state(_Memory), context.workspace
    turn = turns_in(await context.log.read(memory.read_to, types=TYPES))[-1]
    memory.read_to = turn.seq - 1
    async with tracking(workspace) as tracker:
        claim = Claim(Owner(turn.key, context.session, tracker.root), time.time())
        has_job = any(each["kind"] == "command" for each in context.work())
        tracker.run(lambda: tracker.join(claim, workspace, has_job))
        try:
            yield Recording(context, tracker, claim)
        finally:
            claim.is_wanted = False
            with anyio.CancelScope(shield=True):
                await tracker.run(lambda: tracker.leave(claim))
