"""Putting the difference between two commits in the checkout: all or none, and in its files alone."""

import hashlib
import os
from typing import NamedTuple

import anyio
import anyio.to_thread

from mendcode.system import git, git_status
from mendcode.system.errors import UserError
from mendcode.system.git_write import Done, Git, Host
from mendcode.system.originals import Originals
from mendcode.system.patches import Change, Patch
from mendcode.system.text import clip, counted

# The user's configuration could otherwise have git rewrite whitespace, or match lines that differ in it.
_APPLY = ("apply", "--whitespace=nowarn", "--no-ignore-whitespace")
_NAMED = 40


class CheckoutPatch(NamedTuple):
    host: Host
    patch: Patch
    changes: list[Change]
    text: bytes

    @property
    def version(self) -> str:
        return hashlib.sha256(os.fsencode(self.patch.root) + b"\0" + self.text).hexdigest()[:32]

    @property
    def paths(self) -> list[str]:
        return sorted({path for each in self.changes for path in (each.old_path, each.path)})

    def require_portable(self, author: str, branch: str) -> None:
        if modules := [each.path for each in self.changes if git_status.SUBMODULE in (each.old_mode, each.mode)]:
            raise UserError(
                f"{author} changed the submodule {listing(modules)}, which no patch can carry. "
                f"Instead, {_by_hand(branch)}"
            )

    async def conflict(self, author: str, branch: str) -> UserError | None:
        """What to raise, if it does not fit."""
        if not (tried := await self._git_apply("--check")).status:
            return None
        lines = (each.removeprefix("error: ") for each in tried.output.split("\n") if "patch failed" not in each)
        why = clip("\n".join(lines), 600)
        return UserError(
            f"The changes of {author} conflict with this checkout, so nothing was changed.\n{why}\n"
            f"Set your own changes there aside, or commit them and {_by_hand(branch)}"
        )

    async def fits_in_reverse(self) -> bool:
        return not (await self._git_apply("--check", "--reverse")).status

    async def notes(self) -> list[str]:
        status = await anyio.to_thread.run_sync(git_status.status, self.patch.root, self.patch.environment)
        shared = sorted({each.path for each in status.entries}.intersection(self.paths))
        return [f"Your uncommitted changes are kept, also in {listing(shared)}."] if shared else []

    async def write(self) -> None:
        with anyio.CancelScope(shield=True):
            originals = await anyio.to_thread.run_sync(Originals, self.patch.root, self.paths)
            if (done := await self._git_apply()).status:
                # Git checks every hunk first, but a write that fails leaves the earlier ones done.
                lost = await anyio.to_thread.run_sync(originals.restore)
                outcome = f"These could not be put back: {listing(lost)}." if lost else "Nothing was changed."
                raise UserError(f"The changes could not be written. {outcome}\n{clip(done.output, 1000)}")
            names = {each.old_path: each.path for each in self.changes if each.letter != "D"}
            await anyio.to_thread.run_sync(originals.keep_access, names)

    async def _git_apply(self, *options: str) -> Done:
        checkout = Git(self.host, runs_hooks=False)
        return await checkout.attempt(await checkout.call(*_APPLY, *options), self.text)


async def between(host: Host, start: str, end: str) -> CheckoutPatch:
    patch = Patch(start, end, host.workspace.project, host.workspace.environment)
    return await anyio.to_thread.run_sync(lambda: CheckoutPatch(host, patch, patch.changes(), patch.whole()))


def listing(paths: list[str]) -> str:
    more = f" and {counted(len(paths) - _NAMED, 'more file')}" * (len(paths) > _NAMED)
    return ", ".join(map(git.spelled, paths[:_NAMED])) + more


def _by_hand(branch: str) -> str:
    return f"merge its branch yourself: git merge {branch}"
