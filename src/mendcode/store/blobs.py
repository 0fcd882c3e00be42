"""Large values, stored once under their hash and kept while an event uses them."""

import re
import zlib
from collections.abc import Iterable

from mendcode.protocol.blobs import blob_name
from mendcode.store.database import Database
from mendcode.system.errors import NotFoundError


class Blobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def attach(self, event_id: int, data: bytes) -> int:
        """Store the data for an event, within that event's transaction. Returns the blob's row."""
        digest = bytes.fromhex(blob_name(data))
        row = self._database.value("SELECT id FROM blobs WHERE hash = ?", (digest,))
        if row is None:
            # A sample shows whether it is worth it; images are compressed already.
            sample = data[:4096]
            compressed = len(zlib.compress(sample, 1)) < len(sample) * 0.9
            stored = zlib.compress(data, 6 if len(data) < 1 << 18 else 1) if compressed else data
            sql = "INSERT INTO blobs (hash, compressed, data) VALUES (?, ?, ?) RETURNING id"
            row = self._database.value(sql, (digest, compressed, stored))
        self._database.rows("INSERT OR IGNORE INTO blob_uses VALUES (?, ?)", (event_id, row))
        return int(row)

    def get(self, name: str) -> bytes:
        sql = "SELECT compressed, data FROM blobs WHERE hash = ?"
        for compressed, data in self._database.rows(sql, (_digest(name),)):
            try:
                return zlib.decompress(data) if compressed else bytes(data)
            except zlib.error:
                raise self._database.damaged("a blob is unreadable") from None
        raise missing_blob(name)

    def first_uses(self, name: str) -> list[tuple[int, int]]:
        """Each session that has stored it, by key, with the number of the first event that did."""
        sql = """SELECT event >> 32, min(event) & 0xffffffff FROM blob_uses
                 WHERE blob = (SELECT id FROM blobs WHERE hash = ?) GROUP BY 1"""
        return [(owner, seq) for owner, seq in self._database.rows(sql, (_digest(name),))]

    def release(self, event_ids: Iterable[int]) -> None:
        for event_id in event_ids:
            for (row,) in self._database.rows("DELETE FROM blob_uses WHERE event = ? RETURNING blob", (event_id,)):
                sql = "DELETE FROM blobs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE blob = ?1)"
                self._database.rows(sql, (row,))


def missing_blob(name: str) -> NotFoundError:
    return NotFoundError(f"There is no blob {name[:64]!r}.")


def _digest(name: str) -> bytes:
    return bytes.fromhex(name) if re.fullmatch("[0-9a-f]{32}", name) else b""
