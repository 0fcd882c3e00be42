"""Without hooks this is all that is imported, and it looks for a hooks.json once a turn."""

from collections.abc import Callable, Iterable
from typing import Any

from mendcode.api.daemon import Context, Finding, Place, PlaceMethod, Registry, Workspace, deferred, hooks
from mendcode.features.hooks.sources import claude_settings, sources
from mendcode.protocol import methods


class _Looked:
    workspace: Workspace | None = None  # which is made afresh for each turn
    has_files = False
    has_begun = False


def register(registry: Registry) -> None:
    registry.hook(hooks.PROMPT, _prompt)
    registry.hook(hooks.BEFORE_STEP, _before_step, order=-50)
    registry.hook(hooks.BEFORE_TOOL, _lazy("tool_events", "before_tool"), order=100)  # it sees what will run
    registry.hook(hooks.BEFORE_APPROVAL, _lazy("tool_events", "before_approval"))
    registry.hook(hooks.AFTER_TOOL, _lazy("tool_events", "after_tool"), order=-50)  # before others add to the result
    registry.hook(hooks.BEFORE_FINISH, _lazy("session_events", "before_finish"), order=100)
    registry.hook(hooks.COMPACTION_STARTS, _lazy("session_events", "compaction_starts"))
    registry.hook(hooks.AFTER_COMPACT, _lazy("session_events", "after_compact"))
    registry.hook(hooks.BEFORE_UNLOAD, _lazy("session_events", "before_unload"))
    registry.hook(hooks.AFTER_ASKING, lambda context, request: _pass("session_events", "asked", context, request))
    registry.hook(hooks.AFTER_TURN, lambda context, end: _pass("session_events", "after_turn", context, end))
    registry.method(PlaceMethod("hooks.list", methods.Place, _list))
    registry.check(_check)


def _pass(module: str, name: str, context: Context, *arguments: object) -> Any:
    looked = context.state(_Looked)
    if looked.workspace is not context.workspace:
        looked.workspace, looked.has_files = context.workspace, bool(sources(context.workspace))
    if not looked.has_files:
        return None
    return deferred(__package__, f"{module}:{name}")(context, *arguments)


def _lazy(module: str, name: str) -> Callable[..., Any]:
    async def handle(context: Context, *arguments: object) -> Any:
        return await work if (work := _pass(module, name, context, *arguments)) else None

    return handle


async def _prompt(context: Context, text: str) -> str:
    await _lazy("session_events", "prompt")(context, text)
    return text


async def _before_step(context: Context, step: int) -> Any:
    if not (looked := context.state(_Looked)).has_begun:
        looked.has_begun = True
        if context.workspace.settings["engine"] != "claude" and claude_settings(context.workspace):
            from mendcode.features.hooks.left_behind import warn

            await warn(context)
    return await _lazy("session_events", "before_step")(context, step)


async def _list(place: Place, _params: methods.Place) -> dict[str, Any]:
    from mendcode.features.hooks.report import listing

    return await listing(place)


def _check(place: Place) -> Iterable[Finding]:
    from mendcode.features.hooks.report import findings

    return findings(place.workspace)
