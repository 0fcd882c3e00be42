"""Methods on a project's trust. They read no settings but the project's, so that broken ones cannot block a revoke."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.daemon.peer import Peer
from mendcode.daemon.places import project_of
from mendcode.loader.settings import project_layer
from mendcode.protocol import methods
from mendcode.system import trust
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


async def status(daemon: Daemon, _peer: Peer, params: methods.Caller) -> dict[str, Any]:
    services, project = daemon.services, project_of(params)
    brings = services.loader.catalog.brings
    fingerprint, files, warnings = trust.fingerprint(project, brings), trust.brought_files(project, brings), list[str]()
    settings = project_layer(services.loader.catalog, services.data.root, project, warnings, state="trusted").values
    state = trust.state_of(services.data.root, project, brings)
    return {
        "project": str(project),
        "trusted": state == "trusted",
        "state": state,
        "fingerprint": fingerprint,
        "files": [str(path.relative_to(project)) for path in files],
        "settings": services.hidden(project).mask().deep(settings),
        "warnings": warnings,
    }


async def grant(daemon: Daemon, peer: Peer, params: methods.Trust) -> dict[str, Any]:
    now = await status(daemon, peer, params)
    if params["fingerprint"] != now["fingerprint"]:
        raise UserError("The project's files changed while you were deciding, so it was not trusted. Look again.")
    trust.grant(daemon.services.data.root, Path(now["project"]), now["fingerprint"])
    await daemon.sessions.reload()
    return now | {"trusted": True, "state": "trusted"}


async def revoke(daemon: Daemon, _peer: Peer, params: methods.Caller) -> dict[str, Any]:
    trust.revoke(daemon.services.data.root, project := project_of(params))
    await daemon.sessions.reload()
    return {"project": str(project), "trusted": False, "state": "untrusted"}
