"""Switching encryption on or off.

The wish is recorded first, each file is then replaced in one step, and the record is closed last. So after a crash
every file is whole, in one form or the other, and the next start only has to do the same again.
"""

import contextlib
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path

from mendcode.store import copies
from mendcode.store.database import Database, StoreError
from mendcode.system import privacy, sealed
from mendcode.system.data_directory import DataDirectory
from mendcode.system.encrypted import is_encrypted, key_path, make_key, read_key
from mendcode.system.errors import UserError
from mendcode.system.files import sync

_ATTEMPTS = 4
Slowly = Callable[[Callable[[], None]], Awaitable[None]]


async def switch(data: DataDirectory, database: Database, slowly: Slowly, *, on: bool) -> None:
    """The database stays open and readable meanwhile. `slowly` runs the long parts."""
    key_file = key_path(data.root, privacy.KEY_NAME)
    if on and not database.key:
        make_key(key_file)
    key = read_key(key_file, privacy.KEY_ADVICE) if on or database.key else None
    if database.key and key != database.key:
        raise UserError(f"{key_file} is no longer the key that the database was opened with. {privacy.KEY_ADVICE}")
    privacy.set_state(data.root, "encrypting" if on else "decrypting")
    if bool(database.key) != on:
        await _replace_database(database, key if on else None, slowly)
    await slowly(lambda: _convert_files(data, seal=on))
    privacy.set_state(data.root, "on" if on else "off")


async def _replace_database(database: Database, key: bytes | None, slowly: Slowly) -> None:
    draft = database.path.with_name(database.path.name + sealed.DRAFT_SUFFIX)
    try:
        for _ in range(_ATTEMPTS):
            changes = database.value("SELECT total_changes()")
            with contextlib.suppress(copies.ChangedError):
                await slowly(lambda: copies.write_copy(database, draft, key))
                if changes == database.value("SELECT total_changes()"):
                    _swap(database, draft)
                    return
        raise StoreError("Sessions kept changing while the database was copied. Let them end, and try again.")
    except (UserError, OSError):
        privacy.set_state(database.path.parent, "on" if database.key else "off")
        raise
    finally:
        copies.discard(draft)


def _swap(database: Database, draft: Path) -> None:
    try:
        copies.close_for_swap(database)
        draft.replace(database.path)
        sync(draft.parent)
    finally:
        database.reopen()


def _convert_files(data: DataDirectory, *, seal: bool) -> None:
    for path in [*data.scratch.rglob("*"), *data.root.glob(f"{data.database.name}.*")]:
        if sealed.DRAFT_SUFFIX in path.name or ".compacting" in path.name:
            path.unlink(missing_ok=True)
        elif path.is_file() and not path.is_symlink() and not is_encrypted(path):
            # Its session may have been deleted meanwhile. One that cannot be decrypted stays as it is.
            with contextlib.suppress(FileNotFoundError, sealed.DamagedError):
                sealed.convert(data.root, path, seal=seal)
    if seal and data.logs.exists():
        shutil.rmtree(data.logs)  # an error's message may quote a conversation
