"""Methods on the lists that features keep for a project."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from mendcode.daemon.handlers.history import number
from mendcode.daemon.peer import Peer
from mendcode.daemon.places import project_of
from mendcode.protocol import methods
from mendcode.protocol.framing import Encoded
from mendcode.store.sessions import MAX_SEQ
from mendcode.system.errors import UsageError
from mendcode.system.paths import main_checkout
from mendcode.system.secrets import Mask

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


def _shelf(params: methods.Shelf) -> tuple[str, str]:
    """The project's root and the shelf's name. A repository's worktrees share their shelves."""
    if not re.fullmatch(r"[\w.:-]{1,100}", params["shelf"], re.ASCII):
        raise UsageError("`shelf` must be a name of up to 100 letters, digits and _ . : -")
    return str(main_checkout(project_of(params))), params["shelf"]


async def list_entries(daemon: Daemon, _peer: Peer, params: methods.ListShelf) -> Encoded:
    return Encoded(daemon.services.store.shelves.encoded(*_shelf(params), number(params, "limit", MAX_SEQ)))


async def add(daemon: Daemon, _peer: Peer, params: methods.AddToShelf) -> dict[str, Any]:
    keep = number(params, "keep", 0) if "keep" in params else None
    try:
        value = daemon.services.hidden(project_of(params)).mask().deep(params["value"])
        value = Mask(daemon.services.secrets.markers).deep(value)  # it may be any session's
    except RecursionError:
        raise UsageError("`value` is nested too deeply.") from None
    return {"id": daemon.services.store.shelves.add(*_shelf(params), value, keep)}


async def remove(daemon: Daemon, _peer: Peer, params: methods.RemoveFromShelf) -> dict[str, Any]:
    return {"removed": daemon.services.store.shelves.remove(*_shelf(params), params.get("id"))}
