"""Committing what a child wrote, and running the check on it."""

import contextlib
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.features.fanout import words
from mendcode.features.fanout.contract import Check, CheckState
from mendcode.features.fanout.record import CHECKED, CHECKING, COLLECTED, Entrant, Fanout
from mendcode.features.fanout.trail import trail_of
from mendcode.features.shell.contract import Captured
from mendcode.system import patches, side_work
from mendcode.system.errors import NotFoundError
from mendcode.system.patches import Patch
from mendcode.system.text import one_line

_MIXED = "Its diff may include files that the check left behind."
_CUT_OFF = "The daemon stopped before the check was done."


@dataclass
class RunningCheck:
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    ended: anyio.Event = field(default_factory=anyio.Event)
    started: float | None = None  # None while it waits for its turn


class Bench:
    """One session's checks run one at a time, so that none fails for another's port or load."""

    def __init__(self) -> None:
        self.turn = anyio.Lock()
        self.checks: dict[str, RunningCheck] = {}
        self.worktrees: dict[str, anyio.Lock] = defaultdict(anyio.Lock)


def is_idle(context: Context, entrant: Entrant) -> bool:
    return all(each.state == "idle" for each in context.children.all() if each.id == entrant.session)


async def progress_of(context: Context, entrant: Entrant) -> int:
    """A number that differs once the child has done anything more."""
    try:
        return (await trail_of(context, entrant.session)).seq
    except NotFoundError:  # its session was deleted
        return 0


async def collect(context: Context, fanout: Fanout, entrant: Entrant) -> None:
    """Unless the child or its check is still writing there."""
    bench = context.state(Bench)
    if not (running := bench.checks.get(entrant.session)) or running.started is None:
        async with bench.worktrees[entrant.session]:
            if is_idle(context, entrant) and entrant.has_worktree:
                await _commit(context, fanout, entrant)


async def _commit(context: Context, fanout: Fanout, entrant: Entrant) -> None:
    workspace, before = context.workspace, entrant.latest.get(COLLECTED, {})
    if entrant.has_open_check:
        # Nothing is taken out, since the user may have worked there for days meanwhile.
        _note_check(context, entrant, "stopped", Captured(output=_CUT_OFF, status=None), 0, _MIXED)
    facts = {name: before.get(name, 0) for name in ("files", "added", "removed")}
    up_to, commit, problem = await progress_of(context, entrant), entrant.commit, ""
    try:
        newest = await side_work.commit(context, entrant.work, f"Fan-out: {fanout.started['prompt']}")
        if newest != commit:
            patch = Patch(entrant.work.base, newest, Path(entrant.work.path), workspace.environment)
            changes, commit = await anyio.to_thread.run_sync(patch.changes), newest
            added, removed = sum(each.added for each in changes), sum(each.removed for each in changes)
            facts = {"files": len(changes), "added": added, "removed": removed}
    except UserError as error:
        problem = f"Its newest work could not be committed: {error}"
    news = {"commit": commit, "problem": problem}
    if has_news := any(before.get(name) != value for name, value in news.items()):
        size = patches.size(facts["files"], facts["added"], facts["removed"])
        news["text"] = f"{entrant.name}: {problem or size}" + ". See it with /fanout." * (
            bool(facts["files"]) and not problem
        )
    if has_news or before["upTo"] != up_to:
        entrant.note(context, COLLECTED, upTo=up_to, **facts, **news)


def require_checkable(context: Context) -> None:
    if context.workspace.settings["permissionMode"] == "plan":
        raise UserError("Plan mode runs no check. Leave it first, with Shift+Tab.")
    if "shell" not in context.workspace.features:
        raise UserError("A check needs the shell, which is off. Switch it on with /tier shell on.")


def queue_check(context: Context, fanout: Fanout, entrant: Entrant) -> None:
    bench, running = context.state(Bench), RunningCheck()
    bench.checks[entrant.session] = running

    async def work() -> None:
        try:
            with running.scope:
                async with bench.turn:
                    running.started = time.monotonic()
                    async with bench.worktrees[entrant.session]:
                        await _check(context, fanout, entrant)
        finally:
            del bench.checks[entrant.session]
            running.ended.set()

    context.background(one_line(f"{entrant.name}: {fanout.check}", 80), work, kind="check")


async def _check(context: Context, fanout: Fanout, entrant: Entrant) -> None:
    state: CheckState = "stopped"
    captured, started = Captured(output="", status=None), time.monotonic()
    with contextlib.ExitStack() as stack:
        try:
            # The sandbox may have been switched on, or plan mode, since the fan-out began.
            require_checkable(now := context.current())
            with contextlib.suppress(NotFoundError):  # out of reach in a submodule or a bare repository
                stack.enter_context(stack.enter_context(context.others.reach(entrant.session)).at_rest())
            with anyio.CancelScope(shield=True):
                await _commit(context, fanout, entrant)
            if problem := entrant.latest[COLLECTED]["problem"]:
                raise UserError(problem)
            entrant.note(context, CHECKING, upTo=entrant.latest[COLLECTED]["upTo"])
            seconds, started = now.workspace.settings["fanoutCheckSeconds"], time.monotonic()
            where = {"directory": str(entrant.directory), "project": entrant.work.path}
            captured = await now.call("shell.capture", command=fanout.check, seconds=seconds, **where)
            if captured["status"] is not None:
                state = "failed" if captured["status"] else "passed"
            elif time.monotonic() - started >= seconds:
                state = "timedOut"
        except UserError as error:
            state, captured = "refused", Captured(output=str(error), status=None)
        finally:
            with anyio.CancelScope(shield=True):
                took = round(time.monotonic() - started, 3)
                _note_check(context, entrant, state, captured, took, await _clear_up(context, entrant))


async def _clear_up(context: Context, entrant: Entrant) -> str:
    """Takes out what the check wrote, unless the child has written there since. Returns the problem, if any."""
    if entrant.has_open_check:
        if await progress_of(context, entrant) not in (0, entrant.latest[CHECKING]["upTo"]):
            return _MIXED
        try:
            await side_work.go_back(context, entrant.work, entrant.commit, "What the check left behind")
        except UserError as error:
            return f"{_MIXED} {error}"
    return ""


def _note_check(
    context: Context, entrant: Entrant, state: CheckState, captured: Captured, seconds: float, problem: str
) -> None:
    problem = problem or entrant.latest.get(CHECKED, {}).get("problem", "")
    said = words.verdict(Check(state=state, exitCode=captured["status"], seconds=seconds, isOutdated=False))
    facts = {"state": state, "exitCode": captured["status"], "seconds": seconds, "output": captured["output"]}
    entrant.note(context, CHECKED, commit=entrant.commit, **facts, problem=problem, text=f"{entrant.name}: {said}.")


async def stop(context: Context, entrant: Entrant) -> bool:
    """The child, or else its check. Returns whether there was either."""
    was_at_work = not is_idle(context, entrant) and await context.children.stop(entrant.session)
    await context.children.join(entrant.session)
    if running := context.state(Bench).checks.get(entrant.session):
        running.scope.cancel()
        await running.ended.wait()
    return was_at_work or bool(running)
