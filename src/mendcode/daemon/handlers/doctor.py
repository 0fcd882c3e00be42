"""The part of `mendcode doctor` that needs the store and the features."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import Finding, Workspace
from mendcode.daemon.handlers import engines
from mendcode.daemon.loaders import loader_of
from mendcode.daemon.named_prompts import offered
from mendcode.daemon.peer import Peer
from mendcode.daemon.places import Site, caller_of, directory_of
from mendcode.loader.features import Loader
from mendcode.protocol import methods
from mendcode.store import Store
from mendcode.store.database import StoreError
from mendcode.system.errors import UserError, suggestion

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


async def examine(daemon: Daemon, _peer: Peer, params: methods.Caller) -> list[dict[str, Any]]:
    services, directory = daemon.services, directory_of(params)
    findings = [await services.slow_read(lambda: _database(services.store))]
    findings += [Finding("database", "warning", text) for text in services.store.database.warnings]
    try:
        workspace, warnings = services.workspace(directory, caller_of(params))
        warnings += _unknown_names(loader_of(workspace), workspace)
    except UserError as error:
        findings.append(Finding("settings", "error", str(error)))
    else:
        findings += [Finding("settings", "warning", text) for text in warnings] or [Finding("settings", "ok", "valid")]
        site = Site(services, params, None)
        found = [*_features(site.loader, site), *await _clashes(site.loader, site)]
        found += await engines.findings(site.loader, site)
        subjects = [each.subject for each in found]
        findings += sorted(found, key=lambda each: subjects.index(each.subject))
    return [finding._asdict() for finding in findings]


def _database(store: Store) -> Finding:
    try:
        if faults := store.database.faults():
            raise store.database.damaged(faults[0])
    except StoreError as error:
        return Finding("database", "error", str(error))
    return Finding("database", "ok", "passed SQLite's integrity check")


def _unknown_names(loader: Loader, workspace: Workspace) -> Iterator[str]:
    features = list(loader.catalog.features)
    for name in workspace.settings["tierOverrides"]:
        if name not in features:
            yield f"`tierOverrides` names {name}, which is not a feature.{suggestion(name, features)}"


def _features(loader: Loader, site: Site) -> Iterator[Finding]:
    for feature in filter(loader.has_daemon_half, sorted(site.workspace.features)):
        try:
            for check in loader.load(feature).checks:
                yield from check(site.of(feature))
        except UserError as error:
            yield Finding(feature, "error", str(error))


async def _clashes(loader: Loader, site: Site) -> list[Finding]:
    slash, on = loader.catalog.terminal["slash"], site.workspace.features
    built_in = {
        each for name, spec in slash.items() if spec["feature"] in on for each in (name, *spec.get("aliases", ()))
    }
    findings = []
    for key, (_, command) in (await offered(loader, site, may_start=False)).items():
        name = command.name.lower()
        if command.kind != "bundled" and (name != key or name in built_in):  # ours give way by design
            winner = "a built-in command" if name in built_in else "another command"
            text = f"{command.source}: /{name} is {winner}, so this {command.kind} runs as /{command.kind}:{name}."
            findings.append(Finding("commands", "warning", text))
    return findings
