"""What was used and saved, summed as it is logged, so that a report never reads the log."""

from typing import Any, NamedTuple

from mendcode.protocol.events import TOKEN_COUNTS, Event
from mendcode.store.database import Database

NO_SESSION = 0
_QUARTER_MILLISECONDS = 900_000
_BYTES_PER_TOKEN = 4
_SUMS = ("count", "input", "output", "cache_read", "cache_write", "cost", "unpriced", "saved")
_ADDING = f"ON CONFLICT DO UPDATE SET {', '.join(f'{name} = {name} + excluded.{name}' for name in _SUMS)}"
_FAMILY = """WITH RECURSIVE family (key) AS (
    VALUES (?1) UNION SELECT s.key FROM sessions s JOIN family ON s.child_of = family.key
) SELECT key FROM family"""


class Line(NamedTuple):
    """Of a model's requests, a tool's calls, or cuts to the history."""

    day: str
    cwd: str
    kind: str  # model, tool or cut
    name: str
    times: int
    input: int  # for a tool, about how many tokens its results held
    output: int
    cache_read: int
    cache_write: int
    cost: float
    unpriced: int
    saved: float  # for a model, dollars that the cache saved; otherwise tokens that were not sent


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, session: int, at: int, event: Event) -> None:
        if entry := _entry(event):
            sql = f"INSERT INTO ledger VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?) {_ADDING}"
            self._database.rows(sql, (session, at // _QUARTER_MILLISECONDS, *entry))

    def spent(self, session: int) -> tuple[int, float, int]:
        """Tokens, dollars and unpriced requests, with those of the session's children."""
        sql = f"""SELECT total(input + output), total(cost), total(unpriced) FROM ledger
                  WHERE session IN ({_FAMILY}) AND kind = 'model'"""
        [(tokens, dollars, unpriced)] = self._database.rows(sql, (session,))
        return int(tokens), dollars, int(unpriced)

    def lines(self, since: int, session: int | None) -> list[Line]:
        """By local day and directory. A child's may be a passing one, so it counts under its parent's.

        Slow: call it in a thread.
        """
        sql = f"""WITH RECURSIVE origins (key, cwd) AS (
                      SELECT key, cwd FROM sessions WHERE child_of IS NULL
                      UNION SELECT s.key, origins.cwd FROM sessions s JOIN origins ON s.child_of = origins.key
                  )
                  SELECT date(quarter * 900, 'unixepoch', 'localtime'), coalesce(cwd, ''), kind, name,
                         {", ".join(f"sum({name})" for name in _SUMS)}
                  FROM ledger LEFT JOIN origins ON key = session
                  WHERE quarter >= ?2 AND (?1 IS NULL OR session IN ({_FAMILY})) GROUP BY 1, 2, 3, 4"""
        with self._database.reader() as reader:
            rows: list[Any] = reader.execute(sql, (session, since // _QUARTER_MILLISECONDS)).fetchall()
        return [Line(*row) for row in rows]

    def pass_on(self, session: int) -> None:
        """The money was spent even if the session is deleted, so its sums and its children go to its parent."""
        heir = self._database.value("SELECT child_of FROM sessions WHERE key = ?", (session,))
        moved = f"SELECT ?, quarter, kind, name, {', '.join(_SUMS)} FROM ledger WHERE session = ?"
        self._database.rows(f"INSERT INTO ledger {moved} {_ADDING}", (heir or NO_SESSION, session))
        self._database.rows("DELETE FROM ledger WHERE session = ?", (session,))
        self._database.rows("UPDATE sessions SET child_of = ? WHERE child_of = ?", (heir, session))


def _entry(event: Event) -> tuple[Any, ...] | None:
    match event["type"]:
        case "assistant.message" | "usage.added" if usage := event.get("usage"):
            counts = [usage.get(name, 0) for name in TOKEN_COUNTS]
            money = usage.get("costUsd", event.get("leastUsd", 0)), "costUsd" not in usage, event.get("savedUsd", 0)
            return "model", event.get("model") or "unknown", *counts, *money
        case "tool.finished" if "allowed" in event:
            saved = event.get("details", {}).get("savedBytes")
            saved = saved // _BYTES_PER_TOKEN if isinstance(saved, int) else 0
            sent = 0 if "within" in event else len(event["text"]) // _BYTES_PER_TOKEN
            return "tool", event["name"], sent, 0, 0, 0, 0, 0, saved
        case "context.compacted" | "context.snipped":
            saved = max(0, event.get("before", 0) - event.get("after", 0))
            return "cut", event["type"].removeprefix("context."), 0, 0, 0, 0, 0, 0, saved
    return None
