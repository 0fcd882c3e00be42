"""How the servers are: for /mcps, `mcp list` and the doctor."""

import asyncio
import contextlib
import os
from collections.abc import Iterator

from mendcode.api.daemon import Finding, UserError, Workspace
from mendcode.features.mcp import names
from mendcode.features.mcp.contract import Details, Listed, Overview, ServerRow, Shown
from mendcode.features.mcp.entries import Entry
from mendcode.features.mcp.launch import Launch
from mendcode.features.mcp.logins import is_logged_in
from mendcode.features.mcp.pool import Server
from mendcode.features.mcp.prompts import hint_of
from mendcode.features.mcp.rows import row_of, target_of
from mendcode.features.mcp.run import program_of
from mendcode.features.mcp.servers import Servers, config_of
from mendcode.system.text import counted, one_line, printable

_BY_INTEREST = ("running", "starting", "needs_login", "failed", "stopped")


async def overview(servers: Servers, params: Listed) -> Overview:
    if params.get("check"):
        await asyncio.gather(*(start(servers, entry) for entry in servers.active()))
    rows = [row(servers, entry) for entry in servers.config.entries]
    return {"servers": rows, "problems": servers.config.problems}


async def details(servers: Servers, params: Shown) -> Details:
    entry, place = servers.config.named(params["name"]), servers.place
    if params.get("check"):
        servers.require_active(entry)
        await start(servers, entry)
    listing, server = servers.known(entry) or {"tools": [], "prompts": []}, _most_telling(servers, entry)
    offered = [each for each in listing["tools"] if entry.offers(each["name"])]
    full = names.full_names(entry.name, (each["name"] for each in offered))
    tools = [
        {"name": full[each["name"]], "description": one_line(each["description"], 200), "readOnly": each["readOnly"]}
        for each in offered
    ]
    prompts = [
        {
            "name": names.command_name(entry.name, each["name"]),
            "description": one_line(each["description"], 200),
            "hint": one_line(hint_of(each), 100),
        }
        for each in listing["prompts"]
    ]
    log = printable(place.secrets.mask(place.mask("\n".join(server.log)))).split("\n") if server and server.log else []
    return {**row(servers, entry), "toolList": tools, "promptList": prompts, "log": log}


async def start(servers: Servers, entry: Entry) -> None:
    """A failure shows in its state."""
    with contextlib.suppress(UserError):
        await servers.started(entry)


def copies(servers: Servers, entry: Entry) -> list[Server]:
    """One for each environment that it was started with."""
    with contextlib.suppress(UserError):
        mark = servers.launch(entry).mark
        return [each for each in servers.pool.servers.values() if (each.name, each.mark) == (entry.name, mark)]
    return []


def _most_telling(servers: Servers, entry: Entry) -> Server | None:
    return min(copies(servers, entry)[::-1], key=lambda each: _BY_INTEREST.index(each.state), default=None)


def row(servers: Servers, entry: Entry) -> ServerRow:
    if not servers.config.may_run(entry):
        return row_of(entry, "untrusted", is_logged_in=False)
    is_active = entry in servers.active()
    try:
        url = servers.launch(entry).url
    except UserError as error:
        return {**row_of(entry, "failed" if is_active else "inactive", is_logged_in=False), "problem": str(error)}
    server, has_login = _most_telling(servers, entry), bool(url) and is_logged_in(servers.place.workspace.data, url)
    shown = row_of(
        entry, "inactive" if not is_active else server.state if server else "stopped", is_logged_in=has_login
    )
    if is_active and server and server.problem:
        shown["problem"] = str(servers.explained(entry, server.problem))
    if listing := servers.known(entry):
        shown["tools"] = sum(entry.offers(each["name"]) for each in listing["tools"])
        shown["prompts"] = len(listing["prompts"])
        if shown["auth_status"] == "not_logged_in" and listing.get("isOpen") and shown["state"] != "needs_login":
            shown["auth_status"] = "unsupported"
    return shown


def findings(workspace: Workspace) -> Iterator[Finding]:
    config = config_of(workspace)
    yield from (Finding("mcp", "warning", text) for text in (*config.problems, *config.remarks))
    usable = [entry for entry in config.entries if config.may_run(entry)]
    for entry in usable:
        program = entry.command[0] if entry.transport == "stdio" and entry.is_enabled else ""
        if program and not {"$", "{", "~"} & set(program + entry.cwd + entry.env.get("PATH", "")):
            try:
                launch = Launch("stdio", (program,), str(workspace.project / entry.cwd), entry.env)
                if not os.path.exists(path := program_of(launch, workspace)):
                    raise UserError(f"{path} does not exist")
            except UserError as error:
                yield Finding("mcp", "warning", f"{entry.file}: the server {entry.name} cannot start: {error}.")
    if waiting := [f"{entry.name} ({target_of(entry)})" for entry in config.entries if entry not in usable]:
        yield Finding("mcp", "warning", f"Not started until you run `mendcode trust`: {', '.join(waiting)}.")
    if usable:
        text = f"{counted(len(usable), 'server')}; `mendcode mcp list --check` tries them"
        yield Finding("mcp", "ok", text)
