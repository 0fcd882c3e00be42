"""Putting a candidate's changes in the session's checkout."""

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.features.fanout import collecting
from mendcode.features.fanout.contract import Preview
from mendcode.features.fanout.record import APPLIED, CHECKED, COLLECTED, Entrant, Fanout
from mendcode.system import checkout_patch
from mendcode.system.checkout_patch import CheckoutPatch, listing
from mendcode.system.patches import size_of
from mendcode.system.text import clip


async def preview(context: Context, fanout: Fanout, entrant: Entrant) -> Preview:
    plan, notes = await _plan(context, fanout, entrant), []
    patch = plan.patch
    if patch.start != entrant.work.base:
        notes.append("Its earlier work was applied before, so this is only what it has changed since.")
    notes += await plan.notes()
    files = await anyio.to_thread.run_sync(patch.files, context.mask)
    if mixed := entrant.latest.get(CHECKED, {}).get("problem"):
        notes.append(mixed)
    return Preview(version=plan.version, commit=patch.end, checkout=str(patch.root), files=files, notes=notes)


async def apply(context: Context, fanout: Fanout, entrant: Entrant, version: str) -> str:
    """Returns what to tell the user."""
    with context.at_rest(), anyio.CancelScope(shield=True):
        if (plan := await _plan(context, fanout, entrant)).version != version:
            raise UserError(f"Nothing was applied: the work of {entrant.name} is not what you were shown. Look again.")
        await plan.write()
        text = f"Applied the work of {entrant.name}: {size_of(plan.changes)}. Nothing was staged or committed."
        entrant.note(context, APPLIED, commit=plan.patch.end, text=text)
        context.tell(
            f"The user gave several models this task: {clip(fanout.started['prompt'], 2000)}\n\n"
            f"They applied the work of {entrant.model} to {plan.patch.root}, uncommitted. "
            f"Read these again before you rely on them: {listing(plan.paths)}."
        )
    return text


async def _plan(context: Context, fanout: Fanout, entrant: Entrant) -> CheckoutPatch:
    """Raises `UserError` unless it fits."""
    name, work = entrant.name, entrant.work
    fanout.require_repository(context)
    if not collecting.is_idle(context, entrant):
        raise UserError(f"{name} is still at work. Let it end, or stop it, first.")
    await collecting.collect(context, fanout, entrant)
    if problem := entrant.latest.get(COLLECTED, {}).get("problem"):
        raise UserError(f"{name} cannot be applied. {problem}")
    if not (plan := await checkout_patch.between(context, work.base, entrant.commit or work.base)).changes:
        raise UserError(f"{name} changed nothing, so there is nothing to apply.")
    plan.require_portable(name, work.branch)
    earlier = entrant.latest.get(APPLIED, {}).get("commit")
    conflict = await plan.conflict(name, work.branch)
    # After an earlier apply, a hunk could fit a second time in a like place.
    if (conflict or earlier) and await plan.fits_in_reverse():
        raise UserError(f"The changes of {name} are already in this checkout.")
    if not conflict:
        return plan
    if earlier:
        rest = await checkout_patch.between(context, earlier, plan.patch.end)
        if rest.changes and not await rest.conflict(name, work.branch):
            return rest
    raise conflict
