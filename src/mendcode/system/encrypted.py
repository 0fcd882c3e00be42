"""Keys in the data directory's `keys/`, and SQLite databases that are encrypted with them."""

import contextlib
import os
from pathlib import Path

import apsw

from mendcode.system.errors import UserError, explain
from mendcode.system.files import create_private, read_limited, sync

_KEY_BYTES = 32


class MissingKeyError(UserError):
    kind = "missing_key"


def key_path(data: Path, name: str) -> Path:
    return data / "keys" / f"{name}.key"


def read_key(path: Path, advice: str) -> bytes:
    """The `advice` says what the key is needed for, and what to do without it."""
    try:
        if len(key := read_limited(path, 1 << 20)) == _KEY_BYTES:
            return key
        state = "is damaged"
    except FileNotFoundError:
        state = "is missing"
    except OSError as error:
        state = f"cannot be read ({error.strerror})"
    raise MissingKeyError(f"The key {path} {state}. {advice}")


def make_key(path: Path) -> None:
    """Never replaces one. It is whole and on the disk before anything is encrypted with it."""
    if os.path.lexists(path):
        return
    path.parent.mkdir(mode=0o700, exist_ok=True)
    draft = path.with_name(f".{path.name}-{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=create_private) as file:
            file.write(os.urandom(_KEY_BYTES))
        sync(draft)
        with contextlib.suppress(FileExistsError):
            os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)
    sync(path.parent.parent)


def is_encrypted(database: Path) -> bool:
    """Only while this process does not have it open. The cipher hides a header's start, but not its page format."""
    with contextlib.suppress(FileNotFoundError), database.open("rb") as file:
        return not (header := file.read(24)).startswith(b"SQLite format 3") and header[20:] == b"\x20\x40\x20\x20"
    return False


def connect(path: Path, key: bytes | None, flags: int = apsw.SQLITE_OPEN_READWRITE) -> apsw.Connection:
    connection = apsw.Connection(str(path), flags | apsw.SQLITE_OPEN_URI)
    if key:
        connection.pragma("cipher", "chacha20")
        connection.pragma("key", raw_key(key))
        connection.pragma("temp_store", "memory")  # SQLite's temporary files are not encrypted
    return connection


def explain_failure(error: apsw.Error | OSError) -> str:
    if isinstance(error, apsw.FullError):
        return "The disk is full; free some space"
    if isinstance(error, apsw.IOError):  # SQLite knows a full disk only when a plain write meets it
        return f"The disk may be full ({error}); free some space"
    return explain(error) if isinstance(error, OSError) else str(error)


def raw_key(key: bytes) -> str:
    """A random key needs no stretching, which would cost 100 ms for each connection."""
    return f"raw:{key.hex()}"


def open_private(data: Path, path: Path, name: str, contents: str) -> apsw.Connection:
    """A database that is always encrypted, with a key of its own. Both are made at first use."""
    key_file = key_path(data, name)
    advice = f"Without it {contents} cannot be read, and nothing was changed. Restore it, or move {path} away."
    if not path.exists():
        make_key(key_file)
    key = read_key(key_file, advice)
    if not path.exists():
        path.parent.mkdir(mode=0o700, exist_ok=True)
        os.close(create_private(path, os.O_RDONLY))
    connection = connect(path, key)
    try:
        connection.set_busy_timeout(5000)
        connection.execute("SELECT count(*) FROM sqlite_schema").fetchall()
    except (apsw.NotADBError, apsw.CorruptError):
        connection.close()
        raise MissingKeyError(f"{path} is damaged, or {key_file} is not its key. {advice}") from None
    return connection
