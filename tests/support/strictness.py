"""What the real APIs refuse. Each function raises `Refused` with the reason."""

import json
import re


class Refused(Exception):
    pass


def require(condition, reason):
    if not condition:
        raise Refused(reason)


class _Calls:
    """Every call has one result, straight after it, and an id of its own."""

    def __init__(self):
        self.used, self.open = set(), []

    def made(self, call_id, name, arguments):
        require(re.fullmatch(r"[\w-]{1,40}", call_id), f"invalid call id {call_id!r}")
        require(call_id not in self.used, f"duplicate call id {call_id}")
        require(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII), f"invalid tool name {name!r}")
        try:
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        except ValueError:
            arguments = None
        require(isinstance(arguments, dict), "a call's arguments are not a JSON object")
        self.used.add(call_id)
        self.open.append(call_id)

    def answered(self, call_id, content):
        require(call_id in self.open, f"a result for {call_id} follows no call")
        require(content, "an empty tool result")
        self.open.remove(call_id)

    def settled(self):
        require(not self.open, f"no result for the call {self.open}")


def _text(text):
    require(isinstance(text, str) and text.strip(), "text blocks must not be blank")


def check(request):
    require(not re.search("[\ud800-\udfff]", request.text), "the body has a lone surrogate")
    require(request.raw.count(b'"cache_control":{') <= 4, "at most 4 blocks may have cache_control")
    calls = _Calls()
    {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}[request.api](request, calls)
    calls.settled()


def _chat(request, calls):
    roles = [message["role"] for message in request.history]
    require(
        roles[:2] == ["system", "user"] and roles[-1] != "assistant", "a conversation starts and ends with the user"
    )
    for before, message in zip(roles, request.history[1:], strict=False):
        if message["role"] == "tool":
            parts = message["content"] if isinstance(message["content"], list) else []
            require(all(part["type"] == "text" for part in parts), "a tool message is text only")
            calls.answered(message["tool_call_id"], message["content"])
            continue
        calls.settled()
        require(before != message["role"], "roles must alternate")
        require(message["content"] or message.get("tool_calls"), "an empty message")
        for call in message.get("tool_calls", ()):
            calls.made(call["id"], call["function"]["name"], call["function"]["arguments"])


def _responses(request, calls):
    require(request.body["store"] is False, "this server stores nothing")
    for position, item in enumerate(request.history):
        kind = item.get("type", "message")
        if kind == "reasoning":
            require(item.get("encrypted_content") == request.signature(position), "invalid_encrypted_content")
            require(request.history[position + 1].get("id"), "a reasoning item lacks its following item")
        elif kind == "function_call":
            calls.made(item["call_id"], item["name"], item["arguments"])
        elif kind == "function_call_output":
            calls.answered(item["call_id"], item["output"])
        elif kind == "configuration_update":
            calls.settled()
            require(request.history[position - 1].get("type") != kind, "two updates in a row")
        else:
            calls.settled()
            _text(item["content"] if isinstance(item["content"], str) else item["content"][0]["text"])


def _messages(request, calls):
    require(request.headers.get("anthropic-version") and request.body.get("max_tokens"), "a required field is missing")
    require(len(request.history) % 2, "the last message must be the user's")
    for position, message in enumerate(request.history):
        require(message["role"] == ("user", "assistant")[position % 2], "roles must alternate")
        require(message["content"], "an empty message")
        for block in message["content"]:
            if block["type"] == "tool_result":
                require(not block.get("is_error") or isinstance(block["content"], str), "an error result is text only")
                calls.answered(block["tool_use_id"], block["content"])
            elif block["type"] == "tool_use":
                require(isinstance(block["input"], dict), "input must be an object")
                calls.made(block["id"], block["name"], block["input"])
            elif block["type"] == "thinking":
                require(block["signature"] == request.signature(position), "Invalid `signature` in `thinking` block")
            elif block["type"] == "text":
                _text(block["text"])
            if message["role"] == "user" and block["type"] != "tool_result":
                calls.settled()


def _gemini(request, calls):
    require(len(request.history) % 2, "the last turn must be the user's")
    for position, content in enumerate(request.history):
        require(content["role"] == ("user", "model")[position % 2], "roles must alternate")
        require(content["parts"], "a turn has no parts")
        if content["role"] == "model":
            calls.settled()
        for part in content["parts"]:
            valid = (None, request.signature(position), "skip_thought_signature_validator")
            require(part.get("thoughtSignature") in valid, "Corrupted thought signature")
            if call := part.get("functionCall"):
                require(calls.open or "thoughtSignature" in part, "the first call lacks a thought signature")
                calls.made(call["id"], call["name"], call["args"])
            elif response := part.get("functionResponse"):
                calls.answered(response["id"], response["response"])
            elif "text" in part and "thoughtSignature" not in part:
                _text(part["text"])
