"""Learning from a refused request how to make one that the server will take."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from mendcode.api.daemon.models import AssistantMessage, Model, ModelError, ModelRequest, ResultsMessage, UserMessage
from mendcode.protocol.events import Event

_UNWANTED = r"unknown|unrecogni[sz]ed|unsupported|unexpected|not (?:supported|permitted|allowed)|extra|does not support"
# Fields that a request works without.
_OPTIONAL_FIELDS = ("stream_options", "prompt_cache_key", "cache_control", "output_config", "reasoning_effort")
_ABOUT_SPEED = r"service.?tier|\bspeed\b|fast.mode"


def learned_profile(model: Model, adjustments: Iterable[Event]) -> dict[str, Any]:
    profile = dict(model.profile)
    if model.api != "responses":
        profile.pop("effortUpdates", None)
    for event in adjustments:
        if event["model"] == model.name:
            profile |= event.get("profile", {})
    return profile


def adjustment_for(error: ModelError, request: ModelRequest) -> Event | None:
    """An event that changes the next request, when the error's wording suggests one."""
    said = str(error).lower().replace(request.model.name.lower(), "")
    # Local servers report a chat template's objection as a 500; any other 500 may pass by itself.
    is_objection = error.status == 500 and re.search("alternate|not support", said)
    if error.failure not in ("rejected", "overflow") and not is_objection:
        return None
    change = _change(said, error, request)
    return {"type": "native.adjusted", "model": request.model.name, **change} if change else None


def _change(said: str, error: ModelError, request: ModelRequest) -> dict[str, Any] | None:
    profile = request.model.profile
    if _has_images(request.messages) and (
        error.status == 413 or re.search(r"(?<![a-z])(images?|multimodal|vision)(?![a-z])", said)
    ):
        return {"drop": "images", "text": "The images so far are left out from here on."}
    if error.failure == "overflow":
        return None
    if refused := _refused_tools(said, request):
        text = f"No longer in the model's list: {', '.join(refused)}. tool_search still finds them."
        return {"profile": {"omitTools": [*profile.get("omitTools", ()), *refused]}, "text": text}
    if request.is_fast and re.search(_ABOUT_SPEED, said):
        return {"profile": {"fastTier": False}, "text": "Its usual speed is used instead."}
    if "configuration_update" in said and profile.get("effortUpdates"):
        return {"profile": {"effortUpdates": False}, "drop": "reasoning", "text": "The effort is now set directly."}
    if "reasoning_content" in said:
        replay = not profile.get("replayReasoning")
        text = f"Reasoning is {'now' if replay else 'no longer'} sent back to the model."
        return {"profile": {"replayReasoning": replay}, "text": text}
    is_about_reasoning = re.search(r"signature|encrypted.content|thinking.{0,3}block|reasoning.{0,3}item|'rs_", said)
    if is_about_reasoning and _has_echo(request.messages):
        return {"drop": "reasoning", "text": "The reasoning so far is left out from here on."}
    if re.search(r"alternate|after role .?tool", said) and not profile.get("strictAlternation"):
        return {"profile": {"strictAlternation": True}, "text": "Roles now alternate strictly."}
    if re.search(r"(call|tool_use)(s\[\d+\])?.?id\b", said) and not profile.get("shortCallIds"):
        return {"profile": {"shortCallIds": True}, "text": "Short call ids are now used."}
    if re.search(_UNWANTED, said):
        if re.search("max_(completion_)?tokens", said) and request.model.api == "chat":
            other = (
                "max_tokens" if profile.get("maxTokensField") == "max_completion_tokens" else "max_completion_tokens"
            )
            return {"profile": {"maxTokensField": other}, "text": f"The output limit is now sent as {other}."}
        omitted = profile.get("omitFields", [])
        for field in _OPTIONAL_FIELDS:
            if field in said and field not in omitted:
                return {"profile": {"omitFields": [*omitted, field]}, "text": f"{field} is no longer sent."}
    return None


def _refused_tools(said: str, request: ModelRequest) -> list[str]:
    """Only a source's, whose names have a prefix. When the error names none of them, it may be any."""
    sourced = [tool["name"] for tool in request.tools if "__" in tool["name"]]
    if not re.search(r"schema|function.?declarations|\.parameters|grammar", said):
        return []
    return [name for name in sourced if name.lower() in re.findall(r"[\w-]+", said)] or sourced


def _has_images(messages: Sequence[Any]) -> bool:
    return any(
        (isinstance(message, UserMessage) and message.images)
        or (isinstance(message, ResultsMessage) and any(result.images for result in message.results))
        for message in messages
    )


def _has_echo(messages: Sequence[Any]) -> bool:
    return any("echo" in block for m in messages if isinstance(m, AssistantMessage) for block in m.blocks)
