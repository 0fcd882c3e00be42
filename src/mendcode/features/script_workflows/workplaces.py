"""A run's worktrees, by name. All start from one commit."""

import contextlib
import re
from collections import defaultdict
from pathlib import Path

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.features.script_workflows.run import Run
from mendcode.system import git_status, side_work, worktrees
from mendcode.system.side_work import SideWork
from mendcode.system.text import counted


class Workplaces:
    def __init__(self, run: Run) -> None:
        self._run, self._journal = run, run.journal
        self._making = anyio.Lock()  # git cannot add two at once
        self.turns: dict[str, anyio.Lock] = defaultdict(anyio.Lock)  # for those who write in each

    async def get(self, context: Context, name: str) -> SideWork:
        async with self._making:
            if not (work := self._journal.worktrees.get(name)):
                return await self._make(context, name)
        if not Path(work.path).is_dir():
            raise UserError(f"The worktree {name} is gone. Put it back: git worktree add -f {work.path} {work.branch}")
        return work

    def directory(self, context: Context, work: SideWork | None) -> Path:
        home = Path(self._run.state["directory"])
        return worktrees.counterpart(home, context.workspace.project, Path(work.path)) if work else home

    async def reset(self, context: Context, name: str) -> None:
        """Go back to the commit that the journal names for it, if there is one. Nobody may be at work there."""
        if not (commit := self._journal.resets.get(name)):
            return
        with anyio.CancelScope(shield=True):
            if name in self._journal.worktrees:
                await side_work.unlock(context, work := await self.get(context, name))
                await side_work.go_back(context, work, commit, "What was taken out again")
            self._journal.add("resets", resets={name: ""})

    async def reset_all(self, context: Context) -> None:
        """Whoever needs one that cannot be reset is told why."""
        for name in list(self._journal.resets):
            with contextlib.suppress(UserError):
                await self.reset(context, name)

    async def tidy(self, context: Context) -> None:
        """Remove those that hold no work."""
        await self.reset_all(context)
        for work in list(self._journal.worktrees.values()):
            with contextlib.suppress(UserError):
                if await side_work.remove_if_unused(context, work):
                    self._journal.add("removed", branch=work.branch)
        await self.drop_unmade(context)

    async def drop_unmade(self, context: Context) -> None:
        for work in list(self._journal.unmade.values()):
            with contextlib.suppress(UserError):
                await side_work.abandon(context, [work])
            self._journal.add("removed", branch=work.branch)

    async def _make(self, context: Context, name: str) -> SideWork:
        workspace, journal = context.workspace, self._journal
        if workspace.settings["permissionMode"] == "plan":
            raise UserError("Plan mode makes no worktree. Leave it first.")
        await self.drop_unmade(context)
        start = journal.base
        label, folder = (
            re.sub(r"[^a-z0-9]+", "-", name.lower())[:40],
            workspace.settings["git"].get("worktreeFolder", ""),
        )
        with anyio.CancelScope(shield=True):
            work = await side_work.begin(
                context, f"wf-{label}", folder, workspace.data, start, lambda work: journal.add("making", work=work)
            )
            journal.add("worktree", name=name, work=work)
        if not start:
            status = await anyio.to_thread.run_sync(git_status.status, workspace.project, workspace.environment)
            if status.entries:
                lacking = counted(len(status.entries), "uncommitted change")
                self._run.remark(f"Worktrees start from the last commit, without the checkout's {lacking}.")
        return work
