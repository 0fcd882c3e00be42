"""Methods that say which engines there are, and what each has to offer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import anyio

from mendcode.api.daemon import Engine, Finding
from mendcode.api.daemon.engines import EngineOffer
from mendcode.daemon.peer import Peer
from mendcode.daemon.places import Site
from mendcode.loader.features import Loader
from mendcode.protocol import methods
from mendcode.system.errors import UsageError, UserError

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


def _offers(loader: Loader, site: Site) -> Iterator[tuple[Site, Engine, EngineOffer]]:
    for family in loader.names("engines", site.workspace.features):
        feature, engine = loader.find("engines", family, site.workspace.features)
        yield from ((site.of(feature), engine, offer) for offer in engine.offers(site.workspace))


async def list_engines(daemon: Daemon, _peer: Peer, params: methods.Place) -> list[dict[str, Any]]:
    site = Site(daemon.services, params, daemon.sessions.named_in(params))
    loader = site.loader
    rows = [(offer, "") for _, _, offer in _offers(loader, site)]
    for name, feature in loader.catalog.offered("engines").items():
        if feature not in site.workspace.features:  # it is not imported, so only its name can be looked for
            label, program = name, site.workspace.program(name)
            rows.append((EngineOffer(name, label, "" if program else f"{name} is not on PATH."), feature))
    usual = loader.catalog.defaults["engine"]
    return [
        {
            "name": offer.name,
            "label": offer.label,
            "problem": offer.problem or None,
            "shortcomings": list(offer.shortcomings),
            "tellsLimits": offer.tells_limits,
            "isBuiltIn": offer.name == usual,
            "isReady": not (offer.name == usual or offer.problem or offer.setting or feature),
            "needsFeature": feature or None,
            "needsSetting": offer.setting,
        }
        for offer, feature in sorted(rows, key=lambda row: (row[0].name != usual, ":" in row[0].name))
    ]


def _named(daemon: Daemon, params: methods.OneEngine) -> tuple[Site, Engine, str]:
    site, name = Site(daemon.services, params, daemon.sessions.named_in(params)), params["engine"].lower()
    feature, engine = site.loader.find("engines", name.partition(":")[0], site.workspace.features)
    return site.of(feature), engine, name


async def models(daemon: Daemon, _peer: Peer, params: methods.OneEngine) -> list[dict[str, Any]]:
    site, engine, name = _named(daemon, params)
    return [
        {"model": f"{name}/{model.id}", "description": model.description, "efforts": list(model.efforts)}
        for model in (await engine.inspect(site, name, "models")).models
    ]


async def probe(daemon: Daemon, _peer: Peer, params: methods.ProbeEngine) -> dict[str, Any]:
    """Answers as `models.probe` does."""
    site, engine, name = _named(daemon, params)
    if not (every := params.get("everySeconds", 0)) >= 0:
        raise UsageError("`everySeconds` cannot be negative.")
    probes = daemon.services.limits.probes(name)

    async def ask() -> str | None:
        try:
            await engine.inspect(site, name, "limits")
        except UserError as error:
            return site.secrets.mask(str(error))
        return None if site.limits.of(name) else f"{name} tells of no limit that lasts."

    return await probes.refresh(every, ask)


async def findings(loader: Loader, site: Site) -> list[Finding]:
    """Of the outside engines that are installed, or chosen."""
    found: dict[str, list[Finding]] = {}
    versions: dict[str, tuple[str, Sequence[str]]] = {}

    async def examine(place: Site, engine: Engine, offer: EngineOffer) -> None:
        subject, is_chosen = offer.name, offer.name == site.workspace.settings["engine"]
        try:
            version = (await engine.inspect(place, offer.name, "version")).version
        except UserError as error:
            found[offer.name] = [Finding(subject, "error" if is_chosen else "warning", site.secrets.mask(str(error)))]
        else:
            versions[offer.name] = f"{offer.label} {version}.", offer.shortcomings

    async with anyio.create_task_group() as group:
        for place, engine, offer in _offers(loader, site):
            is_wanted = offer.name == site.workspace.settings["engine"] or not (offer.problem or offer.setting)
            if is_wanted and offer.name != loader.catalog.defaults["engine"]:
                group.start_soon(examine, place, engine, offer)
    lists = [shortcomings for _, shortcomings in versions.values()]
    shared = [each for each in lists[0] if all(each in other for other in lists)] if len(lists) > 1 else []
    for name, (version, shortcomings) in versions.items():
        found[name] = [Finding(name, "ok", " ".join([version, *(e for e in shortcomings if e not in shared)]))]
    common = [Finding("each engine", "ok", " ".join(shared))] * bool(shared)
    return [*(finding for name in sorted(found) for finding in found[name]), *common]
