"""Where hooks are declared."""

import os
from pathlib import Path
from typing import NamedTuple

from mendcode.api.daemon import Workspace
from mendcode.system.paths import main_checkout, real, spellings

OWN_FILE = "hooks.json"
PROJECT_FILE = ".mendcode/hooks.json"


class Source(NamedTuple):
    path: Path
    project: Path | None  # None for the user's own file, and for a package's


def sources(workspace: Workspace) -> list[Source]:
    """A worktree lacks an uncommitted file, and going there must not be a way round its guards."""
    own = [Source(path, None) for path in spellings(workspace.data, OWN_FILE)]
    own += [Source(path, None) for path in reversed(workspace.packaged(OWN_FILE))]
    for project in dict.fromkeys([workspace.origin or workspace.project, main_checkout(workspace.project)]):
        if paths := [path for path in spellings(project, PROJECT_FILE) if path.parent != workspace.data]:
            return [*own, *(Source(path, project) for path in paths)]
    return own


def claude_settings(workspace: Workspace) -> list[Path]:
    paths = (workspace.project / ".claude" / name for name in ("settings.json", "settings.local.json"))
    return [path for path in paths if os.path.isfile(path) and real(path).is_relative_to(workspace.project)]
