"""Gemini generateContent."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from mendcode.api.daemon.models import (
    AssistantMessage,
    Image,
    Message,
    Model,
    ModelError,
    ModelRequest,
    OnDelta,
    ResultsMessage,
    Stop,
    UserMessage,
)
from mendcode.engines.native.providers.wire import THINKING_BUDGETS, BaseDecoder, Post, call_block, counts
from mendcode.protocol.events import Block, Usage, add_usage

_FOREIGN_SIGNATURE = "skip_thought_signature_validator"
_STOPS: dict[str, Stop] = {"STOP": "end", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_WORTH_RETRYING = ("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "OTHER")
_LEVELS = {"none": "LOW", "minimal": "LOW", "max": "XHIGH"}  # Gemini 3 and later cannot switch thinking off


def encode(request: ModelRequest) -> Post:
    model = request.model
    config = _thinking(model, request.effort)
    if "maxOutputTokens" in model.profile:
        config["maxOutputTokens"] = model.profile["maxOutputTokens"]
    body: dict[str, Any] = {"generationConfig": config, "systemInstruction": {"parts": [{"text": request.system}]}}
    if request.tools:
        declarations = [
            {"name": tool["name"], "description": tool["description"], "parametersJsonSchema": tool["parameters"]}
            for tool in request.tools
        ]
        body["tools"] = [{"functionDeclarations": declarations}]
    if request.is_fast:
        body["serviceTier"] = "priority"
    base, headers = access(model)
    url = f"{base}/models/{quote(model.id.removeprefix('models/'), safe='')}:streamGenerateContent?alt=sse"
    return Post(url, headers, body, "contents")


def access(model: Model) -> tuple[str, dict[str, str]]:
    """The API's root, and the headers that every request has."""
    base = model.base_url if re.search(r"/v1(beta|alpha)?$", model.base_url) else f"{model.base_url}/v1beta"
    return base, {"x-goog-api-key": model.key} if model.key else {}


def _thinking(model: Model, effort: str | None) -> dict[str, Any]:
    style = model.profile.get("thinking", "adaptive" if effort else "off")
    if style == "off":
        return {}
    config: dict[str, Any] = {"includeThoughts": True}
    if effort and style == "budget":
        config["thinkingBudget"] = THINKING_BUDGETS[effort]
    elif effort:
        config["thinkingLevel"] = _LEVELS.get(effort, effort.upper())
    return {"thinkingConfig": config}


def entries(model: Model, messages: Sequence[Message]) -> list[dict[str, Any]]:
    sent: list[dict[str, Any]] = []
    for message in messages:
        if isinstance(message, UserMessage):
            role, parts = "user", [{"text": message.text}, *_images(message.images)]
        elif isinstance(message, AssistantMessage):
            role, parts = "model", _model_parts(message.blocks)
        elif isinstance(message, ResultsMessage):
            responses = [
                {"id": each.call, "name": each.name, "response": {"error" if each.is_error else "output": each.text}}
                for each in message.results
            ]
            pictures = _images([image for each in message.results for image in each.images])
            role, parts = "user", [*({"functionResponse": response} for response in responses), *pictures]
        else:
            continue
        if sent and sent[-1]["role"] == role:
            sent[-1]["parts"] += parts
        else:
            sent.append({"role": role, "parts": parts})
    return sent


def _images(images: Sequence[Image]) -> list[dict[str, Any]]:
    return [{"inlineData": {"mimeType": image.media_type, "data": image.base64}} for image in images]


def _model_parts(blocks: Sequence[Block]) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    for block in blocks:
        if block["type"] == "call":
            part: dict[str, Any] = {
                "functionCall": {"id": block["id"], "name": block["name"], "args": block["arguments"]}
            }
        else:
            part = {"text": block["text"]} | ({"thought": True} if block["type"] == "reasoning" else {})
        parts.append(part | block.get("echo", {}))
    # A step's first call must be signed, even when another model made it.
    if first_call := next((part for part in parts if "functionCall" in part), None):
        first_call.setdefault("thoughtSignature", _FOREIGN_SIGNATURE)
    return parts


class Decoder(BaseDecoder):
    def __init__(self, model: Model, on_delta: OnDelta) -> None:
        super().__init__(model, on_delta)
        self._blocks: list[tuple[Block, list[str]]] = []
        self._token: str | None = None
        self._earlier_usage: Usage = {}

    def feed(self, event: dict[str, Any]) -> None:
        if usage := event.get("usageMetadata"):
            found = counts(
                inputTokens=usage.get("promptTokenCount"),
                outputTokens=(usage.get("candidatesTokenCount") or 0) + (usage.get("thoughtsTokenCount") or 0),
                cacheReadTokens=usage.get("cachedContentTokenCount"),
            )
            self.usage = add_usage(self._earlier_usage, found)
        if reason := (event.get("promptFeedback") or {}).get("blockReason"):
            raise ModelError("rejected", f"{self.model.name} blocked the prompt ({reason}).")
        for candidate in (event.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._add_part(part)
            if reason := candidate.get("finishReason"):
                self._finish(reason, candidate)

    def _add_part(self, part: dict[str, Any]) -> None:
        echo = {"thoughtSignature": part["thoughtSignature"]} if part.get("thoughtSignature") else None
        if call := part.get("functionCall"):
            self._blocks.append((call_block(call.get("name"), call.get("args"), call.get("id"), echo=echo), []))
            return
        block: Block = {"type": "reasoning"} if part.get("thought") else {"type": "text"}
        text = part.get("text") or ""
        self.on_delta("reasoning" if part.get("thought") else "text", text)
        if echo:  # a signed part is never merged with another
            self._blocks.append(({**block, "echo": echo}, [text]))
        elif self._blocks and self._blocks[-1][0] == block:
            self._blocks[-1][1].append(text)
        elif text:
            self._blocks.append((block, [text]))

    def _finish(self, reason: str, candidate: dict[str, Any]) -> None:
        if reason in _WORTH_RETRYING:
            raise ModelError("transient", f"{self.model.name} stopped with {reason}.")
        if reason == "MISSING_THOUGHT_SIGNATURE":
            raise ModelError("rejected", f"{self.model.name} found a thought signature missing.")
        self.stop = _STOPS.get(reason, "refusal")  # the other reasons are all kinds of filter
        self._token = candidate.get("continuationToken") if reason == "CONTINUATION" else None

    def continuation(self) -> dict[str, Any] | None:
        if not (token := self._token):
            return None
        self._token, self.stop, self._earlier_usage = None, None, self.usage
        return {"continuationToken": token}

    def blocks(self) -> list[Block]:
        return [block if block["type"] == "call" else {**block, "text": "".join(text)} for block, text in self._blocks]
