"""Looking at a project in bounded time. Nothing here raises, since that would pause the user's first turn."""

import contextlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from mendcode.api.daemon import Context, UserError
from mendcode.system.files import open_regular
from mendcode.system.paths import real

MAX_ENTRIES = 300
_MAX_BYTES = 32 << 10


def entries(folder: Path) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as found:
        return list(itertools.islice(found, MAX_ENTRIES))
    return []


def first_file(folder: Path, names: Iterable[str]) -> Path | None:
    return next((folder / name for name in names if os.path.isfile(os.path.join(folder, name))), None)


def is_readable(context: Context, path: Path, *, may_be_outside: bool = False) -> bool:
    """Not a file that is missing, that the model may not read, or that links out of the project."""
    if not os.path.isfile(path):
        return False
    path = real(path)
    return (may_be_outside or path.is_relative_to(context.workspace.project)) and context.may_read(path)


def start_of(context: Context, path: Path, *, may_be_outside: bool = False) -> str:
    if is_readable(context, path, may_be_outside=may_be_outside):
        with contextlib.suppress(OSError, UserError), open_regular(real(path)) as file:
            return file.read(_MAX_BYTES).decode(errors="replace").removeprefix("\ufeff")
    return ""
