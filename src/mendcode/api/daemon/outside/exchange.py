"""One stretch of a turn with one process: prompts go out and signals come in, until it has nothing left to do."""

import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import anyio
import anyio.abc
import anyio.lowlevel

from mendcode.api.daemon.engines import Turn, TurnPaused
from mendcode.api.daemon.hooks import CompactionRequest, Fragment
from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.briefing import Briefing
from mendcode.api.daemon.outside.compaction import Compaction
from mendcode.api.daemon.outside.delivery import Delivery
from mendcode.api.daemon.outside.gating import Gating
from mendcode.api.daemon.outside.link import Lent, Link
from mendcode.api.daemon.outside.recorder import Recorder
from mendcode.protocol.events import INTERRUPTED_CALL
from mendcode.system.errors import UserError

_WIND_DOWN_SECONDS = 4
_MOST_REMINDERS = 8


class Exchange:
    _group: anyio.abc.TaskGroup

    def __init__(self, turn: Turn, link: Link, briefing: Briefing, fragments: Sequence[Fragment], model: str) -> None:
        self._turn, self._context, self._link, self._briefing = turn, turn.context, link, briefing
        self._delivery = Delivery(link, briefing, fragments)
        self._recorder = Recorder(turn.context, link.program.name, model)
        self._gating = Gating(turn, link, self._recorder, self._tell)
        self._compaction = Compaction(turn, link.program)
        self._steps, self._has_stepped = 0, False
        self._is_owed_reason = False  # the model's last call was refused, and it has not heard why
        self.window: int | None = None

    async def run(self, *, must_go_on: bool) -> None:
        failure: Exception | None = None
        async with anyio.create_task_group() as self._group:
            try:
                await self._converse(must_go_on)
            except Exception as error:  # or the group would wrap it
                failure = error
            finally:
                with anyio.CancelScope(shield=True):
                    try:
                        await self._wind_down()
                    except Exception as error:
                        failure = failure or error
                    finally:
                        for card in self._recorder.cards.values():
                            card.has_ended.set()
                        self._group.cancel_scope.cancel()
        if failure:
            raise failure

    async def _converse(self, must_go_on: bool) -> None:
        turn, link = self._turn, self._link
        while link.has_signals:  # what it did between turns
            await self._handle(await link.next())
        if turn.only_compacts:
            if request := turn.take_compaction():
                await self._compact(request)
            return
        self._start(self._watch_steering)
        turn.take_steering()
        await self._delivery.send(must_go_on=must_go_on)
        reminders = 0
        while True:
            await self._until_ended()
            is_reminded = self._is_owed_reason and (reminders := reminders + 1) <= _MOST_REMINDERS
            self._is_owed_reason = False
            if not (turn.take_steering() or is_reminded or await turn.should_continue()):
                return
            await self._delivery.send()

    async def _compact(self, request: CompactionRequest) -> None:
        await self._turn.before_compaction(request)
        self._compaction.request = request
        if not self._briefing.handle:
            await self._compaction.store(signals.Compacted("", 0, 0))  # it has heard nothing yet
            return
        await self._compaction.announce()
        self._link.is_busy = True
        await self._link.agent.compact(request.focus)
        await self._until_ended()

    async def _until_ended(self) -> None:
        link, patience = self._link, self._context.workspace.settings["engines"]["silenceSeconds"]
        while link.is_busy or link.has_signals:
            signal = None
            if link.has_signals:
                signal = await link.next()
            else:
                with anyio.move_on_after(max(0.05, link.heard_at + patience - time.monotonic())):
                    signal = await link.next()
            if signal is not None:
                await self._handle(signal)
            elif self._gating.is_waiting or any(card.is_shown for card in self._recorder.cards.values()):
                link.note_activity()
            elif time.monotonic() - link.heard_at >= patience:
                link.agent.wire.give_up(f"said nothing for {patience:g} s (`engines.silenceSeconds`), and was stopped")
        self._delivery.note_end()

    async def _handle(self, signal: object) -> None:
        recorder, context = self._recorder, self._context
        if self._is_an_answer(signal):
            self._delivery.note_answer()
        match signal:
            case signals.Delta():
                self._is_owed_reason = False
                recorder.delta(signal)
            case signals.Call():
                recorder.update(signal)
            case signals.Gate():
                if card := recorder.cards.get(signal.call):
                    card.is_gated = True
                await self._admit(signal, partial(self._gating.decide, signal))
            case signals.Ask():
                self._start(partial(self._gating.ask, signal))
            case Lent():
                await self._admit(signal, partial(self._run_lent, signal))
            case signals.Output():
                recorder.output(signal)
            case signals.Result():
                self._finish(signal)
            case signals.Replied():
                recorder.replied(signal)
                recorder.flush() if signal.is_whole else None
            case signals.Used(usage, model):
                recorder.replied(signals.Replied({}, model))
                recorder.used(usage)
            case signals.Spent(dollars, is_news=False):
                self._briefing.dollars = dollars
            case signals.Spent(dollars):
                earlier, self._briefing.dollars = self._briefing.dollars, dollars
                recorder.spent(dollars - earlier if dollars >= earlier else dollars)  # it may have lost count
            case signals.Sized(window):
                self.window = window
            case signals.Retrying(text, seconds):
                recorder.discard_streamed()
                context.log.broadcast({"type": "model.retrying", "text": text, "seconds": seconds})
            case signals.Notice(text, level):
                context.log.notify(level, f"{self._link.program.label}: {text}")
            case signals.Compacting():
                recorder.flush()
                await self._compaction.announce()
            case signals.Compacted():
                recorder.flush()
                self._briefing.forget_standing_text()
                await self._compaction.store(signal)
            case signals.Ended(error):
                recorder.flush("interrupted" if error or self._gating.is_stopping else "end")
                if error and not self._gating.is_stopping:
                    raise error
            case _ if callable(signal) and not self._gating.is_stopping:
                if waiting := signal():
                    await waiting

    def _is_an_answer(self, signal: object) -> bool:
        if isinstance(signal, signals.Ended):
            return not (self._link.agent.wire.failure or self._gating.is_stopping)
        return isinstance(signal, signals.Delta | signals.Call | Lent)

    async def _run_lent(self, lent: Lent) -> None:
        await self._gating.run_lent(lent)
        self._has_stepped = not self._recorder.cards

    async def _admit(self, waiting: signals.Gate | Lent, work: Callable[[], Awaitable[None]]) -> None:
        try:
            if self._has_stepped and not self._gating.is_stopping:
                await self._before_step()
        except BaseException:
            self._link.take(waiting)  # it is refused once the agent has been told to stop
            raise
        self._start(work)

    async def _before_step(self) -> None:
        """The first moment of a step at which the agent waits for us."""
        self._steps, self._has_stepped = self._steps + 1, False
        if self._steps >= (most := self._context.workspace.settings["maxSteps"]):
            raise TurnPaused(
                f"Paused after {most} steps, the `maxSteps` limit. Send another message to go on.", "steps"
            )
        await self._turn.before_step(self._steps)
        await self._delivery.steer_with_notes()

    def _finish(self, result: signals.Result) -> None:
        recorder = self._recorder
        if not (card := recorder.cards.get(result.call)):
            self._has_stepped = not recorder.cards
            return
        if self._gating.is_stopping and not card.verdict and (card.is_gated or (result.is_error and not card.is_shown)):
            return  # it never ran. If the user was asked about it, the turn's end says so
        if self._gating.is_stopping and (result.is_error or (card.call.name == "shell" and result.exit_code is None)):
            result = result._replace(
                text=f"{card.output.rstrip()}\n{INTERRUPTED_CALL}".lstrip(), is_error=True, exit_code=None
            )
        recorder.finish(result)
        self._has_stepped, self._is_owed_reason = not recorder.cards, self._is_owed_reason and result.is_error
        is_unasked = not (card.is_gated or result.is_error or self._gating.is_stopping)
        if is_unasked and (reason := self._turn.forbids(card.call.name, recorder.effects(card))):
            raise UserError(
                f"{self._link.program.label} ran {card.call.name} without asking, although {reason}. "
                "The turn was stopped. Have it ask about such calls in its own settings, or use another engine."
            )

    def _tell(self, text: str) -> None:
        self._context.log.append({"type": "context.added", "source": "engine", "text": text})
        self._is_owed_reason = not self._link.agent.can_steer
        self._link.take(self._delivery.steer_with_notes)

    async def _watch_steering(self) -> None:
        """A message joins while a call runs, which is just before the next request; else at the turn's end."""
        while self._link.agent.can_steer:
            await self._turn.steering_arrives()
            self._link.take(self._pass_steering_on)
            await anyio.sleep(0.05)

    async def _pass_steering_on(self) -> None:
        if any(card.is_gated for card in self._recorder.cards.values()) and self._link.is_busy:
            self._recorder.flush()
            if self._turn.take_steering():
                await self._delivery.send()

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await work()
            except Exception as error:
                self._link.take(partial(_raise, error))

        self._group.start_soon(run)

    async def _wind_down(self) -> None:
        link, recorder, was_busy = self._link, self._recorder, self._link.is_busy
        if was_busy and not link.agent.wire.failure:
            with anyio.move_on_after(_WIND_DOWN_SECONDS):
                async with anyio.create_task_group() as group:
                    group.start_soon(self._interrupt)
                    await anyio.lowlevel.checkpoint()  # it hears of the interrupt before any refusal
                    self._gating.stop()
                    while link.is_busy or link.has_signals:
                        await self._handle(await link.next())
        self._gating.stop()
        running = [
            name for name, card in recorder.cards.items() if card.is_shown and (card.verdict or not card.is_gated)
        ]
        if link.is_busy or link.agent.wire.failure or (was_busy and running):
            await link.close()  # which ends its commands for certain
        for name in running:
            self._finish(signals.Result(name, "", is_error=True))
        recorder.flush("interrupted")
        self._delivery.close()

    async def _interrupt(self) -> None:
        with contextlib.suppress(UserError):  # then it is ended
            await self._link.agent.interrupt()


def _raise(error: Exception) -> None:
    raise error
