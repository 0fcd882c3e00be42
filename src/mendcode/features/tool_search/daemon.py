import json
import re
from typing import Any

from pydantic import field_validator

from mendcode.api.daemon import Arguments, Context, Registry, Relay, Tool, ToolResult, ToolSpec
from mendcode.system.text import to_json

MAX_RESULTS = 5
_OWN = ("tool_search", "tool_call")


class SearchArguments(Arguments):
    query: str


class CallArguments(Arguments):
    name: str
    arguments: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    @field_validator("arguments", mode="before")
    @classmethod
    def _decoded(cls, value: Any) -> Any:
        """Some models write a nested object as a string of JSON, which may hide a lone surrogate."""
        return json.loads(to_json(json.loads(value))) if isinstance(value, str) else value


def register(registry: Registry) -> None:
    about_search = "Find a tool that is not in your list, by name or purpose, and get its arguments."
    about_call = "Run a tool that is not in your list."
    registry.tool(Tool("tool_search", about_search, SearchArguments, _search, lambda given: given.query, parallel=True))
    registry.tool(Relay("tool_call", about_call, CallArguments, lambda given: (given.name, given.arguments)))


async def _search(context: Context, arguments: SearchArguments) -> ToolResult:
    words = set(re.findall(r"\w{3,}", arguments.query.lower()[:1000])) - {"the", "and", "for", "tool", "tools"}
    tools = [tool for tool in context.tools() if tool.name not in _OWN]
    ranked = sorted((tool for tool in tools if _score(tool, words)), key=lambda tool: -_score(tool, words))
    if not ranked:
        return ToolResult(f"No tool matches. There are: {', '.join(tool.name for tool in tools)}.")
    definitions = [json.dumps(tool.definition, separators=(",", ":")) for tool in ranked[:MAX_RESULTS]]
    return ToolResult("\n".join(["Run these with tool_call:", *definitions]))


def _score(tool: ToolSpec[Any], words: set[str]) -> int:
    description = tool.description.lower()
    return sum(10 * (word == tool.name) + 3 * (word in tool.name) + (word.rstrip("s") in description) for word in words)
