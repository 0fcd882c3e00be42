"""A scripted reply as each API streams it. tests/test_model_server.py checks these against the vendors' SDKs."""

import itertools
import json

_numbers = itertools.count(1)
HOLD, DROP = object(), object()  # in a stream: wait for the reply's `hold`; break the connection


def framed(event):
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode(errors="replace")


def _pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def _calls(reply):
    for name, arguments in reply.calls:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield reply.call_id or f"call_{next(_numbers)}", name, text


def _usage(request, reply):
    return reply.usage or (len(request.raw) // 4, 20, 0)


def chat(request, reply):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": request.model}

    def delta(fields, finish=None):
        return {**head, "choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}

    yield delta({"role": "assistant", "content": None})
    yield from (delta({"reasoning_content": piece}) for piece in _pieces(reply.reasoning or "", reply.chunk))
    yield from (delta({"content": piece}) for piece in _pieces(reply.text, reply.chunk))
    yield HOLD
    for index, (call_id, name, arguments) in enumerate(_calls(reply)):
        start = {"index": index, "id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
        yield delta({"tool_calls": [start]})
        for piece in _pieces(arguments, max(reply.chunk, len(arguments) // 3)):
            yield delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield delta({}, "length" if reply.is_cut else "tool_calls" if reply.calls else "stop")
    read, written, cached = _usage(request, reply)
    counts = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    yield {**head, "choices": [], "usage": counts | {"prompt_tokens_details": {"cached_tokens": cached}}}
    yield "[DONE]"


def responses(request, reply):
    sequence, output = itertools.count(), []

    def event(kind, **fields):
        return {"type": f"response.{kind}", "sequence_number": next(sequence), **fields}

    def added(item):
        return event("output_item.added", output_index=len(output), item=item)

    def done(item):
        output.append(item)
        return event("output_item.done", output_index=len(output) - 1, item=item)

    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": request.model}
    yield event("created", response={**head, "status": "in_progress", "output": []})
    if reply.reasoning is not None:
        item = {"id": f"rs_{next(_numbers)}", "type": "reasoning", "summary": []}
        yield added(item)
        where = {"item_id": item["id"], "output_index": len(output), "summary_index": 0}
        yield event("reasoning_summary_text.delta", **where, delta=reply.reasoning)
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        yield done(item | {"summary": summary, "encrypted_content": request.signature(len(request.history))})
    if reply.text:
        item = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant"}
        where = {"item_id": item["id"], "output_index": len(output), "content_index": 0}
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        yield added(item | {"status": "in_progress", "content": []})
        yield event("content_part.added", **where, part=part | {"text": ""})
        for piece in _pieces(reply.text, reply.chunk):
            yield event("output_text.delta", **where, delta=piece, logprobs=[])
        yield HOLD
        phase = "commentary" if reply.calls else "final_answer"
        yield done(item | {"status": "completed", "content": [part], "phase": phase})
    for call_id, name, arguments in _calls(reply):
        item = {"id": f"fc_{next(_numbers)}", "type": "function_call", "call_id": call_id, "name": name}
        if name.startswith("custom."):
            item |= {"type": "custom_tool_call", "name": name.removeprefix("custom."), "input": arguments}
            yield from (added(item), done(item))
            continue
        if "." in name:
            item["namespace"], item["name"] = name.split(".")
        yield added(item | {"status": "in_progress", "arguments": ""})
        yield event("function_call_arguments.delta", item_id=item["id"], output_index=len(output), delta=arguments)
        yield done(item | {"status": "incomplete" if reply.is_cut else "completed", "arguments": arguments})
    read, written, cached = _usage(request, reply)
    usage = {"input_tokens": read, "input_tokens_details": {"cached_tokens": cached}, "output_tokens": written}
    usage["total_tokens"] = read + written
    status = "incomplete" if reply.is_cut else "completed"
    details = {"reason": "max_output_tokens"} if reply.is_cut else None
    yield event(
        status, response={**head, "status": status, "output": output, "usage": usage, "incomplete_details": details}
    )


def messages(request, reply):
    read, written, cached = _usage(request, reply)
    usage = {"input_tokens": read - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {
        "id": f"msg_{next(_numbers)}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
    }
    yield {"type": "message_start", "message": message | {"stop_reason": None, "usage": usage}}
    yield {"type": "ping"}
    blocks = []
    if reply.reasoning is not None:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(reply.reasoning, reply.chunk)]
        deltas.append({"type": "signature_delta", "signature": request.signature(len(request.history))})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(reply.text, reply.chunk)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call_id, name, arguments in _calls(reply):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(arguments, 40)]
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield from [HOLD] * (block["type"] == "text")
        yield {"type": "content_block_stop", "index": index}
    stop = "max_tokens" if reply.is_cut else "tool_use" if reply.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": written}}
    yield {"type": "message_stop"}


def gemini(request, reply):
    def chunk(parts, **fields):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **fields}]}

    if reply.reasoning:
        yield chunk([{"text": reply.reasoning, "thought": True}])
    yield from (chunk([{"text": piece}]) for piece in _pieces(reply.text, reply.chunk))
    yield HOLD
    parts = [{"functionCall": {"id": i, "name": name, "args": json.loads(text)}} for i, name, text in _calls(reply)]
    parts = parts or [{"text": ""}]
    parts[0]["thoughtSignature"] = request.signature(len(request.history))
    read, written, cached = _usage(request, reply)
    usage = {"promptTokenCount": read, "cachedContentTokenCount": cached}
    usage |= {"candidatesTokenCount": written - written // 2, "thoughtsTokenCount": written // 2}
    yield chunk(parts, finishReason="MAX_TOKENS" if reply.is_cut else "STOP") | {"usageMetadata": usage}
