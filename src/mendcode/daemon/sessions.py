"""The sessions that are in memory. One is loaded when it is used, and dropped once it has been idle."""

import asyncio
import contextlib
import gc
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import anyio.lowlevel
import anyio.to_thread

from mendcode.api.daemon.place import SessionFacts
from mendcode.daemon.background import Work
from mendcode.daemon.capabilities import facts_of
from mendcode.daemon.family import OPEN_ERRANDS
from mendcode.daemon.feed import Feed
from mendcode.daemon.inbox import Caller
from mendcode.daemon.loaders import code_in_use
from mendcode.daemon.permissions import MODES
from mendcode.daemon.services import Services
from mendcode.daemon.session import Session
from mendcode.daemon.standing import stored_caller
from mendcode.store.database import StoreError
from mendcode.store.search import snippet
from mendcode.store.sessions import SessionRecord
from mendcode.store.vault import Holder
from mendcode.system.encrypted import MissingKeyError
from mendcode.system.errors import NotFoundError, UserError

_SCRATCH_SECONDS = 7 * 24 * 3600
_COLLECT_SECONDS = 1  # one collection serves all that leave meanwhile
_STOPPED = "The daemon was stopped or restarted during this turn. Send a message to go on."
_CRASHED = "The daemon ended unexpectedly during this turn. What was finished is kept; send a message to go on."
_logger = logging.getLogger(__name__)


class Sessions:
    def __init__(self, services: Services, on_change: Callable[[], None]) -> None:
        self.services = services
        self._store = services.store
        self.records = services.store.sessions
        self._on_change = on_change
        self.loaded: dict[str, Session] = {}
        self._changed: dict[str, Session] = {}  # since they were last seen to be idle
        self._collection: asyncio.TimerHandle | None = None
        self._unloading: dict[str, asyncio.TimerHandle] = {}
        self._in_use: list[Session] = []
        self._deleting: list[str] = []
        self._leaving: dict[Session, asyncio.Task[None]] = {}
        services.sessions = self

    def load(self, name: str) -> Session:
        record = self._store.sessions.find(name)
        if record.id not in self.loaded:
            if record.id in self._deleting:  # work that began now would outlive it
                raise NotFoundError(f"The session {record.id} is being deleted.")
            caller = Caller(os.environ, {})
            self.loaded[record.id] = Session(self, self.services, record, caller)
            self.changed(record.id)
        return self.loaded[record.id]

    def named_in(self, params: Mapping[str, Any]) -> Session | None:
        return self.load(params["session"]) if "session" in params else None

    @contextlib.contextmanager
    def using(self, name: str) -> Iterator[Session]:
        """A session that stays loaded across awaits."""
        session = self.load(name)
        self._in_use.append(session)
        try:
            yield session
        finally:
            self._in_use.remove(session)
            self.changed(session.id)

    def changed(self, name: str) -> None:
        """Something changed in a session: start its idle time again."""
        if timer := self._unloading.pop(name, None):
            timer.cancel()
        if session := self.loaded.get(name):
            self._changed[name] = session
            settings = session.workspace.settings if session.is_prepared else self.services.catalog.defaults
            delay = settings["daemon"]["unloadAfterSeconds"]
            self._unloading[name] = asyncio.get_running_loop().call_later(delay, self._unload_if_idle, session)
        self._on_change()

    def at_work(self) -> dict[str, Session]:
        """Those that are not idle, found without looking at the hundreds of children that may have ended."""
        self._changed = {
            name: session
            for name, session in self._changed.items()
            if name in self.loaded and {session.activity, session.family.own_activity} != {"idle"}
        }
        return self._changed

    def _unload_if_idle(self, session: Session) -> None:
        del self._unloading[session.id]
        if self._is_unused(session) and session not in self._leaving:
            self._leaving[session] = asyncio.create_task(self._unload(session))

    def _is_unused(self, session: Session) -> bool:
        is_used = session.feed.subscribers or session in self._in_use or session.background.tasks
        return session.activity == "idle" and not (is_used or session.family.errand)

    async def _unload(self, session: Session) -> None:
        last_turn = session.turn_started_at
        try:
            await session.hooks.before_unload()
        finally:
            del self._leaving[session]
        if session.turn_started_at != last_turn:  # so the hooks are due again
            self.changed(session.id)
        elif self._is_unused(session) and self.loaded.get(session.id) is session:
            if timer := self._unloading.pop(session.id, None):
                timer.cancel()
            del self.loaded[session.id]
            # Its parts refer to one another, and an idle daemon would not reach a full collection by itself.
            if not self._collection:
                self._collection = asyncio.get_running_loop().call_later(_COLLECT_SECONDS, self._collect)

    def _collect(self) -> None:
        self._collection = None
        gc.collect()

    def describe(self, record: SessionRecord) -> dict[str, Any]:
        session = self.loaded.get(record.id)
        return {
            "id": record.id,
            "title": record.title,
            "cwd": record.cwd,
            "state": session.state if session else "idle",
            "model": None,
            **record.options,
            **record.marks,
            "createdAt": record.created,
            "updatedAt": record.updated,
            "lastSeq": record.last_seq,
            "parent": record.parent,
            "forkedAt": record.forked_at,
            **({"childOf": record.child_of} if record.child_of else {}),
        }

    def facts(self, record: SessionRecord) -> SessionFacts:
        session = self.loaded.get(record.id)
        return facts_of(record)._replace(state=session.activity if session else "idle")

    async def search(
        self, query: str, limit: int, is_wanted: Callable[[SessionRecord], bool], cwd: str | None = None
    ) -> list[tuple[SessionRecord, int, str]]:
        """Each session with its best event and a snippet. A `cwd` that all are in makes it faster."""
        store, found = self._store, dict[str, tuple[SessionRecord, int, str]]()
        hits = await self.services.slow_read(lambda: store.search.best_hits(query))
        if cwd is not None:
            owners = store.sessions.owners_for(cwd)
            hits = [hit for hit in hits if hit[0] in owners]
        for owner, seq in hits:
            if len(found) >= limit:
                break
            for record in store.sessions.sharing(owner, seq):
                if record.id not in found and is_wanted(record):
                    [event] = store.events.page(store.sessions.whole_spans(record.key), after=seq - 1, limit=1)
                    found[record.id] = record, seq, snippet(event, query)
        return list(found.values())[:limit]

    def share_hidden(self, source: str, target: str) -> None:
        vault = self.services.vault
        vault.put(Holder("session", target), vault.contents().get(Holder("session", source), {}))

    def fork(self, parent: SessionRecord, at: int, *, as_child: bool = False) -> SessionRecord:
        if at < parent.last_seq:
            spans = self._store.sessions.whole_spans(parent.key)
            moves = self._store.events.page(spans, after=at, limit=1, types=["session.moved"])
            cwd = moves[0]["from"] if moves else parent.cwd
            parent = parent._replace(cwd=cwd, options=self._store.events.options_at(spans, at))
        self.services.vault.contents()  # which fails without its key, before anything is made
        # A fork of a child is the user's own session.
        options = {key: value for key, value in parent.options.items() if key not in ("role", "bounds")}
        record = self._store.sessions.fork(parent._replace(options=options), at)
        self.share_hidden(parent.id, record.id)
        Feed(self._store, record, self.services.secrets).settle({"isHandedOn": True} if as_child else {})
        return self._store.sessions.find(record.id)

    async def delete(self, record: SessionRecord) -> None:
        if session := self.loaded.get(record.id):
            await self._close(session)
            if errand := session.family.errand:
                await asyncio.wait([errand.task])
            session.feed.broadcast({"type": "session.deleted"})
            self.loaded.pop(record.id, None)
            self.changed(record.id)
        self._deleting.append(record.id)
        try:
            for child in self.records.children(record.id):
                await self.delete(child)
        finally:
            self._deleting.remove(record.id)
        vault, holder = self.services.vault, Holder("session", record.id)
        with contextlib.suppress(MissingKeyError):  # then nobody can read them
            vault.remove(holder, vault.contents().get(holder, ()))
        self._store.shelves.clear(record.id)
        self._store.sessions.mark_deleted(record.key)
        await anyio.to_thread.run_sync(shutil.rmtree, self.services.data.scratch / record.id, True)
        data = self.services.data.root
        for feature, forget in self.services.loaders.after_delete():
            try:
                await forget(data, record.id)
            except Exception:
                _logger.exception("%s could not remove its data of a deleted session", feature)
        for _ in self._store.events.purge():
            await anyio.lowlevel.checkpoint()

    def recover(self) -> list[str]:
        """Finish what the last daemon left undone. Returns warnings: on a full disk, reading must still work."""
        self.services.watchdog.end_leftovers()
        _prune(self.services.data.scratch)
        try:
            for record in self._store.sessions.unsettled():
                Feed(self._store, record, self.services.secrets).settle({"error": _CRASHED})
            if cut_off := self._store.shelves.entries(*OPEN_ERRANDS):
                from mendcode.daemon.errands import close_cut_off

                close_cut_off(self, cut_off)
            self._store.sessions.drop_drafts()
            for _ in self._store.events.purge():
                pass
        except StoreError as error:
            return [str(error)]
        return []

    async def resume_standing(self) -> None:
        """Take up the standing work that the last daemon left."""
        for name, feature, stored in self._store.standing.all():
            try:
                with self.using(name) as session:
                    if not _has_standing(session, feature):
                        await _resume(session, feature, stored)
            except (UserError, OSError):  # its settings may be mended before the next start
                _logger.exception("the work of %s in session %s could not be taken up", feature, name)

    async def reload(self) -> None:
        """Apply changed settings now, not at each session's next turn, and close what they switch off."""
        in_use: set[tuple[str, str]] = set()
        for session in list(self.loaded.values()):
            if session.is_prepared:
                with contextlib.suppress(UserError):  # one project's broken file is reported by its own next turn
                    session.refresh()
                await session.close_switched_off()
                in_use |= code_in_use(session.workspace)
        self.services.loaders.built_in.keep_only(in_use)
        await self.services.workers.stop_switched_off(in_use)

    async def close(self) -> None:
        await asyncio.gather(*(self._close(session, _STOPPED) for session in list(self.loaded.values())))

    async def _close(self, session: Session, why: str = "") -> None:
        await asyncio.gather(session.close(why), *filter(None, [self._leaving.get(session)]))


async def _resume(session: Session, feature: str, stored: Mapping[str, Any]) -> None:
    if not session.is_prepared:
        session.caller, earlier = stored_caller(stored), stored["flags"]["permissionMode"]
        session.prepare()
        # A flag that loosened the mode ended with its command; one that tightened it still holds.
        if MODES.index(earlier) < MODES.index(session.mode):
            session.caller = session.caller._replace(flags={**session.caller.flags, "permissionMode": earlier})
            session.prepare()
    if feature in session.workspace.features:
        await session.hooks.after_restart(feature)
    if not _has_standing(session, feature):
        session.standing.settle(feature)


def _has_standing(session: Session, feature: str) -> bool:
    return any(work.standing and work.feature == feature for work in session.background.tasks)


def work_of(session: Session) -> list[Work]:
    return session.background.listed()


def _prune(scratch: Path) -> None:
    """Saved command output is a cache. Conversations are never pruned."""
    for folder in scratch.glob("*/"):
        if folder.stat().st_mtime < time.time() - _SCRATCH_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
