"""Which features have work in which sessions that must outlive the daemon."""

import json
from collections.abc import Mapping
from typing import Any

from mendcode.store.database import Database
from mendcode.system.text import to_json


class Standing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, session: int, feature: str, caller: Mapping[str, Any]) -> None:
        with self._database.transaction():
            row = (session, feature, to_json(caller).decode())
            self._database.rows("INSERT OR REPLACE INTO standing VALUES (?, ?, ?)", row)

    def remove(self, session: int, feature: str) -> None:
        with self._database.transaction():
            self._database.rows("DELETE FROM standing WHERE session = ? AND feature = ?", (session, feature))

    def all(self) -> list[tuple[str, str, dict[str, Any]]]:
        """Each session's id, the feature, and what was stored of the caller."""
        sql = "SELECT id, feature, caller FROM standing JOIN sessions ON key = session WHERE json_valid(caller)"
        return [(name, feature, json.loads(caller)) for name, feature, caller in self._database.rows(sql)]
