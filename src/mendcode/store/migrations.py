"""The schema, as numbered steps. A released step never changes; format N is the first N applied."""

import zlib


def inflated(body: str | bytes) -> str | None:
    """An event's JSON, for steps that read it. A damaged one must not keep the rest from opening."""
    try:
        return body if isinstance(body, str) else zlib.decompress(body).decode()
    except (zlib.error, ValueError):
        return None


MIGRATIONS = [
    """
    CREATE TABLE sessions (
        key INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        cwd TEXT NOT NULL,
        title TEXT NOT NULL,
        options TEXT NOT NULL,
        created INTEGER NOT NULL,
        updated INTEGER NOT NULL,
        parent INTEGER,               -- a fork reads its parent's events up to fork_seq
        fork_seq INTEGER NOT NULL,
        last_seq INTEGER NOT NULL,
        unsettled INTEGER NOT NULL DEFAULT 0,
        deleted INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

    -- The id is (session key << 32) + seq, so a page is one range of the table itself.
    CREATE TABLE events (id INTEGER PRIMARY KEY, type TEXT NOT NULL, at INTEGER NOT NULL, body NOT NULL, text_blob);

    CREATE TABLE blobs (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, compressed INTEGER NOT NULL, data BLOB);
    CREATE TABLE blob_uses (event INTEGER, blob INTEGER, PRIMARY KEY (event, blob)) WITHOUT ROWID;
    CREATE INDEX blob_uses_by_blob ON blob_uses (blob);

    CREATE VIRTUAL TABLE search USING fts5 (
        text, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2'
    );

    CREATE TABLE receipts (id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, result TEXT) WITHOUT ROWID;
    """,
    """
    -- The title came from a command that the user ran, and the first prompt replaces it.
    ALTER TABLE sessions ADD COLUMN title_is_interim INTEGER NOT NULL DEFAULT 0;

    -- The value is last, so that reading the other columns never walks its pages.
    CREATE TABLE shelves (
        position INTEGER PRIMARY KEY,
        project TEXT NOT NULL,
        shelf TEXT NOT NULL,
        id TEXT NOT NULL,             -- a hash of the value
        at INTEGER NOT NULL,
        value TEXT NOT NULL,
        UNIQUE (project, shelf, id)
    );
    """,
    """
    CREATE INDEX rewinds ON events (id) WHERE type = 'session.rewound';
    """,
    """
    -- The session whose caps this one's spending counts against.
    ALTER TABLE sessions ADD COLUMN child_of INTEGER;
    CREATE INDEX children ON sessions (child_of) WHERE child_of IS NOT NULL;

    -- Sums over the log, by quarter of an hour, so that they add up to days in any time zone. Session 0 is none.
    CREATE TABLE ledger (
        session INTEGER, quarter INTEGER, kind TEXT, name TEXT,
        count, input, output, cache_read, cache_write, cost, unpriced, saved,
        PRIMARY KEY (session, quarter, kind, name)
    ) WITHOUT ROWID;
    INSERT INTO ledger
    SELECT coalesce((SELECT key FROM sessions WHERE key = logged.id >> 32 AND NOT deleted), 0),
           at / 900000, 'model', coalesce(json ->> 'model', 'unknown'), count(*),
           sum(coalesce(json ->> '$.usage.inputTokens', 0)), sum(coalesce(json ->> '$.usage.outputTokens', 0)),
           sum(coalesce(json ->> '$.usage.cacheReadTokens', 0)), sum(coalesce(json ->> '$.usage.cacheWriteTokens', 0)),
           total(json ->> '$.usage.costUsd'), sum(json ->> '$.usage.costUsd' IS NULL), 0
    FROM (
        SELECT id, at, inflated(body) AS json FROM events WHERE type IN ('assistant.message', 'usage.added')
        LIMIT -1 OFFSET 0  -- keeps SQLite from inflating a body again for each use of `json`
    ) logged
    WHERE iif(json_valid(json), json ->> '$.usage.inputTokens', 0) GROUP BY 1, 2, 4;

    -- Work that the next daemon takes up.
    CREATE TABLE standing (session INTEGER, feature TEXT, caller TEXT, PRIMARY KEY (session, feature)) WITHOUT ROWID;
    """,
    """
    ALTER TABLE sessions ADD COLUMN marks TEXT NOT NULL DEFAULT '{}';
    """,
    """
    -- The session that a result tells of, so that deleting it takes the result too.
    ALTER TABLE receipts ADD COLUMN session INTEGER;
    UPDATE receipts SET session = (
        SELECT key FROM sessions s WHERE s.id = coalesce(result ->> '$.session', result ->> '$.id') AND NOT deleted
    );
    CREATE INDEX receipts_by_session ON receipts (session) WHERE session IS NOT NULL;
    """,
]
