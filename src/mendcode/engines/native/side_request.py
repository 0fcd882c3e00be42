"""A request outside the conversation, such as for a title."""

import dataclasses
from collections.abc import Callable

from mendcode.api.daemon import Completion, Context, UserError
from mendcode.api.daemon.endpoints import unlocked
from mendcode.api.daemon.models import Model, ModelRequest, Provider, UserMessage
from mendcode.engines.native.accounting import accounted
from mendcode.engines.native.adjustments import learned_profile
from mendcode.engines.native.conversation import Conversation
from mendcode.engines.native.estimates import tokens_in_request
from mendcode.engines.native.models import chosen_model, nearest_effort
from mendcode.protocol.events import message_text

_MAX_OUTPUT_TOKENS = 2048  # with room for a model that cannot stop thinking


async def complete(context: Context, providers: Callable[[str], Provider], instructions: str, text: str) -> Completion:
    model = chosen_model(context.workspace)
    if context.workspace.settings["providers"][model.provider].get("scripted"):
        raise UserError(f"{model.name} only plays its script.")
    request = await side_request(context, model, instructions, text, _MAX_OUTPUT_TOKENS)
    reply = await providers(model.api)(context, request, lambda _kind, _text: None)
    usage = accounted(request, tokens_in_request(request), reply)["usage"]
    return Completion(message_text(reply.blocks) if reply.stop == "end" else "", usage, model.name)


async def side_request(context: Context, model: Model, instructions: str, text: str, most_tokens: int) -> ModelRequest:
    profile = learned_profile(model, context.fold(Conversation).adjustments)
    if "maxOutputTokens" in profile:
        profile["maxOutputTokens"] = min(profile["maxOutputTokens"], most_tokens)
    model = await unlocked(dataclasses.replace(model, profile=profile), context)
    # A model of which nothing is known may refuse any effort at all.
    takes_effort = profile.get("efforts") or profile.get("effortStyle") in ("llamacpp", "vllm")
    effort = nearest_effort("none", model) if takes_effort else None
    session = f"{context.session}-aside"
    return ModelRequest(model, instructions, [], [UserMessage(text)], effort, session, is_aside=True, cache="none")
