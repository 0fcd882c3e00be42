import contextlib
import json
import zlib

import apsw

from mendcode.store import Store
from mendcode.store.migrations import MIGRATIONS
from mendcode.system.data_directory import APPLICATION_ID

DAY = 86_400_000


def answer(tokens, **more):
    return {"model": "lab/m", "blocks": [], "usage": {"inputTokens": tokens, "outputTokens": 1, **more}}


def test_the_usage_in_a_format_3_store_is_backfilled(tmp_path):
    rows = [
        (1, "assistant.message", DAY, json.dumps(answer(100, costUsd=0.5, cacheReadTokens=40))),
        (1, "assistant.message", DAY, zlib.compress(json.dumps(answer(200, costUsd=0.25)).encode())),
        (1, "assistant.message", DAY, json.dumps({"model": "lab/m", "blocks": [], "usage": {}})),
        (1, "assistant.message", DAY, b"damaged"),
        (1, "turn.finished", DAY, json.dumps(answer(300))),
        (1, "usage.added", 9 * DAY, json.dumps({"usage": {"inputTokens": 7, "outputTokens": 2}})),
        (2, "assistant.message", DAY, json.dumps(answer(1000))),
    ]
    with contextlib.closing(apsw.Connection(str(path := tmp_path / "mendcode.db"))) as old:
        old.execute(f"{''.join(MIGRATIONS[:3])} PRAGMA user_version = 3; PRAGMA application_id = {APPLICATION_ID}")
        old.execute("INSERT INTO sessions VALUES (1, 'kept', '/shop', 'Kept', '{}', 0, 0, NULL, 0, 6, 0, 0, 0)")
        old.execute("INSERT INTO sessions VALUES (2, 'gone', '', '', '{}', 0, 0, NULL, 0, 7, 0, 1, 0)")
        for seq, (session, *event) in enumerate(rows, 1):
            old.execute("INSERT INTO events (id, type, at, body) VALUES (?, ?, ?, ?)", ((session << 32) + seq, *event))
    with contextlib.closing(Store(path)) as store:
        assert sorted(line[1:] for line in store.ledger.lines(0, None)) == [
            ("", "model", "lab/m", 1, 1000, 1, 0, 0, 0, 1, 0),
            ("/shop", "model", "lab/m", 2, 300, 2, 40, 0, 0.75, 0, 0),
            ("/shop", "model", "unknown", 1, 7, 2, 0, 0, 0, 1, 0),
        ]
        assert [line.name for line in store.ledger.lines(5 * DAY, None)] == ["unknown"]
        list(store.events.purge())
        heir = store.sessions.create("/", "").key
        assert heir == 2 and store.ledger.spent(heir) == (0, 0, 0)


def test_what_was_spent_outlives_a_rewind_and_a_deletion_and_is_not_forked(tmp_path):
    with contextlib.closing(Store(tmp_path / "mendcode.db")) as store:
        parent, child = (store.sessions.create("/", "") for _ in range(2))
        store.sessions.adopt(parent.key, child.key)
        for record, tokens in (parent, 9), (child, 99):
            store.events.append(record.key, {"type": "assistant.message", **answer(tokens, costUsd=1)})
        fork = store.sessions.fork(parent, 1)
        store.events.append(parent.key, {"type": "session.rewound", "to": 0, "text": "Undone"})
        assert [store.ledger.spent(each.key)[0] for each in (parent, child, fork)] == [110, 100, 0]
        store.sessions.mark_deleted(child.key)
        assert store.ledger.spent(parent.key) == (110, 2, 0)
        store.sessions.mark_deleted(parent.key)
        assert [(line.cwd, line.cost) for line in store.ledger.lines(0, None)] == [("", 2)]
