"""A loop's worktree. Its runs build on one another there, and it exists only while it holds something."""

import contextlib
from pathlib import Path

import anyio
import anyio.to_thread

from mendcode.api.daemon import UserError
from mendcode.features.loops.loop import Loop
from mendcode.system import git, git_status, side_work, worktrees
from mendcode.system.side_work import SideWork


class Branch:
    def __init__(self, loop: Loop) -> None:
        self._loop, self._record = loop, loop.record
        self._start = ""  # the commit that it was entered at

    @property
    def _work(self) -> SideWork:
        return SideWork(*self._record.work)

    async def enter(self, *, is_new_run: bool) -> Path:
        """The directory to work in. The worktree is made if there is none."""
        context, record = self._loop.context.current(), self._record
        await self._forget_if_broken()
        if not record.work:
            folder = context.workspace.settings["git"].get("worktreeFolder", "")
            work = await side_work.begin(context, "loop", folder, context.workspace.data, on_planned=self._note)
            self._note(work, is_whole=True)
        elif is_new_run:
            await self._catch_up()
        self._start = await self._head(Path(self._work.path))
        return worktrees.counterpart(context.workspace.directory, context.workspace.project, Path(self._work.path))

    async def commit(self, message: str) -> str:
        """As the present run's work. Returns the commit that the worktree is then at."""
        context = self._loop.context.current()
        with anyio.CancelScope(shield=True):
            earlier = self._start or await self._head(Path(self._work.path))
            commit = await side_work.commit(context, self._work, context.mask(message))
            if commit != earlier and self._record.run:
                self._record.run["commit"] = commit
        return commit

    async def _head(self, checkout: Path) -> str:
        return (await anyio.to_thread.run_sync(git_status.head, checkout, self._loop.context.workspace.environment))[1]

    async def go_back(self, commit: str) -> None:
        with anyio.CancelScope(shield=True):
            await side_work.go_back(self._loop.context.current(), self._work, commit, "What the checks left behind")

    async def put_away(self, message: str, *, was_killed: bool = False) -> None:
        """However a run ended, what it wrote is committed, and a worktree that holds nothing goes."""
        with anyio.CancelScope(shield=True):
            try:
                await self._forget_if_broken()
                if self._record.work:
                    if was_killed:
                        await side_work.unlock(self._loop.context.current(), self._work)
                    await self.commit(message)
                    if await side_work.remove_if_unused(self._loop.context.current(), self._work):
                        self._note(None)
            except (UserError, OSError) as error:
                self._loop.ledger.note(f"Its worktree was left as it is. {error}")

    async def _catch_up(self) -> None:
        """Once the user's checkout has all of its work, it goes on from there, or it would fall ever further behind."""
        context = self._loop.context.current()
        root, environment = context.workspace.project, context.workspace.environment
        with anyio.CancelScope(shield=True):
            tip = await side_work.commit(context, self._work, "Changes between two runs of the loop")
        head = await self._head(root)
        if head and not await anyio.to_thread.run_sync(
            git.read, ["rev-list", "-1", tip, f"^{head}"], root, environment
        ):
            with anyio.CancelScope(shield=True):
                await side_work.go_back(context, self._work, head, "Before the loop caught up")
                self._note(self._work._replace(base=head), is_whole=True)

    async def _forget_if_broken(self) -> None:
        if self._record.work and not self._record.is_work_whole:  # files that are missing would pass for deleted
            with contextlib.suppress(UserError):
                await side_work.abandon(self._loop.context.current(), [self._work])
            self._note(None)
        elif self._record.work and not Path(self._work.path).is_dir():
            self._loop.ledger.note(f"The worktree of {self._work.branch} is gone, so later runs start from HEAD.")
            self._note(None)

    def _note(self, work: SideWork | None, *, is_whole: bool = False) -> None:
        self._record.work, self._record.is_work_whole = [*(work or ())], is_whole
        self._loop.save()
