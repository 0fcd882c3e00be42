"""Files as they were before a patch. Everything here blocks."""

import contextlib
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple


class _Original(NamedTuple):
    mode: int
    content: bytes  # a link's target


def _read(path: Path) -> _Original | None:
    """None unless a file or a link is there, and is not reached through a link."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if os.path.realpath(path.parent) != str(path.parent):
        return None
    if stat.S_ISLNK(mode):
        return _Original(mode, os.fsencode(os.readlink(path)))
    return _Original(mode, path.read_bytes()) if stat.S_ISREG(mode) else None


class Originals:
    def __init__(self, root: Path, names: Iterable[str]) -> None:
        self._root = root
        self._files = {root / name: _read(root / name) for name in sorted(names)}
        folders = {folder for path in self._files for folder in path.parents if root in folder.parents}
        self._absent_folders = sorted((each for each in folders if not each.is_dir()), reverse=True)

    def restore(self) -> list[str]:
        """Returns the names of those that could not be."""
        for path, original in self._files.items():
            with contextlib.suppress(OSError):
                if (now := _read(path)) and now != original:
                    path.unlink()
        for folder in self._absent_folders:
            with contextlib.suppress(OSError):
                folder.rmdir()
        return [str(path.relative_to(self._root)) for path in self._files if not self._put_back(path)]

    def keep_access(self, new_names: Mapping[str, str]) -> None:
        """Git writes a file anew, which would open it to those who could not read it. It decides only what may run."""
        for old_name, name in new_names.items():
            original, path = self._files[self._root / old_name], self._root / name
            with contextlib.suppress(OSError):
                if original and stat.S_ISREG(original.mode) and stat.S_ISREG(mode := path.lstat().st_mode):
                    may_run = (original.mode & 0o444) >> 2
                    path.chmod((original.mode & 0o666) | (mode & may_run))

    def _put_back(self, path: Path) -> bool:
        try:
            if (original := self._files[path]) and not _read(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                if stat.S_ISLNK(original.mode):
                    path.symlink_to(os.fsdecode(original.content))
                else:
                    path.write_bytes(original.content)
                    path.chmod(stat.S_IMODE(original.mode))
            return _read(path) == original
        except OSError:
            return False
