"""Making children and setting them to work: the kernel's side of `api.daemon.family.Children`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from mendcode.api.daemon import Workspace
from mendcode.api.daemon.family import MAX_AT_WORK, MAX_DEPTH, Brief, Guard, Outcome
from mendcode.api.daemon.place import SessionFacts
from mendcode.daemon.engines import engine_for, with_choice
from mendcode.daemon.errands import Errand, caller_for
from mendcode.daemon.family import BRIEFED
from mendcode.daemon.inbox import Input
from mendcode.daemon.loaders import loader_of
from mendcode.loader.schema import check_flags
from mendcode.store.sessions import SessionRecord
from mendcode.system.errors import NotFoundError, UserError
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.daemon.scope import Scope
    from mendcode.daemon.session import Session

_INHERITED = ("engine", "model", "effort", "fast")
_TITLE_WIDTH = 80


def options_of(workspace: Workspace, brief: Brief) -> dict[str, Any]:
    """A child's own options, from its parent's workspace. Raises `UserError` if it could not run with them."""
    loader = loader_of(workspace)
    own = check_flags(loader.catalog.schema, brief.options)
    options = {key: workspace.settings[key] for key in _INHERITED if key in workspace.settings} | own
    chosen = with_choice(loader, workspace, own) if own.keys() & {"engine", "model"} else workspace
    options["engine"] = chosen.settings["engine"]
    options["model"] = engine_for(loader, chosen)[1].choose_model(chosen)
    return options | {"role": brief.role, "bounds": workspace.bounds.within(brief.bounds)._asdict()}


def check_room(parent: Session, count: int = 1) -> None:
    if len(list(parent.family.ancestors())) >= MAX_DEPTH:
        raise UserError(f"Child sessions go {MAX_DEPTH} levels deep at most. Do this from a session higher up.")
    top = [parent, *parent.family.superiors()][-1]
    if (at_work := top.family.count_at_work()) + count > MAX_AT_WORK:
        raise UserError(f"{at_work} child sessions are at work, and {MAX_AT_WORK} is the limit. Let some end first.")


def create(parent: Session, workspace: Workspace, brief: Brief) -> Session:
    sessions, options = parent.sessions, options_of(workspace, brief)
    own = sessions.records.find(parent.id)
    if brief.is_fork:
        record = _fork(parent, own)
        options["cacheKey"] = workspace.settings.get("cacheKey", parent.id)
    else:
        record = sessions.records.create(str(brief.directory or parent.directory), "")
        sessions.share_hidden(parent.id, record.id)
    sessions.records.adopt(own.key, record.key)
    child = sessions.load(record.id)
    child.caller = parent.caller._replace(environment=workspace.environment, flags={})
    child.configure(dict.fromkeys(child.options) | options)
    title = child.hidden.mask()(brief.title or brief.role)  # once cut, a key would not be recognised
    child.feed.append({"type": "session.renamed", "title": one_line(title, _TITLE_WIDTH)})
    child.feed.append({"type": BRIEFED, "text": brief.instructions})
    return child


def _fork(parent: Session, record: SessionRecord) -> SessionRecord:
    """Up to the latest reply, which is all that the request for it held."""
    store = parent.services.store
    replies = store.events.page(store.sessions.spans(record.key), limit=1, newest=True, types=["assistant.message"])
    if not replies:
        raise UserError("This session has made no request yet, so there is nothing to fork.")
    return parent.sessions.fork(record, replies[0]["seq"] - 1, as_child=True)


class Children:
    def __init__(self, session: Session, scope: Scope, feature: str) -> None:
        self._session, self._scope, self._feature = session, scope, feature

    def all(self) -> list[SessionFacts]:
        sessions = self._session.sessions
        return [sessions.facts(record) for record in sessions.records.children(self._session.id)]

    def at_work(self) -> list[str]:
        return [name for name, errand in self._session.family.errands.items() if errand.feature == self._feature]

    def is_waiting(self, child: str) -> bool:
        return bool((errand := self._session.family.errands.get(child)) and errand.child.activity == "waiting")

    def is_stopping(self, child: str) -> bool:
        return bool((errand := self._session.family.errands.get(child)) and errand.is_cancelled)

    def check(self, brief: Brief) -> str:
        return self.choices(brief)["model"]

    def choices(self, brief: Brief) -> dict[str, str]:
        options = options_of(self._scope.workspace, brief)
        return {key: options[key] for key in ("engine", "model", "effort") if options.get(key)}

    def check_room(self, count: int = 1) -> None:
        check_room(self._session, count)

    def create(self, brief: Brief) -> str:
        return create(self._session, self._scope.workspace, brief).id

    def relocate(self, child: str, directory: Path) -> None:
        if (session := self._idle(child)).directory != directory:
            session.enter(directory)

    async def run(self, child: str, text: str) -> Outcome:
        errand = self._send(child, text)
        try:
            await asyncio.wait([errand.task])
        except anyio.get_cancelled_exc_class():
            errand.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([errand.task])
        return errand.task.result()

    def start(
        self,
        child: str,
        text: str,
        on_end: Callable[[Outcome], Awaitable[None]],
        *,
        is_users: bool = False,
        is_quiet: bool = False,
    ) -> None:
        self._send(child, text, self._scope.in_present_mode(on_end), is_users=is_users, is_quiet=is_quiet)

    async def oversee(
        self, child: str, text: str, *, is_unattended: bool = False, guard: Guard | None = None
    ) -> Outcome:
        errand = self._send(child, text, is_users=True, is_quiet=True, is_unattended=is_unattended, guard=guard)
        try:
            await self.join(child)
        finally:
            if not errand.task.done():
                errand.cancel()
                with anyio.CancelScope(shield=True):
                    await asyncio.wait([errand.task])
        return errand.task.result()

    async def join(self, child: str) -> None:
        if errand := self._session.family.errands.get(child):
            errand.joiners += 1
            try:
                self._session.on_change()
                await asyncio.wait([errand.task])
            finally:
                errand.joiners -= 1

    async def stop(self, child: str) -> bool:
        session = self._own(child)
        if errand := session.family.errand:
            errand.cancel()
            await asyncio.wait([errand.task])
            return True
        was_at_work = session.cancel(clear_queue=True)
        await session.until_idle()
        return bool(await session.background.stop(None)) or was_at_work

    def _own(self, child: str) -> Session:
        if (record := self._session.sessions.records.find(child)).child_of != self._session.id:
            raise NotFoundError(f"The session {record.id} is not a child of this one.")
        return self._session.sessions.load(record.id)

    def _idle(self, child: str) -> Session:
        if (session := self._own(child)).state != "idle" or session.family.errand:
            raise UserError(f"The child session {session.id} is still at work. Let it end, or stop it, first.")
        return session

    def _send(
        self,
        name: str,
        text: str,
        on_end: Callable[[Outcome], Awaitable[None]] | None = None,
        *,
        is_users: bool = False,
        is_quiet: bool = False,
        is_unattended: bool = False,
        guard: Guard | None = None,
    ) -> Errand:
        parent, child, scope = self._session, self._idle(name), self._scope
        check_room(parent)
        if parent.is_closing or (parent.state == "stopping" and not is_users):
            raise UserError("The session is being stopped, so no child was started.")
        if not child.directory.is_dir():
            raise UserError(f"The child's directory, {child.directory}, no longer exists. Start a new one.")
        caller = caller_for(child, scope.caller, scope.workspace.settings["permissionMode"])
        caller = caller._replace(bounds=scope.workspace.bounds)  # which may be tighter than when the child was made
        caller = caller._replace(headless=caller.headless or is_unattended)
        parent.sessions.share_hidden(parent.id, child.id)
        child.submit(Input(text, caller, sender=None if is_users else parent.id))
        call, feature = scope.call_id, self._feature
        return Errand(
            parent, child, feature, call=call, on_end=on_end, is_users=is_users, is_quiet=is_quiet, guard=guard
        )
