"""Methods on hidden values. None of them returns one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mendcode.daemon.hidden import Hidden, problem_with
from mendcode.daemon.peer import Peer
from mendcode.daemon.places import Site
from mendcode.protocol import methods
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.secrets import is_maskable
from mendcode.system.text import scrub

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


def _place(daemon: Daemon, params: Mapping[str, Any]) -> tuple[Site, Hidden]:
    session = daemon.sessions.named_in(params)
    site = Site(daemon.services, params, session)
    return site, daemon.services.hidden(site.workspace.project, session.id if session else None)


async def list_names(daemon: Daemon, _peer: Peer, params: methods.Place) -> list[dict[str, Any]]:
    (site, hidden), contents = _place(daemon, params), daemon.services.vault.contents()
    rows = [(name, holder.scope) for holder in hidden.holders() for name in contents.get(holder, ())]
    winning = dict(rows)
    return [
        {
            "name": name,
            "scope": scope,
            "overridden": winning[name] != scope,
            "withheld": name in site.workspace.withheld,
        }
        for name, scope in sorted(rows, key=lambda row: row[0])
    ]


async def store(daemon: Daemon, _peer: Peer, params: methods.SetVariables) -> dict[str, Any]:
    site, hidden = _place(daemon, params)
    values = {name: scrub(value) for name, value in params["values"].items()}
    problems = {name: problem for name, value in values.items() if (problem := problem_with(name, value))}
    if problems and (len(problems) == len(values) or not params.get("skipInvalid")):
        raise UsageError(" ".join([*dict.fromkeys(problems.values())][:5]))
    values = {name: value for name, value in values.items() if name not in problems}
    hidden.put(params.get("scope", "project"), values)
    warnings = [f"{problem} It was left out." for problem in problems.values()]
    for name, value in values.items():
        if name in site.workspace.withheld:
            warnings.append(f"{name} holds a provider's key, so commands get it only if shell.passEnv names it.")
        if not is_maskable(name, value):
            warnings.append(f"{name} is too short or too ordinary to be a secret, so it is not masked in output.")
    return {"stored": list(values), "scope": params.get("scope", "project"), "warnings": warnings}


async def remove(daemon: Daemon, _peer: Peer, params: methods.RemoveVariable) -> dict[str, Any]:
    hidden, vault, name = _place(daemon, params)[1], daemon.services.vault, params["name"]
    for holder in [hidden.holder(params["scope"])] if "scope" in params else reversed(hidden.holders()):
        if name in vault.contents().get(holder, ()):
            vault.remove(holder, [name])
            return {"removed": name, "scope": holder.scope}
    raise NotFoundError("There is no hidden value of that name here. `mendcode env list` shows them.")
