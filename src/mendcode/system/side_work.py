"""A worktree of HEAD for a child session. No hook runs for it, and no filter but git-lfs once the child has been there,
since a model may have written the script that one starts.
"""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio
import anyio.to_thread

from mendcode.system import git, git_status, git_write, worktree_changes, worktrees
from mendcode.system.errors import UserError
from mendcode.system.git_write import Call, Git, Host
from mendcode.system.text import clip, one_line

_IDENTITY = {"NAME": "mendcode", "EMAIL": "mendcode@localhost"}
_LFS = "lfs"
# In place of a configured merge driver. An empty one would succeed, and silently drop the other side.
_PLAIN_MERGE = "git merge-file --quiet %A %O %B || exit 1"
_MERGE_SETTINGS = ("rerere.enabled=false", "maintenance.auto=false", "gc.auto=0", "submodule.recurse=false")
_MERGE_OPTIONS = (
    *("--quiet", "--no-ff", "--no-edit", "--no-log", "--no-autostash", "--strategy=recursive"),
    *("--no-verify", "--no-gpg-sign", "--no-verify-signatures"),
)


class SideWork(NamedTuple):
    path: str
    branch: str
    base: str  # the commit that it started from


class _Inside(Git):
    async def call(self, *arguments: str) -> Call:
        options = await anyio.to_thread.run_sync(git.without_programs, self.root, self.environment)
        call = await super().call(*(each for each in options if f"=filter.{_LFS}." not in each), *arguments)
        return Call(call.argv, call.variables | {"MENDCODE_NOTHING": ""})


async def begin(
    host: Host,
    label: str,
    folder: str,
    data: Path,
    start: str = "",
    on_planned: Callable[[SideWork], None] | None = None,
) -> SideWork:
    """On a new branch named after the label, from `start` or else HEAD. `folder` is the setting `git.worktreeFolder`.

    `on_planned` learns of it before it exists, for a caller that must find it after a crash.
    """
    root, environment = host.workspace.project, host.workspace.environment
    name = f"mendcode/{label}-{os.urandom(3).hex()}"
    plan = await anyio.to_thread.run_sync(worktree_changes.planned, name, None, root, environment, folder, data)
    work = SideWork(str(plan.path), name, start or plan.start)
    if on_planned:
        on_planned(work)
    with anyio.CancelScope(shield=True):  # the caller must learn of it, to remove it
        await worktree_changes.create(host, plan._replace(start=work.base), runs_hooks=False)
    return work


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
                if each.lock is not None:  # as git leaves one that it was killed while making
                    await repository.attempt(await repository.call("worktree", "unlock", "--", str(each.path)))
                await worktree_changes.remove(host, each, main, deletes_branch=False, runs_hooks=False)
        # Git makes the branch first, and leaves it when the folder cannot be made.
        await repository.attempt(await repository.call("branch", "-D", "--", *(work.branch for work in works)))


async def go_back(host: Host, work: SideWork, to: str, message: str) -> None:
    """Make all that is not ignored what it was at a commit. What that drops stays in the worktree's reflog."""
    here, status = await _inside(host, work)
    if not status.entries and not status.operation and (status.branch, status.commit) == (work.branch, to):
        return
    await here.run("update-ref", "--no-deref", "HEAD", status.commit or to)  # so that no branch gets this commit
    with contextlib.suppress(UserError):
        await _commit_all(here, message)
    await here.run("checkout", "--quiet", "--force", "--no-recurse-submodules", "-B", work.branch, to, "--")
    await here.run("clean", "--quiet", "-ffd")


async def tip(host: Host, work: SideWork) -> str:
    arguments = ["rev-parse", "--quiet", "--verify", f"refs/heads/{work.branch}"]
    root, environment = host.workspace.project, host.workspace.environment
    if not (found := await anyio.to_thread.run_sync(lambda: git.read(arguments, root, environment, accepts=(0, 1)))):
        raise UserError(f"The branch {work.branch} no longer exists.")
    return found.decode().strip()


async def recover(host: Host, work: SideWork, message: str) -> None:
    """Go back to the branch's tip, even from a git that was killed. None may be running there."""
    await unlock(host, work)
    await go_back(host, work, await tip(host, work), message)


async def unlock(host: Host, work: SideWork) -> None:
    """Remove the locks of a git that was killed. None may be running there."""
    await anyio.to_thread.run_sync(_remove_locks, _Inside(host, Path(work.path), runs_hooks=False), work.branch)


def _remove_locks(here: Git, branch: str) -> None:
    record = _require_linked(here)
    common = os.fsdecode(git.read(["rev-parse", "--git-common-dir"], here.root, here.environment)[:-1])
    for lock in (*record.glob("*.lock"), here.root / common / "refs" / "heads" / f"{branch}.lock"):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # a reftable has no such folder
            lock.unlink()


async def merge(host: Host, work: SideWork, commit: str, message: str) -> list[str]:
    """Into a worktree that has no changes. Returns the files that conflict; with any, nothing was merged."""
    here = _Inside(host, Path(work.path), runs_hooks=False)
    configured = await anyio.to_thread.run_sync(git_write.settings, here.root, here.environment)
    drivers = {each.key for each in configured if each.key.startswith("merge.") and each.key.endswith(".driver")}
    settings = (*_MERGE_SETTINGS, f"branch.{work.branch}.mergeOptions=")
    call = await here.call(
        *(word for each in settings for word in ("-c", each)),
        *(f"--config-env={key}=MENDCODE_MERGE" for key in sorted(drivers)),
        *("merge", *_MERGE_OPTIONS, f"--message={one_line(host.mask(message), 72)}", commit),
    )
    variables = call.variables | await _identity(here) | {"MENDCODE_MERGE": _PLAIN_MERGE}
    files: list[str] = []
    with anyio.CancelScope(shield=True):
        if (done := await here.attempt(Call(call.argv, variables))).status:
            status = await anyio.to_thread.run_sync(git_status.status, here.root, here.environment)
            await here.run("reset", "--quiet", "--hard", "--no-recurse-submodules")
            await here.run("clean", "--quiet", "-ffd")
            if not (files := [each.path for each in status.entries if each.is_conflicted]):
                raise UserError(f"git merge failed: {clip(done.output, 1000)}")
    return files


async def commit(host: Host, work: SideWork, message: str) -> str:
    """Commit all that is not ignored, on its own branch. Returns the commit that the worktree is then at."""
    here, status = await _inside(host, work)
    if status.operation:
        raise UserError(f"A {status.operation} is in progress in {work.path}.")
    if status.branch != work.branch:  # the other may be the user's, so it gets no commit
        is_ahead = await here.call("merge-base", "--is-ancestor", f"refs/heads/{work.branch}", "HEAD")
        if not status.commit or (await here.attempt(is_ahead)).status == 1:
            raise UserError(f"{work.path} has left its branch. Run `git switch {work.branch}` there.")
        await here.run("checkout", "--quiet", "--no-recurse-submodules", "-B", work.branch)
    if status.entries:
        if host.workspace.is_trusted:  # otherwise they were checked out unfiltered too
            await anyio.to_thread.run_sync(_require_unfiltered, here, status)
        await _commit_all(here, message)
    return (await anyio.to_thread.run_sync(git_status.head, here.root, here.environment))[1]


def _require_unfiltered(here: Git, status: git_status.Status) -> None:
    """Without its filter, a file that should be encrypted would be committed as it is."""
    paths = [os.fsencode(each.path) for each in status.entries]
    if names := [name for name in git_write.filters(paths, here.root, here.environment) if name != _LFS]:
        raise UserError(
            f"It needs the git filter {git.spelled(names[0])}, which could run code that the model wrote. "
            f"Look at the changes in {here.root}, and commit them yourself."
        )


async def _commit_all(here: Git, message: str) -> None:
    await here.run("add", "--all")
    if (await here.attempt(await here.call("diff", "--cached", "--quiet"))).status:
        options = ("--quiet", "--no-verify", "--no-gpg-sign", "--file=-")
        await here.run("commit", *options, given=one_line(message, 72).encode(), variables=await _identity(here))


async def remove_if_unused(host: Host, work: SideWork) -> bool:
    """With its branch, if it holds nothing that its base lacks."""
    root, environment = host.workspace.project, host.workspace.environment
    main, *rest = await anyio.to_thread.run_sync(worktrees.listed, root, environment)
    own = next((each for each in rest if str(each.path) == work.path), None)
    if not own or (own.branch, own.commit) != (work.branch, work.base):
        return False
    known = [main._replace(commit=work.base), *rest]
    stakes = await anyio.to_thread.run_sync(worktrees.stakes, own, known, root, environment)
    if stakes.work or stakes.ignored:  # the job may have been to write a report that git ignores
        return False
    await worktree_changes.remove(host, own, main, deletes_branch=True, runs_hooks=False)
    return True


async def _inside(host: Host, work: SideWork) -> tuple[Git, git_status.Status]:
    here = _Inside(host, Path(work.path), runs_hooks=False)
    await anyio.to_thread.run_sync(_require_linked, here)
    return here, await anyio.to_thread.run_sync(git_status.status, here.root, here.environment)


def _require_linked(here: Git) -> Path:
    """Returns git's folder for it. With a `.git` copied from another worktree, git would change that one's index."""
    if not git.is_repository(here.root):
        raise UserError(f"The worktree {here.root} no longer exists.")
    record = Path(os.fsdecode(git.read(["rev-parse", "--absolute-git-dir"], here.root, here.environment)[:-1]))
    with contextlib.suppress(OSError):
        if (record / os.fsdecode((record / "gitdir").read_bytes().rstrip(b"\r\n"))).samefile(here.root / ".git"):
            return record
    raise UserError(f"The .git in {here.root} was replaced, and no longer belongs to that worktree.")


async def _identity(here: Git) -> dict[str, str]:
    """Work is committed even where git has not been told who the user is."""
    if not (await here.attempt(await here.call("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"))).status:
        return {}
    return {f"GIT_{who}_{part}": value for who in ("AUTHOR", "COMMITTER") for part, value in _IDENTITY.items()}
