"""`--isolated`: the user's settings and keys, but sessions of its own that are thrown away."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from mendcode.system.data_directory import DataDirectory
from mendcode.system.key_store import KeyStore

# A folder with a feature's name is that feature's data, and stays behind, unless it is one that the user fills.
_AUTHORED = ("extensions", "packages", "pets", "skills")


@contextlib.contextmanager
def throwaway(data: DataDirectory, features: Iterable[str]) -> Iterator[DataDirectory]:
    data.check_ours()
    with tempfile.TemporaryDirectory(prefix="mendcode-isolated-", ignore_cleanup_errors=True) as folder:
        own = (data.database.name, "daemon.", data.processes.name, data.logs.name, data.scratch.name)
        for entry in set(data.root.glob("*")) - {
            data.root / feature for feature in features if feature not in _AUTHORED
        }:
            if entry.is_dir() and not entry.name.startswith(own):
                shutil.copytree(entry, Path(folder, entry.name), ignore_dangling_symlinks=True)
            elif entry.is_file() and not entry.name.startswith(own):
                shutil.copy(entry, folder)
        KeyStore(Path(folder)).mark_as_copy()
        yield DataDirectory(Path(folder).resolve())
