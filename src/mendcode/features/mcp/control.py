"""What the user does to a server: restarting it, choosing it, and logging in and out."""

import asyncio
import contextlib
import os
from typing import Any, NamedTuple

from mendcode.api.daemon import UserError
from mendcode.features.mcp import status
from mendcode.features.mcp.contract import Activate, Login, Named, PendingLogin, ServerRow
from mendcode.features.mcp.entries import Entry
from mendcode.features.mcp.known import Known
from mendcode.features.mcp.launch import Launch
from mendcode.features.mcp.link import Link
from mendcode.features.mcp.logins import is_logged_in
from mendcode.features.mcp.run import remote_of
from mendcode.features.mcp.servers import Servers
from mendcode.system.errors import NotFoundError
from mendcode.system.key_store import has_keyring

_LOGIN_SECONDS = 600


class _Pending(NamedTuple):
    entry: Entry
    link: Link
    number: int


async def restart(servers: Servers, params: Named) -> ServerRow:
    servers.require_active(entry := servers.config.named(params["name"]))
    await stop(servers, params)
    await status.start(servers, entry)
    return status.row(servers, entry)


async def stop(servers: Servers, params: Named) -> ServerRow:
    entry = servers.config.named(params["name"])
    await asyncio.gather(*(server.stop() for server in status.copies(servers, entry)))
    return status.row(servers, entry)


async def activate(servers: Servers, params: Activate) -> ServerRow:
    servers.require_trust(entry := servers.config.named(params["name"]))
    servers.choose(entry, is_active=params["active"])
    # One that is reached by its address may be serving another project.
    return await stop(servers, params) if entry.command and not params["active"] else status.row(servers, entry)


async def login(servers: Servers, params: Login) -> dict[str, Any]:
    """Returns the `url` to open, and the `login` to wait for."""
    entry, launch = _with_oauth(servers, params["name"])
    pool, place = servers.pool, servers.place
    remote, settings = remote_of(launch, place.workspace), place.workspace.settings["mcp"]
    if remote["store"] == "keyring" and not await has_keyring():
        raise UserError("No keyring works here, and `mcp.credentialsStore` is keyring. Unlock one, or set it to auto.")
    await pool.logins(place).forget_unreadable(launch.url)
    for name, other in list(pool.logins_in_hand.items()):
        if other.entry.name == entry.name:  # it may hold the port
            _drop(servers, name)
    remote["oauth"] |= {"scopes": params.get("scopes") or remote["oauth"]["scopes"]}
    remote["oauth"] |= {"port": remote["oauth"]["port"] or settings.get("callbackPort", 0)}
    link, name, in_hand = pool.link(place), os.urandom(8).hex(), pool.logins_in_hand
    pending = in_hand[name] = _Pending(entry, link, link.join())
    asyncio.get_running_loop().call_later(_LOGIN_SECONDS, lambda: _end(in_hand.pop(name, None)))
    try:
        return {"login": name, "url": await link.peer.call("login", login=pending.number, remote=remote)}
    except UserError as error:
        _drop(servers, name)
        raise _failed(entry, error) from None


async def await_login(servers: Servers, params: PendingLogin) -> dict[str, Any]:
    """Waits only a moment, so that its caller can take a pasted address meanwhile."""
    if not (pending := servers.pool.logins_in_hand.get(params["login"])):
        raise NotFoundError("That login was given up, or took over ten minutes. Start it again.")
    try:
        is_done = await pending.link.peer.call("await_login", login=pending.number, callback=params.get("callback"))
    except UserError as error:
        if error.kind == "usage":  # what was pasted is not the address; the login still waits
            raise
        _drop(servers, params["login"])
        raise _failed(pending.entry, error) from None
    if is_done:
        await _start_afresh(servers, pending.entry)
        _drop(servers, params["login"])
    return {"done": is_done}


async def cancel_login(servers: Servers, params: PendingLogin) -> dict[str, Any]:
    _drop(servers, params["login"])
    return {}


async def logout(servers: Servers, params: Named) -> dict[str, Any]:
    entry, launch = _with_oauth(servers, params["name"])
    pool, place = servers.pool, servers.place
    had_login, is_revoked = is_logged_in(place.workspace.data, launch.url), False
    await _start_afresh(servers, entry)
    await pool.logins(place).forget_unreadable(launch.url)
    if is_logged_in(place.workspace.data, launch.url):
        number = (link := pool.link(place)).join()
        try:
            is_revoked = await link.peer.call("logout", remote=remote_of(launch, place.workspace))
        except UserError as error:
            raise UserError(f"Logging out of {entry.name} failed: {error}.") from None
        finally:
            link.leave(number)
    return {"removed": had_login, "revoked": is_revoked}


def _with_oauth(servers: Servers, name: str) -> tuple[Entry, Launch]:
    if not (entry := servers.config.named(name)).oauth:
        why = "is a program" if entry.transport == "stdio" else "has a token" if entry.has_token else "has `oauth` off"
        raise UserError(f"{entry.name} {why}, so it takes no login.")
    return entry, servers.launch(entry)


async def _start_afresh(servers: Servers, entry: Entry) -> None:
    """Another account may be offered other tools."""
    launch = servers.launch(entry)
    await asyncio.gather(*(each.stop() for each in servers.pool.servers.values() if each.launch.url == launch.url))
    with contextlib.suppress(UserError):
        servers.place.shared(Known).forget(servers.place, entry.name, launch)


def _drop(servers: Servers, name: str) -> None:
    _end(servers.pool.logins_in_hand.pop(name, None))


def _end(pending: _Pending | None) -> None:
    if pending:
        pending.link.peer.notify("drop", connection=pending.number)
        pending.link.leave(pending.number)


def _failed(entry: Entry, error: UserError) -> UserError:
    return UserError(f"Logging in to {entry.name} failed: {str(error).rstrip('.')}.")
