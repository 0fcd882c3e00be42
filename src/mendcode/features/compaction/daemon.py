"""The `recall` tool."""

import heapq
import re

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Registry, Tool, ToolResult, UserError
from mendcode.api.daemon.in_view import InView
from mendcode.protocol.events import Event, event_text
from mendcode.system.text import one_line

_TYPES = ("user.message", "context.expanded", "assistant.message", "tool.finished", "context.added")
_SPEAKERS = {
    "user.message": "the user",
    "context.expanded": "the user",
    "assistant.message": "you",
    "context.added": "a note",
}
_MOST_HITS, _MOST_WORDS = 8, 16
_SNIPPET_CHARACTERS, _PAGE_CHARACTERS = 400, 6000


class RecallArguments(Arguments):
    query: str = Field("", max_length=500, description="Words to look for")
    number: int | None = Field(None, ge=1, description="Read this item instead")
    offset: int = Field(0, ge=0, description="Characters of it to skip")


def register(registry: Registry) -> None:
    about = "Search the earlier part of this conversation, which was compacted away, or read one item of it."
    registry.tool(Tool("recall", about, RecallArguments, _recall, _summary, parallel=True))


def _summary(arguments: RecallArguments) -> str:
    return f"#{arguments.number}" if arguments.number else arguments.query


async def _recall(context: Context, arguments: RecallArguments) -> ToolResult:
    if arguments.number:
        return ToolResult(await _page(context, arguments.number, arguments.offset))
    if not (words := list(dict.fromkeys(re.findall(r"\w+", arguments.query.lower())))[:_MOST_WORDS]):
        raise UserError("Give a `query` with a word in it, or the `number` of an item.")
    return ToolResult(await _search(context, arguments.query.lower().strip(), words))


async def _search(context: Context, phrase: str, words: list[str]) -> str:
    """The whole phrase ranks first, then more of the words, then the user's own, then the newer."""
    view = await InView.of(context)
    kept_from = view.compaction["keptFrom"] if view.compaction else 0
    best: list[tuple[bool, int, bool, int, str]] = []
    matches = 0
    async for event in context.log.newest(*_TYPES):
        is_cut = event["type"] == "tool.finished" and "by" not in event and event["seq"] not in view.results
        if (event["seq"] >= kept_from and not is_cut) or event.get("name") == "recall" or "fragment" in event:
            continue
        if "within" in event:  # a program's call, which was never in the context
            continue
        lowered = (text := _text(context, event)).lower()
        if found := [word for word in words if word in lowered]:
            at = lowered.find(phrase)
            start = max(0, (at if at >= 0 else lowered.find(min(found, key=lowered.count))) - _SNIPPET_CHARACTERS // 3)
            hit = f"{_heading(event, text)}\n{text[start : start + _SNIPPET_CHARACTERS].strip()}"
            heapq.heappush(best, (at >= 0, len(found), event["type"] == "user.message", event["seq"], hit))
            matches += 1
            if len(best) > _MOST_HITS:
                heapq.heappop(best)
    if not best:
        return "Nothing that has left your context has any of these words."
    hits = [hit for *_, hit in sorted(best, reverse=True)]
    return "\n\n".join([f"The best {len(hits)} of {matches:,}. Give a `number` to read one whole.", *hits])


async def _page(context: Context, number: int, offset: int) -> str:
    event = await context.log.event(number)
    if not event or event["type"] not in _TYPES:
        raise UserError(f"There is no item #{number}. Search with `query` to find its number.")
    if offset >= len(text := _text(context, event)) and offset:
        raise UserError(f"Item #{number} has only {len(text):,} characters.")
    end = offset + _PAGE_CHARACTERS
    more = f"\n[There is more. Continue with offset {end}.]" if end < len(text) else ""
    return f"{_heading(event, text)}\n{text[offset:end]}{more}"


def _heading(event: Event, text: str) -> str:
    source = _SPEAKERS.get(event["type"]) or one_line(f"{event['name']} {event.get('summary', '')}", 100)
    return f"#{event['seq']}, from {source} ({len(text):,} characters):"


def _text(context: Context, event: Event) -> str:
    parts = [event_text(event) or event.get("text", "")]
    for block in event.get("blocks", ()):
        if block["type"] == "call" and "recall" not in (block["name"], block["arguments"].get("name")):
            parts += [f"[{block['name']}]", *(f"{name}: {value}" for name, value in block["arguments"].items())]
    for each in event.get("attachments", ()):
        if each["mediaType"] == "text/plain":
            parts += [f"[attached: {each['name']}]", context.log.blob(each["blob"]).decode()]
    return context.mask("\n".join(filter(None, parts)))  # a value may have been hidden since
