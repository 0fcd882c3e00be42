"""The model, prefix and options of a step. They are read on every step: the user may change them during a turn."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from mendcode.api.daemon import Turn
from mendcode.api.daemon.endpoints import unlocked
from mendcode.api.daemon.hooks import Fragment, ModelChoice
from mendcode.api.daemon.models import Message, Model, ModelRequest
from mendcode.engines.native.adjustments import learned_profile
from mendcode.engines.native.conversation import Conversation
from mendcode.engines.native.models import nearest_effort, resolve_model
from mendcode.engines.native.prefix import Prefix, current_prefix
from mendcode.protocol.events import Event


class Setup(NamedTuple):
    turn: Turn
    conversation: Conversation
    model: Model
    prefix: Prefix
    effort: str | None
    long_cache: bool

    def profile(self, trials: Sequence[Event] = ()) -> dict[str, Any]:
        return learned_profile(self.model, [*self.conversation.adjustments, *trials])

    def request(self, messages: Sequence[Message], trials: Sequence[Event] = ()) -> ModelRequest:
        profile, context, frozen = self.profile(trials), self.turn.context, self.conversation.frozen
        return ModelRequest(
            dataclasses.replace(self.model, profile=profile),
            self.prefix.system,
            [tool for tool in self.prefix.tools if tool["name"] not in profile.get("omitTools", ())],
            messages,
            frozen.get("effort") if frozen and profile.get("effortUpdates") else self.effort,
            context.workspace.settings.get("cacheKey", context.session),  # a forked child shares its parent's
            cache="long" if self.long_cache else "usual",
            is_fast=context.workspace.settings.get("fast", False) and profile.get("fastTier", True),
        )


class Setups:
    """One for each turn."""

    def __init__(self, turn: Turn, fragments: Sequence[Fragment]) -> None:
        self._turn, self._fragments = turn, fragments
        self._directory = turn.context.workspace.directory
        self._made_for: object = None
        self.chosen = ""  # the model's name, even if it cannot be used

    async def current(self) -> Setup:
        turn, context = self._turn, self._turn.context
        if context.workspace.directory != self._directory:  # a tool has moved the session
            self._directory, self._fragments = context.workspace.directory, await turn.fragments()
        conversation = context.fold(Conversation)
        await conversation.release_deferred(context.log)
        settings = context.workspace.settings
        choice = await turn.choose(ModelChoice(settings.get("model", ""), settings.get("effort")))
        self.chosen = choice.model
        if self._made_for != (workspace := context.workspace, choice, conversation.frozen):
            self._made_for = None
            self._setup = await self._make(choice, conversation)
            self._made_for = (workspace, choice, conversation.frozen)
        await conversation.catch_up(context.log)
        return self._setup

    async def _make(self, choice: ModelChoice, conversation: Conversation) -> Setup:
        turn, context = self._turn, self._turn.context
        model = await unlocked(resolve_model(choice.model, context.workspace), context)
        effort = nearest_effort(choice.effort, model)
        takes_updates = learned_profile(model, conversation.adjustments).get("effortUpdates")
        if takes_updates and conversation.effort and not effort:  # no update stands for the model's own choice
            conversation.frozen = None
        prefix = await current_prefix(turn, conversation, model, self._fragments, effort)
        if takes_updates and effort != conversation.effort:
            context.log.append({"type": "native.effort", "effort": effort})
        return Setup(turn, conversation, model, prefix, effort, choice.long_cache)
