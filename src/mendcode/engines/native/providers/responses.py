"""OpenAI Responses. Nothing is stored at the provider, so reasoning travels back encrypted."""

import itertools
from collections.abc import Sequence
from typing import Any

from mendcode.api.daemon.models import (
    AssistantMessage,
    EffortChange,
    Image,
    Message,
    Model,
    ModelRequest,
    OnDelta,
    UserMessage,
)
from mendcode.engines.native.providers.errors import error_from_event
from mendcode.engines.native.providers.wire import (
    CUT_OFF,
    BaseDecoder,
    Post,
    arguments_text,
    bearer,
    call_block,
    counts,
)
from mendcode.protocol.events import Block


def encode(request: ModelRequest) -> Post:
    model, profile = request.model, request.model.profile
    body: dict[str, Any] = {"model": model.id, "stream": True, "store": False, "prompt_cache_key": request.session}
    if request.tools:
        # Left unsaid, strict mode is on, and makes every optional argument required.
        body["tools"] = [{"type": "function", **tool, "strict": False} for tool in request.tools]
        if not profile.get("parallelCalls", True):
            body["parallel_tool_calls"] = False
    if "maxOutputTokens" in profile:
        body["max_output_tokens"] = profile["maxOutputTokens"]
    if request.is_fast:
        body["service_tier"] = "priority"
    if request.effort or profile.get("thinking") == "adaptive":
        body["reasoning"] = ({"effort": request.effort} if request.effort else {}) | {"summary": "auto"}
    return Post(f"{model.base_url}/responses", bearer(model), body | {"instructions": request.system}, "input")


def entries(model: Model, messages: Sequence[Message]) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
    for message in messages:
        if isinstance(message, UserMessage):
            items.append({"role": "user", "content": _parts(message.text, message.images)})
        elif isinstance(message, AssistantMessage):
            items += [_item(block) for block in message.blocks if block["type"] != "text" or block["text"].strip()]
        elif isinstance(message, EffortChange):
            items.append({"type": "configuration_update", "reasoning": {"effort": message.effort}})
        else:
            for result in message.results:
                output = _parts(result.text, result.images) if result.images else result.text
                items.append({"type": "function_call_output", "call_id": result.call, "output": output})
    return items


def _parts(text: str, images: Sequence[Image]) -> list[dict[str, Any]]:
    pictures = [{"type": "input_image", "image_url": image.url, "detail": "auto"} for image in images]
    return [{"type": "input_text", "text": text}, *pictures]


def _item(block: Block) -> dict[str, Any]:
    echo = block.get("echo", {})
    if block["type"] == "reasoning":
        return echo
    if block["type"] == "call":
        call = {"call_id": block["id"], "name": block["name"], "arguments": arguments_text(block)}
        return {"type": "function_call", **call, **echo}
    content = [{"type": "output_text", "text": block["text"], "annotations": []}] if "id" in echo else block["text"]
    return {"type": "message", "role": "assistant", "content": content, **echo}


class Decoder(BaseDecoder):
    def __init__(self, model: Model, on_delta: OnDelta) -> None:
        super().__init__(model, on_delta)
        self._done: list[dict[str, Any]] = []
        self._begun_calls: dict[Any, dict[str, Any]] = {}
        self._loose_text: list[str] = []  # streamed, but not yet part of a finished item

    def feed(self, event: dict[str, Any]) -> None:
        match str(event.get("type")).removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self.on_delta("text", event["delta"])
                self._loose_text.append(event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.on_delta("reasoning", event["delta"])
            case "output_item.added" if event["item"].get("type") == "function_call":
                self._begun_calls[event["item"].get("call_id")] = event["item"]
            case "output_item.done":
                self._done.append(event["item"])
                self._begun_calls.pop(event["item"].get("call_id", ""), None)
                self._loose_text = [] if event["item"].get("type") == "message" else self._loose_text
            case "failed":
                raise error_from_event(
                    self.model, event["response"].get("error") or "The response failed (server_error)"
                )
            case "completed" | "incomplete":
                self._finish(event["response"], event["type"])

    def _finish(self, response: dict[str, Any], kind: str) -> None:
        usage, self.tier = response.get("usage") or {}, response.get("service_tier")
        cache = usage.get("input_tokens_details") or {}
        self.usage = counts(
            inputTokens=usage.get("input_tokens"),
            outputTokens=usage.get("output_tokens"),
            cacheReadTokens=cache.get("cached_tokens"),
            cacheWriteTokens=cache.get("cache_write_tokens"),
        )
        reason = (response.get("incomplete_details") or {}).get("reason")
        self.stop = "end" if kind == "response.completed" else "refusal" if reason == "content_filter" else "length"
        self.is_done = True

    def blocks(self) -> list[Block]:
        # An item's id ties it to the reasoning before it, so ids go back only if all reasoning can.
        thoughts = [item for item in self._done if item.get("type") == "reasoning"]
        is_replayable = all(item.get("encrypted_content") for item in thoughts)
        kept = ("id", "status", "phase") if is_replayable else ("phase",)
        blocks: list[Block] = []
        for item in self._done:
            echo = {key: item[key] for key in kept if item.get(key)}
            if item.get("type") == "reasoning":
                parts = item.get("summary") or item.get("content") or ()
                blocks.append({"type": "reasoning", "text": "\n\n".join(part.get("text") or "" for part in parts)})
                if is_replayable:
                    blocks[-1]["echo"] = {key: value for key, value in item.items() if value is not None}
            elif item.get("type") == "message":
                text = "".join(part.get("text") or part.get("refusal") or "" for part in item.get("content") or ())
                blocks.append({"type": "text", "text": text, "echo": echo})
            elif item.get("type") == "function_call":
                cut = self.stop == "length" or item.get("status") == "incomplete"
                arguments = item.get("arguments")
                blocks.append(call_block(item.get("name"), arguments, item.get("call_id"), may_be_cut=cut, echo=echo))
        for block in itertools.takewhile(lambda block: block["type"] == "reasoning", reversed(blocks)):
            block.pop("echo", None)  # refused unless the item that it led to follows
        if self._loose_text:  # not between a call and its result, nor between reasoning and its item
            has_calls = any(block["type"] == "call" for block in blocks)
            blocks.insert(0 if has_calls else len(blocks), {"type": "text", "text": "".join(self._loose_text)})
        for call_id, item in self._begun_calls.items():
            blocks.append(call_block(item.get("name"), None, call_id))
            blocks[-1]["problem"] = CUT_OFF
        return blocks
