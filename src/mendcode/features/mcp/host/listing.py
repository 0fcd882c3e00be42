"""What a server offers, in the few fields that the daemon keeps."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import METHOD_NOT_FOUND
from pydantic import ValidationError

from mendcode.system.text import printable

MAX_ITEMS = 2000  # of each kind
_MAX_PAGES = 200
_MAX_TEXT = 2000


async def listing_of(client: Client, note: Callable[[str], None]) -> dict[str, Any]:
    can = client.server_capabilities
    tools, prompts = list[Any](), list[Any]()
    try:
        tools = await _every(client.list_tools, "tools", note) if can.tools else []
    except MCPError as error:
        if error.code != METHOD_NOT_FOUND:  # some declare every capability, whatever they have
            raise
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
                "schema": tool.input_schema,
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
