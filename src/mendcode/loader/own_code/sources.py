"""Reading an extension or a view into memory.

What runs is what was read, so a project cannot change it after its trust was checked, and an edit is a new module.
"""

import contextlib
import hashlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mendcode.loader.homes import OWN_PREFIX, Home
from mendcode.system import trust
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited
from mendcode.system.text import byte_size

MANIFEST = "feature.toml"
UNTRUSTED = "the project is not trusted"
MAX_ENTRIES = 2000
MAX_BYTES = 4 << 20
_SKIPPED = ("__pycache__", "node_modules")  # trust does not cover the second

Stamp = tuple[tuple[str, int, int, int], ...]


class Source(NamedTuple):
    path: Path
    module: str
    files: Mapping[str, bytes]  # by path from the folder; a single file is the package's `__init__.py`
    is_folder: bool


_read: dict[Path, tuple[Stamp, Source]] = {}


def entries(folder: Path) -> list[Path]:
    """Python files and folders. Editors' lock files, and those put aside with an underscore, are left out."""
    names: list[str] = []
    with contextlib.suppress(OSError):
        names = sorted(name for name in os.listdir(folder) if not name.startswith((".", "_")) and name not in _SKIPPED)
    return [folder / name for name in names if name.lower().endswith(".py") or os.path.isdir(folder / name)]


def name_of(path: Path) -> str:
    return path.name.lower().removesuffix(".py")


def stamp(path: Path) -> Stamp:
    """It changes when the code or the manifest does."""
    found = ((name, os.stat(path / name)) for name in (_names(path) if path.is_dir() else [""]))
    return tuple((name, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns) for name, facts in found)


def read(path: Path) -> Source:
    now = stamp(path)
    if path not in _read or _read[path][0] != now:
        if sum(size for _, size, _, _ in now) > MAX_BYTES:
            raise UserError(f"It has over {byte_size(MAX_BYTES)} of code.")
        files = {name or "__init__.py": read_limited(path / name, MAX_BYTES) for name, *_ in now}
        digest = hashlib.sha256(repr((str(path), files)).encode()).hexdigest()[:12]
        module = f"{OWN_PREFIX}{re.sub('[^a-z0-9]', '_', name_of(path))}_{digest}"
        if path in _read and (old := _read[path][1].module) != module:  # or undoing the edit would revive its state
            for name in (name for name in list(sys.modules) if name.partition(".")[0] == old):
                sys.modules.pop(name, None)
        _read[path] = now, Source(path, module, files, path.is_dir())
    return _read[path][1]


def is_vouched_for(data: Path, home: Home, source: Source) -> bool:
    contents = {source.path / name if source.is_folder else source.path: each for name, each in source.files.items()}
    return home.layer != "project" or trust.covers(data, home.folder.parents[1], contents)


def _names(folder: Path) -> Iterator[str]:
    waiting, seen = [""], 0
    while waiting:
        inside = waiting.pop()
        with os.scandir(folder / inside) as listing:
            found = sorted((each for each in listing if not each.name.startswith(".")), key=lambda each: each.name)
        if (seen := seen + len(found)) > MAX_ENTRIES:
            raise UserError(f"Its folder has over {MAX_ENTRIES:,} files.")
        for entry in found:
            if entry.is_dir():
                waiting += [f"{inside}{entry.name}/"] * (entry.name not in _SKIPPED)
            elif entry.name.endswith(".py") or (not inside and entry.name.lower() == MANIFEST):
                yield inside + entry.name
