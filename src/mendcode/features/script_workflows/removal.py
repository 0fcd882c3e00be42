"""Removing a run, with its worktrees and their branches. Its agents' sessions stay."""

import hashlib

import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.features.script_workflows import run
from mendcode.features.script_workflows.contract import AtStake
from mendcode.features.script_workflows.run import Run
from mendcode.features.script_workflows.workplaces import Workplaces
from mendcode.system import worktree_changes, worktrees
from mendcode.system.worktrees import Stakes, Worktree


async def remove(context: Context, ended: Run, version: str | None) -> AtStake:
    if ended.runner:
        raise UserError("That run is still going. Pause or cancel it first.")
    await Workplaces(ended).drop_unmade(context)
    main, found = await anyio.to_thread.run_sync(_inspect, context, ended) if ended.journal.worktrees else (None, {})
    work = [f"{name}: {sentence}" for name, (_, stakes) in found.items() for sentence in stakes.work]
    for name, (worktree, stakes) in found.items():  # it was kept for these alone, so they may be its whole work
        work += [f"{name}: {each}" for each in stakes.ignored if worktree.commit == ended.journal.base]
    present = hashlib.sha256(" ".join(stakes.version for _, stakes in found.values()).encode()).hexdigest()[:32]
    if work and version != present:
        return AtStake(isRemoved=False, work=work, version=present)
    for name, (worktree, _) in found.items():
        assert main, "it has worktrees"
        branch = ended.journal.worktrees[name].branch
        # Another branch that is checked out there is the user's.
        await worktree_changes.remove(
            context, worktree, main, deletes_branch=worktree.branch == branch, runs_hooks=False
        )
        ended.journal.add("removed", branch=branch)
    run.forget(context, ended)
    return AtStake(isRemoved=True, work=work, version=present)


def _inspect(context: Context, ended: Run) -> tuple[Worktree, dict[str, tuple[Worktree, Stakes]]]:
    root, environment, journal = context.workspace.project, context.workspace.environment, ended.journal
    main, *rest = worktrees.listed(root, environment)
    by_path, found = {str(each.path): each for each in rest}, {}
    for name, work in journal.worktrees.items():
        if own := by_path.get(work.path):
            stakes = worktrees.stakes(own, [main, *rest], root, environment)
            if stakes.work and journal.applied:  # what the checkout was given is not at stake
                stakes = worktrees.stakes(own, [main._replace(commit=journal.applied), *rest], root, environment)
            found[name] = own, stakes
    return main, found
