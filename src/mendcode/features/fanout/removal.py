"""Removing a fan-out's worktrees and branches, once the user has seen what they hold."""

from collections.abc import Mapping
from typing import NamedTuple

import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.features.fanout import collecting
from mendcode.features.fanout.contract import AtStake
from mendcode.features.fanout.record import APPLIED, COLLECTED, REMOVED, Entrant, Fanout
from mendcode.system import worktree_changes, worktrees
from mendcode.system.patches import size
from mendcode.system.text import counted
from mendcode.system.worktrees import Worktree


class _Holding(NamedTuple):
    worktree: Worktree
    main: Worktree
    stakes: AtStake


async def inspect(context: Context, fanout: Fanout) -> list[AtStake]:
    return [each.stakes for each in await _holdings(context, fanout, fanout.entrants)]


async def remove(context: Context, fanout: Fanout, agreed: Mapping[int, str]) -> str:
    """`agreed` has the version that the user saw of each. If one differs, none goes."""
    holdings = await _holdings(context, fanout, [fanout.entrant(number) for number in agreed])
    for _, _, stakes in holdings:
        if stakes["version"] != agreed[stakes["number"]]:
            raise UserError(f"Nothing was removed: {stakes['path']} has changed since you were shown it. Look again.")
    for worktree, main, stakes in holdings:
        entrant = fanout.entrant(stakes["number"])
        await worktree_changes.remove(context, worktree, main, deletes_branch=bool(stakes["branch"]), runs_hooks=False)
        branch = f" and the branch {stakes['branch']}, at {worktree.commit[:12]}" * bool(stakes["branch"])
        entrant.note(context, REMOVED, text=f"{entrant.name}: removed its worktree{branch}.")
    return f"Removed {counted(len(holdings), 'worktree')}."


async def _holdings(context: Context, fanout: Fanout, entrants: list[Entrant]) -> list[_Holding]:
    fanout.require_repository(context)
    root, environment = context.workspace.project, context.workspace.environment
    for entrant in entrants:
        await collecting.collect(context, fanout, entrant)
    known = await anyio.to_thread.run_sync(worktrees.listed, root, environment)
    # What is unmerged is judged against this session's checkout, which need not be the main one.
    here_first = sorted(known, key=lambda each: each.path != root)
    holdings = []
    for entrant in entrants:
        if worktree := next((each for each in known if str(each.path) == entrant.work.path), None):
            stakes = await anyio.to_thread.run_sync(worktrees.stakes, worktree, here_first, root, environment)
            holdings.append((entrant, _Holding(worktree, known[0], _described(entrant, worktree, stakes))))
    for entrant, holding in holdings:
        _require_unused(context, entrant, holding.worktree)
    return [holding for _, holding in holdings]


def _described(entrant: Entrant, worktree: Worktree, stakes: worktrees.Stakes) -> AtStake:
    work, collected = stakes.work, entrant.latest.get(COLLECTED, {})
    if work and collected.get("files"):
        work = [f"Its work: {size(collected['files'], collected['added'], collected['removed'])}.", *work]
    return AtStake(
        number=entrant.number, model=entrant.model, path=entrant.work.path,
        # A model may have switched to a branch of the user's.
        branch=worktree.branch if worktree.branch == entrant.work.branch else "",
        work=work, ignored=stakes.ignored, version=stakes.version,
        # The first sentence is on its commits. A further one is on something that no patch has carried.
        isApplied=entrant.latest.get(APPLIED, {}).get("commit") == worktree.commit and len(stakes.work) <= 1,
    )  # fmt: skip


def _require_unused(context: Context, entrant: Entrant, worktree: Worktree) -> None:
    is_checked = entrant.session in context.state(collecting.Bench).checks
    if is_checked or entrant.session in context.children.at_work():
        raise UserError(f"{entrant.name} or its check is still at work. Let it end, or stop it, first.")
    for each in context.sessions_in(worktree.path):
        if each.id == context.session:
            raise UserError(f"This session is in the worktree of {entrant.name}. Leave it first, with /warp back.")
        if each.is_in_use:
            raise UserError(f"A session is at work or open in the worktree of {entrant.name}. Close it first.")
