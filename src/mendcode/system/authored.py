"""Finding the files that people write for an agent: in their own folder, or in a project."""

import os
import re
import unicodedata
from collections import deque
from pathlib import Path

from mendcode.system.errors import explain
from mendcode.system.paths import real

MAX_ENTRIES = 5000
_MAX_DEPTH = 5
_MAX_NAME = 64


def as_name(text: str) -> str:
    """As it is typed after a slash. macOS may store an accent apart from its letter."""
    return re.sub(r"[^\w:-]+", "-", unicodedata.normalize("NFC", text).lower()).strip("-:")[:_MAX_NAME]


def markdown_in(folder: Path, project: Path | None, problems: list[str], only: str = "") -> list[Path]:
    """Links are followed, but a project's only within it. With `only`, that one file of each folder that has it."""
    found, seen, waiting, room = list[Path](), set[Path](), deque([(folder, 0)]), MAX_ENTRIES

    def is_within(path: Path) -> bool:
        if project and not real(path).is_relative_to(project):
            problems.append(f"{path}:1: it links to a place outside the project. Copy it in, or link it from your own.")
            return False
        return True

    while waiting:
        here, depth = waiting.popleft()
        if real(here) in seen or not is_within(here):
            continue
        seen.add(real(here))
        try:
            names = sorted(name for name in os.listdir(here) if not name.startswith("."))
        except OSError as error:
            problems.append(f"{here}:1: it cannot be read. {explain(error)}")
            continue
        if (room := room - len(names)) < 0:
            problems.append(f"{here}:1: {folder} has over {MAX_ENTRIES:,} files, and those from here on are not read.")
            break
        wanted = [name for name in names if (name.lower() == only if only else name.lower().endswith(".md"))]
        found += [here / name for name in wanted if not os.path.isdir(here / name) and is_within(here / name)]
        if depth < _MAX_DEPTH and not (only and wanted):
            waiting += [(here / name, depth + 1) for name in names if os.path.isdir(here / name)]
    return found
