"""The kernel's side of `api.daemon.others.Others`."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon.context import SessionFacts
from mendcode.api.daemon.others import Hit
from mendcode.daemon.family import strictest_mode
from mendcode.daemon.inbox import Caller, Input
from mendcode.loader.schema import check_flags
from mendcode.store.sessions import SessionRecord
from mendcode.system.errors import NotFoundError, UserError
from mendcode.system.paths import main_checkout, project_root
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.daemon.scope import Scope
    from mendcode.daemon.session import Session

_SHARED_FLAGS = ("tier", "safeMode")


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

    async def search(self, query: str, limit: int) -> list[Hit]:
        hits = await self._sessions.search(query, limit, self._is_other)
        return [Hit(self._sessions.facts(record), seq, snippet) for record, seq, snippet in hits]

    def create(self, title: str, options: Mapping[str, Any]) -> str:
        checked = check_flags(self._session.services.loader.catalog.schema, options)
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

    def send(self, session: str, text: str, summary: str) -> str:
        with self._using(session) as other:
            if not other.directory.is_dir():
                raise UserError(f"That session's directory, {other.directory}, no longer exists.")
            mode = strictest_mode(self._scope.workspace.settings["permissionMode"], other.mode)
            # Its own choices stand. The environment is the sender's, since an unloaded session has lost its keys.
            flags = {**other.caller.flags, "permissionMode": mode}
            caller = self._scope.caller._replace(flags=flags, headless=self._scope.headless)
            item = Input(text, caller, source=self._feature, sender=self._session.id, summary=summary)
            other.submit(item)
            return item.id

    def is_waiting(self, session: str, message: str) -> bool:
        other = self._sessions.loaded.get(self._record(session).id)
        return bool(other and any(item.id == message for item in other.inbox.waiting()))

    async def next_end(self, session: str) -> None:
        if (other := self._sessions.loaded.get(self._record(session).id)) and other.state != "idle":
            await other.turn_ended.wait()

    def interrupt(self, session: str) -> bool:
        other = self._sessions.loaded.get(self._record(session).id)
        return bool(other and other.interrupt(clear_queue=False))

    def _caller(self) -> Caller:
        caller = self._scope.caller
        return caller._replace(flags={key: caller.flags[key] for key in _SHARED_FLAGS if key in caller.flags})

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
            if self._is_other(record):
                return record
        raise NotFoundError(f"This project has no session {one_line(session, 64)!r}.")

    def _is_other(self, record: SessionRecord) -> bool:
        if record.cwd not in self._is_near:
            directory, caller = Path(record.cwd), self._scope.caller
            is_near = main_checkout(project_root(directory, caller.environment.get("HOME"))) == self._home[0]
            self._is_near[record.cwd] = is_near and self._session.services.area(directory, caller) == self._home[1]
        return self._is_near[record.cwd] and record.id != self._session.id
