"""One piece of work that a child does for its parent, from the message to the outcome."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon.family import Guard, Outcome
from mendcode.daemon.family import OPEN_ERRANDS, strictest_mode
from mendcode.daemon.feed import Feed
from mendcode.daemon.inbox import Caller
from mendcode.protocol.events import OWN_WORK, Event, Usage, add_usage, message_text, seconds_between, tokens_in
from mendcode.store.database import StoreError
from mendcode.store.sessions import now
from mendcode.system.errors import NotFoundError, UserError
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.daemon.session import Session
    from mendcode.daemon.sessions import Sessions

_PARENTS_FLAGS = ("engine", "model", "effort", "fast", "capUsd", "capTokens")
_LINE_WIDTH, _SUMMARY_WIDTH = 200, 300
_CUT_OFF = "The daemon stopped before it was done."
_logger = logging.getLogger(__name__)


def caller_for(child: Session, caller: Caller, mode: str) -> Caller:
    """The parent's caller as a child gets it. A flag outranks an option, so the child's own mode is folded in."""
    flags = {key: value for key, value in caller.flags.items() if key not in _PARENTS_FLAGS}
    flags["permissionMode"] = strictest_mode(mode, child.options.get("permissionMode"))
    return caller._replace(flags=flags, ceiling=None)


class Errand:
    """Make it in the same step of the event loop as the child gets its message."""

    def __init__(
        self,
        parent: Session,
        child: Session,
        feature: str | None,
        *,
        call: str | None = None,
        on_end: Callable[[Outcome], Awaitable[None]] | None = None,
        is_users: bool = False,
        is_quiet: bool = False,
        guard: Guard | None = None,
    ) -> None:
        self.guard = guard
        self.parent, self.child, self.feature, self.is_users = parent, child, feature, is_users
        self.is_awaited = not (on_end or is_users)
        self.joiners = 0
        self.after = parent.feed.last_seq
        self._call, self._on_end, self._is_quiet = call, on_end, is_quiet
        self._turn, self._started = parent.turn_started_at, now()
        self.who = {"session": child.id, "role": child.options.get("role", "child")}
        self.who["title"] = parent.sessions.records.find(child.id).title
        self._doing = self._answer = ""
        self._is_writing = self.is_cancelled = False
        self._calls = self._tokens = 0
        self._usage: Usage = {}
        self._end: Event = {"status": "interrupted"}
        record = {"parent": parent.id, "isUsers": is_users, **self.who}
        self._record = parent.services.store.shelves.add(*OPEN_ERRANDS, record, None)
        parent.family.errands[child.id] = child.family.errand = self
        child.feed.listener = self._note
        # It must not inherit the call that started it, or the child's work would pass for part of that call.
        self.task = asyncio.create_task(self._see_out(), context=contextvars.Context())
        parent.family.announce()
        parent.on_change()

    def cancel(self) -> None:
        self.is_cancelled = True
        self.child.interrupt(clear_queue=True)
        self.child.family.cancel(spares_users=False)

    def follow_mode(self, *, was_chosen: bool) -> None:
        if was_chosen:
            self.child.caller = caller_for(self.child, self.child.caller, self.parent.mode)
        with contextlib.suppress(UserError):  # its next turn reports broken settings
            self.child.refresh()
        if was_chosen:
            self.child.family.pass_mode_on(was_chosen=True)

    def progress(self) -> dict[str, Any]:
        is_waiting = self.child.state == "waiting" or bool(self.child.feed.relayed)
        doing = one_line(self._doing.rstrip().rpartition("\n")[2], _LINE_WIDTH)
        counts = {"calls": self._calls, "tokens": self._tokens, "startedAt": self._started}
        return {**self.who, "call": self._call, "isWaiting": is_waiting, "doing": doing, **counts}

    def _note(self, event: Event) -> None:
        match event["type"]:
            case "text.delta":
                self._doing = ((self._doing if self._is_writing else "") + event["text"])[-4 * _LINE_WIDTH :]
                self._is_writing = True
            case "tool.started":
                self._doing, self._is_writing = f"{event['name']} {event['summary']}", False
            case "model.retrying":
                self._doing, self._is_writing = f"Retrying: {event['text']}", False
            case "assistant.message":
                self._answer, self._is_writing = message_text(event["blocks"]).strip() or self._answer, False
                self._tokens += tokens_in(event.get("usage", {}))
            case "tool.finished":
                self._calls += 1
                if event.get("refused", {}).get("needsApproval") and not self.is_users:
                    self._pass_on(event | {"type": "child.refused", "from": self.who})
            case "child.refused":
                self._pass_on(event)
            case "turn.finished":
                self._end = event
                self._usage = add_usage(self._usage, event["usage"]) if event["usage"] else self._usage
            case "request.opened" | "request.closed":
                self._doing, self._is_writing = event.get("text", self._doing), False
                self._relay(event)
        self.parent.family.note_progress()

    def _pass_on(self, event: Event) -> None:
        """Live only, since the child's log has it."""
        self.parent.feed.broadcast({key: value for key, value in event.items() if key != "seq"})

    def _relay(self, event: Event) -> None:
        relayed = event | {"from": event.get("from", self.who), "call": self._call}
        effects = event.get("effects")
        if effects and effects["command"] is not None and self.child.directory != self.parent.directory:
            relayed["effects"] = effects | {"directory": effects["directory"] or str(self.child.directory)}
        self._pass_on(relayed)

    async def _see_out(self) -> Outcome:
        parent, child = self.parent, self.child
        try:
            await self._until_done()
            child.feed.listener = None
            end, seconds = self._end, seconds_between(self._started, now())
            facts = self._answer, end.get("error", ""), self._usage, seconds, self._calls
            outcome = Outcome(child.id, end["status"], *facts, end.get("errorKind", ""))
            await self._report(outcome)
            return outcome
        finally:
            child.feed.listener = child.family.errand = None
            del parent.family.errands[child.id]
            for request in list(parent.feed.relayed.values()):  # if the child's log could not close them
                if request["from"]["session"] == child.id:
                    parent.feed.broadcast({"type": "request.closed", "request": request["request"], "answer": None})
            parent.family.announce()
            child.on_change()
            parent.on_change()

    async def _until_done(self) -> None:
        """Its commands end with it, since each would wake it for a turn that nobody waits for."""
        child = self.child
        while True:
            if self.is_cancelled:
                self.cancel()
            await child.until_idle()
            await child.family.until_ended()
            jobs = [work for work in child.background.listed() if self.is_cancelled or work.kind != OWN_WORK]
            if child.state == "idle" and not jobs:
                return
            if child.state == "idle":
                await asyncio.gather(*(child.background.stop(work.id) for work in jobs))
                await child.background.cancel(work for work in jobs if work in child.background.tasks)

    async def _report(self, outcome: Outcome) -> None:
        parent = self.parent
        is_of_turn = not self.is_users and parent.state != "idle" and parent.turn_started_at == self._turn
        event = _ended(self.who, outcome.status, outcome.error or outcome.text)
        event |= {"usage": outcome.usage, "seconds": outcome.seconds, "calls": outcome.calls}
        marks = {"ofTurn": is_of_turn, "isAwaited": self.is_awaited, "isQuiet": self._is_quiet}
        event |= {key: True for key, holds in marks.items() if holds}
        with contextlib.suppress(StoreError):  # the parent's own next write reports it
            parent.feed.append(event)
        try:
            if self._on_end:
                await self._on_end(outcome)
        except Exception:
            _logger.exception("%s could not take the outcome of a child", self.feature)
        with contextlib.suppress(StoreError):
            parent.services.store.shelves.remove(*OPEN_ERRANDS, self._record)


def _ended(who: dict[str, Any], status: str, said: str) -> Event:
    text = f"The {who['role']} child “{who['title']}” ({who['session']}): {status}"
    named = {"child": who["session"], "role": who["role"], "title": who["title"]}
    return {"type": "child.ended", **named, "status": status, "text": text, "summary": one_line(said, _SUMMARY_WIDTH)}


def close_cut_off(sessions: Sessions, records: list[dict[str, Any]]) -> None:
    """Tell each parent of the children that a killed daemon left at work."""
    services = sessions.services
    for record in reversed(records):
        who = record["value"]
        with contextlib.suppress(NotFoundError):
            feed = Feed(services.store, sessions.records.find(who["parent"]), services.secrets)
            feed.append(event := _ended(who, "interrupted", _CUT_OFF))
            if not who["isUsers"]:
                text = f"{event['text']}. {_CUT_OFF} No report will come. Its work so far is saved, and can be resumed."
                feed.append({"type": "context.added", "source": "children", "text": text, "deferred": True})
        services.store.shelves.remove(*OPEN_ERRANDS, record["id"])
