"""The encrypted database of contents and recorded changes, and its cap. Every method blocks."""

import contextlib
import json
import threading
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from mendcode.features.undo.versions import Change, Version, digest_of
from mendcode.system.encrypted import explain_failure, open_private
from mendcode.system.errors import UserError

_FORMAT = 1
_SCHEMA = f"""
CREATE TABLE contents (digest BLOB PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE projects (root BLOB PRIMARY KEY, mark TEXT, session TEXT, at REAL) WITHOUT ROWID;
CREATE TABLE folders (
    id INTEGER PRIMARY KEY, root BLOB, path BLOB, summary INTEGER, rules INTEGER, names BLOB, children BLOB, has_links
);
CREATE TABLE entries (
    folder INTEGER, name BLOB, stamp INTEGER, shape TEXT, digest BLOB, PRIMARY KEY (folder, name)
) WITHOUT ROWID;
CREATE TABLE records (
    key TEXT PRIMARY KEY, session TEXT, root BLOB, at REAL, facts TEXT DEFAULT '{{}}',
    is_open DEFAULT 0, is_undone DEFAULT 0, is_dropped DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE changes (
    record TEXT, path BLOB, step INTEGER, old_shape TEXT, old BLOB, new_shape TEXT, new BLOB, doubt TEXT,
    PRIMARY KEY (record, path, step)
) WITHOUT ROWID;
PRAGMA user_version = {_FORMAT};
"""


class Owner(NamedTuple):
    """Whose changes these are: a turn's, or an undo's."""

    key: str
    session: str
    root: bytes


class Record(NamedTuple):
    key: str
    facts: dict[str, Any]
    is_open: bool  # files may be changing, or were when the daemon was killed
    is_undone: bool
    is_dropped: bool


class Store:
    """One connection for all threads, open only while it is used, so that an idle daemon holds nothing."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._lock = threading.RLock()
        self._connection: apsw.Connection | None = None
        self._users: Counter[bytes] = Counter()
        self.has_garbage = False

    @contextlib.contextmanager
    def held(self, root: bytes) -> Iterator[None]:
        """Meanwhile the project's index is not dropped."""
        with self._lock:
            self._users[root] += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= Counter([root])
                if self._connection and not self._users:
                    connection, self._connection = self._connection, None
                    connection.close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[apsw.Connection]:
        """One inside another is simply part of it: a savepoint for each row would slow a large scan."""
        with self._lock:
            try:
                self._connection = self._connection or self._open()
                with contextlib.nullcontext() if self._connection.in_transaction else self._connection:
                    yield self._connection
            except apsw.Error as error:
                self._free_the_log()
                raise UserError(f"The store in {self._data / 'undo'} failed: {explain_failure(error)}.") from None

    def _free_the_log(self) -> None:
        """What did not fit stays in it, and would leave the conversation no room."""
        with contextlib.suppress(apsw.Error):
            if self._connection and not self._connection.in_transaction:
                self._connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)

    def _open(self) -> apsw.Connection:
        connection = open_private(self._data, self._data / "undo" / "store.db", "undo", "undo's snapshots")
        connection.pragma("locking_mode", "exclusive")  # so the log needs no shared memory
        if (found := connection.pragma("user_version")) > _FORMAT:
            connection.close()
            raise UserError(f"A newer mendcode wrote {self._data / 'undo'}. Upgrade, or move that folder away.")
        if not found:
            connection.pragma("auto_vacuum", "full")
        connection.pragma("journal_mode", "wal")
        connection.pragma("journal_size_limit", 0)
        # The first write to a new log syncs its header, which only a reused log needs. A step would wait for that.
        connection.pragma("synchronous", "off")
        with connection:
            connection.execute(f"PRAGMA user_version = {_FORMAT}" if found else _SCHEMA)
        connection.pragma("synchronous", "normal")
        return connection

    def rows(self, sql: str, *bindings: Any) -> list[Any]:
        with self.transaction() as connection:
            return connection.execute(sql, bindings).fetchall()

    def sync(self) -> None:
        """Wait until all that is committed is on the disk."""
        with self._lock, contextlib.suppress(apsw.Error):
            if self._connection:
                self._connection.wal_checkpoint()

    def has(self, digest: bytes) -> bool:
        return bool(self.rows("SELECT 1 FROM contents WHERE digest = ?", digest))

    def keep(self, version: Version, content: bytes) -> None:
        """Only in the transaction that also stores what refers to it."""
        if version.kind == "file" and not self.has(version.digest):
            self.rows("INSERT INTO contents VALUES (?, ?)", version.digest, zlib.compress(content, 1))

    def content(self, version: Version) -> bytes:
        if version.kind != "file":
            return b""
        for (packed,) in self.rows("SELECT packed FROM contents WHERE digest = ?", version.digest):
            if digest_of(content := zlib.decompress(packed)) == version.digest:
                return content
        raise UserError("its content is no longer in the store")

    def mark(self, owner: Owner, **columns: Any) -> None:
        with self.transaction():
            self.rows("INSERT OR IGNORE INTO records (key, session, root, at) VALUES (?, ?, ?, ?)", *owner, time.time())
            for column, value in columns.items():
                stored = json.dumps(value) if column == "facts" else value
                self.rows(f"UPDATE records SET {column} = ? WHERE key = ?", stored, owner.key)

    def close_record(self, key: str) -> None:
        unused = "NOT (is_dropped OR is_undone) AND NOT EXISTS (SELECT 1 FROM changes WHERE record = key)"
        with self.transaction():
            self.rows("UPDATE records SET is_open = 0 WHERE key = ?", key)
            self.rows(f"DELETE FROM records WHERE key = ? AND {unused}", key)

    def records(self, where: str, *bindings: Any) -> list[Record]:
        sql = f"SELECT key, facts, is_open, is_undone, is_dropped FROM records WHERE {where} ORDER BY at"
        return [Record(key, json.loads(facts), *map(bool, flags)) for key, facts, *flags in self.rows(sql, *bindings)]

    def add(self, owner: Owner, changes: Iterable[Change]) -> None:
        """Changes to a path that follow on from each other are joined, so only the two ends stay stored."""
        newest = "SELECT * FROM changes WHERE record = ? AND path = ? ORDER BY step DESC LIMIT 1"
        with self.transaction():
            self.mark(owner)
            for path, before, after, doubt in changes:
                step = 0
                for row in self.rows(newest, owner.key, path):
                    last, step = _change(row), row[2] + 1
                    if last.after == after and doubt:  # a file tool's change, which the index had yet to see
                        before = after
                    elif (last.after, last.doubt) == (before, doubt):
                        before, step, self.has_garbage = last.before, row[2], True
                        self.rows("DELETE FROM changes WHERE (record, path, step) = (?, ?, ?)", *row[:3])
                if before != after:
                    values = (owner.key, path, step, *before.packed(), *after.packed(), doubt)
                    self.rows("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values)

    def changes(self, key: str) -> list[Change]:
        return [_change(row) for row in self.rows("SELECT * FROM changes WHERE record = ? ORDER BY path, step", key)]

    def remove(self, where: str, *bindings: Any) -> None:
        with self.transaction():
            self.rows(f"DELETE FROM changes WHERE record IN (SELECT key FROM records WHERE {where})", *bindings)
            self.has_garbage |= bool(self.rows(f"DELETE FROM records WHERE {where} RETURNING 1", *bindings))

    def drop_index(self, root: bytes) -> None:
        with self.transaction():
            self.rows("DELETE FROM entries WHERE folder IN (SELECT id FROM folders WHERE root = ?)", root)
            self.rows("DELETE FROM folders WHERE root = ?", root)
            self.has_garbage |= bool(self.rows("DELETE FROM projects WHERE root = ? RETURNING 1", root))

    def forget(self, session: str) -> None:
        """A project's index goes with the last session that has a use for it."""
        orphans = """SELECT root FROM projects WHERE session = ?1 UNION SELECT root FROM records WHERE session = ?1
                     EXCEPT SELECT root FROM records WHERE session != ?1"""
        with self.held(b""), self.transaction():
            for (root,) in self.rows(orphans, session):
                if root not in self._users:
                    self.drop_index(root)
            self.remove("session = ?", session)
            self.sweep()

    def sweep(self) -> None:
        with self._lock:
            if self.has_garbage:
                self.rows("""DELETE FROM contents WHERE digest NOT IN (
                    SELECT digest FROM entries UNION ALL SELECT old FROM changes UNION ALL SELECT new FROM changes)""")
                self.has_garbage = False

    def trim(self, most_bytes: int) -> None:
        """Drop the oldest records, and the indexes of projects that are not in use, until the rest fits."""
        oldest = """SELECT at, key, root FROM records WHERE EXISTS (SELECT 1 FROM changes WHERE record = key)
                    UNION ALL SELECT at, NULL, root FROM projects ORDER BY at"""
        with self.transaction():
            if self.size() <= most_bytes:
                return
            self.has_garbage = True
            self.sweep()
            for _, key, root in self.rows(oldest):
                if self.size() <= most_bytes:
                    break
                if key:
                    self.rows("DELETE FROM changes WHERE record = ?", key)
                    self.rows("UPDATE records SET is_dropped = 1 WHERE key = ?", key)
                    self.has_garbage = True
                elif root not in self._users:
                    self.drop_index(root)
                self.sweep()
            if self.size() > most_bytes:  # an index has outgrown its share, so the next turn makes a new one
                self.rows("UPDATE projects SET mark = ''")

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def indexed_bytes(self, root: bytes) -> int:
        [(size,)] = self.rows(
            """SELECT total(length(packed)) FROM contents WHERE digest IN (
                SELECT digest FROM entries WHERE folder IN (SELECT id FROM folders WHERE root = ?))""",
            root,
        )
        return int(size)

    def size(self) -> int:
        [(size,)] = self.rows(
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return int(size)


def _change(row: Any) -> Change:
    return Change(row[1], Version.unpacked(*row[3:5]), Version.unpacked(*row[5:7]), row[7])


_stores: dict[Path, Store] = {}


def store_in(data: Path) -> Store:
    return _stores.setdefault(data, Store(data))
