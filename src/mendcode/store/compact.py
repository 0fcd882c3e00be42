"""Rewriting the database into a tighter file. Nothing is dropped, and the old file is kept."""

import contextlib
import hashlib
import os
from pathlib import Path

import apsw

from mendcode.store.database import Database, StoreError, unused_name
from mendcode.system.files import create_private


def compact(path: Path) -> Path:
    """Returns where the old file is kept. The caller holds the directory's lock."""
    draft = path.with_name(f"{path.name}.compacting")
    database = Database(path, replace_damaged=False)
    try:
        if faults := database.faults():
            raise database.damaged(faults[0])
        draft.unlink(missing_ok=True)
        os.close(create_private(draft, os.O_WRONLY))
        database.rows("VACUUM INTO ?", (str(draft),))
        with database.reader() as old, contextlib.closing(apsw.Connection(str(draft))) as new:
            new.execute("INSERT INTO search (search) VALUES ('optimize'); VACUUM")
            if new.execute("PRAGMA integrity_check").get != "ok" or _contents(new) != _contents(old):
                raise StoreError(f"The compacted copy differed from {path}, which was left as it is.")
        database.close()
        # A log that outlives our connection belongs to the old file, and would corrupt the new one.
        if os.path.exists(f"{path}-wal"):
            raise StoreError(f"Another program has {path} open. Close it and try again.")
        kept = unused_name(path, "before-compact")
        os.link(path, kept)  # the database has its name at every moment
        draft.replace(path)
    finally:
        database.close()
        draft.unlink(missing_ok=True)
    return kept


def _contents(connection: apsw.Connection) -> bytes:
    """A hash of every row outside the search index, whose layout compaction changes."""
    digest = hashlib.sha256()
    tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'search%' ORDER BY name"
    for (table,) in connection.execute(tables).fetchall():
        for row in connection.execute(f'SELECT * FROM "{table!s}"'):
            digest.update(repr(row).encode())
    return digest.digest()
