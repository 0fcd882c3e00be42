"""Methods about what was used, and what providers still allow."""

from __future__ import annotations

import datetime
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.daemon.peer import Peer
from mendcode.protocol import methods
from mendcode.store.ledger import Line
from mendcode.system.errors import UsageError
from mendcode.system.paths import project_root

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon

_DEFAULT_DAYS, _MAX_DAYS = 30, 3660


async def report(daemon: Daemon, _peer: Peer, params: methods.UsageReport) -> dict[str, Any]:
    if not 1 <= (days := params.get("days", _DEFAULT_DAYS)) <= _MAX_DAYS:
        raise UsageError(f"The number of days must be between 1 and {_MAX_DAYS:,}.")
    store, today = daemon.services.store, datetime.date.today()
    record = store.sessions.find(params["session"]) if "session" in params else None
    first = today - datetime.timedelta(days - 1)
    since = int(datetime.datetime.combine(first, datetime.time()).timestamp() * 1000)
    if record and "days" not in params:
        first, since = min(today, datetime.date.fromtimestamp(record.created / 1000)), 0
    sums = await daemon.services.slow_read(lambda: _report(store.ledger.lines(since, record.key if record else None)))
    return {"firstDay": first.isoformat(), "lastDay": today.isoformat(), **sums}


async def limits(daemon: Daemon, _peer: Peer, _params: methods.NoParams) -> list[dict[str, Any]]:
    known = daemon.services.limits
    return [
        {"provider": provider, "name": each.name, "used": each.used, "isAllowance": each.is_allowance}
        | {"resetsAt": each.resets_at and int(each.resets_at * 1000), "seenAt": int(each.seen_at * 1000)}
        for provider in known.windows
        for each in known.of(provider)
    ]


def _report(lines: Sequence[Line]) -> dict[str, Any]:
    requests = [line for line in lines if line.kind == "model"]
    project = functools.cache(lambda cwd: cwd and str(project_root(Path(cwd), os.environ.get("HOME"))))
    return {
        "total": _sums(requests),
        "days": [{"day": key, **_sums(each)} for key, each in _by(requests, lambda line: line.day)],
        "models": [{"model": key, **_sums(each)} for key, each in _by(requests, lambda line: line.name)],
        "projects": [{"project": key, **_sums(each)} for key, each in _by(requests, lambda line: project(line.cwd))],
        "tools": _savings(line for line in lines if line.kind == "tool"),
        "cuts": _savings(line for line in lines if line.kind == "cut"),
    }


def _by(lines: Iterable[Line], key: Callable[[Line], str]) -> list[tuple[str, list[Line]]]:
    groups: dict[str, list[Line]] = {}
    for line in lines:
        groups.setdefault(key(line), []).append(line)
    return sorted(groups.items())


def _sums(lines: Sequence[Line]) -> dict[str, float]:
    return {
        "requests": sum(line.times for line in lines),
        "inputTokens": sum(line.input for line in lines),
        "outputTokens": sum(line.output for line in lines),
        "cacheReadTokens": sum(line.cache_read for line in lines),
        "cacheWriteTokens": sum(line.cache_write for line in lines),
        "costUsd": round(sum(line.cost for line in lines), 8),
        "unpricedRequests": sum(line.unpriced for line in lines),
        "cacheSavedUsd": round(sum(line.saved for line in lines), 8),
    }


def _savings(lines: Iterable[Line]) -> list[dict[str, Any]]:
    return [
        {"name": name, "times": sum(line.times for line in each), "tokens": sum(line.input for line in each)}
        | {"savedTokens": sum(line.saved for line in each)}
        for name, each in _by(lines, lambda line: line.name)
    ]
