"""Creating and removing worktrees."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import anyio
import anyio.to_thread

from mendcode.system import git, git_status, git_write, worktrees
from mendcode.system.errors import UsageError, UserError
from mendcode.system.git_write import Git, Host
from mendcode.system.paths import real
from mendcode.system.text import clip
from mendcode.system.worktrees import Worktree

_MAX_NAME = 200


class Plan(NamedTuple):
    path: Path
    branch: str
    start: str  # the commit or remote branch that a new branch starts from; empty when the branch exists
    text: str


def planned(name: str, path: Path | None, root: Path, environment: Mapping[str, str], folder: str, data: Path) -> Plan:
    """Without a `path` it goes in `folder`, or else beside the main checkout. It blocks."""

    def read(*arguments: str) -> str:
        return os.fsdecode(git.read(arguments, root, environment, accepts=(0, 1))).strip()

    known, ref = worktrees.listed(root, environment), f"refs/heads/{name}"
    is_plain = len(name) <= _MAX_NAME and name.isprintable() and name[:1] != "-" and name not in ("HEAD", "@")
    if not is_plain or read("check-ref-format", "--normalize", ref) != ref:
        raise UsageError(f"{name[:_MAX_NAME]!r} cannot name a branch. Try letters, digits and - _ /, as in fix-login.")
    if holder := next((each for each in known if each.branch == name), None):
        advice = " Its folder is gone: `git worktree prune` frees the branch." * holder.is_missing
        raise UserError(f"The branch {name} is already checked out in {holder.path}.{advice}")
    main, leaf = known[0].path, re.sub(r'[/<>|"]', "-", name)
    folder = re.sub(r"^~(?=/|$)", lambda _: environment.get("HOME", "~"), folder)
    path = real(path or (main / folder / main.name if folder else _beside(main)) / leaf)
    if path.is_relative_to(data) and not root.is_relative_to(data):
        raise UserError(f"{path} is in mendcode's data directory, where work is not safe. Choose another place.")
    if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists. Choose another name.")
    if read("rev-parse", "-q", "--verify", ref):
        return Plan(path, name, "", f"on the existing branch {name}")
    remotes = read("for-each-ref", "--format=%(refname)", f"refs/remotes/*/{name}").split("\n")
    if len(remotes) == 1 and remotes[0]:
        return Plan(path, name, remotes[0], f"on a new branch {name} that tracks {remotes[0].split('/', 2)[2]}")
    branch, commit = git_status.head(root, environment)
    if not commit:
        raise UserError("This repository has no commit yet, so a worktree has nothing to start from. Commit first.")
    return Plan(path, name, commit, f"on a new branch {name}, from {branch or commit[:7]}")


async def create(host: Host, plan: Plan, *, runs_hooks: bool = True) -> list[str]:
    """Returns what the user should know besides."""
    here, is_trusted = Git(host, runs_hooks=runs_hooks), host.workspace.is_trusted
    options = ["--quiet", *["--no-checkout"] * (not is_trusted)]
    options += ["-b", plan.branch, *["--track"] * plan.start.startswith("refs/")] if plan.start else []
    with anyio.CancelScope(shield=not is_trusted):  # between its two steps, every file would look deleted
        done = await here.attempt(
            await here.call("worktree", "add", *options, "--", str(plan.path), plan.start or plan.branch)
        )
        if not git.is_repository(plan.path):
            advice = "" if os.path.isdir(plan.path.parent) else " The setting git.worktreeFolder chooses another place."
            raise UserError(f"git worktree add failed: {clip(done.output, 1000)}{advice}")
        if is_trusted:
            return [f"The post-checkout hook failed: {clip(done.output, 1000)}"] * bool(done.status)
        # A conditional include can define a filter that shows only from inside the new worktree.
        # And core.worktree can name another folder, whose files would be overwritten.
        reset = ("reset", "--hard", "--quiet", "--no-recurse-submodules")
        await Git(host, plan.path).run(*reset, variables={"GIT_WORK_TREE": str(plan.path)})
    return await anyio.to_thread.run_sync(_skipped, plan.path, here.root, here.environment)


async def remove(
    host: Host, worktree: Worktree, main: Worktree, *, deletes_branch: bool, runs_hooks: bool = True
) -> None:
    """Whatever it holds: the caller has looked at `worktrees.stakes`. Git's own check would run its filters."""
    repository = Git(host, runs_hooks=runs_hooks)
    with anyio.CancelScope(shield=True):
        await repository.run("worktree", "remove", "--force", "--", str(worktree.path))
        host.rehouse(worktree.path, host.workspace.project if main.is_bare or main.is_missing else main.path)
        if (folder := worktree.path.parent) == _beside(main.path) and folder.is_dir() and not os.listdir(folder):
            folder.rmdir()
        if deletes_branch and worktree.branch:
            await repository.run("branch", "--quiet", "-D", "--", worktree.branch)


def _beside(main: Path) -> Path:
    return main.parent / f"{main.name}.worktrees"


def _skipped(path: Path, root: Path, environment: Mapping[str, str]) -> list[str]:
    skipped = [f"the {name} hook" for name in git_write.hooks(["post-checkout"], root, environment)]
    names = git.read(["ls-files", "-z"], path, environment).split(b"\0")[:-1]
    skipped += [f"the filter {git.spelled(name)}" for name in git_write.filters(names, path, environment)]
    return [f"The project is not trusted, so this did not run: {', '.join(skipped)}."] if skipped else []
