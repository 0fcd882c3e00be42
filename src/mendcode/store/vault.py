"""Hidden values, in a database of their own that is always encrypted."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import apsw

from mendcode.system.encrypted import open_private
from mendcode.system.errors import UserError

_FORMAT = 1
_SCHEMA = f"""CREATE TABLE variables (scope, owner, name, value, PRIMARY KEY (scope, owner, name)) WITHOUT ROWID;
              PRAGMA user_version = {_FORMAT}"""


class Holder(NamedTuple):
    scope: str  # global, project or session
    owner: str = ""  # the project's root, or the session's id


class Vault:
    """Read whole at first use. Until a value is stored there is no file and no key."""

    def __init__(self, data: Path, path: Path) -> None:
        self._data, self._path = data, path
        self._contents: dict[Holder, dict[str, str]] | None = None

    def contents(self) -> dict[Holder, dict[str, str]]:
        if self._contents is None:
            contents: dict[Holder, dict[str, str]] = {}
            if self._path.exists():
                with self._open() as connection:
                    for scope, owner, name, value in connection.execute("SELECT * FROM variables"):
                        contents.setdefault(Holder(scope, owner), {})[name] = value
            self._contents = contents
        return self._contents

    def put(self, holder: Holder, values: dict[str, str]) -> None:
        if values:
            sql = "INSERT OR REPLACE INTO variables VALUES (?, ?, ?, ?)"
            self._change(sql, [(*holder, *pair) for pair in values.items()])

    def remove(self, holder: Holder, names: Iterable[str]) -> None:
        if rows := [(*holder, name) for name in names]:
            self._change("DELETE FROM variables WHERE scope = ? AND owner = ? AND name = ?", rows)

    def _change(self, sql: str, rows: Sequence[tuple[str, ...]]) -> None:
        with self._open() as connection:
            connection.executemany(sql, rows)
        self._contents = None

    @contextlib.contextmanager
    def _open(self) -> Iterator[apsw.Connection]:
        try:
            with contextlib.closing(open_private(self._data, self._path, "vault", "your hidden values")) as connection:
                connection.pragma("secure_delete", True)
                with connection:
                    if not (version := connection.pragma("user_version")):
                        connection.execute(_SCHEMA)
                    elif version > _FORMAT:
                        raise UserError(f"{self._path} was written by a newer mendcode. Upgrade mendcode.")
                    yield connection
        except apsw.Error as error:
            raise UserError(f"Cannot use {self._path} ({error}). Free some disk space, or restore it.") from None
