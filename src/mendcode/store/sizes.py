"""How much is stored."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mendcode.store.database import Database
from mendcode.system.data_directory import DataDirectory

_COUNTS = {
    "format": "PRAGMA user_version",
    "sessions": "SELECT count(*) FROM sessions WHERE NOT deleted",
    "events": "SELECT count(*) FROM events",
    "blobs": "SELECT count(*) FROM blobs",
    "reclaimableBytes": "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size",
}


def measure(database: Database, data: DataDirectory) -> dict[str, Any]:
    """Slow: call it in a thread."""
    with database.reader() as reader:
        counts = {name: reader.execute(sql).get for name, sql in _COUNTS.items()}
    return {
        "dir": str(data.root),
        **counts,
        "databaseBytes": _size(Path(f"{data.database}{suffix}") for suffix in ("", "-wal")),
        "scratchBytes": _size(data.scratch.glob("*/*")),
        "logBytes": _size(data.logs.glob("*")),
        "keptCopies": sorted(str(path) for path in data.root.glob(f"{data.database.name}.*")),
    }


def _size(paths: Iterable[Path]) -> int:
    total = 0
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total
