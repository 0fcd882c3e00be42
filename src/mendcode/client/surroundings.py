"""What a terminal shows besides its own session: the branch, the other sessions, and the docks."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import Room, SessionRow
from mendcode.client.link import unless_stopped
from mendcode.protocol.rpc import PROTOCOL_VERSION
from mendcode.system.checkout import branch
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.client.workbench import Workbench

_LISTED_SESSIONS = 40


class Surroundings:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._sessions: list[dict[str, Any]] = []
        self._shelved: dict[str, Any] = {}
        self.activity: dict[str, str] = {}
        self.children: dict[str, dict[str, str]] = {}  # those of any session that are at work
        self.branch = self._read_branch()

    def _read_branch(self) -> str:
        workbench = self._workbench
        return "" if workbench.remote else branch(workbench.chat.directory, workbench.environment.get("HOME"))

    async def _read_activity(self) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
        if not self._workbench.remote:
            status = await self._workbench.daemon.call("daemon.status")
            return status["activity"], status["children"]
        seen = (await self._workbench.daemon.call("hello", protocol=PROTOCOL_VERSION, terminal=True))["activity"]
        return seen["sessions"], seen["children"]

    @property
    def _docks(self) -> dict[str, Any]:
        return self._workbench.preferences.catalog.terminal["docks"]

    async def refresh(self) -> None:
        with unless_stopped():
            await self._fetch()

    async def _fetch(self) -> None:
        workbench = self._workbench
        self.branch = self._read_branch()
        where = {"cwd": str(workbench.chat.directory), "only": "current"}
        if parent := workbench.chat.child_of:  # a child may be in a worktree, where no other session is
            with contextlib.suppress(UserError):
                where["cwd"] = (await workbench.daemon.call("session.get", session=parent))["cwd"]
        listed = await workbench.daemon.call("session.list", **where, limit=_LISTED_SESSIONS)
        self._sessions = [session for session in listed if session["title"]]
        before, now = self.activity, await self._read_activity()
        if self.activity is before:  # else a notification has come, which may be newer than the answer
            self.activity, self.children = now
        for dock in self._docks.values():
            if "shelf" in dock and workbench.preferences.states[dock["feature"]].on:
                records = await workbench.shelf(dock["shelf"]).list(1)
                self._shelved[dock["shelf"]] = records[0]["value"] if records else None

    def shelf_changed(self, name: str) -> None:
        if any(dock.get("shelf") == name for dock in self._docks.values()):
            self._workbench.spawn(self.refresh())

    def note_activity(self, activity: dict[str, str], children: dict[str, dict[str, str]]) -> None:
        before, self.activity, self.children = self.activity, activity, children
        workbench, known, others = self._workbench, {session["id"] for session in self._sessions}, self.elsewhere()
        if any(state == "waiting" != before.get(name) for name, state in others.items() if name in known):
            workbench.screen.alert("Another session needs your answer")
        if others.keys() - known - before.keys() and workbench.is_ready.is_set():
            workbench.spawn(self._refresh_soon())
        workbench.screen.changed()

    async def _refresh_soon(self) -> None:
        await asyncio.sleep(0.1)  # the new session may be this terminal's own, whose first request comes first
        await self.refresh()

    def elsewhere(self) -> dict[str, str]:
        """The other sessions that are not idle. A parent stands for its children."""
        chat = self._workbench.chat
        is_alike = self.activity.get(chat.child_of or "") == self.activity.get(chat.id or "")
        own = {chat.id, chat.child_of if is_alike else None}
        return {name: state for name, state in self.activity.items() if name not in own and name not in self.children}

    def sessions(self, *, with_children: bool = False) -> list[SessionRow]:
        chat, rows = self._workbench.chat, list[SessionRow]()
        for each in self._sessions:
            name, updated = each["id"], each["updatedAt"] / 1000
            title, state = chat.title if name == chat.id else each["title"], self.activity.get(name, "idle")
            rows.append(
                SessionRow(name, title, state, updated, name == chat.id, bool(each["parent"]), "pinned" in each)
            )
            rows += self._below(name, 1) if with_children else ()
        return rows

    def _below(self, parent: str, depth: int) -> Iterator[SessionRow]:
        """The children at work, and the one that is open."""
        chat = self._workbench.chat
        titles = {name: child["title"] for name, child in self.children.items() if child["of"] == parent}
        for name, title in (titles | ({chat.id: chat.title} if chat.id and chat.child_of == parent else {})).items():
            yield SessionRow(name, title, self.activity.get(name, "idle"), 0, name == chat.id, depth=depth)
            yield from self._below(name, depth + 1)

    def dock_rows(self, room: Room) -> Iterator[Row]:
        """A dock's feature is imported only once there is something to show."""
        preferences = self._workbench.preferences
        for dock in self._docks.values():
            for value in self._docked(dock):
                if value and preferences.states[dock["feature"]].on:
                    yield from self._workbench.entry(dock["entry"])(value, room)

    def _docked(self, dock: dict[str, Any]) -> list[Any]:
        chat = self._workbench.chat
        if "event" not in dock and "shelf" not in dock:
            is_known = self._workbench.daemon.state == "connected"
            return [each.get("details") for each in chat.state.background if is_known and each["kind"] == dock["work"]]
        value = chat.latest.get(dock["event"]) if "event" in dock else self._shelved.get(dock["shelf"])
        return [value | {"isAtWork": chat.state.has_work(dock["work"])} if value and "work" in dock else value]
