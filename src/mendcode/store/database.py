"""Opening the database safely, and turning SQLite's failures into errors that say what to do."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import apsw

from mendcode.store.migrations import MIGRATIONS, inflated
from mendcode.system import privacy
from mendcode.system.data_directory import APPLICATION_ID
from mendcode.system.encrypted import MissingKeyError, connect, is_encrypted, key_path, read_key
from mendcode.system.errors import UserError
from mendcode.system.files import create_private, files_in_use
from mendcode.system.paths import on_shared_file_system

SIDE_FILES = ("-wal", "-shm", "-journal")
_BUSY_MILLISECONDS = 5000
_DAMAGE = (apsw.CorruptError, apsw.NotADBError, UnicodeDecodeError)
_FAILURES = (*_DAMAGE, apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.BusyError)


class StoreError(UserError):
    kind = "store"


class DamagedError(StoreError):
    pass


class Database:
    """The one writing connection. Quick statements run on the event loop; slow reads use `reader` in a thread."""

    def __init__(self, path: Path, *, replace_damaged: bool = True) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._damage: DamagedError | None = None
        # Sharing a WAL takes a file of 32 KiB. With no room for one, a lone connection can still read.
        self._is_alone = shutil.disk_usage(path.parent).free < 64 << 10
        try:
            self._open()
        except DamagedError:
            if self.key:  # the wrong key looks the same
                key_file = key_path(path.parent, privacy.KEY_NAME)
                raise MissingKeyError(
                    f"{path} is damaged, or {key_file} is not its key. {privacy.KEY_ADVICE}"
                ) from None
            if not replace_damaged:
                raise
            kept = _set_aside(path)
            self.warnings.append(f"The session database was damaged. It is kept as {kept}, and a new one was started.")
            self._damage = None
            self._open()
        self._files = {Path(f"{path}{suffix}") for suffix in ("", *SIDE_FILES)}
        files_in_use.update(self._files)

    def reopen(self) -> None:
        self._open()
        files_in_use.update(self._files)

    def _find_key(self) -> bytes | None:
        """The file itself says whether it is encrypted, so no record of that can be out of step with it."""
        data, is_empty = self.path.parent, not self.path.exists() or not self.path.stat().st_size
        state = privacy.state_of(data)
        if not (is_encrypted(self.path) or (state == "on" and is_empty)):
            if state == "on":  # an older backup was put back
                privacy.set_state(data, "encrypting")
            return None
        key = read_key(key_path(data, privacy.KEY_NAME), privacy.KEY_ADVICE)
        if state == "off":
            privacy.set_state(data, "encrypting")
        return key

    def _open(self) -> None:
        self.key = self._find_key()
        os.close(create_private(self.path, os.O_RDONLY))  # SQLite gives its side files the same mode
        wal = Path(f"{self.path}-wal")
        if not self.path.stat().st_size and wal.exists() and wal.stat().st_size:
            raise self.damaged("it is empty")  # and SQLite would delete its log
        with self.explained():
            self._connection = connect(self.path, self.key)
            # Until the file is known to be good, closing it must not write to it.
            self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            try:
                self._connection.set_busy_timeout(_BUSY_MILLISECONDS)
                if self._is_alone:
                    self.rows("PRAGMA locking_mode = EXCLUSIVE")
                self._migrate()
                # WAL needs memory shared by everyone who opens the file, which separate hosts do not have.
                mode = self.value(f"PRAGMA journal_mode = {'DELETE' if on_shared_file_system(self.path) else 'WAL'}")
                self.allows_readers = mode == "wal" and not self._is_alone
                # In WAL mode a commit survives the death of the process without waiting for the disk.
                self.rows("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608")
                self._check_schema()
            except BaseException:
                self._connection.close()
                raise
            self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)

    def _migrate(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer mendcode (format {version}; this one reads up to "
                f"{len(MIGRATIONS)}) and was not changed. Upgrade mendcode, or use another directory with --dir."
            )
        self._connection.create_scalar_function("inflated", inflated, 1, deterministic=True)  # type: ignore[arg-type]
        for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
            with self.transaction():
                self.rows(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}; {script}")

    def _check_schema(self) -> None:
        try:
            self.rows("SELECT count(*) FROM sessions WHERE unsettled AND NOT deleted")
        except apsw.SQLError as error:
            raise self.damaged(str(error)) from None

    def rows(self, sql: str, bindings: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, bindings).fetchall()
        except _FAILURES as error:
            raise self._explain(error) from error

    @contextlib.contextmanager
    def cursor(self, sql: str, bindings: Sequence[Any]) -> Iterator[Iterable[Any]]:
        """Rows that are read only as far as they are wanted. Never await while it is open."""
        with self.explained():
            rows = self._connection.execute(sql, bindings)
            try:
                yield rows
            finally:
                rows.execute("")  # ends the read; apsw 3.54 never frees a cursor that is closed

    def value(self, sql: str, bindings: Sequence[Any] = ()) -> Any:
        rows = self.rows(sql, bindings)
        return rows[0][0] if rows else None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Every write goes through here. Never await inside one."""
        if self._damage:
            raise DamagedError(str(self._damage))
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self.rows("COMMIT")
        except BaseException:
            if self._connection.in_transaction:  # a full disk has already rolled it back
                self.rows("ROLLBACK")
            raise

    @contextlib.contextmanager
    def reader(self) -> Iterator[apsw.Connection]:
        with self.explained(), contextlib.ExitStack() as stack:
            reader = self._connection
            if self.allows_readers:
                reader = connect(self.path, self.key, apsw.SQLITE_OPEN_READONLY)
                stack.callback(reader.close)
                reader.set_busy_timeout(_BUSY_MILLISECONDS)
            yield reader

    def empty_log(self) -> None:
        """Without waiting: if a search is reading the WAL, it is left for the next checkpoint."""
        self.rows(
            f"PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = {_BUSY_MILLISECONDS}"
        )

    def faults(self) -> list[str]:
        """What SQLite's own check finds. Slow."""
        with self.reader() as reader:
            checks = """PRAGMA integrity_check(5);
                        SELECT 'a session is unreadable' FROM sessions WHERE NOT json_valid(options)"""
            return [str(row[0]) for row in reader.execute(checks) if row[0] != "ok"]

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> StoreError:
        if isinstance(error, _DAMAGE):
            return self.damaged(str(error))
        if isinstance(error, apsw.BusyError):
            return StoreError(f"Another program has locked {self.path}. Close it and try again.")
        if isinstance(error, apsw.ReadOnlyError):
            return StoreError(f"{self.path} is read-only. Fix its permissions, or use another directory with --dir.")
        certainty = "is full" if isinstance(error, apsw.FullError) else f"may be full ({error})"
        return StoreError(
            f"Cannot write to {self.path}: the disk {certainty}. "
            "Everything saved so far is intact. Free some space and try again."
        )

    def damaged(self, detail: str) -> DamagedError:
        """Note that the file is damaged, which ends all writing to it."""
        self._damage = DamagedError(
            f"{self.path} is damaged ({detail}). Export the sessions that still open, run `mendcode daemon stop`, "
            "and move the file and its -wal file away; a new database is then started."
        )
        return self._damage

    def close(self) -> None:
        with contextlib.suppress(apsw.ConnectionClosedError):
            self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(self._damage is not None))
        self._connection.close(force=True)
        files_in_use.difference_update(self._files)


def unused_name(path: Path, label: str) -> Path:
    return path.with_name(f"{path.name}.{label}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")


def _set_aside(path: Path) -> Path:
    kept = unused_name(path, "corrupt")
    for suffix in (*SIDE_FILES, ""):
        with contextlib.suppress(FileNotFoundError):
            os.rename(f"{path}{suffix}", f"{kept}{suffix}")
    return kept
