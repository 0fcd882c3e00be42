"""A checked copy of the database, and putting it in the database's place."""

import contextlib
import hashlib
import os
from pathlib import Path
from urllib.parse import quote

import apsw

from mendcode.store.database import Database, StoreError
from mendcode.system.encrypted import connect, raw_key
from mendcode.system.files import create_private, sync


def write_copy(database: Database, draft: Path, key: bytes | None, *, tightens: bool = False) -> None:
    """Encrypted with the key, if there is one. Slow, and safe to call in a thread."""
    if faults := database.faults():
        raise database.damaged(faults[0])
    discard(draft)
    os.close(create_private(draft, os.O_WRONLY))
    with database.reader() as old:
        # Without a key of its own, even an empty one, the copy would get the original's.
        old.execute("VACUUM INTO ?", (f"file:{quote(str(draft))}?cipher=chacha20&key={raw_key(key) if key else ''}",))
        with contextlib.closing(connect(draft, key)) as new:
            if tightens:
                new.execute("INSERT INTO search (search) VALUES ('optimize'); VACUUM")
            if new.execute("PRAGMA integrity_check").get != "ok" or _contents(new) != _contents(old):
                raise ChangedError(f"The copy differed from {database.path}, which was left as it is.")
    sync(draft)


class ChangedError(StoreError):
    pass


def close_for_swap(database: Database) -> None:
    database.close()
    # A log that outlives our connection belongs to the old file, and would corrupt the new one.
    if os.path.exists(f"{database.path}-wal"):
        raise StoreError(f"Another program has {database.path} open. Close it and try again.")


def discard(draft: Path) -> None:
    for suffix in ("-journal", ""):
        Path(f"{draft}{suffix}").unlink(missing_ok=True)


def _contents(connection: apsw.Connection) -> bytes:
    """A hash of every row outside the search index, whose layout compaction changes."""
    digest = hashlib.sha256()
    tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'search%' ORDER BY name"
    for (table,) in connection.execute(tables).fetchall():
        for row in connection.execute(f'SELECT * FROM "{table!s}"'):
            digest.update(repr(row).encode())
    return digest.digest()
