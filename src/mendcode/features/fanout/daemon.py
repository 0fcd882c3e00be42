"""The methods. Each takes the session's latest fan-out, or the one that `id` names."""

from typing import NotRequired

from typing_extensions import TypedDict

from mendcode.api.daemon import Context, Method, Place, PlaceMethod, Registry, UserError
from mendcode.features.fanout import applying, collecting, describing, record, removal, starting
from mendcode.features.fanout.contract import AtStake, Comparison, Details, Listed, Preview
from mendcode.features.fanout.record import Entrant, Fanout
from mendcode.protocol import methods
from mendcode.system.text import scrub


class Start(methods.InSession):
    models: list[str]
    prompt: str
    check: NotRequired[str]
    headless: NotRequired[bool]


class Which(methods.InSession):
    id: NotRequired[str]


class One(Which):
    number: int


class Apply(One):
    version: str


class Agreed(TypedDict):
    number: int
    version: str


class Remove(Which):
    candidates: list[Agreed]


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("fanout.ready", methods.Place, _ready))
    registry.method(Method("fanout.start", Start, _start, mutates=True))
    registry.method(Method("fanout.list", methods.InSession, _list))
    registry.method(Method("fanout.show", Which, _show))
    registry.method(Method("fanout.collect", Which, _collect, mutates=True))
    registry.method(Method("fanout.details", One, _details))
    registry.method(Method("fanout.check", One, _check, mutates=True))
    registry.method(Method("fanout.stop", One, _stop, mutates=True))
    registry.method(Method("fanout.preview", One, _preview, mutates=True))
    registry.method(Method("fanout.apply", Apply, _apply, mutates=True))
    registry.method(Method("fanout.inspect", Which, _inspect, mutates=True))
    registry.method(Method("fanout.remove", Remove, _remove, mutates=True))


async def _one(context: Context, params: One) -> tuple[Fanout, Entrant]:
    fanout = await record.find(context, params.get("id"))
    return fanout, fanout.entrant(params["number"])


async def _ready(place: Place, _: methods.Place) -> dict[str, str]:
    starting.require_ready(place.workspace)
    return {}


async def _start(context: Context, params: Start) -> Comparison:
    prompt, check = scrub(params["prompt"]).strip(), scrub(params.get("check", "")).strip()
    return await describing.comparison(context, await starting.start(context, params["models"], prompt, check))


async def _list(context: Context, _: methods.InSession) -> list[Listed]:
    return [
        Listed(
            id=event["id"],
            prompt=event["prompt"],
            models=[each["model"] for each in event["candidates"]],
            at=event["at"],
        )
        for event in [fanout.started for fanout in reversed(await record.every(context))]
    ]


async def _show(context: Context, params: Which) -> Comparison:
    return await describing.comparison(context, await record.find(context, params.get("id")))


async def _collect(context: Context, params: Which) -> Comparison:
    fanout = await record.find(context, params.get("id"))
    fanout.require_repository(context)
    for entrant in fanout.entrants:
        await collecting.collect(context, fanout, entrant)
    return await describing.comparison(context, fanout)


async def _details(context: Context, params: One) -> Details:
    return await describing.details(context, *await _one(context, params))


async def _check(context: Context, params: One) -> dict[str, str]:
    fanout, entrant = await _one(context, params)
    fanout.require_repository(context)
    if not fanout.check:
        raise UserError("This fan-out has no check. Give the next one --check COMMAND.")
    if not entrant.has_worktree:
        raise UserError(f"The worktree of {entrant.name} is gone, so there is nowhere to run the check.")
    is_at_work = entrant.session in context.children.at_work() or not collecting.is_idle(context, entrant)
    if is_at_work or entrant.session in context.state(collecting.Bench).checks:
        raise UserError(f"{entrant.name} or its check is still at work. Let it end, or stop it, first.")
    collecting.require_checkable(context)
    collecting.queue_check(context, fanout, entrant)
    return {}


async def _stop(context: Context, params: One) -> dict[str, bool]:
    return {"wasAtWork": await collecting.stop(context, (await _one(context, params))[1])}


async def _preview(context: Context, params: One) -> Preview:
    return await applying.preview(context, *await _one(context, params))


async def _apply(context: Context, params: Apply) -> dict[str, str]:
    return {"text": await applying.apply(context, *await _one(context, params), params["version"])}


async def _inspect(context: Context, params: Which) -> list[AtStake]:
    return await removal.inspect(context, await record.find(context, params.get("id")))


async def _remove(context: Context, params: Remove) -> dict[str, str]:
    agreed = {each["number"]: each["version"] for each in params["candidates"]}
    return {"text": await removal.remove(context, await record.find(context, params.get("id")), agreed)}
