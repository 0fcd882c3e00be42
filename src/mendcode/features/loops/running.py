"""One run: a child works, its changes are committed, and the goal is checked. One that is stopped goes on later."""

import contextlib
import logging
import time
from pathlib import Path

import anyio

from mendcode.api.daemon import UserError
from mendcode.api.daemon.family import GUARDED, Outcome
from mendcode.features.loops import prompts, schedule
from mendcode.features.loops.branch import Branch
from mendcode.features.loops.contract import NEWS, Run
from mendcode.features.loops.loop import Loop
from mendcode.features.verification.contract import Verdict
from mendcode.system.errors import NotFoundError
from mendcode.system.text import clip, counted, one_line

MOST_FAILURES = 3  # in a row
_REPORT_BYTES, _OUTPUT_BYTES, _FEEDBACK_BYTES, _LINE_WIDTH = 8000, 2000, 12_000, 200
_LOOK_SECONDS, _LOOKS_A_SAVE = 0.25, 120
_LONGEST_LOOK = 5  # anything more is a process that was suspended
_NEEDS_THE_USER = ("auth", "quota", "refused", "stopped")  # trying again mends none of these
_STOPPED = "It was stopped."
_logger = logging.getLogger(__name__)


class _PausedError(Exception):
    """Its text is the reason."""


class Runner:
    def __init__(self, loop: Loop) -> None:
        self._loop, self._record = loop, loop.record
        self._branch = Branch(loop) if loop.record.terms.has_worktree else None
        self._is_new = not loop.record.unfinished
        self._run = loop.record.unfinished or self._next()
        self._started, self._looked = time.time(), time.monotonic()
        self._child = ""  # while it is at work
        self._problem: Exception | None = _PausedError(_STOPPED)  # unless the steps come to an end

    def _next(self) -> Run:
        record, last = self._record, self._record.run
        self._loop.spent()  # so that none of it passes for this run's
        if last:
            self._loop.ledger.archive(last)
        notes = [last["note"]] if last and last["state"] == "failed" else []
        record.run = Run(
            number=last["number"] + 1 if last else 1,
            cause="request" if record.wakes else "schedule",
            note=clip("\n".join(filter(None, [*notes, *record.wakes])), _REPORT_BYTES),
            state="running",
            session="",
            startedAt=int(time.time() * 1000),
            seconds=0,
            tokens=0,
            usd=0,
            report="",
            problem="",
            commit="",
            verdict=None,
        )
        record.wakes, record.is_worked = [], False
        return record.run

    async def run(self) -> None:
        loop, run = self._loop, self._run
        run["state"], run["problem"], loop.phase = "running", "", "preparing"
        loop.save()
        loop.ledger.note(f"Run {run['number']} {'begins' if self._is_new else 'goes on'}.")
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(self._watch, group.cancel_scope)
                self._problem = await self._problem_of_steps()
                group.cancel_scope.cancel()
        finally:
            if self._branch:
                await self._branch.put_away(f"Loop run {run['number']}, unfinished")
            self._count_time()
            loop.spent()
            loop.phase, loop.is_waiting = "", False
            self._end(self._problem)

    async def _problem_of_steps(self) -> Exception | None:
        try:
            await self._steps()
        except (_PausedError, UserError, OSError) as error:
            return error
        except Exception as error:
            _logger.exception("a loop's run failed")
            return UserError(f"An internal error: {error!r}. The daemon's log has more.")
        return None

    async def _steps(self) -> None:
        loop, run, branch = self._loop, self._run, self._branch
        directory = loop.context.current().workspace.directory
        if branch:
            directory = await branch.enter(is_new_run=self._is_new)
        if not self._record.is_worked:
            loop.phase = "working"
            await self._take(await self._work(directory))
        commit = ""
        if branch:
            loop.phase = "committing"
            commit = await branch.commit(f"Loop run {run['number']}: {_first_line(run['report'])}")
        if self._record.terms.has_goal:
            loop.phase = "verifying"
            try:
                await self._verify(directory)
            finally:
                await branch.go_back(commit) if branch else None

    async def _work(self, directory: Path) -> Outcome:
        loop, record, run, children = self._loop, self._record, self._run, self._loop.context.current().children
        if await self._has_been_told():
            children.relocate(run["session"], directory)  # a removed worktree's sessions go to the user's checkout
            text = prompts.GO_ON
        else:
            title, told = f"Run {run['number']}: {record.terms.objective}", prompts.instructions(record)
            run["session"] = children.create(loop.brief()._replace(title=title, instructions=told, directory=directory))
            text = prompts.message(record, run, loop.ledger.runs(record)[:-1])
            loop.save()
        try:
            self._child = run["session"]
            return await children.oversee(self._child, text, is_unattended=record.is_unattended, guard=loop.over_budget)
        finally:
            self._child, loop.is_waiting = "", False

    async def _has_been_told(self) -> bool:
        """Whether the run has a session that knows the objective. The user may have deleted it, or undone its turn."""
        with contextlib.suppress(NotFoundError):
            return bool((child := self._run["session"]) and await self._loop.context.events_of(child, ["user.message"]))
        return False

    async def _take(self, outcome: Outcome) -> None:
        loop, record = self._loop, self._record
        resume = f"{loop.command('resume')} lets it go on."
        if outcome.status == "interrupted":
            raise _PausedError(f"Its run was stopped. {resume}")
        if outcome.error_kind == GUARDED:
            raise _PausedError(outcome.error)
        if outcome.error_kind in _NEEDS_THE_USER:
            raise _PausedError(f"{one_line(outcome.error, 400)} {resume}")
        if outcome.status != "completed":
            raise UserError(outcome.error)
        report, advice = prompts.report_in(outcome.text, has_advice=record.terms.trigger["kind"] == "adaptive")
        self._run["report"] = clip(loop.context.mask(report), _REPORT_BYTES)
        record.latest, record.advice, record.is_worked = _first_line(self._run["report"]), [*advice], True
        loop.save()
        await self._note_refusals()

    async def _note_refusals(self) -> None:
        loop, record = self._loop, self._record
        with contextlib.suppress(UserError):  # the user may have deleted the child
            calls = await loop.context.events_of(self._run["session"], ["tool.finished"])
            if refused := sum(bool(each.get("refused", {}).get("needsApproval")) for each in calls):
                said = f"could not make {counted(refused, 'call')} in run {self._run['number']}, for want of approval."
                way = "A rule in `permissions.allow` lets such calls through."
                loop.tell(f"{said} {way}", "warning", reaches_creator=not record.was_refused)
                record.was_refused = True

    async def _verify(self, directory: Path) -> None:
        loop, terms, context = self._loop, self._record.terms, self._loop.context.current()
        criteria, spent = [*filter(None, [terms.until]), *terms.criteria], loop.spent()
        verdict: Verdict = await context.call(
            "verification.run",
            directory=str(directory),
            objective=terms.objective,
            report=self._run["report"],
            checks=terms.checks,
            criteria=criteria,
            isAudited=bool(criteria) or terms.has_worktree,  # a run that can only read cannot have rigged a check
            options={} if context.workspace.settings["modelRoles"].get("verifier") else self._auditor_options(),
            allowance={unit: terms.limits[unit] - spent[unit] for unit in ("tokens", "usd") if unit in terms.limits},
        )
        for check in verdict["checks"]:
            check["output"] = clip(check["output"], _OUTPUT_BYTES)
        verdict["feedback"] = clip(verdict["feedback"], _FEEDBACK_BYTES)
        self._run["verdict"] = verdict
        if verdict.get("cause") in _NEEDS_THE_USER:
            raise _PausedError(f"{one_line(verdict['summary'], 400)} {loop.command('resume')} judges the run again.")
        if verdict["outcome"] == "undecided":
            raise _PausedError(reason) if (reason := loop.over_budget()) else UserError(verdict["summary"])
        self._record.feedback = verdict["feedback"]

    def _auditor_options(self) -> dict[str, str]:
        return {key: value for key, value in self._record.options.items() if key != "permissionMode"}

    async def _watch(self, steps: anyio.CancelScope) -> None:
        """A guard is asked only between steps, and one step or check can take any time."""
        loop, record, looks = self._loop, self._record, 0
        while True:
            await anyio.sleep(_LOOK_SECONDS)
            self._count_time()
            if record.spent["minutes"] >= record.terms.limits.get("minutes", float("inf")):
                self._problem = _PausedError(loop.over_budget())
                steps.cancel()
            was_waiting, loop.is_waiting = loop.is_waiting, self._is_child_waiting()
            if loop.is_waiting and not was_waiting:
                loop.tell(f"waits for your answer, in the session {record.id}.", "warning")
            if (looks := looks + 1) % _LOOKS_A_SAVE == 0:
                loop.save()

    def _is_child_waiting(self) -> bool:
        with contextlib.suppress(UserError):
            return bool(self._child) and self._loop.context.others.find(self._child).state == "waiting"
        return False

    def _count_time(self) -> None:
        earlier, self._looked = self._looked, time.monotonic()
        if not self._loop.is_waiting:
            seconds = min(self._looked - earlier, _LONGEST_LOOK)
            self._record.spent["minutes"] += seconds / 60
            self._run["seconds"] = round(self._run["seconds"] + seconds, 3)

    def _end(self, problem: Exception | None) -> None:
        loop, run = self._loop, self._run
        if problem is None:
            self._succeed()
        elif isinstance(problem, (UserError, OSError)) and not loop.context.is_closing:
            self._fail(one_line(loop.context.mask(str(problem)), 600))
        else:
            run["state"], run["problem"] = (
                "stopped",
                _STOPPED if loop.context.is_closing else loop.context.mask(str(problem)),
            )
            if run["problem"] != _STOPPED and self._record.state == "active":
                loop.halt("paused", run["problem"])
            loop.save()

    def _succeed(self) -> None:
        loop, record, run, verdict = self._loop, self._record, self._run, self._run["verdict"]
        run["state"], record.failures = "done", 0
        record.spent["runs"] += 1
        advice = schedule.Advice(*record.advice)
        record.pace = schedule.after_run(record.terms.trigger, record.pace, self._started, time.time(), advice)
        is_reached = bool(verdict and verdict["outcome"] == "verified" and record.state != "cancelled")
        if verdict and is_reached:
            record.state, record.reason = "completed", f"Its goal is reached. {verdict['summary']}"
        loop.save()
        judged = f"\n{verdict['summary']}" if verdict else ""
        loop.ledger.note(f"Run {run['number']} is done.{judged}")
        text = f"Run {run['number']}: {run['report']}{judged}"
        loop.context.log.append({"type": NEWS, "loop": record.id, "level": "info", "text": text})
        if is_reached:
            loop.halt("completed", record.reason)

    def _fail(self, problem: str) -> None:
        loop, record, run = self._loop, self._record, self._run
        run["state"], run["problem"] = "failed", problem
        record.failures += 1
        record.pace = schedule.after_failure(record.terms.trigger, record.pace, time.time(), record.failures)
        loop.save()
        loop.tell(f"failed in run {run['number']}. {problem}", "warning", reaches_creator=False)
        _pause_if_hopeless(loop, problem)


async def recover(loop: Loop) -> None:
    """From a daemon that was killed during a run. That counts as a failure, in case the run was the cause."""
    if (run := loop.record.run) and run["state"] == "running":
        run["state"], run["problem"] = "stopped", "The daemon was killed."
        loop.record.failures += 1
        loop.save()
        loop.ledger.note(f"Run {run['number']} was cut off. {run['problem']}")
        if loop.record.terms.has_worktree:
            await Branch(loop).put_away(f"Loop run {run['number']}, unfinished", was_killed=True)
        _pause_if_hopeless(loop, run["problem"])


def _pause_if_hopeless(loop: Loop, problem: str) -> None:
    if (failures := loop.record.failures) >= MOST_FAILURES and loop.record.state == "active":
        loop.halt("paused", f"It has failed {failures} times in a row. {problem} {loop.command('resume')} tries again.")


def _first_line(report: str) -> str:
    return one_line(report.partition("\n")[0].strip("#* "), _LINE_WIDTH)
