"""The agent loop: ask the model, run what it calls, and go on until it calls nothing."""

import itertools
import re

from mendcode.api.daemon import Turn, TurnPaused, UserError
from mendcode.api.daemon.hooks import ModelChoice, ModelFailure
from mendcode.api.daemon.models import Model, ModelError, Reply
from mendcode.engines.native.conversation import Conversation
from mendcode.engines.native.endpoints import unlocked
from mendcode.engines.native.models import nearest_effort, resolve_model
from mendcode.engines.native.prefix import current_prefix
from mendcode.engines.native.step import Step
from mendcode.protocol.events import message_text

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_CALL_MARKER = re.compile(
    r"<tool_call>\s*[{<]|\[TOOL_CALLS\]|<function=\w|<\|python_tag\|>|<｜tool▁calls?▁begin｜>|<\|tool_calls?_\w*begin\|>"
    r"|<\|channel\|>commentary to=|<function_calls>\s*<invoke"
)


async def run_turn(turn: Turn) -> None:
    context = turn.context
    conversation = context.fold(Conversation)
    fragments = await turn.fragments()
    chosen_for: object = None
    failures: list[ModelFailure] = []
    for number in itertools.count():
        if number >= (most := context.workspace.settings["maxSteps"]):
            raise TurnPaused(f"Paused after {most} steps, the `maxSteps` limit. Send another message to go on.")
        await turn.before_step(number)
        turn.take_steering()
        await conversation.release_deferred(context.log)

        # Read on every step: the user may change the model or effort while the turn runs.
        settings = context.workspace.settings
        choice = await turn.choose(ModelChoice(settings.get("model", ""), settings.get("effort")))
        if chosen_for != (context.workspace, choice, conversation.frozen):
            workspace = context.workspace
            model = await unlocked(resolve_model(choice.model, workspace), context)
            prefix = await current_prefix(turn, conversation, model, fragments)
            chosen_for = (workspace, choice, conversation.frozen)
        await conversation.catch_up(context.log)
        try:
            reply = await Step(turn, conversation, model, prefix, nearest_effort(choice.effort, model)).run()
        except ModelError as error:
            failures.append(ModelFailure(model.name, error.kind, str(error), error.resets_at))
            if await turn.should_retry(failures):
                continue
            raise
        failures = []

        # The calls decide whether to go on, since servers' finish reasons cannot be trusted.
        if calls := [block for block in reply.blocks if block["type"] == "call"]:
            await turn.run_tools(calls)
        elif reply.stop != "pause":
            _check_answer(turn, model, reply)
            if not turn.take_steering() and not await turn.should_continue():
                return


def _check_answer(turn: Turn, model: Model, reply: Reply) -> None:
    text = message_text(reply.blocks)
    if reply.stop == "refusal":
        raise UserError(f"{model.name} declined to answer, or its provider filtered the reply. Rephrase the request.")
    if _CALL_MARKER.search(_CODE.sub("", text)):
        raise UserError(
            f"{model.name} wrote a tool call as plain text, so nothing ran: the server's tool parser is off. "
            "Start llama-server with --jinja, or vLLM with --enable-auto-tool-choice and --tool-call-parser, "
            "and use a model whose chat template supports tools."
        )
    if reply.stop == "length":
        advice = f"Raise `maxOutputTokens` for {model.name} in `modelProfiles`, or lower --effort."
        if not text.strip():
            raise UserError(f"The model reached its output limit before it answered. {advice}")
        turn.context.log.notify("warning", f"The answer was cut off at the model's output limit. {advice}")
