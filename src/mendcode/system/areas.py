"""Which of the user's areas a directory is in."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mendcode.system.paths import main_checkout, real

PERSONAL = "personal"


def own_folder(data: Path, area: str) -> Path:
    """For a session that belongs to an area, but to none of its projects."""
    return data / "areas" / area


def written_folders(area: Mapping[str, Any]) -> list[str]:
    written = area.get("folders", [])
    return re.split(r"\s*,\s*(?=[~/\\]|[A-Za-z]:[/\\])", written) if isinstance(written, str) else list(written)


def expanded(folder: str, home: str | None) -> Path:
    return real((home or os.path.expanduser("~")) + folder[1:] if folder.startswith("~") else folder)


def outside_worktrees(directory: Path) -> Path:
    """For a place in a linked worktree, the same place in the main checkout."""
    for folder in (directory, *directory.parents):
        if (main := main_checkout(folder)) != folder:
            return main / directory.relative_to(folder)
    return directory


def area_of(directory: Path, areas: Mapping[str, Mapping[str, Any]], data: Path, home: str | None) -> str:
    """The nearest enclosing folder decides; of two areas that name it, the first."""
    if not areas:
        return PERSONAL
    if directory.name in (*areas, PERSONAL) and directory == real(own_folder(data, directory.name)):
        return directory.name
    owners: dict[object, str] = {}
    for name, area in areas.items():
        for folder in written_folders(area):
            owners.setdefault(_identity(expanded(folder, home)), name)
    directory = outside_worktrees(directory)
    found = (owners.get(_identity(folder)) for folder in (directory, *directory.parents))
    return next(filter(None, found), PERSONAL)


def _identity(folder: Path) -> object:
    """Not its name, which a file system may take in any letter case."""
    try:
        status = folder.stat()
    except OSError:
        return folder
    return (status.st_dev, status.st_ino) if status.st_ino else folder
