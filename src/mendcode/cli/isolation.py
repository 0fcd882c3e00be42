"""`--isolated`: the user's settings and keys, but sessions of its own that are thrown away."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mendcode.system.data_directory import DataDirectory
from mendcode.system.key_store import KeyStore


@contextlib.contextmanager
def throwaway(data: DataDirectory, features: Mapping[str, Mapping[str, Any]]) -> Iterator[DataDirectory]:
    data.check_ours()
    with tempfile.TemporaryDirectory(prefix="mendcode-isolated-", ignore_cleanup_errors=True) as folder:
        own = (data.database.name, "daemon.", data.processes.name, data.logs.name, data.scratch.name)
        unshared = {data.root / name for name, row in features.items() if row.get("unshared")}
        for entry in set(data.root.glob("*")) - unshared:
            if entry.is_dir() and not entry.name.startswith(own):
                shutil.copytree(entry, Path(folder, entry.name), ignore_dangling_symlinks=True)
            elif entry.is_file() and not entry.name.startswith(own):
                shutil.copy(entry, folder)
        KeyStore(Path(folder)).mark_as_copy()
        yield DataDirectory(Path(folder).resolve())
