"""The `workflow.*` methods."""

import contextlib
from collections.abc import AsyncIterator

import anyio.to_thread

from mendcode.api.daemon import Context, Place, UserError
from mendcode.features.script_workflows import (
    contract,
    describing,
    desk,
    endings,
    library,
    merges,
    removal,
    run,
    starting,
)
from mendcode.features.script_workflows.contract import USED_UP, Summary
from mendcode.features.script_workflows.meter import shortage
from mendcode.features.script_workflows.run import Run
from mendcode.features.script_workflows.workplaces import Workplaces
from mendcode.protocol import methods
from mendcode.system.errors import UsageError


async def available(place: Place, _params: methods.Place) -> list[contract.Available]:
    return await anyio.to_thread.run_sync(library.available, place.workspace)


async def runs(place: Place, _params: methods.Place) -> list[Summary]:
    return [*map(describing.summary, run.of_project(place))]


async def show(place: Place, params: contract.Which) -> contract.Details:
    return describing.details(run.find(place, params["id"]))


async def progress(place: Place, params: contract.Since) -> contract.Progress:
    return describing.progress(run.find(place, params["id"]), params["after"])


async def start(context: Context, params: contract.Start) -> Summary:
    found = await starting.from_file(context, params["file"])
    ready = await starting.prepare(context, found, params.get("args", {}), params.get("budget", {}))
    if params.get("headless") and not await anext(context.log.newest("user.message"), None):
        context.log.append({"type": "session.marked", "marks": {"unattended": True}})  # so `--continue` passes over it
    return describing.summary(starting.start(context, ready, "nobody" if params.get("headless") else "session"))


@contextlib.asynccontextmanager
async def _own(context: Context, params: contract.Own) -> AsyncIterator[Run]:
    if (found := run.find(context, params["id"])).state["session"] != context.session:
        raise UsageError(f"That run belongs to the session {found.state['session']}.")
    async with found.turn:
        yield run.find(context, found.id)  # which fails if it was removed meanwhile


async def pause(context: Context, params: contract.Own) -> Summary:
    async with _own(context, params) as own:
        if runner := own.runner:
            runner.halt("paused")
            await runner.until_ended()
        elif own.status == "interrupted":
            own.save(status="paused")
        elif own.status != "paused":
            raise UserError(f"That run is {own.status}, so there is nothing to pause.")
    return describing.summary(own)


async def cancel(context: Context, params: contract.Own) -> Summary:
    async with _own(context, params) as own:
        if runner := own.runner:
            runner.halt("cancelled")
            await runner.until_ended()
        if own.status == "completed":
            raise UserError("That run has completed, so there is nothing to cancel.")
        if own.status != "cancelled":
            own.save(status="cancelled", reason="", questions=[])
            await Workplaces(own).tidy(context)
            endings.tell(context, own, is_users=True)
    return describing.summary(own)


async def resume(context: Context, params: contract.Resume) -> contract.Resumed:
    async with _own(context, params) as own:
        warning = await starting.resume(context, own, params.get("script"))
    return contract.Resumed(**describing.summary(own), warning=warning)


async def budget(context: Context, params: contract.Budget) -> Summary:
    async with _own(context, params) as own:
        spent = describing.summary(own)["spent"]
        own.save(budget=starting.with_limits(own.state["budget"], spent, params["budget"]))
        if own.runner:
            own.runner.reconsider()
        elif own.status == "paused" and own.state["reason"].startswith(USED_UP):
            own.save(reason=shortage(own, spent, contract.UNITS) or "")
    return describing.summary(own)


async def answer(context: Context, params: contract.Answer) -> Summary:
    async with _own(context, params) as own:
        desk.answer(context, own, params["question"], params["text"])
    return describing.summary(own)


async def verify(context: Context, params: contract.Own) -> Summary:
    async with _own(context, params) as own:
        await starting.verify(context, own)
    return describing.summary(own)


async def preview(context: Context, params: contract.Own) -> contract.Preview:
    async with _own(context, params) as own:
        starting.require_home(context, own)
        return await merges.preview(context, own)


async def apply(context: Context, params: contract.Apply) -> dict[str, str]:
    async with _own(context, params) as own:
        starting.require_home(context, own)
        return {"text": await merges.apply(context, own, params["version"])}


async def remove(context: Context, params: contract.Remove) -> contract.AtStake:
    async with _own(context, params) as own:
        starting.require_home(context, own) if own.journal.worktrees else None
        return await removal.remove(context, own, params.get("version"))
