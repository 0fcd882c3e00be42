"""A short request outside the conversation, such as for a title. It goes to the session's own model and no other."""

import dataclasses
from collections.abc import Callable

from mendcode.api.daemon import Completion, Context, UserError
from mendcode.api.daemon.models import ModelRequest, Provider, UserMessage
from mendcode.engines.native.adjustments import learned_profile
from mendcode.engines.native.conversation import Conversation
from mendcode.engines.native.endpoints import unlocked
from mendcode.engines.native.estimates import tokens_in_message, tokens_in_prefix
from mendcode.engines.native.models import chosen_model, nearest_effort
from mendcode.engines.native.step import counted_usage
from mendcode.protocol.events import message_text

_MAX_OUTPUT_TOKENS = 2048  # with room for a model that cannot stop thinking


async def complete(context: Context, providers: Callable[[str], Provider], instructions: str, text: str) -> Completion:
    model = chosen_model(context.workspace)
    if context.workspace.settings["providers"][model.provider].get("scripted"):
        raise UserError(f"{model.name} only plays its script.")
    profile = learned_profile(model, context.fold(Conversation).adjustments)
    if "maxOutputTokens" in profile:
        profile["maxOutputTokens"] = min(profile["maxOutputTokens"], _MAX_OUTPUT_TOKENS)
    model = await unlocked(dataclasses.replace(model, profile=profile), context)
    # A model of which nothing is known may refuse any effort at all.
    takes_effort = profile.get("efforts") or profile.get("effortStyle") in ("llamacpp", "vllm")
    effort = nearest_effort("none", model) if takes_effort else None
    session = f"{context.session}-aside"
    request = ModelRequest(model, instructions, [], [UserMessage(text)], effort, session, is_aside=True)
    reply = await providers(model.api)(context, request, lambda _kind, _text: None)
    usage = counted_usage(model, tokens_in_prefix(instructions, []) + tokens_in_message(request.messages[0]), reply)
    return Completion(message_text(reply.blocks) if reply.stop == "end" else "", usage, model.name)
