"""Combining the branches of a run's worktrees on its integration branch."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context
from mendcode.system import git, side_work
from mendcode.system.patches import Patch
from mendcode.system.side_work import SideWork


class _Turns:
    def __init__(self) -> None:
        self.by_worktree: dict[str, anyio.Lock] = defaultdict(anyio.Lock)


async def combine(context: Context, into: SideWork, works: Mapping[str, SideWork]) -> dict[str, Any]:
    """In order, leaving out those that conflict. A repeat does only what is left. No check may be running there."""
    merged, conflicts = [], []
    async with context.state(_Turns).by_worktree[into.path]:
        commits = {name: await side_work.tip(context, work) for name, work in works.items()}
        await side_work.recover(context, into, "What was left here before a merge")
        for name, commit in commits.items():
            if files := await side_work.merge(context, into, commit, f"Merge the work of {name}"):
                conflicts.append({"worktree": name, "files": [git.spelled(each) for each in files]})
            else:
                merged.append(name)
        tip = await side_work.tip(context, into)
    patch = Patch(into.base, tip, context.workspace.project, context.workspace.environment)
    changes = await anyio.to_thread.run_sync(patch.changes)
    paths = sorted({git.spelled(path) for each in changes for path in (each.old_path, each.path)})
    return {"merged": merged, "conflicts": conflicts, "commit": tip, "files": paths}
