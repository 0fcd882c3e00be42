"""Moving a session, with its children, to another directory. All is checked before any of them moves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mendcode.api.daemon.context import Resident
from mendcode.daemon.inbox import Caller
from mendcode.system.errors import UserError
from mendcode.system.paths import project_root

if TYPE_CHECKING:
    from mendcode.daemon.session import Session
    from mendcode.daemon.sessions import Sessions


def planned(session: Session, directory: Path, caller: Caller, *, by_its_tool: bool = False) -> Callable[[], None]:
    """Returns what carries the move out."""
    if obstacle := session.busy_with(apart_from_turn=by_its_tool):
        raise UserError(f"{obstacle} running in this session. Let it end, or stop it, before changing directory.")
    workspace = session.workspace_for(caller, directory)
    is_crossing = (area := session.services.area(session.directory, caller)) != workspace.area
    if is_crossing and _has_content(session):
        raise UserError(
            f"This conversation stays in the area {area}, and that folder is in {workspace.area}. "
            "Start a new session with /new, then go there."
        )
    left = project_root(session.directory, caller.environment.get("HOME"))
    followers: list[tuple[Session, Path]] = []
    for child in _descendants(session):
        # One that was given a worktree or a project of its own stays there.
        if project_root(child.directory, caller.environment.get("HOME")) == left:
            if obstacle := child.busy_with():
                raise UserError(f"{obstacle} running in the child session {child.id}. Let it end, or stop it, first.")
            alike = workspace.project / child.directory.relative_to(left)
            followers.append((child, alike if child.directory != session.directory and alike.is_dir() else directory))

    def carry_out() -> None:
        session.enter(directory)
        session.adopt(caller, workspace)
        if is_crossing:
            session.configure({})  # which drops the other area's model and mode
        for child, place in followers:
            if place != child.directory and not child.busy_with():
                child.enter(place)
                child.refresh()

    return carry_out


def _has_content(session: Session) -> bool:
    store = session.services.store
    spans = store.sessions.whole_spans(store.sessions.find(session.id).key)  # what was undone can be redone
    return bool(store.events.page(spans, limit=1, types=["turn.started", "tool.finished"]))


def residents(sessions: Sessions, folder: Path) -> list[Resident]:
    found = []
    for record in sessions.records.within(folder):
        loaded = sessions.loaded.get(record.id)
        found.append(
            Resident(record.id, record.title, bool(loaded and (loaded.busy_with() or loaded.feed.subscribers)))
        )
    return found


def rehouse(sessions: Sessions, folder: Path, directory: Path) -> None:
    """Oldest first, so that they keep their order in lists."""
    for resident in reversed(residents(sessions, folder)):
        if not (session := sessions.load(resident.id)).busy_with():
            session.enter(directory)
            session.refresh()


def _descendants(session: Session) -> Iterator[Session]:
    for record in session.sessions.records.children(session.id):
        yield (child := session.sessions.load(record.id))
        yield from _descendants(child)
