"""What a server offers, in the few fields that the daemon keeps."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import ValidationError

from mendcode.system.text import printable

MAX_ITEMS = 2000  # of each kind
_MAX_PAGES = 200
_MAX_TEXT = 2000


async def listing_of(client: Client, note: Callable[[str], None]) -> dict[str, Any]:
    can = client.server_capabilities
    tools, prompts = await _every(client.list_tools, "tools", note) if can.tools else [], []
    try:
        prompts = await _every(client.list_prompts, "prompts", note) if can.prompts else []
    except (MCPError, ValidationError) as error:
        if isinstance(error, ConnectionClosedError):
            raise
        note(f"[its prompts could not be listed: {str(error)[:300]}]")
    return {
        "tools": [
            {
                "name": tool.name,
                "description": _short(tool.description or tool.title),
                "schema": {key: value for key, value in tool.input_schema.items() if key != "$schema"},
                "readOnly": bool(tool.annotations and tool.annotations.read_only_hint),
            }
            for tool in tools
        ],
        "prompts": [
            {
                "name": prompt.name,
                "description": _short(prompt.description or prompt.title),
                "arguments": [{"name": each.name, "required": bool(each.required)} for each in prompt.arguments or ()],
            }
            for prompt in prompts
        ],
        "hasResources": bool(can.resources),
        "instructions": _short(client.instructions),
    }


async def mending(message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """Middleware. The SDK would refuse a whole list for one tool whose schema is not quite as the protocol says."""
    result = await send(message)
    if message.method != "tools/list" or not isinstance(tools := result.get("tools"), list):
        return result
    named = (each for each in tools if isinstance(each, dict) and isinstance(each.get("name"), str) and each["name"])
    return result | {"tools": [_mended(each) for each in named]}


def _mended(tool: dict[str, Any]) -> dict[str, Any]:
    schema, hints = (each if isinstance(each := tool.get(key), dict) else {} for key in ("inputSchema", "annotations"))
    kept = {key: value for key, value in schema.items() if key not in ("properties", "required", "$schema")}
    if isinstance(properties := schema.get("properties"), dict):
        kept["properties"] = {name: each if isinstance(each, dict) else {} for name, each in properties.items()}
    if isinstance(required := schema.get("required"), list):
        kept["required"] = [name for name in required if isinstance(name, str)]
    texts = {key: tool[key] for key in ("name", "title", "description") if isinstance(tool.get(key), str)}
    is_read_only = hints.get("readOnlyHint") is True
    return texts | {"inputSchema": kept | {"type": "object"}, "annotations": {"readOnlyHint": is_read_only}}


async def _every(page_of: Callable[..., Awaitable[Any]], kind: str, note: Callable[[str], None]) -> list[Any]:
    found: dict[str, Any] = {}
    cursors: list[str | None] = [None]
    while len(cursors) <= _MAX_PAGES and len(found) <= MAX_ITEMS:
        page = await page_of(cursor=cursors[-1])
        found |= {each.name: each for each in getattr(page, kind)}
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    if len(cursors) > _MAX_PAGES or len(found) > MAX_ITEMS:
        note(f"[only its first {min(len(found), MAX_ITEMS):,} {kind} are used]")
    return list(found.values())[:MAX_ITEMS]


def _short(text: str | None) -> str:
    text = printable((text or "").strip())
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}…"
