"""Putting a candidate's changes in the session's checkout: all or none, and in its files alone."""

import hashlib
import os
from typing import NamedTuple

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.features.fanout import collecting, words
from mendcode.features.fanout.contract import Preview
from mendcode.features.fanout.originals import Originals
from mendcode.features.fanout.patches import Change, Patch
from mendcode.features.fanout.record import APPLIED, CHECKED, COLLECTED, Entrant, Fanout
from mendcode.system import git, git_status
from mendcode.system.git_write import Done, Git
from mendcode.system.text import clip, counted

# The user's configuration could otherwise have git rewrite whitespace, or match lines that differ in it.
_APPLY = ("apply", "--whitespace=nowarn", "--no-ignore-whitespace")
_NAMED = 40


class _Plan(NamedTuple):
    patch: Patch
    changes: list[Change]
    text: bytes

    @property
    def version(self) -> str:
        return hashlib.sha256(os.fsencode(self.patch.root) + b"\0" + self.text).hexdigest()[:32]


async def preview(context: Context, fanout: Fanout, entrant: Entrant) -> Preview:
    plan, notes = await _plan(context, fanout, entrant), []
    patch = plan.patch
    if patch.start != entrant.work.base:
        notes.append("Its earlier work was applied before, so this is only what it has changed since.")
    status = await anyio.to_thread.run_sync(git_status.status, patch.root, patch.environment)
    if shared := sorted({each.path for each in status.entries} & _paths(plan.changes)):
        notes.append(f"Your uncommitted changes are kept, also in {_listing(shared)}.")
    files = await anyio.to_thread.run_sync(patch.files, context.mask)
    if mixed := entrant.latest.get(CHECKED, {}).get("problem"):
        notes.append(mixed)
    return Preview(version=plan.version, commit=patch.end, checkout=str(patch.root), files=files, notes=notes)


async def apply(context: Context, fanout: Fanout, entrant: Entrant, version: str) -> str:
    """Returns what to tell the user."""
    with context.at_rest(), anyio.CancelScope(shield=True):
        if (plan := await _plan(context, fanout, entrant)).version != version:
            raise UserError(f"Nothing was applied: the work of {entrant.name} is not what you were shown. Look again.")
        originals = await anyio.to_thread.run_sync(Originals, plan.patch.root, _paths(plan.changes))
        if (done := await _git_apply(context, plan)).status:
            # Git checks every hunk first, but a write that fails leaves the earlier ones done.
            lost = await anyio.to_thread.run_sync(originals.restore)
            outcome = f"These could not be put back: {_listing(lost)}." if lost else "Nothing was changed."
            raise UserError(f"The changes could not be written. {outcome}\n{clip(done.output, 1000)}")
        changes = plan.changes
        names = {each.old_path: each.path for each in changes if each.letter != "D"}
        await anyio.to_thread.run_sync(originals.keep_access, names)
        size = words.size(len(changes), sum(each.added for each in changes), sum(each.removed for each in changes))
        text = f"Applied the work of {entrant.name}: {size}. Nothing was staged or committed."
        entrant.note(context, APPLIED, commit=plan.patch.end, text=text)
        context.tell(
            f"The user gave several models this task: {clip(fanout.started['prompt'], 2000)}\n\n"
            f"They applied the work of {entrant.model} to {plan.patch.root}, uncommitted. "
            f"Read these again before you rely on them: {_listing(sorted(_paths(changes)))}."
        )
    return text


async def _plan(context: Context, fanout: Fanout, entrant: Entrant) -> _Plan:
    """Raises `UserError` unless it fits."""
    root, environment, name = context.workspace.project, context.workspace.environment, entrant.name
    fanout.require_repository(context)
    if not collecting.is_idle(context, entrant):
        raise UserError(f"{name} is still at work. Let it end, or stop it, first.")
    await collecting.collect(context, fanout, entrant)
    if problem := entrant.latest.get(COLLECTED, {}).get("problem"):
        raise UserError(f"{name} cannot be applied. {problem}")

    def since(start: str) -> _Plan:
        patch = Patch(start, entrant.commit or start, root, environment)
        return _Plan(patch, patch.changes(), patch.whole())

    if not (plan := await anyio.to_thread.run_sync(since, entrant.work.base)).changes:
        raise UserError(f"{name} changed nothing, so there is nothing to apply.")
    by_hand = f"merge its branch yourself: git merge {entrant.work.branch}"
    if modules := [each.path for each in plan.changes if git_status.SUBMODULE in (each.old_mode, each.mode)]:
        raise UserError(
            f"{name} changed the submodule {_listing(modules)}, which no patch can carry. Instead, {by_hand}"
        )
    earlier = entrant.latest.get(APPLIED, {}).get("commit")
    # After an earlier apply, a hunk could fit a second time in a like place.
    may_repeat = earlier and not (await _git_apply(context, plan, "--check", "--reverse")).status
    if not may_repeat and not (tried := await _git_apply(context, plan, "--check")).status:
        return plan
    if may_repeat or not (await _git_apply(context, plan, "--check", "--reverse")).status:
        raise UserError(f"The changes of {name} are already in this checkout.")
    if earlier:
        rest = await anyio.to_thread.run_sync(since, earlier)
        if rest.changes and not (await _git_apply(context, rest, "--check")).status:
            return rest
    why = "\n".join(each.removeprefix("error: ") for each in tried.output.split("\n") if "patch failed" not in each)
    raise UserError(
        f"The changes of {name} conflict with this checkout, so nothing was changed.\n{clip(why, 600)}\n"
        f"Set your own changes there aside, or commit them and {by_hand}"
    )


async def _git_apply(context: Context, plan: _Plan, *options: str) -> Done:
    checkout = Git(context, runs_hooks=False)
    return await checkout.attempt(await checkout.call(*_APPLY, *options), plan.text)


def _paths(changes: list[Change]) -> set[str]:
    return {path for each in changes for path in (each.old_path, each.path)}


def _listing(paths: list[str]) -> str:
    more = f" and {counted(len(paths) - _NAMED, 'more file')}" * (len(paths) > _NAMED)
    return ", ".join(map(git.spelled, paths[:_NAMED])) + more
