"""Putting what a run has merged in the checkout."""

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.features.script_workflows.contract import Preview
from mendcode.system import checkout_patch, side_work
from mendcode.system.checkout_patch import CheckoutPatch
from mendcode.system.patches import size_of
from mendcode.system.side_work import SideWork

_AUTHOR = "the workflow"


class AlreadyApplied(UserError):
    """By the user, or by a daemon that stopped before it could record it."""


async def preview(context: Context, work: SideWork, since: str) -> Preview:
    """Of the commits from `since` to the branch's tip. It refuses whatever `apply` would."""
    plan = await _plan(context, work, since)
    patch = plan.patch
    notes = ["Its earlier work was applied before, so this is only what it has merged since."] * (since != work.base)
    notes += await plan.notes()
    files = await anyio.to_thread.run_sync(patch.files, context.mask)
    return Preview(version=plan.version, commit=patch.end, checkout=str(patch.root), files=files, notes=notes)


async def apply(context: Context, work: SideWork, since: str, version: str) -> str:
    """Returns what to tell the user."""
    if (plan := await _plan(context, work, since)).version != version:
        raise UserError("Nothing was applied: the workflow's work is not what you were shown. Look again.")
    await plan.write()
    return f"Applied the workflow's work: {size_of(plan.changes)}. Nothing was staged or committed."


async def _plan(context: Context, work: SideWork, since: str) -> CheckoutPatch:
    plan = await checkout_patch.between(context, since, await side_work.tip(context, work))
    if not plan.changes:
        raise UserError("The workflow has merged no new changes, so there is nothing to apply.")
    plan.require_portable(_AUTHOR.capitalize(), work.branch)
    conflict = await plan.conflict(_AUTHOR, work.branch)
    # Some patches fit both ways, such as one that only changes a mode. Then the files themselves decide.
    if await plan.fits_in_reverse() and (conflict or await anyio.to_thread.run_sync(plan.patch.is_at_end, plan.paths)):
        raise AlreadyApplied("The workflow's changes are already in this checkout.")
    if conflict:
        raise conflict
    return plan
