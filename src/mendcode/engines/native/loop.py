"""The agent loop: ask the model, run what it calls, and go on until it calls nothing."""

import itertools
import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mendcode.api.daemon import Turn, TurnPaused, UserError
from mendcode.api.daemon.hooks import ModelFailure
from mendcode.api.daemon.models import ModelError
from mendcode.engines.native import advice
from mendcode.engines.native.fitting import Fitting
from mendcode.engines.native.setup import Setup, Setups
from mendcode.engines.native.step import Step
from mendcode.protocol.events import Event, message_text

T = TypeVar("T")
_MAX_FAILURES = 20  # of one step, whatever the hooks say
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_CALL_MARKER = re.compile(
    r"<tool_call>\s*[{<]|\[TOOL_CALLS\]|<function=\w|<\|python_tag\|>|<｜tool▁calls?▁begin｜>|<\|tool_calls?_\w*begin\|>"
    r"|<\|channel\|>commentary to=|<function_calls>\s*<invoke"
)


async def run_turn(turn: Turn) -> None:
    loop = _Loop(turn, Setups(turn, await turn.fragments()))
    try:
        await loop.run()
    except BaseException:
        if loop.step:
            loop.step.keep_streamed()
        raise


class _Loop:
    def __init__(self, turn: Turn, setups: Setups) -> None:
        self._turn, self._setups = turn, setups
        self._fitting = Fitting(turn)
        self.step: Step | None = None

    async def run(self) -> None:
        turn = self._turn
        for number in itertools.count():
            if number >= (most := turn.context.workspace.settings["maxSteps"]):
                raise TurnPaused(
                    f"Paused after {most} steps, the `maxSteps` limit. Send another message to go on.", "steps"
                )
            await turn.before_step(number)
            if turn.only_compacts:
                await self._recovering(self._fitting.as_asked)
                return
            turn.take_steering()
            reply = await self._recovering(self._reply)

            # The calls decide whether to go on, since servers' finish reasons cannot be trusted.
            if calls := [block for block in reply["blocks"] if block["type"] == "call"]:
                await turn.run_tools(calls)
            elif reply["stop"] != "pause":
                _check_answer(turn, reply)
                if not turn.take_steering() and not await turn.should_continue():
                    return

    async def _reply(self, setup: Setup) -> Event:
        has_compacted = await self._fitting.before_request(setup)
        for refusals in itertools.count():
            if has_compacted:
                self._turn.take_steering()  # typed meanwhile
                setup = await self._setups.current()
            self.step = Step(setup)
            try:
                reply = await self.step.run()
                break
            except ModelError as error:
                if not (has_compacted := await self._fitting.after_refusal(setup, error, refusals)):
                    raise
        await self._fitting.after_reply(setup, reply)
        return reply

    async def _recovering(self, work: Callable[[Setup], Awaitable[T]]) -> T:
        """When the model fails for good, a hook may have another take its place."""
        log, failures = self._turn.context.log, list[ModelFailure]()
        while True:
            try:
                setup = await self._setups.current()
            except UserError as error:
                if not failures:
                    raise
                problem, failure = error, ModelFailure(self._setups.chosen, error.kind, str(error))
            else:
                try:
                    return await work(setup)
                except ModelError as error:
                    ends = await log.read(types=["turn.finished"])
                    problem = advice.explained(error, setup.model, self._turn.context.session, ends)
                    failure = ModelFailure(setup.model.name, error.kind, str(problem), error.resets_at)
            failures.append(failure)
            if len(failures) >= _MAX_FAILURES or not await self._turn.should_retry(failures):
                raise problem
            self.step = None
            log.broadcast({"type": "model.retrying", "text": failure.text, "seconds": 0})


def _check_answer(turn: Turn, reply: Event) -> None:
    model, text = reply["model"], message_text(reply["blocks"])
    if reply["stop"] == "refusal":
        raise UserError(f"{model} declined to answer, or its provider filtered the reply. Rephrase the request.")
    if _CALL_MARKER.search(_CODE.sub("", text)):
        raise UserError(
            f"{model} wrote a tool call as plain text, so nothing ran: the server's tool parser is off. "
            "Start llama-server with --jinja, or vLLM with --enable-auto-tool-choice and --tool-call-parser, "
            "and use a model whose chat template supports tools."
        )
    if reply["stop"] == "length":
        advice = f"Raise `maxOutputTokens` for {model} in `modelProfiles`, or lower --effort."
        if not text.strip():
            raise UserError(f"The model reached its output limit before it answered. {advice}")
        turn.context.log.notify("warning", f"The answer was cut off at the model's output limit. {advice}")
