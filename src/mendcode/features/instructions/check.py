"""The lines of /doctor."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence, Set
from pathlib import Path

from mendcode.api.daemon import Finding, Workspace
from mendcode.features.instructions.contract import PLACES
from mendcode.features.instructions.includes import mentions_in
from mendcode.features.instructions.reading import Reading, Unusable, files_in, read_instructions
from mendcode.system.paths import find_file, real

_MOST_FOLDERS = 500
_MOST_ENTRIES = 1000
_MOST_UNUSED = 10
_NOT_THE_PROJECTS = ("node_modules", "__pycache__", "venv", "site-packages", "vendor")


def findings(workspace: Workspace, standing: Sequence[Path], may_read: Callable[[Path], bool]) -> Iterator[Finding]:
    """A nested file is named only for its problems."""
    reading = Reading(workspace, may_read)
    is_home = Path(workspace.environment.get("HOME") or "/").is_relative_to(workspace.project)
    for folder in dict.fromkeys([*standing, *([] if is_home else _nearest_folders(workspace.project))]):
        for path in files_in(folder):
            if reading.text(path, is_own=folder == workspace.data) and folder in standing:
                yield Finding("instructions", "ok", str(path))
    yield from (Finding("instructions", "warning", problem) for problem in reading.problems)
    unused = itertools.chain(_shadowed(standing, reading.given), _only_mentioned(workspace, reading.given))
    yield from (Finding("instructions", "warning", text) for text in itertools.islice(unused, _MOST_UNUSED))


def _shadowed(folders: Sequence[Path], given: Set[Path]) -> Iterator[str]:
    for folder in folders:
        first, second = (find_file(folder, name) for name in PLACES[0][1])
        if first and second and real(second) not in given and _says_more(second, first):
            yield f"{second} is not used, because {first.name} is beside it. For both, add a line @{second.name} there."
        rules = folder / ".claude/rules"
        if any(real(path) not in given for path in rules.glob("*.md")):
            yield f"{rules} is not read. To use a file of it, add a line @.claude/rules/NAME.md to AGENTS.md."


def _says_more(path: Path, other: Path) -> bool:
    """Than a copy of the other, or a pointer to it."""
    return _text(path).strip() not in ("", _text(other).strip(), f"@{other.name}", f"@./{other.name}")


def _only_mentioned(workspace: Workspace, given: Set[Path]) -> Iterator[str]:
    """Claude Code includes these too."""
    for file in sorted(given) if "instruction_includes" in workspace.features else ():
        for number, name in mentions_in(_text(file)):
            path = file.parent / name
            if os.path.isfile(path) and real(path) not in given:
                yield f"{file}:{number}: @{name} is only mentioned. To include it, give it a line of its own."


def _text(path: Path) -> str:
    try:
        return read_instructions(path)
    except Unusable:
        return ""


def _nearest_folders(project: Path) -> list[Path]:
    folders = [project]
    for folder in folders:
        if len(folders) >= _MOST_FOLDERS:
            break
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            names = [
                each.name for each in itertools.islice(entries, _MOST_ENTRIES) if each.is_dir(follow_symlinks=False)
            ]
            folders += [folder / name for name in sorted(names) if name[0] != "." and name not in _NOT_THE_PROJECTS]
    return folders[:_MOST_FOLDERS]
