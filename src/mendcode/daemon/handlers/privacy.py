"""Methods on encryption at rest."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mendcode.daemon.peer import Peer
from mendcode.protocol import methods
from mendcode.system import privacy
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


async def status(daemon: Daemon, _peer: Peer, _params: methods.NoParams) -> dict[str, Any]:
    return privacy.status(daemon.services.data.root)


async def switch(daemon: Daemon, _peer: Peer, params: methods.Privacy) -> dict[str, Any]:
    root, on = daemon.services.data.root, params["on"]
    if privacy.state_of(root) != ("on" if on else "off"):
        if daemon.running or daemon.background(standing=False):
            raise UserError("A turn or a background job is running. Let it end, or stop it, and try again.")
        await daemon.services.switch_privacy(on=on)
    return privacy.status(root)
