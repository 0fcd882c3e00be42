"""The index of sessions. Everything in a row but its first directory and its lineage is a fold over its events."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.store.database import Database
from mendcode.store.ledger import Ledger
from mendcode.store.receipts import Receipts
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.text import scrub

_COLUMNS = """key, id, cwd, title, options, marks, created, updated, last_seq,
              (SELECT id FROM sessions WHERE key = s.parent), iif(parent IS NULL, NULL, fork_seq),
              (SELECT id FROM sessions WHERE key = s.child_of)"""
_LISTINGS = {
    "all": "ORDER BY",
    "top": "AND child_of IS NULL ORDER BY",
    "attended": "AND child_of IS NULL AND marks ->> 'unattended' IS NULL ORDER BY",
    "current": "AND child_of IS NULL AND marks ->> 'settled' IS NULL ORDER BY marks ->> 'pinned' IS NULL,",
}
_MIN_PREFIX = 4
_DRAFT = 2  # as `deleted`: hidden like a deleted session, but not purged
MAX_SEQ = (1 << 32) - 1


class Span(NamedTuple):
    """The events that a session reads from one owner: `after < seq <= through`."""

    owner: int
    after: int
    through: int


class SessionRecord(NamedTuple):
    key: int
    id: str
    cwd: str
    title: str
    options: dict[str, Any]
    marks: dict[str, Any]
    created: int
    updated: int
    last_seq: int
    parent: str | None
    forked_at: int | None
    child_of: str | None


def now() -> int:
    return time.time_ns() // 1_000_000


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.on_change: Callable[[int], None] = lambda _key: None  # of what a list shows, while the row can be found

    def create(self, cwd: str, title: str) -> SessionRecord:
        return self._insert(cwd, title, {}, None, 0)

    def fork(self, parent: SessionRecord, at: int) -> SessionRecord:
        """A session that shares the parent's events up to `at`. Nothing is copied."""
        return self._insert(parent.cwd, parent.title, parent.options, parent.key, at)

    def draft(self, cwd: str, created: int) -> int:
        """The key of a session that nothing finds until it is published."""
        sql = f"""INSERT INTO sessions (id, cwd, title, options, created, updated, fork_seq, last_seq, deleted)
                  VALUES (?1, ?2, '', '{{}}', ?3, ?3, 0, 0, {_DRAFT}) RETURNING key"""
        with self._database.transaction():
            return int(self._database.value(sql, (os.urandom(6).hex(), scrub(cwd), created)))

    def publish(self, key: int) -> str:
        with self._database.transaction():
            name = self._database.value("UPDATE sessions SET deleted = 0 WHERE key = ? RETURNING id", (key,))
        self.on_change(key)
        return str(name)

    def drop_drafts(self) -> None:
        """Those that a crash left."""
        for (key,) in self._database.rows(f"SELECT key FROM sessions WHERE deleted = {_DRAFT}"):
            self.mark_deleted(key)

    def adopt(self, parent: int, child: int) -> None:
        with self._database.transaction():
            self._database.rows("UPDATE sessions SET child_of = ? WHERE key = ?", (parent, child))

    def _insert(self, cwd: str, title: str, options: dict[str, Any], parent: int | None, at: int) -> SessionRecord:
        session_id = os.urandom(6).hex()
        with self._database.transaction():
            self._database.rows(
                "INSERT INTO sessions (id, cwd, title, options, created, updated, parent, fork_seq, last_seq,"
                " unsettled, title_is_interim) VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?7, ?7 > 0,"
                " EXISTS (SELECT 1 FROM sessions WHERE key = ?6 AND title_is_interim))",
                (session_id, cwd, title, json.dumps(options), now(), parent, at),
            )
        self.on_change((record := self.find(session_id)).key)
        return record

    def at(self, key: int) -> SessionRecord | None:
        return next(iter(self._select("key = ?", key)), None)

    def find(self, name: str) -> SessionRecord:
        """By id, or by a prefix that only one id has."""
        name = scrub(name).strip().lower()
        found = self._select("id BETWEEN ? AND ? LIMIT 2", name, name + "g") if len(name) >= _MIN_PREFIX else []
        if not found and len(name) < _MIN_PREFIX:
            raise NotFoundError(f"Give at least {_MIN_PREFIX} characters of the session's id.")
        if not found:
            raise NotFoundError(f"There is no session {name[:64]!r}. `mendcode session list` shows them.")
        if len(found) > 1:
            raise UsageError(f"More than one session starts with {name!r}. Give more of the id.")
        return found[0]

    def newest(self, cwd: str | None = None, limit: int | None = None, only: str = "all") -> list[SessionRecord]:
        clause = f"(?1 IS NULL OR cwd = ?1) {_LISTINGS[only]} updated DESC, key DESC LIMIT ?2"
        return self._select(clause, cwd and scrub(cwd), -1 if limit is None else limit)

    def directories(self) -> list[tuple[str, int, int]]:
        """Each with the number of its sessions, without children, and the last change. The latest is first."""
        sql = """SELECT cwd, count(*), max(updated) FROM sessions WHERE NOT deleted AND child_of IS NULL
                 GROUP BY cwd ORDER BY 3 DESC"""
        return [(cwd, count, updated) for cwd, count, updated in self._database.rows(sql)]

    def changed_since(self, time: int) -> list[SessionRecord]:
        return self._select("updated >= ? ORDER BY updated DESC, key DESC", time)

    def marked(self, name: str, value: str) -> list[SessionRecord]:
        """The last made comes first. Looking for the text spares parsing every session's marks."""
        clause = "instr(marks, json_quote(?2)) AND marks ->> ?1 = ?2 ORDER BY key DESC"
        return self._select(clause, name, scrub(value))

    def within(self, folder: Path) -> list[SessionRecord]:
        """Those that work in a folder or below it, newest first."""
        clause = "(cwd = ?1 OR substr(cwd, 1, length(?2)) = ?2) ORDER BY updated DESC, key DESC"
        return self._select(clause, scrub(str(folder)), scrub(os.path.join(folder, "")))

    def children(self, parent: str) -> list[SessionRecord]:
        return self._select("child_of = (SELECT key FROM sessions WHERE id = ?) ORDER BY key", parent)

    def empty(self, cwd: str) -> list[SessionRecord]:
        """A directory's sessions in which nothing has happened, newest first."""
        clause = f"""cwd = ? AND title = '' AND parent IS NULL AND child_of IS NULL AND NOT EXISTS (
            SELECT 1 FROM events e WHERE e.id BETWEEN s.key << 32 AND (s.key << 32) + {MAX_SEQ}
            AND type != 'session.configured'
        ) ORDER BY key DESC"""
        return self._select(clause, cwd)

    def unsettled(self) -> list[SessionRecord]:
        """Sessions whose log may end in the middle of a turn."""
        return self._select("unsettled")

    def sharing(self, owner: int, seq: int) -> list[SessionRecord]:
        """The living sessions whose history holds one of `owner`'s events."""
        heirs = """WITH RECURSIVE heirs (key) AS (
            VALUES (?1) UNION ALL SELECT f.key FROM sessions f JOIN heirs ON f.parent = heirs.key WHERE f.fork_seq >= ?2
        ) SELECT key FROM heirs"""
        return self._select(f"key IN ({heirs}) ORDER BY key", owner, seq)

    def owners_for(self, cwd: str) -> set[int]:
        """The sessions whose events a directory's sessions may read: those, and all that they were forked from."""
        sql = """WITH RECURSIVE owners (key, parent) AS (
            SELECT key, parent FROM sessions WHERE cwd = ?
            UNION SELECT s.key, s.parent FROM sessions s JOIN owners ON s.key = owners.parent
        ) SELECT key FROM owners"""
        return {key for (key,) in self._database.rows(sql, (scrub(cwd),))}

    def spans(self, key: int) -> list[Span]:
        """Where a session's conversation is, oldest first: all its events but those that were rewound."""
        spans, through = [], MAX_SEQ
        sql = """SELECT id, body ->> 'to' FROM events INDEXED BY rewinds
                 WHERE type = 'session.rewound' AND id BETWEEN ? AND ? ORDER BY id DESC"""
        for owner, after, last in reversed(self.whole_spans(key)):
            through = min(through, last)
            for event_id, to in self._database.rows(sql, ((owner << 32) + after + 1, (owner << 32) + through)):
                if (seq := event_id & MAX_SEQ) <= through:
                    spans.append(Span(owner, seq - 1, through))
                    through = to
            if after < through:
                spans.append(Span(owner, after, through))
        return spans[::-1]

    def whole_spans(self, key: int) -> list[Span]:
        """Where all of a session's events are, oldest first."""
        spans, through = [], MAX_SEQ
        owner: int | None = key
        while owner is not None:
            [(parent, after)] = self._database.rows("SELECT parent, fork_seq FROM sessions WHERE key = ?", (owner,))
            if after < through:
                spans.append(Span(owner, after, through))
            owner, through = parent, min(after, through)
        return spans[::-1]

    def mark_settled(self, key: int) -> None:
        with self._database.transaction():
            self._database.rows("UPDATE sessions SET unsettled = 0 WHERE key = ?", (key,))

    def mark_deleted(self, key: int) -> None:
        """Hide the session at once. `Events.purge` then removes whatever no fork needs."""
        self.on_change(key)
        with self._database.transaction():
            self._database.rows("UPDATE sessions SET deleted = 1, title = '', cwd = '' WHERE key = ?", (key,))
            self._database.rows("DELETE FROM standing WHERE session = ?", (key,))
            Ledger(self._database).pass_on(key)
            Receipts(self._database).empty_for(key)

    def _select(self, clause: str, *bindings: Any) -> list[SessionRecord]:
        rows = self._database.rows(f"SELECT {_COLUMNS} FROM sessions s WHERE NOT deleted AND {clause}", bindings)
        try:
            return [
                SessionRecord(key, name, cwd, title, json.loads(options), json.loads(marks), *rest)
                for key, name, cwd, title, options, marks, *rest in rows
            ]
        except ValueError:
            raise self._database.damaged("a session is unreadable") from None
