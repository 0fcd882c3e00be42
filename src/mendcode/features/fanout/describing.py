"""A fan-out as clients see it."""

import time

import anyio.to_thread

from mendcode.api.daemon import Context
from mendcode.features.fanout.collecting import Bench
from mendcode.features.fanout.contract import AT_WORK, Candidate, Check, CheckState, Comparison, Details, State
from mendcode.features.fanout.record import APPLIED, CHECKED, COLLECTED, Entrant, Fanout
from mendcode.features.fanout.trail import Trail, trail_of
from mendcode.system.patches import File, Patch


async def comparison(context: Context, fanout: Fanout) -> Comparison:
    started = fanout.started
    return Comparison(
        id=started["id"], session=context.session, prompt=started["prompt"], check=fanout.check,
        base=fanout.entrants[0].work.base, notes=started["notes"],
        candidates=[await _candidate(context, each) for each in fanout.entrants],
    )  # fmt: skip


async def details(context: Context, fanout: Fanout, entrant: Entrant) -> Details:
    commit, workspace, files = entrant.commit, context.workspace, list[File]()
    if commit:
        fanout.require_repository(context)
        patch = Patch(entrant.work.base, commit, workspace.project, workspace.environment)
        files = await anyio.to_thread.run_sync(patch.files, context.mask)
    return Details(commit=commit, files=files, checkOutput=entrant.latest.get(CHECKED, {}).get("output", ""))


async def _candidate(context: Context, entrant: Entrant) -> Candidate:
    state: State = "deleted"
    child, trail, tokens, cost = entrant.session, Trail(), 0, None
    # Asked before its log is read: a child that ends in between must not pass for one that was cut off.
    is_on_errand = child in context.children.at_work()
    if facts := next((each for each in context.children.all() if each.id == child), None):
        trail, spent = await trail_of(context, child), context.spending.of(child)
        is_working = is_on_errand or facts.state != "idle"
        state = "waiting" if facts.state == "waiting" else "working" if is_working else trail.state
        tokens, cost = spent.tokens, None if spent.unpriced else round(spent.dollars, 8)
    collected, has_worktree = entrant.latest.get(COLLECTED, {}), entrant.has_worktree
    is_busy = state in AT_WORK or child in context.state(Bench).checks
    is_behind = collected.get("upTo") != trail.seq or entrant.has_open_check
    problem = collected.get("problem") or entrant.latest.get(CHECKED, {}).get("problem", "")
    return Candidate(
        number=entrant.number, model=entrant.model, session=child, path=entrant.work.path, branch=entrant.work.branch,
        state=state, error=trail.error, summary=trail.summary, activity=list(trail.calls),
        seconds=trail.seconds(is_at_work=state in AT_WORK), tokens=tokens, costUsd=cost,
        commit=entrant.commit, files=collected.get("files", 0), added=collected.get("added", 0),
        removed=collected.get("removed", 0), problem=problem, check=_check(context, entrant),
        isBehind=is_behind and has_worktree and not is_busy, isBusy=is_busy, hasWorktree=has_worktree,
        isApplied=entrant.latest.get(APPLIED, {}).get("commit") == entrant.commit,
    )  # fmt: skip


def _check(context: Context, entrant: Entrant) -> Check | None:
    if running := context.state(Bench).checks.get(entrant.session):
        seconds = 0 if running.started is None else time.monotonic() - running.started
        state: CheckState = "queued" if running.started is None else "running"
        return Check(state=state, exitCode=None, seconds=seconds, isOutdated=False)
    if not (event := entrant.latest.get(CHECKED)):
        return None
    is_outdated = event["commit"] != entrant.commit
    return Check(state=event["state"], exitCode=event["exitCode"], seconds=event["seconds"], isOutdated=is_outdated)
