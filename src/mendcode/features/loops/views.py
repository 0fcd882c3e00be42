"""A loop as clients see it."""

import time
from pathlib import Path

from mendcode.api.daemon import Place
from mendcode.features.loops import schedule
from mendcode.features.loops.contract import UNITS, Details, Status, Summary, Worktree
from mendcode.features.loops.keeping import keeper_of
from mendcode.features.loops.loop import Loop
from mendcode.features.loops.records import Ledger, Record
from mendcode.features.loops.terms import cadence_of


def summary(place: Place, stored: Record) -> Summary:
    loop = keeper.loop if (keeper := keeper_of(place, stored.id)) else None
    record = loop.record if loop else stored
    terms, status, spent = record.terms, _status(record, loop), loop.spent() if loop else record.spent
    due = schedule.due(terms.trigger, schedule.corrected(terms.trigger, record.pace, time.time()))
    left = f"No daemon is keeping it. `mendcode loop resume {record.id}` takes it up."
    return Summary(
        id=record.id,
        status=status,
        reason=left if status == "interrupted" else record.reason,
        objective=terms.objective,
        session=record.id,
        directory=record.directory,
        creator=record.creator,
        trigger=terms.trigger,
        cadence=cadence_of(terms.trigger),
        nextAt=int(due * 1000) if due and status == "idle" else None,
        isQueued=bool(record.wakes),
        phase=loop.phase if loop else "",
        runCount=int(spent["runs"]),
        maxRuns=int(terms.limits["runs"]) if "runs" in terms.limits else None,
        latest=record.latest,
        isReportOnly=not terms.has_worktree,
        createdAt=int(record.created * 1000),
        budget={unit: terms.limits[unit] for unit in UNITS if unit in terms.limits},
        spent={unit: round(spent[unit], 8 if unit == "usd" else 4) for unit in UNITS},
        isUnpriced=record.is_unpriced,
    )


def details(place: Place, stored: Record) -> Details:
    record = keeper.loop.record if (keeper := keeper_of(place, stored.id)) else stored
    brief, ledger = summary(place, record), Ledger(place, record.id)
    runs = [each.copy() for each in ledger.runs(record)]
    if runs and runs[-1]["state"] == "running" and not keeper:
        runs[-1]["state"], runs[-1]["problem"] = "stopped", "The daemon was killed."
    return Details(
        **brief,
        model=record.options["model"],
        permissionMode=record.options["permissionMode"],
        until=record.terms.until,
        checks=record.terms.checks,
        criteria=record.terms.criteria,
        runs=runs,
        runsLeftOut=runs[0]["number"] - 1 if runs else 0,
        log=ledger.log(),
        worktree=worktree_of(record),
    )


def worktree_of(record: Record) -> Worktree | None:
    return (
        Worktree(path=record.work[0], branch=record.work[1]) if record.work and Path(record.work[0]).is_dir() else None
    )


def _status(record: Record, kept: Loop | None) -> Status:
    if record.state != "active":
        return record.state
    if not kept:
        return "interrupted" if record.has_plans else "idle"
    return "waiting" if kept.is_waiting else "running" if record.unfinished else "idle"
