"""What changed on disk between two calls. Most servers leave it to their client to watch the files."""

import contextlib
import os
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.features.lsp.known import Recipe

MAX_ENTRIES = 100_000
_SKIPPED = ("__pycache__", "node_modules")
_CREATED, _CHANGED, _DELETED = 1, 2, 3

Stamps = dict[str, tuple[int, int, int]]


class Survey(NamedTuple):
    sources: Stamps
    setup: Stamps  # configuration and installed packages, which a server may read only at its start

    def changes_since(self, earlier: "Survey") -> list[dict[str, Any]]:
        old, new = earlier.sources, self.sources
        kinds = {path: _CHANGED if path in old else _CREATED for path in new if old.get(path) != new[path]}
        kinds |= dict.fromkeys(old.keys() - new.keys(), _DELETED)
        return [{"uri": Path(path).as_uri(), "type": kind} for path, kind in kinds.items()]


def survey(root: Path, recipe: Recipe) -> Survey:
    """Slow: call it in a thread."""
    found, seen = Survey({}, {}), 0
    for folder, folders, names in os.walk(root):
        if "pyvenv.cfg" in names and folder != str(root):
            for packages in (*Path(folder).glob("lib/*/site-packages"), Path(folder, "Lib", "site-packages")):
                _stamp(found.setup, str(packages))
            folders.clear()
            continue
        if "CACHEDIR.TAG" in names:  # as in Cargo's target
            folders.clear()
            continue
        if "node_modules" in folders:
            _stamp(found.setup, os.path.join(folder, "node_modules"))
        folders[:] = sorted(name for name in folders if name == ".venv" or not (name[0] == "." or name in _SKIPPED))
        for name in names:
            if name in recipe.roots:
                _stamp(found.setup, os.path.join(folder, name))
            elif name.lower().endswith(recipe.extensions):
                _stamp(found.sources, os.path.join(folder, name))
        if (seen := seen + len(names) + 1) > MAX_ENTRIES:
            break
    return found


def _stamp(stamps: Stamps, path: str) -> None:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        stamps[path] = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
