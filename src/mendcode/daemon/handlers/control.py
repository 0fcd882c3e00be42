"""Methods about the daemon itself and its store."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from mendcode import __version__
from mendcode.daemon.peer import Peer
from mendcode.protocol import methods
from mendcode.protocol.rpc import PROTOCOL_VERSION, RpcError
from mendcode.store.sizes import measure
from mendcode.system import privacy
from mendcode.system.errors import UsageError, UserError

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


async def hello(daemon: Daemon, peer: Peer, params: methods.Hello) -> dict[str, Any]:
    if daemon.is_stopping:
        raise RpcError("stopping", "The daemon is stopping. Connect again.")
    if params["protocol"] != PROTOCOL_VERSION:
        raise RpcError(
            "protocol",
            f"The running daemon ({__version__}) speaks protocol {PROTOCOL_VERSION}, not {params['protocol']}. "
            "Run `mendcode daemon restart`.",
        )
    peer.has_greeted = True
    peer.is_terminal = params.get("terminal", False)
    if guest := peer.guest:
        seen: dict[str, Any] = {
            "access": guest.access,
            "project": guest.project and str(guest.project),
            "cwd": str(guest.directory),
        }
        seen |= {"protocol": PROTOCOL_VERSION, "version": __version__, "build": daemon.build, "warnings": []}
        return seen | {"activity": daemon.activity_for(peer)}
    peer.is_one_shot = params.get("oneShot", False)
    if peer.is_terminal:
        await daemon.resume_standing()
    daemon.note_served()
    warnings, daemon.warnings = daemon.warnings, []
    return {**_identity(daemon), "warnings": warnings}


def _identity(daemon: Daemon) -> dict[str, Any]:
    return {
        "protocol": PROTOCOL_VERSION,
        "version": __version__,
        "build": daemon.build,
        "pid": os.getpid(),
        "lifetime": daemon.lifetime,
        "isHandingOver": bool(daemon.successor),
    }


async def status(daemon: Daemon, peer: Peer, _params: methods.NoParams) -> dict[str, Any]:
    return {
        **_identity(daemon),
        "socket": daemon.endpoint,
        "dir": str(daemon.services.data.root),
        "startedAt": int(daemon.started * 1000),
        "clients": len(daemon.peers - {peer}),
        "loadedSessions": len(daemon.sessions.loaded),
        "loadedFeatures": sorted({feature for feature, _ in daemon.services.loaders.built_in.loaded}),
        "keepAlive": {"running": daemon.running, "standing": daemon.background(standing=True)},
        "activity": daemon.activity,
        "children": daemon.children,
        "backgroundJobs": daemon.background(standing=False),
    }


async def stop(daemon: Daemon, peer: Peer, params: methods.Stop) -> dict[str, Any]:
    has_work = daemon.running or daemon.background(standing=True) or daemon.background(standing=False)
    if params.get("ifIdle") and (has_work or daemon.is_changing or daemon.peers - {peer}):
        return {"stopping": False}
    daemon.stop("restart" if params.get("restart") else "stopped")
    return {"stopping": True}


async def hand_over(daemon: Daemon, _peer: Peer, params: methods.Handover) -> dict[str, Any]:
    if not (os.path.isabs(params["python"]) and os.path.isfile(params["python"])):
        raise UsageError("`python` must be the absolute path of an interpreter.")
    # After a rollback the build asked for may be this one, and then a handover that still waits is called off.
    daemon.hand_over(None if params["build"] == daemon.build else params["python"])
    state = "replaced" if daemon.is_stopping else "waiting" if daemon.successor else "current"
    return {"state": state, "hasSuccessor": daemon.reason == "replaced"}


async def keep(daemon: Daemon, _peer: Peer, _params: methods.NoParams) -> dict[str, Any]:
    """Make a daemon that would exit when idle stay. One hosted by a command has to end with it."""
    if daemon.lifetime == "until-idle":
        daemon.lifetime = "resident"
    return {"lifetime": daemon.lifetime}


async def storage(daemon: Daemon, _peer: Peer, _params: methods.NoParams) -> dict[str, Any]:
    return await daemon.services.slow_read(lambda: measure(daemon.services.store.database, daemon.services.data))


async def privacy_status(daemon: Daemon, _peer: Peer, _params: methods.NoParams) -> dict[str, Any]:
    return privacy.status(daemon.services.data.root)


async def switch_privacy(daemon: Daemon, _peer: Peer, params: methods.Privacy) -> dict[str, Any]:
    root, on = daemon.services.data.root, params["on"]
    if privacy.state_of(root) != ("on" if on else "off"):
        if daemon.running or daemon.background(standing=False):
            raise UserError("A turn or a background job is running. Let it end, or stop it, and try again.")
        await daemon.services.switch_privacy(on=on)
    return privacy.status(root)


async def reload_settings(daemon: Daemon, peer: Peer, _params: methods.NoParams) -> dict[str, Any]:
    await daemon.reload_settings(peer)
    return {}
