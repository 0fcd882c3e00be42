"""The model's tools."""

import time

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Tool, ToolResult, UserError
from mendcode.features.codegraph.contract import Answer, Query
from mendcode.features.codegraph.lookups import Lookup
from mendcode.system.text import clip

_ROWS = 50
_MOST_BYTES = 30 << 10
_WAIT_SECONDS = 60
_NAME = "Such as parse, module.parse, Class.method or path:line"


class FindArguments(Arguments):
    name: str = Field(min_length=1)


class CallersArguments(FindArguments):
    callees: bool = Field(False, description="What it calls instead")
    limit: int = Field(_ROWS, ge=1)


class PathArguments(Arguments):
    path: str = Field(min_length=1)


class MapArguments(Arguments):
    path: str = Field("", description="Only this folder")
    tokens: int = Field(1000, ge=50, le=8000)


class ImpactArguments(Arguments):
    name: str = Field("", description=f"{_NAME}, or a path. Without it, the uncommitted changes")
    depth: int = Field(2, ge=1, le=6)


class SearchArguments(Arguments):
    query: str = Field(min_length=1)
    path: str = Field("", description="Only this folder")


async def _ask(context: Context, query: Query) -> Answer:
    started = time.monotonic()

    def show(done: float) -> None:
        if time.monotonic() > started + _WAIT_SECONDS:
            raise UserError(f"The project is still being indexed ({done:.0%}). Use grep for now.")
        context.progress(f"Indexing the project: {done:.0%}\n")

    return await Lookup(context, show, context.may_read).answer(query)


async def _result(context: Context, query: Query) -> ToolResult:
    return ToolResult(clip(context.mask((await _ask(context, query))["text"]), _MOST_BYTES))


async def _find(context: Context, arguments: FindArguments) -> ToolResult:
    return await _result(context, {"question": "find", "name": arguments.name, "limit": _ROWS})


async def _callers(context: Context, arguments: CallersArguments) -> ToolResult:
    query: Query = {"question": "callees" if arguments.callees else "callers", "name": arguments.name}
    return await _result(context, {**query, "limit": min(arguments.limit, 500)})


async def _api(context: Context, arguments: PathArguments) -> ToolResult:
    return await _result(context, {"question": "api", "name": arguments.path, "limit": 400})


async def _map(context: Context, arguments: MapArguments) -> ToolResult:
    return await _result(context, {"question": "map", "name": arguments.path, "tokens": arguments.tokens})


async def _impact(context: Context, arguments: ImpactArguments) -> ToolResult:
    users = await _result(
        context, {"question": "impact", "name": arguments.name, "depth": arguments.depth, "limit": _ROWS}
    )
    tests = await _result(context, {"question": "tests", "name": arguments.name, "limit": _ROWS})
    return ToolResult(f"{users.text}\nTests:\n{tests.text}")


async def _search(context: Context, arguments: SearchArguments) -> ToolResult:
    return await _result(context, {"question": "search", "name": arguments.query, "path": arguments.path, "limit": 15})


def _reads(context: Context, arguments: Arguments) -> Effects:
    return Effects(reads=(context.workspace.resolve(getattr(arguments, "path", "")),))


def _name(arguments: FindArguments | ImpactArguments) -> str:
    return arguments.name or "uncommitted changes"


_ABOUT_FIND = (
    "Find where a symbol is defined: parse, module.parse or Class.method. To read just one, give read the path "
    "FILE:NAME. tool_search has graph_file_api, graph_map, graph_impact and code_search."
)
_ABOUT_CALLERS = "List a symbol's calls, resolved through imports and types."
_ABOUT_API = "List a source file's classes and functions with their signatures and lines, without reading it."
_ABOUT_MAP = "Get a map of the project's code: its most used symbols by file, cut to a number of tokens."
_ABOUT_IMPACT = "List the callers, importers, subclasses and tests that a change of a symbol or file affects."
_ABOUT_SEARCH = "Search code by a few words when no name is known. Gives the best matching functions and classes."

TOOLS = (
    Tool("graph_find", _ABOUT_FIND, FindArguments, _find, _name, _reads, parallel=True),
    Tool("graph_callers", _ABOUT_CALLERS, CallersArguments, _callers, _name, _reads, parallel=True),
    Tool("graph_file_api", _ABOUT_API, PathArguments, _api, lambda given: given.path, _reads, parallel=True),
    Tool("graph_map", _ABOUT_MAP, MapArguments, _map, lambda given: given.path or ".", _reads, parallel=True),
    Tool("graph_impact", _ABOUT_IMPACT, ImpactArguments, _impact, _name, _reads, parallel=True),
    Tool("code_search", _ABOUT_SEARCH, SearchArguments, _search, lambda given: given.query, _reads, parallel=True),
)
