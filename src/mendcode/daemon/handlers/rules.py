"""Methods that list and change a project's rules, and explain a decision without acting on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mendcode.daemon.grants import KINDS, RULE, SavedRules
from mendcode.daemon.peer import Peer
from mendcode.daemon.permissions import Decision, decide
from mendcode.daemon.pipeline import prepare_call
from mendcode.daemon.places import Site
from mendcode.daemon.rules import EFFECT_NAMES, Rules
from mendcode.protocol import methods
from mendcode.system.errors import NotFoundError, UsageError, suggestion

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


def _saved(daemon: Daemon, params: methods.Place) -> tuple[Site, SavedRules]:
    site = Site(daemon.services, params, daemon.sessions.named_in(params))
    return site, SavedRules(daemon.services.store.shelves, site.workspace.project)


async def list_rules(daemon: Daemon, _peer: Peer, params: methods.Place) -> list[dict[str, Any]]:
    site, saved = _saved(daemon, params)
    layers = daemon.services.settings(site.workspace.project, site.caller).layers
    from_files = [
        {"kind": kind, "rule": rule, "source": layer.name, "path": str(layer.path)}
        for layer in layers
        for kind in KINDS
        for rule in layer.values.get("permissions", {}).get(kind, ())
    ]
    return [*(each | {"source": "saved"} for each in saved.listed()), *from_files]


async def add(daemon: Daemon, _peer: Peer, params: methods.AddRule) -> dict[str, Any]:
    site, saved = _saved(daemon, params)
    loader = site.loader
    rule, known = params["rule"].strip(), [*EFFECT_NAMES, *loader.catalog.offered("tools")]
    if not RULE.fullmatch(rule) or len(rule) > 4000:
        raise UsageError("A rule looks like shell(npm test *), read(secrets/**) or webfetch(domain:example.org).")
    name = rule.partition("(")[0].lower()
    if name not in map(str.lower, known) and not loader.is_sourced(rule):
        raise UsageError(f"There is no tool {name!r}.{suggestion(name, known)} For a command: shell({rule} *)")
    saved.add(params["kind"], rule)
    await daemon.sessions.reload()
    return {}


async def remove(daemon: Daemon, _peer: Peer, params: methods.RemoveRule) -> dict[str, Any]:
    if not _saved(daemon, params)[1].remove(params["id"]):
        raise NotFoundError("That rule is not among those saved for this project.")
    await daemon.sessions.reload()
    return {}


async def explain(daemon: Daemon, _peer: Peer, params: methods.Explain) -> dict[str, Any]:
    """Hooks are not asked, since they may act."""
    with daemon.sessions.using(params["session"]) as session:
        workspace = Site(daemon.services, params, session).workspace
        ready = await prepare_call(session, workspace, params["tool"], params["arguments"], may_start=False)
        effects = ready.tool.effects(ready.scope.within(workspace), ready.arguments)
        decision = decide(ready.tool.name, effects, workspace, Rules(workspace), session.scratch)
        if decision.verdict == "ask" and (span := await session.grants.covering(ready.tool.name, effects)):
            decision = Decision("allow", f"you allowed it for the {span}")
    return {
        "verdict": decision.verdict,
        "reason": decision.reason,
        "allowedIn": decision.mode,
        "offers": list(decision.offers),
        "permissionMode": workspace.settings["permissionMode"],
    }
