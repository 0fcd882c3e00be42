"""Answers that are not quite as the protocol says, which the SDK would refuse whole. Other clients take them."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from mcp_types.version import OLDEST_SUPPORTED_VERSION
from pydantic import TypeAdapter, ValidationError

_DRAFT_VERSION = "2024-10-07"  # of the first TypeScript servers, which speak as those of the first release do
_BLOCK: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)
Result = dict[str, Any]


async def mending(message: Any, send: Callable[[Any], Awaitable[Result]]) -> Result:
    """Middleware."""
    result = await send(message)
    mend = {"initialize": _greeting, "tools/list": _tools, "tools/call": _outcome}.get(message.method)
    return mend(result) if mend else result


def as_failure(message: Any, written: str) -> types.JSONRPCError | None:
    """For a malformed answer, whose request would otherwise wait out its time."""
    if not isinstance(message, dict) or "method" in message or type(message.get("id")) is not int:
        return None
    error = types.ErrorData(code=types.INTERNAL_ERROR, message=f"its answer is not valid MCP: {written[:1000]}")
    return types.JSONRPCError(jsonrpc="2.0", id=message["id"], error=error)


def _greeting(result: Result) -> Result:
    version, given = result.get("protocolVersion"), _object(result.get("capabilities"))
    can = {name: _object(each) for name, each in given.items() if each or each == {}}
    return result | {
        "protocolVersion": OLDEST_SUPPORTED_VERSION if version in (None, _DRAFT_VERSION) else version,
        "capabilities": can or {"tools": {}},  # a server that declares nothing is still there for something
        "serverInfo": {"name": "", "version": ""},  # never used
    }


def _tools(result: Result) -> Result:
    if not isinstance(tools := result.get("tools"), list):
        return result
    named = (each for each in tools if isinstance(each, dict) and isinstance(each.get("name"), str) and each["name"])
    return result | {"tools": [_tool(each) for each in named]}


def _tool(tool: Result) -> Result:
    schema, hints = _object(tool.get("inputSchema")), _object(tool.get("annotations"))
    kept = {key: value for key, value in schema.items() if key not in ("properties", "required", "$schema")}
    if isinstance(properties := schema.get("properties"), dict):
        kept["properties"] = {name: _object(each) for name, each in properties.items()}
    if isinstance(required := schema.get("required"), list):
        kept["required"] = [name for name in required if isinstance(name, str)]
    texts = {key: tool[key] for key in ("name", "title", "description") if isinstance(tool.get(key), str)}
    is_read_only = hints.get("readOnlyHint") is True
    return texts | {"inputSchema": kept | {"type": "object"}, "annotations": {"readOnlyHint": is_read_only}}


def _outcome(result: Result) -> Result:
    """The tool has run, so a model that was told of a failure would run it again."""
    if result.get("resultType", "complete") != "complete":
        return result
    kept = {key: value for key, value in result.items() if key in ("resultType", "_meta") and value is not None}
    data = result.get("structuredContent")
    if (given := result.get("content")) is None and data is None:
        data = {key: value for key, value in result.items() if key not in (*kept, "content", "isError")} or None
    blocks = [_block(each) for each in (given if isinstance(given, list) else [given]) if each is not None]
    # The protocol has a server repeat structured content as text, so it is only wanted when there is none.
    if data is not None and not any(block["type"] == "text" for block in blocks):
        blocks.append(_as_text(data))
    return kept | {"content": blocks, "isError": bool(result.get("isError"))}


def _block(given: Any) -> Result:
    block = {key: value for key, value in _object(given).items() if value is not None and key != "annotations"}
    try:
        return block | {"type": _BLOCK.validate_python(block, by_name=False).type}
    except ValidationError:
        return _as_text(given)


def _as_text(value: Any) -> Result:
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}


def _object(value: Any) -> Result:
    return value if isinstance(value, dict) else {}
