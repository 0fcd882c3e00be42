"""A live run: it replays the journal, does the calls that are left, and stops when it is done or cannot go on."""

import asyncio
import itertools
import json
import logging
from collections.abc import Iterator
from typing import NamedTuple

import anyio
import anyio.abc

from mendcode.api.daemon import Context, UserError
from mendcode.features.script_workflows import calls, describing, endings, judging, models
from mendcode.features.script_workflows.bench import Bench, HeldError
from mendcode.features.script_workflows.contract import Status
from mendcode.features.script_workflows.definition import Definition
from mendcode.features.script_workflows.journal import MAX_VALUE_BYTES, Entry
from mendcode.features.script_workflows.player import Player, Request, playing
from mendcode.features.script_workflows.run import Run
from mendcode.features.script_workflows.shapes import Choices
from mendcode.system.errors import explain
from mendcode.system.scripts.host import NO_TIMERS, ScriptError
from mendcode.system.text import byte_size

_SAVE_SECONDS = 10  # a crash forgets at most so much of the time spent
_LOOK_SECONDS = 1  # nothing announces that an agent waits for an approval
_AT_ONCE = 8  # calls that start before the daemon does anything else
_logger = logging.getLogger(__name__)


class _End(NamedTuple):
    status: Status
    reason: str = ""
    is_users: bool = False


class Runner:
    def __init__(self, context: Context, run: Run, definition: Definition) -> None:
        self._context, self._run, self._definition = context, run, definition
        self.bench, self._scope, self._has_ended = Bench(context, run), anyio.CancelScope(), asyncio.Event()
        self._end: _End | None = None
        self._held: list[Request] = []
        self._door = anyio.Semaphore(_AT_ONCE)
        self._has_news = asyncio.Event()  # for the script: a result, or room for the calls that are held
        self._is_playing = False  # the script is taking a result, and may make more calls
        self._is_judging = False
        self._has_spent = False  # since the record was saved, which is all that a list reads after a crash
        run.save(status="running", reason="", mode=context.workspace.settings["permissionMode"])
        run.runner = self
        label = f"Workflow {run.state['name']}; /workflows shows it"
        self._describe = context.background(
            label, self._work, kind="workflow", standing=True, on_stop=lambda: self.halt("paused")
        )

    def halt(self, status: Status) -> None:
        """At the user's wish."""
        self._finish(_End(status, is_users=True))

    async def until_ended(self) -> None:
        await self._has_ended.wait()

    def reconsider(self) -> None:
        """The budget has changed."""
        self.bench.holdup = ""
        self._has_news.set()
        self.bench.has_changed.set()

    def _finish(self, end: _End) -> None:
        self._end = self._end or end
        self._scope.cancel()

    async def _work(self) -> None:
        try:
            with self._scope:
                async with anyio.create_task_group() as group:
                    group.start_soon(self._watch)
                    self._finish(await self._outcome())
        except Exception as error:
            self._end = self._end_for(error)
        finally:
            try:
                with anyio.CancelScope(shield=True):
                    await self._wind_up()
            finally:
                self._run.runner = None
                self._has_ended.set()
        if self._end and not self._context.is_closing:
            endings.tell(self._context, self._run, is_users=self._end.is_users)

    async def _wind_up(self) -> None:
        """A run that the daemon's end has cut off stays as it was, for the next one to take up."""
        if (end := self._end) and self._context.is_closing and end.status == "paused" and not end.is_users:
            end = None
        elif not (end or self._context.is_closing):
            end = self._end = _End("paused", "Workflows were switched off.", is_users=True)
        if end and end.status in ("completed", "cancelled"):
            await self.bench.workplaces.tidy(self._context)
        ending = {"status": end.status, "reason": self._context.mask(end.reason)} if end else {}
        self._save(**ending, **({"questions": []} if end and end.status != "paused" else {}))

    def _end_for(self, error: BaseException) -> _End:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ScriptError):
            advice = " Use `await sleep(milliseconds)`." * error.reason.endswith(NO_TIMERS)
            return _End("failed", f"{self._definition.where(error.line)}: {error.reason}{advice}")
        if isinstance(error, HeldError | UserError | OSError):
            return _End("paused", explain(error) if isinstance(error, OSError) else str(error))
        _logger.error("a workflow failed", exc_info=error)
        return _End("failed", f"An internal error: {error!r}. The daemon's log has more.")

    async def _outcome(self) -> _End:
        journal = self._run.journal
        await self.bench.workplaces.reset_all(self.bench.context())
        if journal.returned is None:
            async with playing(self._context, self._run, self._definition) as player:
                self.bench.host = player.host
                await self._play(player)
            self.bench.desk.clear()
        if not (contract := self._definition.meta.contract):
            return _End("completed")
        self._is_judging, self.bench.holdup = True, ""
        self.bench.states.clear()
        self.bench.has_changed.set()
        verdict = await judging.judge(self.bench, self._definition, contract)
        return _End("completed") if verdict["outcome"] == "verified" else _End("blocked", verdict["summary"])

    async def _play(self, player: Player) -> None:
        journal, bench = self._run.journal, self.bench
        self._is_playing = True
        await player.replay()
        delivered = len(journal.finished)
        async with anyio.create_task_group() as group:
            while True:
                requests = player.write_down()
                if player.phase != self._run.state["phase"]:
                    self._save(phase=player.phase)
                if player.end:
                    break
                self._start(group, requests)
                if delivered == len(journal.finished):
                    self._is_playing = False
                    bench.has_changed.set()
                    self._has_news.clear()
                    await self._has_news.wait()
                    self._is_playing = True
                else:
                    await player.deliver(journal.finished[(delivered := delivered + 1) - 1])
            group.cancel_scope.cancel()
        self._conclude(player)

    def _conclude(self, player: Player) -> None:
        end = player.end
        assert end, "the script has ended"
        if end.error:
            self._run.journal.add("failed", culprits=[each for each in end.error.tags if isinstance(each, str)])
            raise end.error
        if len((value := json.dumps(end.value, ensure_ascii=False)).encode()) > MAX_VALUE_BYTES:
            raise ScriptError(f"It returned over {byte_size(MAX_VALUE_BYTES)}. Have an agent write that to a file.")
        calls = (self._run.journal.calls[key] for key in player.open)
        if left := [each.label for each in calls if not each.result and each.kind in ("agent", "check", "merge")]:
            self._run.remark(f"The script ended without waiting for these, which were stopped: {', '.join(left[:5])}")
        if self._definition.uses_agents and not self._run.journal.calls and end.value is None:
            self._run.remark(
                "The script made no call and returned nothing. Does it define a function, and not call it?"
            )
        self._run.journal.add("returned", value=value)

    def _start(self, group: anyio.abc.TaskGroup, requests: list[Request]) -> None:
        bench = self.bench
        if not bench.holdup:
            requests, self._held = [*self._held, *requests], []
        if requests and (reason := bench.meter.shortage("minutes")):
            raise HeldError(reason)
        bench.holdup = bench.holdup or self._unusable_model(requests)
        for request in requests:
            bench.states[request.entry.key] = "queued"
            group.start_soon(self._perform, request)

    def _unusable_model(self, requests: list[Request]) -> str:
        """Of agents that start together, none does unless all can."""
        lines: dict[tuple[tuple[str, str], ...], int] = {}
        for each in (each for each in requests if each.entry.kind == "agent"):
            chosen = ((key, value) for key in Choices.model_fields if isinstance(value := each.data.get(key), str))
            lines.setdefault(tuple(chosen), each.entry.line)
        for choices, line in lines.items():
            try:
                models.resolved(self.bench.context(), self._definition.file, self._run.state["choices"], dict(choices))
            except UserError as error:
                return f"{self._definition.where(line)}: {error}" if choices else str(error)
        return ""

    async def _perform(self, request: Request) -> None:
        bench, key = self.bench, request.entry.key
        async with self._door:  # it lets that many through in each round of the event loop
            pass
        try:
            await calls.perform(bench, request.entry, request.data)
        except HeldError as error:
            bench.states[key], bench.holdup = "held", bench.holdup or str(error)
            self._held.append(request)
        else:
            del bench.states[key]
            self._has_spent |= request.entry.kind == "agent"
            self._is_playing = True
            self._has_news.set()
        bench.has_changed.set()

    async def _watch(self) -> None:
        """Keeps the status and the time, and pauses the run once all that could still finish has."""
        bench, saved_at = self.bench, anyio.current_time()
        while True:
            bench.has_changed.clear()
            is_playing = self._is_playing and not self._is_judging
            is_held = bench.holdup and self._held and not (is_playing or self._is_judging)
            if is_held and all(each.kind == "sleep" for each in self._at_work()):
                raise HeldError(bench.holdup)
            is_waiting = bool(bench.desk.open) and not (is_playing or any(self._at_work()))
            is_timed = not is_waiting and (is_playing or not self._waits_for_approvals())
            bench.meter.set_timing(is_timed)
            status = "waiting" if is_waiting else "verifying" if self._is_judging else "running"
            is_due = anyio.current_time() - saved_at >= _SAVE_SECONDS
            if is_waiting or is_due:
                bench.desk.drop_earlier()
            self._has_spent |= len(bench.journal.sessions) != self._run.state["spent"].get("agents", 0)
            if is_due or self._has_spent or status != self._run.state["status"]:
                self._save(status=status)
                saved_at, self._has_spent = anyio.current_time(), False
            glance, mask = describing.glance(self._run), self._context.mask
            self._describe({key: mask(value) if isinstance(value, str) else value for key, value in glance.items()})
            left = bench.meter.left("minutes").get("minutes") if is_timed else None
            if left is not None and (reason := bench.meter.shortage("minutes")):
                raise HeldError(reason)
            patience = _LOOK_SECONDS if self._context.has_children_at_work or not is_timed else _SAVE_SECONDS
            with anyio.move_on_after(None if is_waiting else min(patience, (left or 1) * 60)):
                await bench.has_changed.wait()

    def _at_work(self) -> Iterator[Entry]:
        """Lazily, since thousands may be queued, and the first few decide."""
        bench = self.bench
        keys = (key for key, state in bench.states.items() if state != "held" and key not in bench.desk.askers)
        return (bench.journal.calls[key] for key in keys)

    def _waits_for_approvals(self) -> bool:
        """Every call that has begun is an agent that has asked the user."""
        begun, again = itertools.tee(each for each in self._at_work() if self.bench.states[each.key] == "running")
        return any(begun) and all(map(self.bench.waits_for_user, again))

    def _save(self, **changes: object) -> None:
        meter, run = self.bench.meter, self._run
        run.save(spent=meter.spent(), isUnpriced=meter.is_unpriced, **changes)
        if meter.is_unpriced and "usd" in run.state["budget"]:
            run.remark("A model's price is unknown, so the budget in dollars cannot count it. Limit tokens too.")
