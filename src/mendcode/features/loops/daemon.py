from collections.abc import Awaitable, Callable
from typing import Any

from mendcode.api.daemon import Context, Method, Place, PlaceMethod, Registry, hooks
from mendcode.features.loops import creating, records, steering, views
from mendcode.features.loops.contract import Budget, Create, Details, Listing, Own, Removed, Summary, Wake, Which, Woken
from mendcode.features.loops.loop import Loop
from mendcode.system.paths import main_checkout

_Action = Callable[[Context, Any], Awaitable[Loop]]
_ACTIONS: dict[str, tuple[type, _Action]] = {
    "loop.create": (Create, creating.create),
    "loop.pause": (Own, steering.pause),
    "loop.resume": (Own, steering.resume),
    "loop.cancel": (Own, steering.cancel),
    "loop.budget": (Budget, steering.budget),
}


def register(registry: Registry) -> None:
    for name, (params, action) in _ACTIONS.items():
        registry.method(Method(name, params, _summarising(action), mutates=True))
    registry.method(Method("loop.run", Wake, _run, mutates=True))
    registry.method(PlaceMethod("loop.list", Listing, _list))
    registry.method(PlaceMethod("loop.show", Which, _show))
    registry.method(PlaceMethod("loop.remove", Which, _remove, mutates=True))
    registry.hook(hooks.AFTER_RESTART, steering.take_up)


def _summarising(action: _Action) -> Callable[[Context, Any], Awaitable[Summary]]:
    async def handler(context: Context, params: Any) -> Summary:
        return views.summary(context, (await action(context, params)).record)

    return handler


async def _run(context: Context, params: Wake) -> Woken:
    loop, number = await steering.wake(context, params)
    return Woken(**views.summary(context, loop.record), run=number)


async def _list(place: Place, params: Listing) -> list[Summary]:
    project = str(main_checkout(place.workspace.project))
    return [
        views.summary(place, each)
        for each in records.every(place)
        if params.get("everywhere") or each.project == project
    ]


async def _show(place: Place, params: Which) -> Details:
    return views.details(place, records.named(place, params["id"]))


async def _remove(place: Place, params: Which) -> Removed:
    record = await steering.remove(place, params["id"])
    return Removed(id=record.id, session=record.id, kept=views.worktree_of(record))
