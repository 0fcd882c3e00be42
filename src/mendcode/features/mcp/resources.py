"""Listing and reading the servers' resources."""

import asyncio
import json
from typing import Any

from mendcode.api.daemon import Context, ToolResult, UserError
from mendcode.features.mcp.entries import Entry
from mendcode.features.mcp.results import result_of
from mendcode.features.mcp.servers import Servers
from mendcode.features.mcp.tools import reachable


async def list_all(context: Context, method: str, server: str | None, cursor: str | None) -> ToolResult:
    servers = Servers(context)
    if cursor and not server:
        raise UserError("A cursor belongs to one server. Give `server` too.")
    entries = reachable(context, servers)
    if server:
        if (named := _named(servers, server)) not in entries:
            raise UserError(f"Not run: a rule denies the MCP server {named.name}. Do not try to get around this.")
        entries = [named]

    async def lines_of(entry: Entry) -> list[str]:
        if (known := servers.known(entry)) and not known["hasResources"] and not server:
            return []
        try:
            page = await servers.request(entry, method, {"cursor": cursor})
        except UserError as error:
            if server:
                raise
            return [str(error)]
        more = [{"server": entry.name, "cursor": page["cursor"], "note": "more are on the next page"}]
        rows: list[Any] = [{"server": entry.name} | each for each in page["items"]] + more * bool(page["cursor"])
        return [json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows]

    lines = [line for each in await asyncio.gather(*map(lines_of, entries)) for line in each]
    return await result_of(context, {"text": "\n".join(lines) or "There are none.", "images": [], "isError": False})


async def read(context: Context, server: str, uri: str) -> ToolResult:
    servers = Servers(context)
    return await result_of(context, await servers.request(_named(servers, server), "read", {"uri": uri}, context))


def _named(servers: Servers, name: str) -> Entry:
    servers.require_active(entry := servers.config.named(name))
    return entry
