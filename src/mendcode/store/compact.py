"""Rewriting the database into a tighter file. Nothing is dropped, and the old file is kept."""

import os
from pathlib import Path

from mendcode.store import copies
from mendcode.store.database import Database, unused_name


def compact(path: Path) -> Path:
    """Returns where the old file is kept. The caller holds the directory's lock."""
    draft = path.with_name(f"{path.name}.compacting")
    database = Database(path, replace_damaged=False)
    try:
        copies.write_copy(database, draft, database.key, tightens=True)
        copies.close_for_swap(database)
        kept = unused_name(path, "before-compact")
        os.link(path, kept)  # the database has its name at every moment
        draft.replace(path)
    finally:
        database.close()
        copies.discard(draft)
    return kept
