import contextlib
import gzip
import random
from pathlib import Path

import apsw
import pytest

from mendcode.store import Store, database
from mendcode.system.errors import UserError
from mendcode.system.lock import DirectoryLock


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(Store(tmp_path / "mendcode.db")) as opened:
        yield opened


def walk(store, key, chance, newest):
    events, spans, bounds = [], store.sessions.spans(key), {}
    while page := store.events.page(spans, limit=chance.randint(1, 9), newest=newest, **bounds):
        events = page + events if newest else events + page
        bounds = {"before": page[0]["seq"]} if newest else {"after": page[-1]["seq"]}
    return events


def count(store, table):
    return store.database.value(f"SELECT count(*) FROM {table}")


@pytest.mark.parametrize("seed", range(6))
def test_paging_agrees_with_a_plain_list_through_any_forks_and_deletions(store, seed):
    chance, expected = random.Random(seed), {}
    for step in range(250):
        name, action = chance.choice(list(expected) or [None]), chance.random()
        if name is None or action < 0.03:
            expected[store.sessions.create("/", "").id] = []
        elif action < 0.15:
            at = chance.randint(0, len(expected[name]))
            expected[store.sessions.fork(store.sessions.find(name), at).id] = expected[name][:at]
        elif action < 0.22:
            store.sessions.mark_deleted(store.sessions.find(name).key)
            list(store.events.purge())
            del expected[name]
        else:
            text = chance.choice([f"short {step}", "medium " * 100, "long shared " * 500])
            expected[name].append(
                store.events.append(store.sessions.find(name).key, {"type": "user.message", "text": text})
            )
    for name, events in expected.items():
        key = store.sessions.find(name).key
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        assert walk(store, key, chance, False) == walk(store, key, chance, True) == events
        store.sessions.mark_deleted(key)
    list(store.events.purge())
    assert [count(store, table) for table in ("sessions", "events", "blobs", "blob_uses")] == [0] * 4
    assert store.search.best_hits("short") == []


def test_the_work_for_a_page_does_not_grow_with_the_log(store):
    def steps_for_a_page():
        steps = []
        store.database._connection.set_progress_handler(lambda: bool(steps.append(1)), 1)
        assert len(store.events.page(store.sessions.spans(key), before=total // 2, limit=20, newest=True)) == 20
        store.database._connection.set_progress_handler(None)
        return len(steps)

    key, work = store.sessions.create("/", "").key, []
    for total in (100, 3000):
        while store.events.append(key, {"type": "notice"})["seq"] < total:
            pass
        steps_for_a_page()  # the first use also prepares the statements
        work.append(steps_for_a_page())
    assert work[0] == work[1] > 0


def test_large_text_is_stored_once_and_a_fork_copies_nothing(store):
    text = random.Random(0).randbytes(50_000).hex()
    for _ in range(3):
        record = store.sessions.create("/", "")
        store.events.append(record.key, {"type": "tool.finished", "text": text})
    store.sessions.fork(record, 1)
    assert (count(store, "blobs"), count(store, "events")) == (1, 3)
    assert store.database.value("SELECT length(data) FROM blobs") < len(text) * 0.6


def test_migrations_run_in_order_and_a_failed_one_changes_nothing(tmp_path, monkeypatch):
    path = tmp_path / "mendcode.db"
    with contextlib.closing(Store(path)) as store:
        session = store.sessions.create("/", "kept").id
    current = len(database.MIGRATIONS)
    later = [*database.MIGRATIONS, "CREATE TABLE added (x)"]
    monkeypatch.setattr(database, "MIGRATIONS", [*later, "DELETE FROM sessions; SELECT * FROM absent"])
    with pytest.raises(apsw.SQLError):
        Store(path)
    monkeypatch.setattr(database, "MIGRATIONS", later)
    with contextlib.closing(Store(path)) as store:
        assert store.database.value("PRAGMA user_version") == current + 1
        assert (store.sessions.find(session).title, count(store, "added")) == ("kept", 0)


def test_a_receipt_of_format_5_goes_with_its_session(tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(database, "MIGRATIONS", database.MIGRATIONS[:5])
        with contextlib.closing(Store(path := tmp_path / "mendcode.db")) as store:
            store.receipts.begin("cut off", "f")
            session = store.sessions.create("/", "")
            store.database.rows("INSERT INTO receipts VALUES ('r', 'f', json_object('session', ?))", (session.id,))
    with contextlib.closing(Store(path)) as store:
        assert store.receipts.find("r").result == {"session": session.id}
        store.sessions.mark_deleted(session.key)
        assert (store.receipts.find("r"), store.receipts.find("cut off")) == (("", False, None), ("f", False, None))


def test_a_database_that_format_1_code_wrote_opens_whole(tmp_path):
    (path := tmp_path / "mendcode.db").write_bytes(
        gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes())
    )

    def contents(connection):
        columns = "key, id, cwd, title, options, created, updated, parent, fork_seq, last_seq"
        tables = [f"* FROM {table}" for table in ("events", "blobs", "blob_uses")]
        tables.append("id, fingerprint, result FROM receipts")
        return [connection.execute(f"SELECT {what}").fetchall() for what in (f"{columns} FROM sessions", *tables)]

    with contextlib.closing(apsw.Connection(str(path))) as old:
        before = contents(old)
        assert old.execute("PRAGMA user_version").get == 1 and all(before)
    with contextlib.closing(Store(path)) as store, store.database.reader() as new:
        assert new.execute("PRAGMA user_version").get == len(database.MIGRATIONS) and not store.database.faults()
        assert contents(new) == before and store.search.best_hits("ferns")
        fork = next(record for record in store.sessions.newest() if record.parent)
        events = store.events.page(store.sessions.spans(fork.key), limit=9)
        assert (fork.forked_at, events[-1]["text"]) == (3, "long " * 1000)
        store.events.append(fork.key, {"type": "user.message", "text": "more"})
        assert store.sessions.find(fork.id).title == "Water the ferns"
        store.shelves.add("/project", "history", {"text": "x"}, None)


def test_on_a_shared_file_system_there_is_no_wal_and_another_hosts_lock_counts(store, tmp_path, monkeypatch):
    assert store.database.value("PRAGMA journal_mode") == "wal"
    for module in ("store.database", "system.lock"):
        monkeypatch.setattr(f"mendcode.{module}.on_shared_file_system", lambda _: True)
    with contextlib.closing(Store(tmp_path / "shared.db")) as shared:
        assert shared.database.value("PRAGMA journal_mode") == "delete"
    (tmp_path / "lock").write_text('{"pid": 7, "host": "elsewhere.example", "socket": ""}')
    with pytest.raises(UserError, match=r"process 7 on elsewhere\.example"):
        DirectoryLock(tmp_path / "lock").acquire()


def test_search_ranks_rare_words_and_orders_common_ones_by_age(tmp_path, monkeypatch):
    store = Store(tmp_path / "store.db")
    keys = [store.sessions.create("/", "").key for _ in range(3)]
    for key, text in zip(keys, ("apple apple", "an apple among many other words", "a pear"), strict=True):
        store.events.append(key, {"type": "user.message", "text": text})
    assert store.search.best_hits("app") == [(keys[0], 1), (keys[1], 1)]
    assert store.search.best_hits("a") == [(keys[2], 1)]
    monkeypatch.setattr("mendcode.store.search._MAX_RANKED", 1)
    assert store.search.best_hits("app") == [(keys[1], 1), (keys[0], 1)]
    store.close()
