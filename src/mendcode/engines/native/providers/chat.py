"""OpenAI Chat Completions, as the many servers that imitate it really speak it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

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
from mendcode.engines.native.providers.marks import mark
from mendcode.engines.native.providers.wire import (
    THINKING_BUDGETS,
    BaseDecoder,
    Post,
    arguments_text,
    bearer,
    call_block,
    counts,
)
from mendcode.protocol.events import Block, message_text

_STOPS: dict[str, Stop] = {"length": "length", "model_length": "length", "content_filter": "refusal"}
_EFFORT_FIELDS: dict[str, Callable[[str], dict[str, Any]]] = {
    "openai": lambda effort: {"reasoning_effort": effort},
    "openrouter": lambda effort: {"reasoning": {"effort": effort}},
    "deepseek": lambda effort: (
        {"thinking": {"type": "disabled"}}
        if effort == "none"
        else {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
    ),
    "llamacpp": lambda effort: {"thinking_budget_tokens": THINKING_BUDGETS[effort]},
    "vllm": lambda effort: {"thinking_token_budget": THINKING_BUDGETS[effort]},
    "none": lambda _: {},
}


def encode(request: ModelRequest) -> Post:
    model, profile = request.model, request.model.profile
    body: dict[str, Any] = {"model": model.id, "stream": True, "stream_options": {"include_usage": True}}
    headers = bearer(model)
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if not profile.get("parallelCalls", True):
            body["parallel_tool_calls"] = False
    if "maxOutputTokens" in profile:
        body[profile.get("maxTokensField", "max_tokens")] = profile["maxOutputTokens"]
    if request.effort:
        body |= _EFFORT_FIELDS[profile.get("effortStyle", "openai")](request.effort)
    if model.provider == "openrouter":
        headers["x-session-id"] = request.session
    if model.provider == "mistral":
        headers["x-affinity"] = request.session
    if profile.get("cacheStyle") == "key":
        body["prompt_cache_key"] = request.session
    if request.is_fast:
        body["service_tier"] = "priority"
    body["messages"] = [{"role": "system", "content": _content(request.system, profile, **mark(request))}]
    return Post(f"{model.base_url}/chat/completions", headers, body, "messages")


def _content(text: str, profile: Mapping[str, Any], **fields: Any) -> str | list[dict[str, Any]]:
    """Only a part can be marked, and a message must keep its form once the mark has moved on."""
    return [{"type": "text", "text": text, **fields}] if profile.get("cacheStyle") == "marks" else text


def entries(model: Model, messages: Sequence[Message]) -> list[dict[str, Any]]:
    profile = model.profile
    sent: list[dict[str, Any]] = []

    def add_user(text: str, images: Sequence[Image]) -> None:
        if sent and sent[-1]["role"] != "assistant" and profile.get("strictAlternation"):
            sent.append(_assistant([{"type": "text", "text": "(Continuing.)"}], profile))
        pictures = [{"type": "image_url", "image_url": {"url": image.url}} for image in images]
        content = [{"type": "text", "text": text}, *pictures] if pictures else _content(text, profile)
        sent.append({"role": "user", "content": content})

    for message in messages:
        if isinstance(message, UserMessage):
            add_user(message.text, message.images)
        elif isinstance(message, AssistantMessage):
            sent.append(_assistant(message.blocks, profile))
        elif isinstance(message, ResultsMessage):
            sent += [
                {"role": "tool", "tool_call_id": each.call, "content": _content(each.text, profile)}
                for each in message.results
            ]
            if images := [image for each in message.results for image in each.images]:  # a tool message is text only
                add_user("The images from the tool results above:", images)
    return sent


def _assistant(blocks: Sequence[Block], profile: Mapping[str, Any]) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": message_text(blocks)}
    reasoning = [block for block in blocks if block["type"] == "reasoning"]
    if profile.get("replayReasoning"):
        message["reasoning_content"] = "".join(block["text"] for block in reasoning)
    if details := [detail for block in reasoning for detail in block["echo"].get("reasoning_details", ())]:
        message["reasoning_details"] = details
    if calls := [block for block in blocks if block["type"] == "call"]:
        message["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": arguments_text(call)},
            }
            | call.get("echo", {})
            for call in calls
        ]
    return message


@dataclass
class _Call:
    index: Any
    id: Any = None
    name: str | None = None
    parts: list[str] = field(default_factory=list)
    echo: dict[str, Any] = field(default_factory=dict)
    repeats: "_Call | None" = None  # begun only by a name, which some servers repeat in every chunk
    _scanned: int = 0
    _depth: int = 0
    _is_in_string: bool = False
    _is_escaped: bool = False

    def is_whole(self) -> bool:
        """Whether the arguments' braces have closed. Each character is looked at once."""
        for character in "".join(self.parts[self._scanned :]):
            if self._is_escaped:
                self._is_escaped = False
            elif self._is_in_string:
                self._is_escaped, self._is_in_string = character == "\\", character != '"'
            else:
                self._is_in_string = character == '"'
                self._depth += (character == "{") - (character == "}")
        self._scanned = len(self.parts)
        return self._depth == 0 and bool(self.parts) and self.parts[-1].rstrip().endswith("}")

    def is_echo(self) -> bool:
        """The call before it again: with nothing new, or with the same id and arguments."""
        if not self.repeats:
            return not self.parts and not self.name
        return not self.parts or (
            bool(self.id) and (self.id, "".join(self.parts)) == (self.repeats.id, "".join(self.repeats.parts))
        )


class Decoder(BaseDecoder):
    def __init__(self, model: Model, on_delta: OnDelta) -> None:
        super().__init__(model, on_delta)
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._details: list[dict[str, Any]] = []
        self._calls: list[_Call] = []

    def feed(self, event: dict[str, Any]) -> None:
        self.tier = event.get("service_tier") or self.tier
        if usage := event.get("usage"):
            cache = usage.get("prompt_tokens_details") or {}
            self.usage |= counts(
                inputTokens=usage.get("prompt_tokens"),
                outputTokens=usage.get("completion_tokens"),
                cacheReadTokens=cache.get("cached_tokens") or usage.get("prompt_cache_hit_tokens"),
                cacheWriteTokens=cache.get("cache_write_tokens"),
            )
        for choice in (event.get("choices") or ())[:1]:
            self._add_delta(choice.get("delta") or {})
            if (reason := choice.get("finish_reason")) in ("error", "insufficient_system_resource"):
                raise ModelError("transient", f"{self.model.name} stopped with an error in the middle of its reply.")
            if reason:
                self.stop = _STOPS.get(reason, self.stop or "end")

    def _add_delta(self, delta: dict[str, Any]) -> None:
        self._add_reasoning(delta.get("reasoning_content") or delta.get("reasoning"))
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        content = delta.get("content") or delta.get("refusal")
        for part in content if isinstance(content, list) else [{"text": content}]:  # Mistral sends parts
            for thought in part.get("thinking") or ():
                self._add_reasoning(thought.get("text"))
            if text := part.get("text"):
                self.on_delta("text", text)
                self._text.append(text)
        for fragment in delta.get("tool_calls") or ():
            self._add_call_fragment(fragment)

    def _add_reasoning(self, text: str | None) -> None:
        if text:
            self.on_delta("reasoning", text)
            self._reasoning.append(text)

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams each detail in pieces, and wants it back whole."""
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        last = self._details[-1] if self._details else {}
        if key and (last.get("type"), last.get("index")) == (detail["type"], detail.get("index")):
            text = (last.get(key) or "") + (detail.get(key) or "")
            last |= {name: value for name, value in detail.items() if value} | {key: text}
        else:
            self._details.append(dict(detail))

    def _add_call_fragment(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        call = self._call_for(fragment.get("id"), fragment.get("index"), function.get("name"))
        call.id, call.name = call.id or fragment.get("id"), call.name or function.get("name")
        if (arguments := function.get("arguments")) not in (None, ""):
            call.parts.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if extra := fragment.get("extra_content"):  # Gemini's signatures, through its compatible endpoint
            call.echo["extra_content"] = extra

    def _call_for(self, wire_id: Any, index: Any, name: str | None) -> _Call:
        """Servers omit ids and indexes, repeat them, or send them late, so all three clues are used."""
        at_index = [call for call in self._calls if index is None or call.index == index]
        call = next((call for call in reversed(at_index) if wire_id and call.id == wire_id), None)
        if call is None and at_index:
            last = at_index[-1]
            is_new_id = wire_id and last.id and (name or last.is_whole())
            call = None if is_new_id else last
        if call is None or (name and call.name and (name != call.name or call.is_whole())):
            self._calls.append(_Call(index, repeats=call if call and call.name == name else None))
            return self._calls[-1]
        return call

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if self._reasoning or self._details:
            echo = {"reasoning_details": self._details} if self._details else {}
            blocks.append({"type": "reasoning", "text": "".join(self._reasoning), "echo": echo})
        if self._text:
            blocks.append({"type": "text", "text": "".join(self._text)})
        for call in self._calls:
            if not call.is_echo():
                cut = self.stop == "length"
                blocks.append(call_block(call.name, "".join(call.parts), call.id, may_be_cut=cut, echo=call.echo))
        return blocks
