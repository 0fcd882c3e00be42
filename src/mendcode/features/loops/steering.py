"""What the user can do to a loop. Each works whether or not this daemon is keeping it."""

from mendcode.api.daemon import Context, Place, UserError
from mendcode.features.loops import records
from mendcode.features.loops.contract import ENDED, Budget, Own, Wake
from mendcode.features.loops.keeping import Keeper, keeper_of
from mendcode.features.loops.loop import Loop
from mendcode.features.loops.records import Ledger, Record
from mendcode.features.loops.terms import limits_after
from mendcode.system import budgets
from mendcode.system.errors import UsageError
from mendcode.system.text import clip

_MOST_WAKES, _NOTE_BYTES = 20, 4000


async def _settled(context: Context, params: Own) -> tuple[Loop, Keeper | None]:
    """The caller must act before it awaits anything, or two copies of the record could be in use."""
    while (keeper := keeper_of(context, context.session)) and keeper.is_ending:
        await keeper.has_ended.wait()
    if (record := records.named(context, params["id"])).id != context.session:
        raise UsageError(f"`session` must be the loop's own, {record.id}.")
    return keeper.loop if keeper else Loop(context, record), keeper


def _require_unended(loop: Loop) -> None:
    if (record := loop.record).state in ENDED:
        raise UserError(f"The loop {record.id} has ended. {record.reason}")


async def wake(context: Context, params: Wake) -> tuple[Loop, int]:
    """A loop that is being kept goes on with its own environment, since a hook's may lack the keys."""
    loop, keeper = await _settled(context, params)
    if not keeper:
        loop.review()
    _require_unended(loop)
    if (record := loop.record).state == "paused":
        raise UserError(f"The loop {record.id} is paused. {record.reason}")
    if not keeper:
        loop.require_able(context)
    note = clip(context.mask(params.get("note", "").strip()), _NOTE_BYTES)
    record.wakes = [*(each for each in record.wakes if each != note), note][-_MOST_WAKES:]
    loop.save()
    keeper.look_again() if keeper else Keeper(loop)
    return loop, record.run["number"] + 1 if record.run else 1


async def pause(context: Context, params: Own) -> Loop:
    loop, keeper = await _settled(context, params)
    _require_unended(loop)
    if loop.record.state == "active":
        loop.halt("paused", f"You paused it. {loop.command('resume')} lets it go on.", is_asked_for=True)
        await _stop(loop, keeper)
    return loop


async def cancel(context: Context, params: Own) -> Loop:
    loop, keeper = await _settled(context, params)
    if loop.record.state not in ENDED:
        loop.halt("cancelled", "You cancelled it.", is_asked_for=True)
        await _stop(loop, keeper)
    return loop


async def _stop(loop: Loop, keeper: Keeper | None) -> None:
    is_cut_off = loop.record.run and loop.record.run["state"] == "running"
    if keeper := keeper or (Keeper(loop) if is_cut_off else None):  # which tidies up first
        await keeper.stop()


async def resume(context: Context, params: Own) -> Loop:
    """With the caller's environment, which a loop that is not paused gets too."""
    loop, keeper = await _settled(context, params)
    _require_unended(loop)
    loop.require_able(context)
    if not keeper and (reason := loop.over_budget()):
        raise UserError(reason)
    loop.context, record = context, loop.record
    if record.state == "paused":
        if record.run and record.run["state"] == "failed":
            record.wakes = record.wakes or [""]
        record.state, record.reason, record.failures = "active", "", 0
        loop.save()
        loop.tell("was resumed.", "info", reaches_creator=False)
    if not keeper:
        loop.review()
    if record.has_plans and not keeper:
        Keeper(loop)
    return loop


async def budget(context: Context, params: Budget) -> Loop:
    loop, keeper = await _settled(context, params)
    record, written = loop.record, params["budget"]
    if not written:
        return loop
    if record.state == "cancelled" or (record.state == "completed" and record.terms.has_goal):
        _require_unended(loop)
    was_short = record.state in ENDED or (record.state == "paused" and loop.over_budget())
    limits = limits_after(record.terms.limits, spent := loop.spent(), written)
    record.terms = record.terms._replace(limits=limits)
    if was_short and spent["runs"] < limits.get("runs", float("inf")):
        record.state = "paused"
        record.reason = loop.over_budget() or f"Its limits were raised. {loop.command('resume')} lets it go on."
    loop.save()
    changes = (
        budgets.described(unit, spent[unit], limits.get(unit)) + ", no limit" * (unit not in limits) for unit in written
    )
    loop.ledger.note(f"Its limits were changed: {'; '.join(changes)}.")
    keeper.look_again() if keeper else loop.review()
    return loop


async def remove(place: Place, name: str) -> Record:
    while keeper := keeper_of(place, (record := records.named(place, name)).id):
        if not keeper.is_ending:
            keeper.loop.halt("cancelled", "You removed it.", is_asked_for=True)
        await keeper.stop()
    Ledger(place, record.id).remove()
    return record


async def take_up(context: Context) -> None:
    if (record := Ledger(context, context.session).load()) and not keeper_of(context, record.id):
        Keeper(Loop(context, record))
