"""The kernel's side of `api.daemon.others.Others`."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from mendcode.api.daemon.others import Hit, Sent
from mendcode.api.daemon.place import SessionFacts
from mendcode.daemon.inbox import Caller, Input
from mendcode.daemon.standing import restrictions
from mendcode.loader.schema import check_flags
from mendcode.protocol.events import Event
from mendcode.protocol.methods import FEATURE_FLAGS
from mendcode.store.sessions import SessionRecord
from mendcode.system.errors import NotFoundError, UserError
from mendcode.system.paths import main_checkout, project_root
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.daemon.scope import Scope
    from mendcode.daemon.session import Session

_SETTINGS = "MENDCODE_"  # how the variables start that choose a mode, a cap and the like
_MAX_WAITING = 10  # messages from other sessions, in one queue
_MOMENT_SECONDS = 0.25


class Others:
    def __init__(self, session: Session, scope: Scope, feature: str) -> None:
        self._session, self._scope, self._feature = session, scope, feature
        self._sessions = session.sessions
        self._home = main_checkout(scope.workspace.project), scope.workspace.area
        self._is_near: dict[str, bool] = {}

    def newest(self, limit: int) -> list[SessionFacts]:
        records = (each for each in self._sessions.records.newest(only="top") if each.title and self._is_other(each))
        return [self._sessions.facts(record) for record in itertools.islice(records, limit)]

    def find(self, session: str) -> SessionFacts:
        return self._sessions.facts(self._record(session))

    async def search(self, query: str, limit: int, only: str | None = None) -> list[Hit]:
        wanted = only and self._record(only).id
        hits = await self._sessions.search(
            query, limit, lambda each: wanted in (None, each.id) and self._is_other(each)
        )
        return [Hit(self._sessions.facts(record), seq, snippet) for record, seq, snippet in hits]

    def page(self, session: str, types: Sequence[str], before: int | None, limit: int) -> list[Event]:
        store, record = self._session.services.store, self._record(session)
        end = record.last_seq + 1 if before is None else min(before, record.last_seq + 1)
        return store.events.page(store.sessions.spans(record.key), before=end, limit=limit, newest=True, types=types)

    def create(self, title: str, options: Mapping[str, Any]) -> str:
        checked = check_flags(self._session.loader.catalog.schema, options)
        session = self._sessions.load(self._sessions.records.create(str(self._session.directory), "").id)
        self._sessions.share_hidden(self._session.id, session.id)
        session.caller = self._caller()
        session.configure(checked)
        session.feed.append({"type": "session.renamed", "title": one_line(title, 200)})
        return session.id

    @contextlib.contextmanager
    def reach(self, session: str) -> Iterator[Scope]:
        with self._using(session) as other:
            yield other.scope(self._feature)

    def post(self, session: str, event: Event) -> None:
        self._sessions.load(self._record(session).id).feed.append(event)

    def send(self, session: str, text: str, summary: str) -> Sent:
        if any(self._scope.workspace.bounds):
            raise UserError("This turn is read-only or has only some tools, so it cannot set another session to work.")
        with self._using(session) as other:
            if other.family.parent:
                raise UserError(f"That is a child session, which works only for its parent, {other.family.parent}.")
            if not other.directory.is_dir():
                raise UserError(f"That session's directory, {other.directory}, no longer exists.")
            if sum(bool(item.sender) for item in other.inbox.waiting()) >= _MAX_WAITING:
                raise UserError(f"{_MAX_WAITING} messages already wait for that session. Let it answer those first.")
            item = Input(text, self._caller_in(other), source=self._feature, sender=self._session.id, summary=summary)
            after = other.feed.last_seq
            other.submit(item)
            return Sent(item.id, after)

    def is_pending(self, session: str, message: str | None) -> bool:
        if not (other := self._loaded(session)):
            return False
        if message is None:
            return other.activity != "idle" or bool(other.inbox)
        is_running = other.state != "idle" and message in other.turn_inputs
        return is_running or any(item.id == message for item in other.inbox.waiting())

    async def next_end(self, session: str) -> None:
        other = self._loaded(session)
        with anyio.move_on_after(_MOMENT_SECONDS):
            await (other.turn_ended.wait() if other and other.state != "idle" else anyio.sleep_forever())

    def withdraw(self, session: str, message: str) -> bool:
        if not (other := self._loaded(session)):
            return False
        for item in other.inbox.waiting():
            if item.id == message:
                other.inbox.remove(item)
                return True
        return other.turn_inputs == [message] and other.interrupt(clear_queue=False, spares_earlier_children=True)

    def interrupt(self, session: str) -> bool:
        other = self._loaded(session)
        return bool(other and other.interrupt(clear_queue=False))

    def _loaded(self, session: str) -> Session | None:
        return self._sessions.loaded.get(self._record(session).id)

    def _caller_in(self, other: Session) -> Caller:
        """Its own choices stand. The environment is the sender's, since an unloaded session has lost its keys."""
        sender = self._scope.caller
        flags = restrictions(self._scope.workspace.settings)
        environment = {name: value for name, value in sender.environment.items() if not name.startswith(_SETTINGS)}
        environment |= {name: value for name, value in other.caller.environment.items() if name.startswith(_SETTINGS)}
        ceiling = self._scope.workspace.settings["permissionMode"]
        caller = sender._replace(environment=environment, flags=flags, ceiling=ceiling)
        if self._feature not in other.workspace_for(caller._replace(flags={**other.caller.flags, **flags})).features:
            raise UserError(f"That session has `{self._feature}` switched off, so it takes no messages.")
        return caller

    def _caller(self) -> Caller:
        caller = self._scope.caller
        flags = {key: caller.flags[key] for key in FEATURE_FLAGS if key in caller.flags}
        return caller._replace(flags=flags, ceiling=None)

    @contextlib.contextmanager
    def _using(self, session: str) -> Iterator[Session]:
        with self._sessions.using(self._record(session).id) as other:
            if not other.is_prepared:
                other.caller = self._caller()
                other.prepare()
            yield other

    def _record(self, session: str) -> SessionRecord:
        with contextlib.suppress(NotFoundError):
            if (record := self._sessions.records.find(session)).id == self._session.id:
                raise UserError("That is this session itself.")
            # The worktrees of a bare repository count as separate projects, but a child in one is still family.
            ancestors = [each.id for each in self._session.family.ancestors()]
            if record.child_of == self._session.id or record.id in ancestors or self._is_other(record):
                return record
        raise NotFoundError(f"This project has no session {one_line(session, 64)!r}.")

    def _is_other(self, record: SessionRecord) -> bool:
        if record.cwd not in self._is_near:
            directory, caller = Path(record.cwd), self._scope.caller
            is_near = main_checkout(project_root(directory, caller.environment.get("HOME"))) == self._home[0]
            self._is_near[record.cwd] = is_near and self._session.services.area(directory, caller) == self._home[1]
        return self._is_near[record.cwd] and record.id != self._session.id
