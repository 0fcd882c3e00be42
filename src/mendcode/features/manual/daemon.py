"""The model's way into the manual. It reads only mendcode's own pages, so it needs no approval."""

import anyio.to_thread
from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Registry, Tool, ToolResult, UserError
from mendcode.features.manual import pages, search

PIECE_CHARACTERS = 12_000
_ABOUT = (
    "Read the manual of mendcode, the program that you run in: its settings, commands, keys, themes, views, extensions "
    "and profiles. Look there before you explain or change how mendcode works. With no arguments it lists the topics."
)


class DocsArguments(Arguments):
    topic: str = Field("", description="A topic, or TOPIC#SECTION")
    search: str = Field("", description="Words to find sections by")
    offset: int = Field(0, ge=0, description="Characters to skip, to read on")


def register(registry: Registry) -> None:
    registry.tool(Tool("mendcode_docs", _ABOUT, DocsArguments, _run, _asked_for, parallel=True))


def _asked_for(arguments: DocsArguments) -> str:
    return f"{arguments.topic} {arguments.search}".strip()


async def _run(_context: Context, arguments: DocsArguments) -> ToolResult:
    return ToolResult(await anyio.to_thread.run_sync(_answer, arguments), details={"brief": ""})


def _answer(arguments: DocsArguments) -> str:
    if not (written := _asked_for(arguments)):
        return "\n".join(f"{page.topic}: {page.title}" for page in pages.all_pages())
    if isinstance(found := search.look_up(written, is_search=bool(arguments.search.strip())), pages.Page):
        return _piece(found, arguments.offset)
    return "\n".join(["Read one by giving it as `topic`:", *(f"{hit.address}: {hit.excerpt}" for hit in found)])


def _piece(page: pages.Page, offset: int) -> str:
    if offset >= len(text := page.text):
        raise UserError(f"The text has only {len(text)} characters.")
    if len(text) - offset <= PIECE_CHARACTERS:
        return text[offset:]
    end = text.rfind("\n", offset, offset + PIECE_CHARACTERS) + 1 or offset + PIECE_CHARACTERS
    sections = ", ".join(section.anchor for section in page.sections[1:])
    return f"{text[offset:end]}[Read on with offset {end}, or name a section as {page.topic}#SECTION: {sections}]"
