"""Deciding whose a change is. A project is scanned whenever a command starts or ends in it, so between two scans the
same sessions were at work throughout."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import anyio

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.undo.capture import Capture
from mendcode.features.undo.repository import Repository
from mendcode.features.undo.store import Owner, store_in
from mendcode.features.undo.survey import Abandoned, Project, Survey
from mendcode.features.undo.versions import MOVED_IN, Change, Limits, Version
from mendcode.system.birth import born_at
from mendcode.system.errors import explain

T = TypeVar("T")
_JOB = "changed while a background job ran"
_OTHERS = "changed while another session was also at work"
_KILLED = "found changed after mendcode was killed in this turn"
_NOT_NAMED = "changed while a command ran that could not have changed it"
_UNWATCHED = "found changed after a snapshot had failed"
_CLOCK_TICK = 0.02  # by which the times of files lag
_logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Claim:
    """One turn's part in what happens in a project."""

    owner: Owner
    started: float
    commands: int = 0  # that are running
    has_job: bool = False
    doubt: str = ""  # about what its commands seem to change
    may_change: Collection[bytes] | None = None  # all that its command can change, if that is known
    is_marked: bool = False  # as open, in the store
    is_wanted: bool = True
    problem: str = ""  # why a scan that it needed failed


class Tracker:
    """It lives while a turn, a job or an undo needs it. Its blocking methods are for `run`, one at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self.root, self.store = os.fsencode(workspace.project), store_in(workspace.data)
        self.limits = Limits.of(workspace.settings)
        self.users = 0
        self.written: dict[bytes, Version | None] = {}  # by file tools or undo since the last scan; None: under way
        self._workspace = workspace
        self._thread = ThreadPoolExecutor(1, "undo")
        self._queued = 0
        self._resources = contextlib.ExitStack()
        self._claims: list[Claim] = []
        self._project: Project | None = None
        self._thread.submit(self._resources.enter_context, self.store.held(self.root))

    def run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        """The work is done even if the caller stops waiting."""
        future = asyncio.wrap_future(self._thread.submit(work))
        self._queued += 1
        future.add_done_callback(self._note_done)
        return asyncio.shield(future)

    def _note_done(self, _: object) -> None:
        self._queued -= 1

    def is_current(self) -> bool:
        """Whether a scan would find nothing. It is instant, so most steps need not wait for the thread."""
        project = self._project
        return bool(not self._queued and project and not project.linked and project.watch.is_quiet())

    def join(self, claim: Claim, workspace: Workspace, has_job: bool) -> None:
        """The turn's snapshot."""
        self._workspace, self.limits = workspace, Limits.of(workspace.settings)
        self._claims.append(claim)
        self._snapshot(claim.owner.session, lambda: any(each.is_wanted or each.has_job for each in self._claims))
        for earlier in self._claims:
            if earlier.owner.session == claim.owner.session:
                earlier.has_job = has_job and earlier is claim
        if has_job:
            self.mark(claim)

    def mark(self, claim: Claim) -> None:
        if not claim.is_marked and self._project:
            with self._failing():
                self.store.mark(claim.owner, is_open=True)
                claim.is_marked = True

    def leave(self, claim: Claim) -> None:
        if claim.has_job:
            self.scan()
        self._claims.remove(claim)
        with self._failing():
            if claim.is_marked:
                self.store.close_record(claim.owner.key)

    def catch_up(self, session: str) -> None:
        """Record what a running job, or a turn that was killed, has changed."""
        if self.killed():
            self._snapshot(session, lambda: True)
        else:
            self.scan_for_others()

    def scan_for_others(self) -> None:
        if self._active():
            self.scan()

    def scan(self) -> None:
        if project := self._project:
            with self._failing():
                self._scan(project, project.watch.take(), lambda: True)

    def close(self) -> None:
        with self._resources, self._failing():
            self._discard_index()
            self.store.sweep()
            if self.store.is_open and self.store.size() > self.limits.store_bytes:
                self.store.drop_index(self.root)
                self.store.sweep()

    def _active(self) -> list[Claim]:
        return [claim for claim in self._claims if claim.commands or claim.has_job]

    def killed(self) -> list[Owner]:
        """The turns that a daemon left open."""
        rows = self.store.rows(
            "SELECT key, session FROM records WHERE is_open AND root = ? AND facts = '{}'", self.root
        )
        live = {claim.owner.key for claim in self._claims}
        return [Owner(key, session, self.root) for key, session in rows if key not in live]

    def _snapshot(self, session: str, is_wanted: Callable[[], bool]) -> None:
        """Always a whole scan, which makes up for anything that the watch cannot see."""
        with self._failing():
            killed = self.killed()
            is_at_rest = not killed and not any(claim.commands for claim in self._claims)
            if not self._project:
                repository = Repository(self._workspace.project, self._workspace.environment)
                mark = repr((repository.identity(), self.limits[1:]))
                with self.store.transaction():
                    known = self.store.rows("SELECT mark FROM projects WHERE root = ?", self.root)
                    if known != [(mark,)] and not killed:
                        self.store.drop_index(self.root)
                    row = (self.root, "" if killed and known != [(mark,)] else mark, session, time.time())
                    self.store.rows("INSERT OR REPLACE INTO projects VALUES (?, ?, ?, ?)", *row)
                self._project = Project(self.store, self._workspace)
            self._project.limits = self.limits
            self._project.watch.take()
            self._scan(self._project, None, is_wanted, killed, rejudges=is_at_rest)
            for owner in killed:
                self.store.close_record(owner.key)

    def _scan(
        self,
        project: Project,
        changed: dict[bytes, bool] | None,
        is_wanted: Callable[[], bool],
        killed: Sequence[Owner] = (),
        *,
        rejudges: bool = False,
    ) -> None:
        survey = Survey(project, is_wanted, rejudges=rejudges)
        survey.run(changed)
        if survey.differences:
            doubts = [*self._doubts(), *((owner, _KILLED) for owner in killed)]
            known = survey.known_inodes() if doubts else set()
            record = (lambda changes: self._record(doubts, changes, known)) if doubts else None
            Capture(project, survey, is_wanted, record).run()
            self.store.trim(self.limits.store_bytes)
        self.written = {path: None for path, version in self.written.items() if version is None}

    def _doubts(self) -> Iterable[tuple[Owner, str]]:
        active = self._active()
        is_shared = len({claim.owner.session for claim in active}) > 1
        for claim in active:
            doubt = _JOB if not claim.commands else _OTHERS if is_shared else claim.doubt
            yield claim.owner, _UNWATCHED if claim.problem else doubt

    def _record(self, doubts: list[tuple[Owner, str]], changes: Sequence[Change], known: set[int]) -> None:
        since = min((claim.started for claim in self._active()), default=0) - _CLOCK_TICK
        limits = [claim.may_change for claim in self._active()]

        def doubt_of(change: Change) -> str:
            if change.path in self.written:
                return _OTHERS
            if limits and all(paths is not None and change.path not in paths for paths in limits):
                return _NOT_NAMED
            return MOVED_IN * (change.after.inode not in known and _is_older(change, since))

        judged = [each._replace(doubt=doubt_of(each)) for each in changes if self.written.get(each.path) != each.after]
        for owner, doubt in doubts if judged else ():
            self.store.add(owner, (each._replace(doubt=doubt or each.doubt) for each in judged))

    def note_overlap(self, claim: Claim, path: bytes) -> None:
        """The claim is about to write at or below the path, where another project's command may be running."""
        running = [
            other
            for tracker in _trackers.values()
            if tracker is not self and os.path.commonpath([tracker.root, path]) in (tracker.root, path)
            for other in tuple(tracker._claims)
            if other.commands and other.owner.session != claim.owner.session
        ]
        for other in running:
            other.doubt = _OTHERS
            if path == self.root:
                claim.doubt = _OTHERS

    @contextlib.contextmanager
    def _failing(self) -> Iterator[None]:
        """After a failure the index is unusable until the next snapshot, and the turns that relied on it are told."""
        try:
            yield
        except Exception as error:
            self._discard_index()
            for claim in self._claims:
                claim.problem = claim.problem or ("" if isinstance(error, Abandoned) else described(error))

    def _discard_index(self) -> None:
        project, self._project = self._project, None
        if project:
            project.watch.close()

    async def shut_down(self) -> None:
        await self.run(self.close)
        self._thread.shutdown(wait=False)


def _is_older(change: Change, since: float) -> bool:
    """Whether what is at the path was moved there, so that deleting it might delete the only copy."""
    if change.after.inode and change.after.inode != change.before.inode:
        with contextlib.suppress(OSError):
            return (born_at(change.path) or since) < since
    return False


def described(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        return f"{explain(error)}."
    _logger.error("a snapshot failed", exc_info=error)
    return f"An internal error: {error!r}."


_trackers: dict[tuple[Path, Path], Tracker] = {}


@contextlib.asynccontextmanager
async def tracking(workspace: Workspace) -> AsyncIterator[Tracker]:
    key = workspace.data, workspace.project
    tracker = _trackers[key] = _trackers.get(key) or Tracker(workspace)
    tracker.users += 1
    try:
        yield tracker
    finally:
        tracker.users -= 1
        if not tracker.users:
            del _trackers[key]
            with anyio.CancelScope(shield=True):
                await tracker.shut_down()
