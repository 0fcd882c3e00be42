"""Anthropic Messages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mendcode.api.daemon.models import (
    AssistantMessage,
    CallResult,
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
from mendcode.engines.native.providers.marks import mark
from mendcode.engines.native.providers.wire import THINKING_BUDGETS, BaseDecoder, Post, bearer, call_block, counts
from mendcode.protocol.events import Block

_DEFAULT_MAX_TOKENS = 8192
_FAST_BETA = "fast-mode-2026-02-01"
_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "pause",
    "refusal": "refusal",
}
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")


def encode(request: ModelRequest) -> Post:
    model = request.model
    max_tokens = model.profile.get("maxOutputTokens", _DEFAULT_MAX_TOKENS)
    body: dict[str, Any] = {"model": model.id, "stream": True, "max_tokens": max_tokens}
    body |= _thinking(model, request.effort, max_tokens)
    if request.tools:
        body["tools"] = [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
            for tool in request.tools
        ]
        if not model.profile.get("parallelCalls", True):
            body["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}
    url, headers = access(model)
    if request.is_fast:
        body["speed"], headers["anthropic-beta"] = "fast", _FAST_BETA
    system = [{"type": "text", "text": request.system, **mark(request)}]
    return Post(f"{url}/messages", headers, body | {"system": system}, "messages")


def access(model: Model) -> tuple[str, dict[str, str]]:
    """The API's root, and the headers that every request has."""
    headers = {"anthropic-version": "2023-06-01", **bearer(model)}
    if model.key and model.address != "api.anthropic.com" and model.key_variable != "ANTHROPIC_AUTH_TOKEN":
        headers["x-api-key"] = model.key  # what compatible servers have always read
    return f"{model.base_url.removesuffix('/v1')}/v1", headers


def _thinking(model: Model, effort: str | None, max_tokens: int) -> dict[str, Any]:
    style = model.profile.get("thinking", "adaptive" if effort else "off")
    if style == "off" or effort == "none":
        return {}
    if style == "budget":
        budget = min(THINKING_BUDGETS[effort or "none"], max_tokens // 2)
        return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= 1024 else {}
    level = {"output_config": {"effort": "low" if effort == "minimal" else effort}} if effort else {}
    return {"thinking": {"type": "adaptive", "display": "summarized"}, **level}


def entries(model: Model, messages: Sequence[Message]) -> list[dict[str, Any]]:
    sent: list[dict[str, Any]] = []
    for message in messages:
        if isinstance(message, UserMessage):
            role, content = "user", _content(message.text, message.images)
        elif isinstance(message, AssistantMessage):
            role, content = "assistant", [_block(block) for block in message.blocks]
        elif isinstance(message, ResultsMessage):
            role, content = "user", [_result(result) for result in message.results]
        else:
            continue
        if sent and sent[-1]["role"] == role:
            sent[-1]["content"] += content
        else:
            sent.append({"role": role, "content": content})
    return sent


def _content(text: str, images: Sequence[Image]) -> list[dict[str, Any]]:
    sources = [{"type": "base64", "media_type": image.media_type, "data": image.base64} for image in images]
    return [{"type": "text", "text": text}, *({"type": "image", "source": source} for source in sources)]


def _result(result: CallResult) -> dict[str, Any]:
    block: dict[str, Any] = {"type": "tool_result", "tool_use_id": result.call, "content": result.text}
    if result.is_error:
        return block | {"is_error": True}  # an error takes text only
    return block | {"content": _content(result.text, result.images)} if result.images else block


def _block(block: Block) -> dict[str, Any]:
    if block["type"] == "call":
        return {"type": "tool_use", "id": block["id"], "name": block["name"], "input": block["arguments"]}
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    if "data" in block["echo"]:
        return {"type": "redacted_thinking", "data": block["echo"]["data"]}
    return {"type": "thinking", "thinking": block["text"], "signature": block["echo"]["signature"]}


class Decoder(BaseDecoder):
    def __init__(self, model: Model, on_delta: OnDelta) -> None:
        super().__init__(model, on_delta)
        self._starts: dict[Any, dict[str, Any]] = {}
        self._parts: dict[tuple[Any, str], list[str]] = defaultdict(list)
        self._counts: dict[str, float] = {}

    def feed(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message_start":
                self._add_usage(event["message"].get("usage"))
            case "content_block_start":
                self._starts[event["index"]] = event["content_block"]
                self._add_parts(event["index"], {k: v for k, v in event["content_block"].items() if v})
            case "content_block_delta":
                self._add_parts(event["index"], event["delta"])
            case "message_delta":
                self._add_usage(event.get("usage"))
                if (reason := event["delta"].get("stop_reason")) == "schema_enforcement_failed":
                    raise ModelError("transient", f"{self.model.name} could not produce a valid tool call.")
                self.stop = _STOPS.get(reason, "end") if reason else self.stop
            case "message_stop":
                self.stop, self.is_done = self.stop or "end", True

    def _add_parts(self, index: Any, fields: dict[str, Any]) -> None:
        for name in _DELTA_FIELDS:
            if fields.get(name) is not None:
                self._parts[index, name].append(fields[name])
                if name in ("text", "thinking"):
                    self.on_delta("text" if name == "text" else "reasoning", fields[name])

    def _add_usage(self, usage: dict[str, Any] | None) -> None:
        """The counts are cumulative, and the input count leaves out the cache."""
        self._counts |= counts(**(usage or {}))
        self.tier = (usage or {}).get("speed") or self.tier
        read, written = (self._counts.get(f"cache_{kind}_input_tokens", 0) for kind in ("read", "creation"))
        self.usage = counts(
            inputTokens=self._counts.get("input_tokens", 0) + read + written,
            outputTokens=self._counts.get("output_tokens"),
            cacheReadTokens=read,
            cacheWriteTokens=written,
        )

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for index, start in self._starts.items():
            text, thinking, signature, arguments = ("".join(self._parts.get((index, f), ())) for f in _DELTA_FIELDS)
            match start.get("type"):
                case "text":
                    blocks.append({"type": "text", "text": text})
                case "thinking":
                    blocks.append({"type": "reasoning", "text": thinking})
                    if (index, "signature") in self._parts:  # a block cut before its signature cannot go back
                        blocks[-1]["echo"] = {"signature": signature}
                case "redacted_thinking":
                    blocks.append({"type": "reasoning", "text": "", "echo": {"data": start.get("data")}})
                case "tool_use":
                    given = arguments or start.get("input") or None
                    cut = self.stop == "length"
                    blocks.append(call_block(start.get("name"), given, start.get("id"), may_be_cut=cut))
        return blocks
