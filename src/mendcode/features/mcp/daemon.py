"""What is registered. Whatever starts or reaches a server is imported only when one is wanted."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from mendcode.api.daemon import (
    Arguments,
    Context,
    Effects,
    Finding,
    Place,
    PlaceMethod,
    Registry,
    Tool,
    ToolResult,
    ToolSource,
    deferred,
    hooks,
)
from mendcode.features.mcp import contract, names, prompts, resources, tools
from mendcode.features.mcp.servers import Servers, config_of

_METHODS = {
    "mcp.list": (contract.Listed, "status:overview"),
    "mcp.get": (contract.Shown, "status:details"),
    "mcp.definition": (contract.Defined, "changes:definition"),
    "mcp.add": (contract.Add, "changes:add"),
    "mcp.edit": (contract.Edit, "changes:edit"),
    "mcp.remove": (contract.Defined, "changes:remove"),
    "mcp.restart": (contract.Named, "control:restart"),
    "mcp.stop": (contract.Named, "control:stop"),
    "mcp.activate": (contract.Activate, "control:activate"),
    "mcp.login": (contract.Login, "control:login"),
    "mcp.awaitLogin": (contract.PendingLogin, "control:await_login"),
    "mcp.cancelLogin": (contract.PendingLogin, "control:cancel_login"),
    "mcp.logout": (contract.Named, "control:logout"),
}
_READING = ("mcp.list", "mcp.get", "mcp.definition")
_TAKING_SECRETS = ("mcp.add", "mcp.edit", "mcp.awaitLogin")


class ListArguments(Arguments):
    server: str | None = None
    cursor: str | None = None


class ReadArguments(Arguments):
    server: str
    uri: str


class _Warned(set[str]):
    """The problems that this session's user has been told of."""


async def _context(context: Context) -> Sequence[hooks.Fragment]:
    servers, warned = Servers(context), context.state(_Warned)
    if new := [each for each in servers.config.problems if each not in warned]:
        warned.update(new)
        context.log.notify("warning", new[0] + " `mendcode doctor` names the other problems." * (len(new) > 1))
    # Only names: what is cached, or running, changes from turn to turn.
    if not (active := ", ".join(names.slug(entry.name) for entry in tools.reachable(context, servers))):
        return []
    text = f"MCP servers: {active}. Find their tools with tool_search; list_mcp_resources lists their documents."
    return [hooks.Fragment("MCP servers", text)]


def _check(place: Place) -> Iterator[Finding]:
    from mendcode.features.mcp.status import findings

    return findings(place.workspace)


def _with_servers(entry: str) -> Callable[[Place, Any], Awaitable[Any]]:
    async def handle(place: Place, params: Any) -> Any:
        return await deferred(__package__, entry)(Servers(place), params)

    return handle


def _lister(name: str, about: str, method: str) -> Tool[ListArguments]:
    def run(context: Context, given: ListArguments) -> Awaitable[ToolResult]:
        return resources.list_all(context, method, given.server, given.cursor)

    return Tool(name, about, ListArguments, run, lambda given: given.server or "", parallel=True)


def _read_effects(context: Context, given: ReadArguments) -> Effects:
    return Effects(service=f"{names.group(config_of(context.workspace).named(given.server).name)}__read_mcp_resource")


def register(registry: Registry) -> None:
    registry.tool_source(ToolSource(tools.listed, tools.search, tools.find))
    registry.tool(_lister("list_mcp_resources", "List MCP servers' resources, for read_mcp_resource.", "resources"))
    about_templates = "List MCP servers' resource templates: URIs to fill in for read_mcp_resource."
    registry.tool(_lister("list_mcp_resource_templates", about_templates, "templates"))
    registry.tool(
        Tool(
            "read_mcp_resource",
            "Read a resource of an MCP server.",
            ReadArguments,
            lambda context, given: resources.read(context, given.server, given.uri),
            lambda given: f"{given.server} {given.uri}",
            _read_effects,
            parallel=True,
        )
    )
    registry.hook(hooks.CONTEXT, _context)
    registry.hook(hooks.COMMANDS, prompts.commands, order=30)
    registry.check(_check)
    for name, (params, entry) in _METHODS.items():
        # Even a list shows the host's commands and files.
        mutates, takes_secret = name not in _READING, name in _TAKING_SECRETS
        registry.method(PlaceMethod(name, params, _with_servers(entry), mutates, takes_secret, "admin"))
