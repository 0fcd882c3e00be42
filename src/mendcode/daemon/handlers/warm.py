"""Loading what a turn will need, while its prompt is still being typed."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

import anyio.lowlevel

from mendcode.api.daemon import hooks
from mendcode.daemon.peer import Peer
from mendcode.daemon.places import Site
from mendcode.daemon.validation import validator
from mendcode.protocol import methods
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon

_USUAL_PARAMS = (methods.Prompt, methods.Subscribe, methods.Page, methods.AddToShelf)


async def warm(daemon: Daemon, _peer: Peer, params: methods.Place) -> dict[str, Any]:
    site = Site(daemon.services, params, daemon.sessions.named_in(params))
    loader = site.loader
    on, engine = site.workspace.features, loader.owner("engines", site.workspace.settings["engine"].partition(":")[0])
    for params_type in _USUAL_PARAMS:
        validator(params_type)
    for feature in on:
        manifest = loader.catalog.features[feature]
        listed = [name for name, entry in manifest.get("tools", {}).items() if entry.get("listed") in (True, *on)]
        has_usual_hooks = feature not in loader.dormant and not hooks.RARE.issuperset(manifest.get("hooks", ()))
        if listed or has_usual_hooks or feature == engine:
            with contextlib.suppress(UserError):  # the turn reports it
                registry = loader.load(feature)
                for needed in filter(loader.has_daemon_half, manifest.get("requires", ())):
                    loader.load(needed)
                for name in listed:
                    loader.tool(name).arguments.model_rebuild()
                for warm_up in registry.warm_ups:
                    warm_up(site.of(feature))
            await anyio.lowlevel.checkpoint()
    return {}
