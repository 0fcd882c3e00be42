import contextlib
import dataclasses
import re
import time
from collections.abc import AsyncIterator
from typing import Any

from mendcode.api.daemon import Context, Effects, Place, PlaceMethod, Registry, ToolResult, UserError, hooks
from mendcode.features.codegraph.contract import Answer, Ask, Release, Touch, Touched
from mendcode.features.codegraph.project import Project, mode_of, refusal
from mendcode.protocol import methods

_TOOLS = ("graph_find", "graph_callers", "graph_file_api", "graph_map", "graph_impact", "code_search")
_LONGEST_PATH = 2000
_FILE_AND_SYMBOL = re.compile(r"(.+?\.\w+)(?:::?|#)([^/\\]+)")


class _SymbolReads(set[tuple[Any, ...]]):
    """The path, offset and limit of each that is running."""


class _StillIndexingError(Exception):
    pass


def register(registry: Registry) -> None:
    registry.deferred_tools(__package__, "tools", *_TOOLS)
    registry.method(PlaceMethod("graph.ask", Ask, _ask))
    registry.method(PlaceMethod("graph.progress", methods.Place, _progress))
    registry.method(PlaceMethod("graph.stop", Release, _stop, mutates=True))
    registry.method(PlaceMethod("graph.touched", Touch, _touched))
    registry.warm_up(_index_ahead)
    registry.hook(hooks.BEFORE_TURN, _index_ahead)
    registry.hook(hooks.BEFORE_STEP, _orient, order=10)
    registry.hook(hooks.BEFORE_TOOL, _read_symbol)
    registry.hook(hooks.AFTER_TOOL, _explain_symbol)
    registry.hook(hooks.AROUND_CHANGE, _around_change)
    registry.hook(hooks.AFTER_TOOL, _after_tool, order=900)  # after a formatter, which moves lines


async def _ask(place: Place, params: Ask) -> Answer:
    from mendcode.features.codegraph.lookups import Lookup

    until = time.monotonic() + params.get("patience", float("inf"))

    def give_up(done: float) -> None:
        if time.monotonic() >= until:
            raise _StillIndexingError(done)

    try:
        return await Lookup(place, give_up).answer(params)
    except _StillIndexingError as error:
        return {"rows": [], "text": "", "indexing": error.args[0]}


async def _progress(place: Place, _params: methods.Place) -> dict[str, Any]:
    project, workspace = Project(place), place.workspace
    state = {"busy": project.worker.is_busy, "done": project.progress(), "refusal": refusal(workspace)}
    return state | {"indexing": mode_of(workspace), "project": str(workspace.project)}


async def _stop(place: Place, params: Release) -> dict[str, Any]:
    await Project(place, params.get("root")).worker.stop()
    return {}


async def _touched(place: Place, params: Touch) -> list[Touched]:
    found = await Project(place, params["root"]).ask(
        "touched", lambda _done: None, lines=params["lines"], before=params["before"]
    )
    return list(found["rows"])


def _index_ahead(place: Place) -> None:
    if mode_of(place.workspace) == "on" or "graph_context" in place.workspace.features:
        with contextlib.suppress(UserError):
            Project(place).start("refresh")


async def _orient(context: Context, _step: int) -> hooks.StepDecision | None:
    if "graph_context" not in context.workspace.features:
        return None
    from mendcode.features.codegraph.orientation import project_map

    return hooks.StepDecision(note=await project_map(context))


async def _symbol_lines(context: Context, call: hooks.ToolCall) -> dict[str, Any] | None:
    if call.name != "read" or not (named := _FILE_AND_SYMBOL.fullmatch(call.arguments["path"][:_LONGEST_PATH])):
        return None
    from mendcode.features.codegraph.one_symbol import as_lines

    return await as_lines(context, call, named[1], named[2])


async def _read_symbol(context: Context, call: hooks.ToolCall) -> hooks.ToolDecision | None:
    with contextlib.suppress(UserError, OSError):  # the read then fails, and `_explain_symbol` says why
        if arguments := await _symbol_lines(context, call):
            context.state(_SymbolReads).add((arguments["path"], arguments.get("offset"), arguments.get("limit")))
            return hooks.ToolDecision(arguments=arguments)
    return None


async def _explain_symbol(context: Context, call: hooks.ToolCall, result: ToolResult) -> ToolResult | None:
    if call.name == "read" and (key := tuple(map(call.arguments.get, ("path", "offset", "limit")))) in (
        reads := context.state(_SymbolReads)
    ):
        reads.discard(key)  # the symbol is whole, so the model is not invited to read on
        ending = f"\n[There is more. Continue with offset {call.arguments['offset'] + (call.arguments['limit'] or 0)}.]"
        return dataclasses.replace(result, text=result.text.removesuffix(ending))
    try:
        if result.is_error:
            await _symbol_lines(context, call)
    except (UserError, OSError) as error:
        return ToolResult(str(error), is_error=True)
    return None


@contextlib.asynccontextmanager
async def _around_change(context: Context, effects: Effects | None) -> AsyncIterator[None]:
    if not effects or not effects.writes:
        yield
        return
    from mendcode.features.codegraph.edits import Originals

    async with context.state(Originals).kept(context, effects.writes):
        yield


async def _after_tool(context: Context, call: hooks.ToolCall, result: ToolResult) -> ToolResult | None:
    if not call.effects.writes or result.is_error:
        return None
    from mendcode.features.codegraph.edits import with_consequences

    return await with_consequences(context, call.effects.writes, result)
