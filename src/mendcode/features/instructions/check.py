"""The lines of /doctor."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mendcode.api.daemon import Finding, Workspace
from mendcode.features.instructions.reading import Reading, files_in

_MOST_FOLDERS = 500
_MOST_ENTRIES = 1000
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
