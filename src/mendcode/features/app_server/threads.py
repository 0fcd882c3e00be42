"""The `thread/` methods. A thread is a session, under the same id."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mendcode import __version__
from mendcode.api.app_server import items, methods
from mendcode.api.client import CommandLine, UserError
from mendcode.features.app_server.open_turn import new_turn
from mendcode.features.app_server.setup import Setup
from mendcode.features.app_server.subscriptions import Followed, Subscriptions
from mendcode.features.app_server.timeline import Timeline
from mendcode.system.errors import NotFoundError, UsageError

Session = Mapping[str, Any]
_PAGE = 50


class Threads:
    def __init__(self, command: CommandLine, subscriptions: Subscriptions) -> None:
        self._subscriptions, self._link = subscriptions, subscriptions.link
        self.setup = Setup(command, subscriptions.link)

    def start(self, params: methods.Choices) -> methods.ThreadResponse:
        return self._open_new(self.setup.create(params), params, None)

    def resume(self, params: methods.ThreadResumeParams) -> methods.ThreadResponse:
        return self._open(self.session(params["threadId"]), params, with_turns=not params.get("excludeTurns"))

    def fork(self, params: methods.ThreadForkParams) -> methods.ThreadResponse:
        parent = self.session(params["threadId"])
        end = {"at": self._end_of(parent, turn)} if (turn := params.get("lastTurnId")) else {}
        fork = self._link.call("session.fork", session=parent["id"], **end)
        return self._open_new(fork, params, self._subscriptions.threads.get(parent["id"]))

    def read(self, params: methods.ThreadReadParams) -> methods.ThreadReadResponse:
        session = self.session(params["threadId"])
        turns = self._fold(session, keeps_turns=True)[1] if params.get("includeTurns") else []
        return {"thread": _thread(session, turns)}

    def page(self, params: methods.ThreadListParams) -> methods.ThreadListResponse:
        if (limit := params.get("limit") or _PAGE) < 0:
            raise UsageError("`limit` cannot be negative.")
        field = "createdAt" if params.get("sortKey") in (None, "created_at") else "updatedAt"
        is_descending, cursor = params.get("sortDirection") != "asc", params.get("cursor")
        if cursor and not cursor.partition(":")[0].isdigit():
            raise UsageError("`cursor` must be the `nextCursor` of an earlier page.")
        given = params.get("cwd") or []
        folders = {self.setup.directory(each) for each in ([given] if isinstance(given, str) else given)}
        term = (params.get("searchTerm") or "").casefold()
        # A cursor is a place in the order, so threads that come or go between two pages shift nothing.
        found = {
            f"{session[field]:015}:{session['id']}": session
            for session in ([] if params.get("archived") else self._link.call("session.list", only="top"))
            if term in session["title"].casefold() and (not folders or Path(session["cwd"]) in folders)
        }
        keys = [key for key in found if not cursor or (key < cursor if is_descending else key > cursor)]
        keys.sort(reverse=is_descending)
        data = [_thread(self._with_requests(found[key]), []) for key in keys[:limit]]
        return {"data": data, "nextCursor": keys[limit - 1] if len(keys) > limit else None}

    def session(self, thread: str) -> Session:
        session: Session = self._link.call("session.get", session=thread)
        if session["id"] != thread:  # the daemon takes a prefix, but the host would not know its thread's messages
            raise NotFoundError(f"There is no thread {thread!r}. Give the whole id, {session['id']}.")
        return session

    def followed(self, session: Session) -> Followed:
        known = self._subscriptions.threads.get(session["id"])
        return known or self._subscriptions.add(self._fold(session, keeps_turns=False)[0], self.setup.policy)

    def _with_requests(self, session: Session) -> Session:
        return self.session(session["id"]) if session["state"] == "waiting" else session

    def _open_new(self, session: Session, params: methods.Choices, parent: Followed | None) -> methods.ThreadResponse:
        try:
            response = self._open(session, params, with_turns=not params.get("excludeTurns"), parent=parent)
        except UserError:  # a refused request leaves no thread behind
            self._subscriptions.remove(session["id"])
            with contextlib.suppress(UserError):
                self._link.call("session.delete", session=session["id"])
            raise
        started: items.Thread = {**response["thread"], "turns": []}
        self._subscriptions.outbox.insert(0, {"method": "thread/started", "params": {"thread": started}})
        return response

    def _open(
        self, session: Session, params: methods.Choices, *, with_turns: bool, parent: Followed | None = None
    ) -> methods.ThreadResponse:
        timeline, turns = self._fold(session, keeps_turns=with_turns)
        policy = parent.policy if parent else self.setup.policy
        thread = self._subscriptions.threads.get(session["id"]) or self._subscriptions.add(timeline, policy)
        facts = self.setup.apply(thread, session, params)
        for warning in [*facts["warnings"], *filter(None, [facts["problem"]])]:
            thread.timeline.warn(warning)
        described = _thread({**self.session(session["id"]), "model": facts["model"]}, turns)
        return {
            "thread": described,
            "cwd": described["cwd"],
            "model": facts["model"] or "",
            "modelProvider": described["modelProvider"],
            "reasoningEffort": facts["effort"],
            "approvalPolicy": thread.policy.approval_in(facts["permissionMode"]),
            "approvalsReviewer": "user",
            "permissionMode": facts["permissionMode"],
            "sandbox": self.setup.sandbox(thread, params),
        }

    def _fold(self, session: Session, *, keeps_turns: bool) -> tuple[Timeline, list[items.Turn]]:
        first_move = next(self._link.events(session["id"], types=["session.moved"]), None)
        timeline, turns = Timeline(session["id"], first_move["from"] if first_move else session["cwd"]), []
        for event in self._link.events(session["id"]):
            if (turn := timeline.apply(event)) and keeps_turns:
                turns.append(turn)
        return timeline, turns + ([timeline.turn.so_far()] if timeline.turn and keeps_turns else [])

    def _end_of(self, session: Session, turn: str) -> int:
        current = None
        for event in self._link.events(session["id"], types=["turn.started", "turn.finished"]):
            if event["type"] == "turn.started":
                current = new_turn(event)["id"]
            elif current == turn:
                return int(event["seq"])
        raise NotFoundError(f"This thread has no finished turn {turn[:64]!r}. `thread/read` lists its turns.")


def _thread(session: Session, turns: list[items.Turn]) -> items.Thread:
    kinds = {request["kind"] for request in session.get("requests", ())}
    active: items.Active = {
        "type": "active",
        "activeFlags": ["waitingOnApproval" if kind == "approval" else "waitingOnUserInput" for kind in sorted(kinds)],
    }
    return {
        "id": session["id"],
        "sessionId": session["id"],
        "forkedFromId": session["parent"],
        "name": session["title"] or None,
        "preview": session["title"],
        "cwd": session["cwd"],
        "model": session["model"],
        "modelProvider": (session["model"] or "").partition("/")[0],
        "status": {"type": "idle"} if session["state"] == "idle" else active,
        "createdAt": session["createdAt"] // 1000,
        "updatedAt": session["updatedAt"] // 1000,
        "turns": turns,
        "cliVersion": __version__,
        "ephemeral": False,
        "projectId": None,
        "source": "unknown",
    }
