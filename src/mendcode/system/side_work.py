"""A worktree of HEAD for a child session. No hook runs for it, since a model may have written one."""

import os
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


async def commit(host: Host, work: SideWork, message: str) -> str:
    """Commit all that is not ignored. Returns the commit that the worktree is then at."""
    here = Git(host, Path(work.path), runs_hooks=False)
    if not git.is_repository(here.root):
        raise UserError(f"The worktree {work.path} no longer exists.")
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


async def _identity(here: Git) -> dict[str, str]:
    """Work is committed even where git has not been told who the user is."""
    if not (await here.attempt(await here.call("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"))).status:
        return {}
    return {f"GIT_{who}_{part}": value for who in ("AUTHOR", "COMMITTER") for part, value in _IDENTITY.items()}
