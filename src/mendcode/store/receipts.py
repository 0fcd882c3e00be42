"""The outcome of each request that carried a `clientRequestId`."""

import json
from typing import Any, NamedTuple

from mendcode.store.database import Database
from mendcode.system.text import scrub


class Receipt(NamedTuple):
    fingerprint: str  # empty once its session is deleted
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
        self._write("INSERT INTO receipts (id, fingerprint) VALUES (?, ?)", name, fingerprint)

    def finish(self, name: str, result: Any, session: str | None) -> None:
        """`session` is an id, or the start of one."""
        key = "SELECT key FROM sessions s WHERE s.id BETWEEN ?3 AND ?3 || 'g' AND NOT deleted"
        sql = f"UPDATE receipts SET result = ?1, session = ({key}) WHERE id = ?2"
        self._write(sql, json.dumps(result), name, session and scrub(session).strip().lower())

    def empty_for(self, session: int) -> None:
        """Within the caller's transaction. The names stay, so that the requests are still never repeated."""
        sql = "UPDATE receipts SET fingerprint = '', result = NULL, session = NULL WHERE session = ?"
        self._database.rows(sql, (session,))

    def withdraw(self, name: str) -> None:
        self._write("DELETE FROM receipts WHERE id = ?", name)

    def _write(self, sql: str, *bindings: Any) -> None:
        with self._database.transaction():
            self._database.rows(sql, bindings)
