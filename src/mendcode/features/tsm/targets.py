"""From what the user typed to a worktree or a session."""

from collections.abc import Sequence
from pathlib import Path

from mendcode.api.daemon import UserError, Workspace
from mendcode.api.daemon.place import SessionFacts
from mendcode.system import git, worktrees
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.worktrees import Worktree

_MAX_TARGET = 4000
_MIN_ID = 4
_NAMED = 12


def known(workspace: Workspace) -> list[Worktree]:
    """A folder outside a repository is its own only worktree. It blocks."""
    if not git.is_repository(workspace.project):
        return [Worktree(workspace.project, "", "", is_main=True, is_bare=False, lock=None, is_missing=False)]
    return [each for each in worktrees.listed(workspace.project, workspace.environment) if not each.is_bare]


def name_of(worktree: Worktree) -> str:
    return worktree.branch or worktree.path.name


def find(target: str, workspace: Workspace, sessions: Sequence[SessionFacts]) -> tuple[Path, SessionFacts | None]:
    """A directory, with the session to resume there. A worktree's name wins over a path, and both over an id."""
    trees = known(workspace)
    choices = ", ".join([name_of(each) for each in trees if not each.is_missing][:_NAMED]) + ", …" * (
        len(trees) > _NAMED
    )
    advice = f"Give a worktree ({choices}), its path, or a session's id."
    if not target or len(target) > _MAX_TARGET:
        raise UsageError(f"Say what to open. {advice}")
    path = workspace.resolve(target)
    if tree := worktrees.named(target, trees) or next((each for each in trees if each.path == path), None):
        if tree.is_missing:
            raise UserError(f"The folder of that worktree, {tree.path}, is gone. Remove it with /worktrees.")
        living = (each for each in sessions if _holder(each.directory, trees) == tree and each.directory.is_dir())
        newest = next((each for each in living if not each.child_of), None)
        return newest.directory if newest else tree.path, newest
    match [each for each in sessions if len(target) >= _MIN_ID and each.id.startswith(target.lower())]:
        case [session]:
            return session.directory, session
        case []:
            raise NotFoundError(f"There is no worktree or session {target[:200]!r}. {advice}")
        case _:
            raise UsageError(f"More than one session starts with {target!r}. Give more of the id.")


def _holder(directory: Path, trees: Sequence[Worktree]) -> Worktree | None:
    """The innermost, since a worktree may lie inside the main checkout."""
    holders = (each for each in trees if directory.is_relative_to(each.path))
    return max(holders, key=lambda each: len(each.path.parts), default=None)
