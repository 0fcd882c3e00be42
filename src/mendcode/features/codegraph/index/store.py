"""The index on disk. It can always be made again, so one that is damaged or of another version is replaced."""

import contextlib
import hashlib
import marshal
import os
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from mendcode.features.codegraph.languages import Language, languages
from mendcode.features.codegraph.reading.facts import Expression, Packed, Site
from mendcode.system.encrypted import MissingKeyError, key_path, open_private, read_key

FOLDER = "graph"
SYMBOL_BITS = 20  # a symbol's id is its file's, followed by its position
GUESS, CERTAIN, DIRECT = range(3)  # a direct call, as through `super`, cannot reach an override
_CHANGES_A_CHECKPOINT, _CHANGES_A_PAGE = 5000, 50
_CACHE_KIB = 20_000
_KEPT_SECONDS = 30 * 86400
_SCHEMA = """
CREATE TABLE files(id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, language TEXT, stamp TEXT, digest BLOB,
    lines INT, skipped TEXT, is_linked INT);
CREATE TABLE outlines(file INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE mentions(file INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE published(entry TEXT, file INT, PRIMARY KEY(entry, file)) WITHOUT ROWID;
CREATE INDEX published_by_file ON published(file);
CREATE TABLE symbols(id INTEGER PRIMARY KEY, file INT, key TEXT, name TEXT COLLATE NOCASE, qualified TEXT, kind TEXT,
    line INT, first INT, last INT, signature TEXT, parameters TEXT, reach INT);
CREATE INDEX symbols_by_name ON symbols(name);
CREATE INDEX symbols_by_key ON symbols(file, key);
CREATE VIRTUAL TABLE words USING fts5(name, place, text, content='', contentless_delete=1, tokenize='porter unicode61');
INSERT INTO words(words, rank) VALUES ('automerge', 0), ('crisismerge', 100);
CREATE TABLE edges(file INT, relation TEXT, target_file INT, target TEXT, certainty INT, size INT, sites BLOB);
CREATE INDEX edges_by_file ON edges(file);
CREATE INDEX edges_by_target ON edges(target_file, target, relation, certainty, file);
CREATE TABLE needs(source INT, file INT, entries TEXT);
CREATE INDEX needs_by_source ON needs(source);
CREATE INDEX needs_by_file ON needs(file);
"""


class File(NamedTuple):
    id: int
    path: str
    language: Language | None  # None for a manifest, and for a file that was skipped
    stamp: str
    digest: bytes
    lines: int
    skipped: str  # why


class Edge(NamedTuple):
    """All of a file's references to one target. Without a target file, the target is a name that may match many."""

    file: int
    relation: str
    target_file: int
    target: str
    certainty: int
    size: int
    packed_sites: bytes

    @property
    def sites(self) -> list[Site]:
        return marshal.loads(self.packed_sites)  # type: ignore[no-any-return]


def location(data: Path, project: Path) -> Path:
    return data / FOLDER / f"{hashlib.sha256(os.fsencode(project)).hexdigest()[:16]}.db"


def discard(path: Path) -> None:
    for each in (path, path.with_name(f"{path.name}-wal")):
        each.unlink(missing_ok=True)


def _version() -> int:
    """Of the code and the queries that made it."""
    package, version = Path(__file__).parent.parent, marshal.version
    for path in sorted(each for folder in ("languages", "reading", "index") for each in (package / folder).glob("*.*")):
        version = zlib.crc32(path.read_bytes(), version)
    return version >> 1


def _open(data: Path, path: Path) -> apsw.Connection:
    connection = open_private(data, path, FOLDER, "the code graph")
    for name, value in (
        ("journal_mode", "wal"),
        ("synchronous", "off"),
        ("wal_autocheckpoint", 8000),
    ):
        connection.pragma(name, value)
    return connection


def _drop_damaged_key(path: Path) -> None:
    try:
        read_key(path, "")
    except MissingKeyError:
        path.unlink(missing_ok=True)


def _prepared(data: Path, path: Path) -> apsw.Connection:
    version = _version()
    for other in path.parent.glob("*.db"):
        with contextlib.suppress(OSError):
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                discard(other)
    try:
        sql = _open(data, path)
        if is_outdated := sql.pragma("user_version") not in (0, version):
            sql.close()
    except MissingKeyError:
        is_outdated = True
        _drop_damaged_key(key_path(data, FOLDER))
    if is_outdated:
        discard(path)
        sql = _open(data, path)
    if not sql.pragma("user_version"):
        with sql:
            sql.execute(f"{_SCHEMA} PRAGMA user_version = {version};")
    sql.pragma("cache_size", -_CACHE_KIB)
    os.utime(path)
    return sql


class Store:
    def __init__(self, data: Path, project: Path, *, only_reads: bool = False) -> None:
        self.data = data
        self.sql = (_open if only_reads else _prepared)(data, location(data, project))
        self._checkpointed = self._tidied = 0
        rows = self.sql.execute("SELECT id, path, language, stamp, digest, lines, skipped FROM files")
        self.files = {row[0]: File(row[0], row[1], languages().get(row[2]), *row[3:]) for row in rows}
        self.by_path = {file.path: file for file in self.files.values()}

    def tidy(self) -> None:
        """The work that SQLite would otherwise do in the middle of a refresh."""
        if changes := self.sql.total_changes() - self._tidied:
            # In step with what was written, or a large merge lingers until SQLite ends it within some refresh.
            self.sql.execute("INSERT INTO words(words, rank) VALUES ('merge', ?)", (20 + changes // _CHANGES_A_PAGE,))
            self._tidied = self.sql.total_changes()
        if self.sql.total_changes() > self._checkpointed + _CHANGES_A_CHECKPOINT:
            self._checkpointed = self.sql.total_changes()
            self.sql.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)

    def rows(self, query: str, *values: Any) -> list[Any]:
        return self.sql.execute(query, values).fetchall()

    def column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.sql.execute(query, values)]

    def put_file(self, file: File) -> File:
        """Gives it an id, if it has none."""
        values = (file.id or None, file.path, file.language.name if file.language else "", *file[3:])
        if file.id:
            assigned = "language = ?3, stamp = ?4, digest = ?5, lines = ?6, skipped = ?7"
            self.sql.execute(f"UPDATE files SET {assigned} WHERE id = ?1", values)
        else:
            self.sql.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, 0)", values)
            file = file._replace(id=self.sql.last_insert_rowid())
        self.files[file.id] = self.by_path[file.path] = file
        return file

    def remove_file(self, file: File) -> None:
        self.clear_facts(file.id)
        self.put_links(file.id, (), {})
        self.sql.execute("DELETE FROM files WHERE id = ?", (file.id,))
        del self.files[file.id], self.by_path[file.path]

    def clear_facts(self, file: int) -> None:
        span = (file << SYMBOL_BITS, ((file + 1) << SYMBOL_BITS) - 1)
        searchable = self.rows("SELECT id FROM symbols WHERE id BETWEEN ? AND ? AND reach", *span)
        self.sql.executemany("DELETE FROM words WHERE rowid = ?", searchable)
        self.sql.execute("DELETE FROM symbols WHERE id BETWEEN ? AND ?", span)
        for table in ("outlines", "mentions", "published"):
            self.sql.execute(f"DELETE FROM {table} WHERE file = ?", (file,))

    def put_facts(self, file: int, packed: Packed) -> None:
        first, run = file << SYMBOL_BITS, self.sql.executemany
        self.sql.execute("INSERT INTO outlines VALUES (?, ?)", (file, packed.outline))
        self.sql.execute("INSERT INTO mentions VALUES (?, ?)", (file, packed.references))
        symbols, words, published = marshal.loads(packed.rows)
        run(f"INSERT INTO published VALUES (?, {file})", published)
        run(f"INSERT INTO symbols VALUES ({first} + ?, {file}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", symbols)
        run(f"INSERT INTO words(rowid, name, place, text) VALUES ({first} + ?, ?, ?, ?)", words)

    def outline(self, file: int) -> dict[str, Expression]:
        return next(map(marshal.loads, self.column("SELECT data FROM outlines WHERE file = ?", file)), {})

    def references(self, file: int) -> dict[tuple[str, Expression], list[Site]]:
        return next(map(marshal.loads, self.column("SELECT data FROM mentions WHERE file = ?", file)), {})

    def put_links(self, file: int, edges: Iterable[tuple[Any, ...]], needs: dict[int, str]) -> None:
        self.sql.execute("DELETE FROM edges WHERE file = ?1; DELETE FROM needs WHERE source = ?1", (file, file))
        self.sql.executemany("INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?, ?)", edges)
        rows = [(file, other, entries) for other, entries in needs.items()]
        self.sql.executemany("INSERT INTO needs VALUES (?, ?, ?)", rows)
        self.sql.execute("UPDATE files SET is_linked = 1 WHERE id = ?", (file,))

    def unlink(self, files: Iterable[int]) -> None:
        self.sql.executemany("UPDATE files SET is_linked = 0 WHERE id = ?", [(each,) for each in files])

    def edges(self, condition: str, *values: Any) -> list[Edge]:
        return list(map(Edge._make, self.sql.execute(f"SELECT * FROM edges WHERE {condition}", values)))
