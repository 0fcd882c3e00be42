"""A task's own worktree."""

from collections.abc import Sequence
from pathlib import Path

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.system import side_work, worktrees
from mendcode.system.side_work import SideWork


class Isolation:
    def __init__(self, context: Context, earlier: Sequence[str] | None) -> None:
        self._context = context
        self.work = SideWork(*earlier) if earlier else None

    async def directory(self, notes: list[str]) -> Path:
        """In the worktree, which is made if there is none."""
        workspace = self._context.workspace
        if not (self.work and Path(self.work.path).is_dir()):
            notes += ["Its earlier worktree was gone, so it got a new one of HEAD."] * bool(self.work)
            folder = workspace.settings["git"].get("worktreeFolder", "")
            self.work = await side_work.begin(self._context, "task", folder, workspace.data)
        return worktrees.counterpart(workspace.directory, workspace.project, Path(self.work.path))

    async def put_away(self, message: str) -> list[str]:
        """Whatever the outcome, what the child wrote is committed, and an untouched worktree goes. Returns notes."""
        if not (work := self.work):
            return []
        with anyio.CancelScope(shield=True):
            try:
                commit = await side_work.commit(self._context, work, self._context.mask(message))
                is_removed = await side_work.remove_if_unused(self._context, work)
            except UserError as error:
                return [f"Its work is in {work.path}, and could not be committed: {error}"]
        if is_removed:
            return ["It changed nothing, so its worktree was removed."]
        if commit == work.base:
            return [f"It committed nothing. Its worktree, {work.path}, holds ignored or other files, and was kept."]
        commits = f"{work.base[:10]}..{commit[:10]}"
        return [f"Its work is on the branch {work.branch} ({commits}), in {work.path}. Nothing was merged."]
