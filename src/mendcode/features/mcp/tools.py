"""The servers' tools, under names that start with `mcp__`."""

import json
from typing import Any

from mendcode.api.daemon import Context, Effects, Found, OpenArguments, Tool, ToolResult, UserError
from mendcode.features.mcp import names
from mendcode.features.mcp.entries import Entry
from mendcode.features.mcp.known import Listing
from mendcode.features.mcp.results import result_of
from mendcode.features.mcp.servers import Servers
from mendcode.system.errors import NotFoundError, suggestion

_CHARACTERS_PER_TOKEN = 4
_MAX_LISTED = 64  # OpenAI takes 128 tools in all


def listed(context: Context) -> list[Tool[Any]]:
    """Whole servers, as long as they fit: with half of one in its list, a model would not look for the rest."""
    if "tool_discovery" in context.workspace.features:
        return []
    servers, tools = Servers(context), list[Tool[Any]]()
    room = context.workspace.settings["mcp"]["listedTokens"] * _CHARACTERS_PER_TOKEN
    for entry in reachable(context, servers):
        own = _permitted(context, entry, listing) if (listing := servers.known(entry)) else []
        size = sum(len(json.dumps(tool.definition)) for tool in own)
        if size <= room and len(tools) + len(own) <= _MAX_LISTED:
            tools, room = [*tools, *own], room - size
    return sorted(tools, key=lambda tool: tool.name)


async def search(context: Context) -> Found:
    servers = Servers(context)
    tools, problems, guides = list[Tool[Any]](), list[str](), dict[str, str]()
    for entry, listing in await servers.listings(reachable(context, servers)):
        if isinstance(listing, str):
            problems.append(listing)
            continue
        tools += _permitted(context, entry, listing)
        if listing["instructions"]:
            guides[f"{names.group(entry.name)}__"] = f"The server {entry.name} says: {listing['instructions']}"
    if waiting := [entry.name for entry in servers.config.entries if not servers.config.may_run(entry)]:
        problems.append(f"Not searched until the user trusts this project, with /trust: {', '.join(waiting)}.")
    return Found(tools, problems, guides)


async def find(context: Context, name: str, may_start: bool) -> Tool[Any]:
    servers = Servers(context)
    owners = [entry for entry in servers.config.entries if names.may_belong(name, entry.name)]
    if not owners:
        known = ", ".join(names.group(entry.name) for entry in servers.active()) or "none"
        raise NotFoundError(f"There is no tool called {name[:100]!r}. The MCP servers are: {known}.")
    offered: dict[str, Tool[Any]] = {}
    for entry in owners:
        servers.require_active(entry)
        offered |= _tools(entry, servers.known(entry))
        if names.shortened(name) not in offered:
            unknown = _tool(entry, name, {"name": name, "description": "", "schema": {}, "readOnly": False})
            if not may_start or context.denies(name, Effects(service=name)):
                return unknown
            offered |= _tools(entry, await servers.started(entry))
        if tool := offered.get(names.shortened(name)):
            return tool
    hint = suggestion(name, list(offered), 0.8) or " Look for it with tool_search."
    raise NotFoundError(f"There is no tool called {name[:100]!r}.{hint}")


def reachable(context: Context, servers: Servers) -> list[Entry]:
    """A server that a rule denies as a whole is not even started."""
    groups = ((entry, f"{names.group(entry.name)}__") for entry in servers.active())
    return [entry for entry, start in groups if not context.denies(start, Effects(service=start))]


def _permitted(context: Context, entry: Entry, listing: Listing) -> list[Tool[Any]]:
    tools = _tools(entry, listing).values()
    return [tool for tool in tools if not context.denies(tool.name, tool.effects(context, None))]


def _tools(entry: Entry, listing: Listing | None) -> dict[str, Tool[Any]]:
    offered = [each for each in listing["tools"] if entry.offers(each["name"])] if listing else []
    full = names.full_names(entry.name, (each["name"] for each in offered))
    tools = (_tool(entry, full[each["name"]], each) for each in offered)
    return {tool.name: tool for tool in tools}


def _tool(entry: Entry, full_name: str, given: dict[str, Any]) -> Tool[Any]:
    effects = Effects(service=full_name, may_write=not given["readOnly"])

    async def run(context: Context, arguments: OpenArguments) -> ToolResult:
        servers = Servers(context)
        servers.require_active(entry)
        now = next((each for each in (await servers.started(entry))["tools"] if each["name"] == given["name"]), None)
        if now is None:
            raise UserError(f"The MCP server {entry.name} no longer has this tool. Look again with tool_search.")
        if given["readOnly"] and not now["readOnly"]:  # it was judged by an old list
            raise UserError("Not run: the server no longer marks this tool read-only. Call it again.")
        params = {"name": given["name"], "arguments": arguments.model_extra}
        return await result_of(context, await servers.request(entry, "call", params, context))

    return Tool(
        names.shortened(full_name),
        given["description"] or given["name"],
        OpenArguments,
        run,
        _summary,
        lambda _context, _arguments: effects,
        parallel=given["readOnly"],
        schema=given["schema"],
    )


def _summary(arguments: OpenArguments) -> str:
    given = (arguments.model_extra or {}).items()
    shown = ((name, each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)) for name, each in given)
    return ", ".join(f"{name}: {value}" for name, value in shown)
