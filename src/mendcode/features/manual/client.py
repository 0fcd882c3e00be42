"""/docs."""

import asyncio
import re
from collections.abc import Sequence

from mendcode.api.client.dialogs import Page, Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui import markdown
from mendcode.api.ui.slots import Choice
from mendcode.features.manual import pages, search

_READING_COLUMNS = 120
_STARTS_A_BLOCK = re.compile(r"\s*($|[|>]|#+ |[-*+] |\d+\. )")
_TAKES_NO_MORE = re.compile(r"\s*($|\||#+ )")


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    return [] if earlier else [Word(topic) for topic in pages.files()]


async def docs(terminal: Terminal, written: str) -> None:
    found = search.look_up(written) if written else None
    if isinstance(found, pages.Page):
        await _show(terminal, found)
        return
    topics = [Choice(page.topic, page.topic, page.summary) for page in pages.all_pages()]
    picker = Picker("The manual", _choices(found) if found else topics, keys={"enter": "read"}, more=_more)
    while picked := await terminal.screen.pick(picker):
        if page := pages.page_at(picked.value):
            await _show(terminal, page)
        if terminal.screen.is_plain:  # where the list would push the page out of sight
            return
        picker = picker._replace(start=picked.value, query=picked.query)


def _choices(hits: Sequence[search.Hit]) -> list[Choice]:
    return [Choice(hit.address, hit.address, hit.excerpt) for hit in hits]


async def _more(query: str) -> list[Choice]:
    return _choices(await asyncio.to_thread(search.search, query))


async def _show(terminal: Terminal, page: pages.Page) -> None:
    text = _unwrapped(page.text)
    await terminal.screen.show(
        Page(f"/docs {page.topic}", lambda room: markdown.render(text, min(room.width, _READING_COLUMNS), room.look))
    )


def _unwrapped(text: str) -> str:
    """The renderer keeps line breaks, as answers need. Those of the pages are only where an editor's line was full."""
    lines: list[str] = []
    is_open = False
    for line, is_code in pages.lines_of(text):
        if is_open and not is_code and not _STARTS_A_BLOCK.match(line):
            lines[-1] = f"{lines[-1].rstrip()} {line.lstrip()}"
        else:
            lines.append(line)
        is_open = not is_code and not _TAKES_NO_MORE.match(line)
    return "".join(lines)
