"""Deciding on an outside agent's calls, and running those of our tools that it was lent."""

import json
from collections.abc import Callable

import anyio

from mendcode.api.daemon.engines import OutsideCall, Turn, Verdict
from mendcode.api.daemon.hooks import ToolCall
from mendcode.api.daemon.outside import calls
from mendcode.api.daemon.outside.link import Lent, Link
from mendcode.api.daemon.outside.recorder import Card, Recorder, new_id
from mendcode.api.daemon.outside.signals import Ask, Gate, Result
from mendcode.api.daemon.tools import Effects
from mendcode.protocol.events import Block
from mendcode.system.errors import UserError
from mendcode.system.text import scrub

_ARGUMENT_SECONDS = 1
_STOPPED = "Not run: the turn was stopped."


class Gating:
    def __init__(self, turn: Turn, link: Link, recorder: Recorder, tell: Callable[[str], None]) -> None:
        """`tell` gets what the model must hear, and the agent cannot pass on."""
        self._turn, self._context, self._link, self._recorder, self._tell = turn, turn.context, link, recorder, tell
        self._deciding: set[anyio.CancelScope] = set()
        self.is_stopping = False

    @property
    def is_waiting(self) -> bool:
        return bool(self._deciding)

    def stop(self) -> None:
        """A call that is running stays held, so that undo sees all that it changes until it has ended."""
        self.is_stopping = True
        for scope in self._deciding:
            scope.cancel()

    def withdraw(self, gate: Gate) -> None:
        self._link.agent.send(gate.withdrawal or gate.reply(_STOPPED))

    async def decide(self, gate: Gate) -> None:
        card, is_answered = self._recorder.cards.get(gate.call), False
        try:
            if not card or self.is_stopping:
                return
            with anyio.CancelScope(shield=True) as scope:
                self._deciding.add(scope)
                try:
                    if card.verdict and (card.verdict.is_users or not gate.doubt):
                        is_answered = self._answer(gate, card, card.verdict)
                        return
                    async with self._turn.permitted(outside := await self._described(card, gate)) as verdict:
                        if scope.cancel_called:
                            return
                        self._deciding.discard(scope)
                        card.before = card.before or calls.contents_of(outside.call.effects.writes)
                        is_answered = self._answer(gate, card, verdict)
                        await card.has_ended.wait()
                except _UnclearError as error:
                    is_answered = self._answer(gate, card, Verdict(str(error), {}))
                finally:
                    self._deciding.discard(scope)
        finally:
            if not is_answered:
                self.withdraw(gate)

    def _answer(self, gate: Gate, card: Card, verdict: Verdict) -> bool:
        card.verdict = verdict
        self._link.agent.send(gate.reply(verdict.refusal))
        self._link.note_activity()
        if verdict.refusal is None:
            self._recorder.show(card)
            self._recorder.flush()
        else:
            self._recorder.finish(Result(gate.call, verdict.refusal, is_error=True))
            if not gate.tells_why:
                self._tell(f"About your call of {card.call.name}: {verdict.refusal}")
        return True

    async def _described(self, card: Card, gate: Gate) -> OutsideCall:
        if not card.is_clear.is_set():
            with anyio.move_on_after(_ARGUMENT_SECONDS):
                await card.is_clear.wait()
        call, workspace = card.call, self._context.workspace
        try:
            effects = calls.effects_of(call, workspace)
        except (UserError, OSError) as error:
            raise _UnclearError(str(error)) from None
        if call.is_vague:  # then it may do anything
            effects = Effects(service=f"mcp__{calls.tool_name(self._link.program.name)}__{call.name}", may_write=True)

        async def preview() -> str | None:
            self._recorder.note(card)  # the user is about to be asked, and reads what led to it
            self._recorder.flush()
            return calls.preview_of(call, effects, workspace)

        masked = call._replace(arguments=self._context.mask.deep(dict(call.arguments)))
        described = ToolCall(call.name, call.arguments, effects)
        doubt = gate.doubt if card.verdict else ""
        summary = calls.summary_of(masked, effects, workspace)
        return OutsideCall(card.id, described, summary, preview, doubt, is_search=call.name == "grep")

    async def ask(self, ask: Ask) -> None:
        answers: list[str | None] = []
        self._recorder.flush()
        try:
            with anyio.CancelScope() as scope:
                self._deciding.add(scope)
                for question in () if self.is_stopping else ask.questions:
                    answers.append(await self._context.ask(question))
        finally:
            self._deciding.discard(scope)
            self._link.agent.send(ask.reply([*answers, *[None] * (len(ask.questions) - len(answers))]))
            self._link.note_activity()

    async def run_lent(self, lent: Lent) -> None:
        arguments = json.loads(scrub(json.dumps(lent.arguments, ensure_ascii=False)))
        call: Block = {"type": "call", "id": new_id(), "name": lent.name, "arguments": arguments}
        result = _STOPPED, True
        try:
            with anyio.CancelScope() as scope:
                if self.is_stopping:
                    return
                self._deciding.add(scope)
                self._recorder.add(call.copy())
                self._recorder.flush()
                await self._turn.run_tools([call])
                self._recorder.answered(call["id"])
                async for event in self._context.log.newest("tool.finished"):
                    if event["call"] == call["id"]:
                        result = event["text"], "error" in event
                        break
        finally:
            self._deciding.discard(scope)
            self._link.note_activity()
            if not lent.answer.done():
                lent.answer.set_result(result)


class _UnclearError(Exception):
    pass
