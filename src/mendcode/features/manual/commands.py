"""`mendcode docs`."""

import shutil
import sys
from collections.abc import Sequence

from mendcode.api.client import CommandLine
from mendcode.features.manual import pages, search
from mendcode.system.errors import UsageError
from mendcode.system.text import one_line


def docs(command: CommandLine) -> int:
    if not (written := " ".join(command.options.words).strip()):
        if command.options.search:
            raise UsageError("Say what to search for, as in `mendcode docs --search theme`.")
        topics = [{"topic": page.topic, "title": page.title, "summary": page.summary} for page in pages.all_pages()]
        command.report(topics, _table([(each["topic"], each["summary"]) for each in topics]))
    elif isinstance(found := search.look_up(written, is_search=command.options.search), pages.Page):
        sections = [{"anchor": section.anchor, "title": section.title} for section in found.sections]
        page = {"topic": found.topic, "title": found.title, "sections": sections, "text": found.text}
        command.report(page, found.text)
    else:
        command.report([hit._asdict() for hit in found], _table([(hit.address, hit.excerpt) for hit in found]))
    return 0


def _table(rows: Sequence[tuple[str, str]]) -> str:
    width = max(len(name) for name, _ in rows) + 2
    room = max(20, shutil.get_terminal_size().columns - width) if sys.stdout.isatty() else 1000
    return "\n".join(f"{name:<{width}}{one_line(about, room)}".rstrip() for name, about in rows)
