"""A worktree of HEAD for a child session. No hook runs for it, since a model may have written one."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import anyio
import anyio.to_thread

from mendcode.system import git, git_status, worktree_changes, worktrees
from mendcode.system.errors import UserError
from mendcode.system.git_write import Git, Host
from mendcode.system.text import one_line

_IDENTITY = {"NAME": "mendcode", "EMAIL": "mendcode@localhost"}


class SideWork(NamedTuple):
    path: str
    branch: str
    base: str  # the commit that it started from


async def begin(host: Host, label: str, folder: str, data: Path) -> SideWork:
    """On a new branch named after the label. `folder` is the setting `git.worktreeFolder`."""
    root, environment = host.workspace.project, host.workspace.environment
    name = f"mendcode/{label}-{os.urandom(3).hex()}"
    plan = await anyio.to_thread.run_sync(worktree_changes.planned, name, None, root, environment, folder, data)
    with anyio.CancelScope(shield=True):  # the caller must learn of it, to remove it
        await worktree_changes.create(host, plan, runs_hooks=False)
    return SideWork(str(plan.path), name, plan.start)


async def begin_several(host: Host, labels: Sequence[str], folder: str, data: Path) -> list[SideWork]:
    """All from one commit. If one cannot be made, none is left."""
    root, environment = host.workspace.project, host.workspace.environment
    names = [f"mendcode/{label}-{os.urandom(3).hex()}" for label in labels]
    plans = await anyio.to_thread.run_sync(
        lambda: [worktree_changes.planned(name, None, root, environment, folder, data) for name in names]
    )
    works = [SideWork(str(plan.path), plan.branch, plans[0].start) for plan in plans]
    with anyio.CancelScope(shield=True):
        try:
            for plan in plans:
                await worktree_changes.create(host, plan._replace(start=plans[0].start), runs_hooks=False)
        except BaseException:
            await abandon(host, works)
            raise
    return works


async def abandon(host: Host, works: Sequence[SideWork]) -> None:
    """Remove whatever exists of worktrees that nobody has worked in yet."""
    repository = Git(host, runs_hooks=False)
    with anyio.CancelScope(shield=True):
        main, *rest = await anyio.to_thread.run_sync(worktrees.listed, repository.root, repository.environment)
        for each in rest:
            if str(each.path) in [work.path for work in works]:
                await worktree_changes.remove(host, each, main, deletes_branch=False, runs_hooks=False)
        # Git makes the branch first, and leaves it when the folder cannot be made.
        await repository.attempt(await repository.call("branch", "-D", "--", *(work.branch for work in works)))


async def go_back(host: Host, work: SideWork, to: str, message: str) -> None:
    """Make all that is not ignored what it was at a commit. What that drops stays in the worktree's reflog."""
    here = _inside(host, work)
    status = await anyio.to_thread.run_sync(git_status.status, here.root, here.environment)
    if not status.entries and (status.branch, status.commit) == (work.branch, to):
        return
    await here.run("update-ref", "--no-deref", "HEAD", status.commit or to)  # so that no branch gets this commit
    with contextlib.suppress(UserError):
        await commit(host, work, message)
    await here.run("checkout", "--quiet", "--force", "--no-recurse-submodules", "-B", work.branch, to, "--")
    await here.run("clean", "--quiet", "-ffd")


async def commit(host: Host, work: SideWork, message: str) -> str:
    """Commit all that is not ignored. Returns the commit that the worktree is then at."""
    here = _inside(host, work)
    status = await anyio.to_thread.run_sync(git_status.status, here.root, here.environment)
    if status.operation:
        raise UserError(f"A {status.operation} is in progress in {work.path}.")
    if status.entries:
        await here.run("add", "--all")
        if (await here.attempt(await here.call("diff", "--cached", "--quiet"))).status:
            variables = await _identity(here)
            options = ("--quiet", "--no-verify", "--no-gpg-sign", "--file=-")
            await here.run("commit", *options, given=one_line(message, 72).encode(), variables=variables)
    return (await anyio.to_thread.run_sync(git_status.head, here.root, here.environment))[1]


async def remove_if_unused(host: Host, work: SideWork) -> bool:
    """With its branch, if it holds nothing that its base lacks."""
    root, environment = host.workspace.project, host.workspace.environment
    main, *rest = await anyio.to_thread.run_sync(worktrees.listed, root, environment)
    own = next((each for each in rest if str(each.path) == work.path), None)
    if not own or (own.branch, own.commit) != (work.branch, work.base):
        return False
    known = [main._replace(commit=work.base), *rest]
    if (await anyio.to_thread.run_sync(worktrees.stakes, own, known, root, environment)).work:
        return False
    await worktree_changes.remove(host, own, main, deletes_branch=True, runs_hooks=False)
    return True


def _inside(host: Host, work: SideWork) -> Git:
    if not git.is_repository(Path(work.path)):
        raise UserError(f"The worktree {work.path} no longer exists.")
    return Git(host, Path(work.path), runs_hooks=False)


async def _identity(here: Git) -> dict[str, str]:
    """Work is committed even where git has not been told who the user is."""
    if not (await here.attempt(await here.call("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"))).status:
        return {}
    return {f"GIT_{who}_{part}": value for who in ("AUTHOR", "COMMITTER") for part, value in _IDENTITY.items()}
