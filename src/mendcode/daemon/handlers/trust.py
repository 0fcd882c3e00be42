"""Methods on a project's trust. They read no settings but the project's, so that broken ones cannot block a revoke."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.daemon.peer import Peer
from mendcode.daemon.places import caller_of, project_of
from mendcode.daemon.services import Services
from mendcode.loader.catalog import Catalog
from mendcode.loader.settings import project_layer
from mendcode.loader.tiers import offers
from mendcode.protocol import methods
from mendcode.system import trust
from mendcode.system.config_file import MAX_BYTES, read_config
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited
from mendcode.system.paths import real

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


async def status(daemon: Daemon, _peer: Peer, params: methods.Caller) -> dict[str, Any]:
    services, project = daemon.services, project_of(params)
    brings = (catalog := _catalog(services, params)).brings
    files, warnings = trust.digests(project, brings), list[str]()
    settings = project_layer(catalog, services.data.root, project, warnings, state="trusted").values
    state = trust.state_of(services.data.root, project, brings)
    changed = trust.changed_files(services.data.root, project, files) if state == "changed" else []
    mask = services.hidden(project).mask()
    return {
        "project": str(project),
        "trusted": state == "trusted",
        "state": state,
        "fingerprint": trust.fingerprint(files),
        "files": [str(path.relative_to(project)) for path in files],
        "changed": [str(path.relative_to(project)) for path in changed],
        "settings": mask.deep(settings),
        "contents": mask.deep(dict(_contents(project, files))),
        "offers": _offers(services, project, params),
        "warnings": warnings,
    }


def _catalog(services: Services, params: methods.Caller) -> Catalog:
    """The user's extensions may say that a project brings more."""
    with contextlib.suppress(UserError):
        return services.settings(project_of(params), caller_of(params)).catalog
    return services.catalog


def _contents(project: Path, files: Iterable[Path]) -> Iterator[tuple[str, Any]]:
    """Of the other files of settings, which name the programs that trust would let run."""
    for path in files:
        name, suffix = path.relative_to(project), path.suffix.lower()
        if len(name.parts) <= 2 and path.stem.lower() != "mendcode" and real(path).is_relative_to(project):
            with contextlib.suppress(UserError, OSError, ValueError, RecursionError):  # then it names nothing
                if suffix in (".json", ".jsonc"):
                    yield name.as_posix(), read_config(path)
                elif suffix == ".toml":
                    import tomllib

                    content = tomllib.loads(read_limited(path, MAX_BYTES).decode("utf-8-sig"))
                    yield name.as_posix(), json.loads(json.dumps(content, default=str))


def _offers(services: Services, project: Path, params: methods.Caller) -> dict[str, str]:
    with contextlib.suppress(UserError):
        settings = services.settings(project, caller_of(params))
        return offers(settings.catalog, settings.values, project)
    return {}


async def grant(daemon: Daemon, peer: Peer, params: methods.Trust) -> dict[str, Any]:
    now = await status(daemon, peer, params)
    files = trust.digests(project := Path(now["project"]), _catalog(daemon.services, params).brings)
    if params["fingerprint"] != trust.fingerprint(files):
        raise UserError("The project's files changed while you were deciding, so it was not trusted. Look again.")
    trust.grant(daemon.services.data.root, project, files)
    await daemon.reload_settings(peer)
    return now | {"trusted": True, "state": "trusted", "changed": []}


async def revoke(daemon: Daemon, peer: Peer, params: methods.Caller) -> dict[str, Any]:
    trust.revoke(daemon.services.data.root, project := project_of(params))
    await daemon.reload_settings(peer)
    return {"project": str(project), "trusted": False, "state": "untrusted"}
