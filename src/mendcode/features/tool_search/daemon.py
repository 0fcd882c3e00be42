import json
import math
import re
from collections.abc import Sequence
from typing import Any

from pydantic import field_validator

from mendcode.api.daemon import Arguments, Context, Registry, Relay, Tool, ToolResult, ToolSpec
from mendcode.system.text import to_json

MAX_RESULTS = 5
_MAX_CHARACTERS = 12_000
_MAX_NAMES = 40
_EMPTY_WORDS = {"the", "and", "for", "tool", "to", "of", "in", "on", "an", "by", "with"}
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
    found = await context.sourced_tools()
    own = [tool for tool in context.tools() if tool.name not in _OWN]
    tools: list[ToolSpec[Any]] = [*own, *(tool for each in found for tool in each.tools)]
    problems = [problem for each in found for problem in each.problems]
    if not (ranked := _ranked(tools, arguments.query)):
        return ToolResult("\n".join([f"No tool matches. There are: {_named(tools)}.", *problems]))
    lines, room = list[str](), _MAX_CHARACTERS
    for tool in ranked[:MAX_RESULTS]:
        line = json.dumps(tool.definition, ensure_ascii=False, separators=(",", ":"))
        if (room := room - len(line)) < 0 and lines:
            break
        lines.append(line)
    shown, rest = ranked[: len(lines)], ranked[len(lines) :]
    guides = (each for source in found for each in source.guides.items())
    lines += [guide for start, guide in guides if any(tool.name.startswith(start) for tool in shown)]
    lines += [f"These match too; search for one by name: {_named(rest)}."] * bool(rest)
    return ToolResult("\n".join(["Run these with tool_call:", *lines, *problems]))


def _ranked(tools: Sequence[ToolSpec[Any]], query: str) -> list[ToolSpec[Any]]:
    """A word counts for more in a name than in a description, and for less the more tools have it."""
    query = query[:1000]
    names = set(re.findall(r"[\w-]+", query.lower()))
    words = {word.rstrip("s") or word for word in _words(query)} - _EMPTY_WORDS
    scores = [100.0 * _is_named(tool.name.lower(), names) for tool in tools]
    texts = [(" ".join(["", *_words(tool.name), ""]), tool.description.lower()) for tool in tools]
    for word in words:
        is_long = len(word) > 2
        hits = [3 * ((word if is_long else f" {word} ") in name) + (is_long and word in about) for name, about in texts]
        weight = math.log(1 + len(tools) / max(1, sum(map(bool, hits))))
        scores = [score + weight * hit for score, hit in zip(scores, hits, strict=True)]
    order = sorted(range(len(tools)), key=lambda at: (-scores[at], len(tools[at].name)))
    return [tools[at] for at in order if scores[at]]


def _is_named(name: str, written: set[str]) -> bool:
    """A name without its prefix counts only when it is more than a common word."""
    short = name.rpartition("__")[2]
    return name in written or (short in written and (len(written) == 1 or not short.isalnum()))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _named(tools: Sequence[ToolSpec[Any]]) -> str:
    """Of hundreds with a few prefixes, some of each."""
    groups: dict[str, list[str]] = {}
    for tool in tools:
        groups.setdefault("__".join(tool.name.split("__")[:2]) if "__" in tool.name else "", []).append(tool.name)
    most, named = max(3, _MAX_NAMES // (len(groups) or 1)), list[str]()
    for prefix, names in groups.items():
        more = len(names) - most if prefix else 0
        named += [*names[:most], f"{more} more of {prefix}"] if more > 0 else names
    return ", ".join(named)
