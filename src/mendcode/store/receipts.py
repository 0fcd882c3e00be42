"""The outcome of each request that carried a `clientRequestId`."""

import json
from typing import Any, NamedTuple

from mendcode.store.database import Database


class Receipt(NamedTuple):
    fingerprint: str
    is_finished: bool
    result: Any


class Receipts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, name: str) -> Receipt | None:
        for fingerprint, result in self._database.rows(
            "SELECT fingerprint, result FROM receipts WHERE id = ?", (name,)
        ):
            return Receipt(fingerprint, result is not None, result and json.loads(result))
        return None

    def begin(self, name: str, fingerprint: str) -> None:
        self._write("INSERT INTO receipts VALUES (?, ?, NULL)", name, fingerprint)

    def finish(self, name: str, result: Any) -> None:
        self._write("UPDATE receipts SET result = ? WHERE id = ?", json.dumps(result), name)

    def withdraw(self, name: str) -> None:
        self._write("DELETE FROM receipts WHERE id = ?", name)

    def _write(self, sql: str, *bindings: Any) -> None:
        with self._database.transaction():
            self._database.rows(sql, bindings)
