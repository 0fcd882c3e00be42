"""A session's place among its parent and children, and the limits that follow from it."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import Workspace
from mendcode.api.daemon.family import Bounds
from mendcode.daemon.decisions import MODES
from mendcode.daemon.inbox import Caller
from mendcode.daemon.loaders import loader_of
from mendcode.protocol.events import LIKE_A_TURN
from mendcode.store.sessions import SessionRecord
from mendcode.system.paths import main_checkout, project_root

if TYPE_CHECKING:
    from mendcode.daemon.errands import Errand
    from mendcode.daemon.session import Session

OPEN_ERRANDS = ("", "open errands")  # the shelf of those that a crash would cut off
BRIEFED = "context.briefed"
_PROGRESS_SECONDS = 0.1


def strictest_mode(*modes: str | None) -> str:
    return min(filter(None, modes), key=MODES.index)


def with_mode(workspace: Workspace, mode: str) -> Workspace:
    return dataclasses.replace(workspace, settings={**workspace.settings, "permissionMode": mode})


def in_worktree(workspace: Workspace, worktree: Workspace) -> Workspace:
    """The worktree's place, with the other's settings."""
    return dataclasses.replace(
        workspace,
        directory=worktree.directory,
        project=worktree.project,
        origin=workspace.origin or workspace.project,
        is_trusted=workspace.is_trusted and worktree.is_trusted,
    )


class Family:
    def __init__(self, session: Session, parent: str | None) -> None:
        self._session, self.parent = session, parent
        self.errand: Errand | None = None  # that this session is doing for its parent
        self.errands: dict[str, Errand] = {}  # that its children are doing
        self._progress: asyncio.TimerHandle | None = None

    def ancestors(self) -> Iterator[SessionRecord]:
        parent = self.parent
        while parent:
            yield (record := self._session.sessions.records.find(parent))
            parent = record.child_of

    def superiors(self) -> Iterator[Session]:
        """The sessions that this one is now working for, nearest first."""
        session = self._session
        while errand := session.family.errand:
            yield (session := errand.parent)

    @property
    def employer(self) -> Session | None:
        """The parent, while this session does work that the parent's agent gave it."""
        return self.errand.parent if self.errand and not self.errand.is_users else None

    @property
    def own_activity(self) -> str:
        """Idle while it does nothing but wait for children, who count for themselves."""
        session = self._session
        if session.state == "idle":
            # It is between two children, or its outcome is being delivered.
            is_held = self.errand or any(work.kind == LIKE_A_TURN for work in session.background.tasks)
            return "running" if is_held and not self.errands else "idle"
        is_blocked = any(errand.is_awaited or errand.joiners for errand in self.errands.values())
        return "idle" if is_blocked and session.state == "running" else session.state

    def reason_to_pause(self) -> str | None:
        errands = (each.family.errand for each in (self._session, *self.superiors()))
        return next(filter(None, (each.guard() for each in errands if each and each.guard)), None)

    def count_at_work(self) -> int:
        return sum(1 + errand.child.family.count_at_work() for errand in self.errands.values())

    def bounded(self, workspace: Workspace, caller: Caller, options: Mapping[str, Any]) -> Workspace:
        """With no more permission than its parent has, or the session that asked for the turn."""
        workspace = self._with_parents_settings(workspace, caller, options)
        if caller.ceiling:
            workspace = with_mode(workspace, strictest_mode(workspace.settings["permissionMode"], caller.ceiling))
        if not self.parent:
            return dataclasses.replace(workspace, bounds=caller.bounds)
        if self.errand and not self.errand.is_users:
            ceilings = [self.errand.parent.mode]
        else:  # the user is at the child itself, so the parent's mode is the one that they would get there
            services = self._session.services
            places = (services.workspace(Path(each.cwd), caller, each.options)[0] for each in self.ancestors())
            ceilings = [place.settings["permissionMode"] for place in places]
        bounded = with_mode(workspace, strictest_mode(workspace.settings["permissionMode"], *ceilings))
        tools = loader_of(workspace).tool_entries(workspace.features)
        # A manifest keeps a tool from every child with false, or from a depth on with the name of a setting.
        limits = {name: entry["children"] for name, entry in tools.items() if "children" in entry}
        depth = len(list(self.ancestors()))
        kept_back = [name for name, limit in limits.items() if not limit or depth >= workspace.settings[limit]]
        bounds = Bounds(**options.get("bounds", {})).within(Bounds(without=kept_back))
        return dataclasses.replace(bounded, bounds=bounds.within(caller.bounds))

    def _with_parents_settings(self, workspace: Workspace, caller: Caller, options: Mapping[str, Any]) -> Workspace:
        """A worktree has the committed settings, which may be looser than those in its parent's checkout."""
        origin, directory = workspace.project, workspace.directory
        for ancestor in (each for each in self.ancestors() if Path(each.cwd) != directory):
            project = project_root(Path(ancestor.cwd), caller.environment.get("HOME"))
            if project != origin and main_checkout(project) == main_checkout(origin):
                origin, directory = project, Path(ancestor.cwd)
        if origin == workspace.project:
            return workspace
        return in_worktree(self._session.services.workspace(directory, caller, options)[0], workspace)

    def pass_mode_on(self, *, was_chosen: bool) -> None:
        """A mode that the user chose holds at once. Any other only if stricter, and only for the agent's children."""
        for errand in list(self.errands.values()):
            if was_chosen or not errand.is_users:
                errand.follow_mode(was_chosen=was_chosen)

    def cancel(self, *, spares_users: bool, after: int = -1) -> bool:
        """Those that began after that event of the log."""
        later = (errand for errand in self.errands.values() if errand.after > after)
        chosen = [errand for errand in later if not (spares_users and errand.is_users)]
        for errand in chosen:
            errand.cancel()
        return bool(chosen)

    async def until_ended(self) -> None:
        while self.errands:
            await asyncio.wait([errand.task for errand in self.errands.values()])

    def progress(self) -> dict[str, Any]:
        return {"type": "children.changed", "items": [errand.progress() for errand in self.errands.values()]}

    def note_progress(self) -> None:
        """However many children stream, their parent's screens get ten reports a second."""
        if not self._progress and self._session.feed.subscribers:
            self._progress = asyncio.get_running_loop().call_later(_PROGRESS_SECONDS, self.announce)

    def announce(self) -> None:
        if self._progress:
            self._progress.cancel()
        self._progress = None
        self._session.feed.broadcast(self.progress())
