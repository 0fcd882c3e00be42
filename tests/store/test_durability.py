"""Crashes, full disks and databases that must not be written to."""

import contextlib
import json
import os
import random
import resource
import signal
import sqlite3
import time

import pytest

from support.exchange import Reply, call
from support.product import eventually


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def change_database(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


@pytest.mark.parametrize("seed", range(4))
def test_after_kill_9_every_event_is_there_and_the_session_goes_on(product, server, seed):
    chance = random.Random(seed)
    server.fallback = Reply("working", [("read", {"path": "."}), ("shell", {"command": "echo hi"})], "thinking")
    process = product.start("run", "go", "-d", "--format", "json", "--model", "messages/m")
    seen = [json.loads(process.stdout.readline()) for _ in range(chance.randint(2, 60))]
    time.sleep(chance.random() / 200)
    process.kill()
    seen += [json.loads(line) for line in process.stdout if line.endswith("\n")]
    session = seen[0]["session"]

    stored = [event | {"session": session} for event in product.events(session)]
    assert [event for event in seen if "seq" in event and event not in stored] == []
    assert (stored[-1]["type"], stored[-1]["status"]) == ("turn.finished", "interrupted")
    assert product.json("session", "list")[0]["state"] == "idle"
    server.fallback = "Back."
    assert product.run("again", "--continue")["text"] == "Back."


def test_a_crash_closes_open_requests_and_keeps_queued_text(product, server):
    server.script(call("shell", command="touch f"))
    pid, client = product.daemon()["pid"], product.connect()
    session = product.prompt(client)
    client.until("request.opened")
    client.call("session.prompt", session=session, text="typed meanwhile")
    os.kill(pid, signal.SIGKILL)
    assert (product.data / "daemon.sock").exists()
    product.cli("daemon", "status", status=1)
    events = product.events(session)
    assert [event["type"] for event in events[-5:]] == [
        "input.queued",
        "request.closed",
        "tool.finished",
        "input.dropped",
        "turn.finished",
    ]
    shown = product.cli("session", "show", session).stdout
    assert all(text in shown for text in ("typed meanwhile", "was not sent", "approval asked: touch", "✗ shell touch"))
    assert product.daemon()["pid"] != pid


def test_a_client_is_told_when_its_daemon_dies(product, server):
    server.script(Reply("x", hold=server.gate()))
    pid = product.daemon()["pid"]
    process = product.start("run", "go", "--format", "json")
    eventually(lambda: server.requests)
    os.kill(pid, signal.SIGKILL)
    result = json.loads(process.communicate()[0].splitlines()[-1])
    assert (process.returncode, result["status"], result["errorKind"]) == (1, "failed", "connection_lost")


def test_when_nothing_more_can_be_written_the_error_is_clear_and_nothing_is_lost(product, server):
    session = product.run("first")["session"]
    before = product.events(session)
    noise = random.Random(0).randbytes(400_000).hex()
    server.script(call("read", path="."), Reply(noise, chunk=100_000))

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    result = product.run("second", "--continue", status=1, preexec_fn=limit_files)
    assert "full" in result["error"] and "Everything saved so far is intact" in result["error"]
    after = product.events(session)
    assert after[: len(before)] == before and "tool.finished" in [event["type"] for event in after]
    assert after[-1]["type"] == "turn.finished"
    assert product.run("third", "--continue")["text"] == "Done."


@pytest.mark.parametrize(
    "damage", [lambda data: b"garbage" * 999, lambda data: data[:100] + b"\xff" * 4000 + data[4100:]]
)
def test_a_corrupt_database_is_set_aside_whole(product, damage):
    product.run()
    path = product.data / "mendcode.db"
    path.write_bytes(damaged := damage(path.read_bytes()))
    said = product.run()["stderr"]
    [kept] = product.data.glob("mendcode.db.corrupt-????????-??????-????")
    assert str(kept) in said and kept.read_bytes() == damaged
    assert len(product.json("session", "list")) == 1


def test_damage_deep_in_the_file_is_reported_and_not_written_over(product):
    session = product.run()["session"]
    path = product.data / "mendcode.db"
    with contextlib.closing(sqlite3.connect(path)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'events'")
    data = bytearray(path.read_bytes())
    data[(page - 1) * 4096 : page * 4096] = b"\xff" * 4096
    path.write_bytes(data)
    for command in (["session", "show", session], ["run", "go"], ["storage", "--compact", "--offline"]):
        assert "is damaged" in product.cli(*command, status=1).stderr
    assert "is damaged" in product.cli("doctor", status=1).stdout
    assert path.read_bytes() == data


def test_a_damaged_event_is_reported(product):
    session = product.run()["session"]
    change_database(product.data / "mendcode.db", "UPDATE events SET body = '{\"a' WHERE type = 'user.message'")
    assert "an event is unreadable" in product.cli("session", "show", session, status=1).stderr


def test_a_newer_database_is_left_alone(product):
    product.run()
    change_database(product.data / "mendcode.db", "PRAGMA user_version = 99")
    before = (product.data / "mendcode.db").read_bytes()
    for command in (["run", "go"], ["daemon", "start"], ["storage", "--compact", "--offline"]):
        assert "newer mendcode (format 99" in product.cli(*command, status=1).stderr
    assert (product.data / "mendcode.db").read_bytes() == before


@pytest.mark.parametrize("name", ["state.sqlite", "mendcode.db", "mendd.lock"])
def test_another_programs_directory_is_not_touched(product, name):
    change_database(product.data / name, "CREATE TABLE theirs (x)" * ("lock" not in name))
    before = contents(product.data)
    for command in (
        ["run", "go"],
        ["session", "list"],
        ["daemon", "start"],
        ["tier", "full"],
        ["storage", "--compact", "--offline"],
    ):
        said = product.cli(*command, status=1).stderr
        assert "another program's data" in said and "--dir" in said
    assert contents(product.data) == before and len(list(product.data.iterdir())) == len(before)


def test_only_finished_messages_are_stored(product, server):
    def bytes_written(text, chunk):
        server.script(Reply(text, chunk=chunk))
        before = (product.data / "mendcode.db-wal").stat().st_size
        product.run("go")
        return (product.data / "mendcode.db-wal").stat().st_size - before

    product.daemon()
    product.run()
    whole, streamed = bytes_written("word " * 1000, 5000), bytes_written("word " * 1000, 1)
    assert 0 < streamed < whole * 1.2 < 300_000


def test_old_conversations_stay_and_old_saved_output_goes(product):
    product.tools(call("shell", command="seq 50000"))
    [folder] = (product.data / "scratch").iterdir()
    os.utime(folder, (1, 1))
    change_database(product.data / "mendcode.db", "UPDATE sessions SET updated = 1, created = 1")
    assert product.run("again", "--continue")["session"] == folder.name and not folder.exists()


def test_compaction_keeps_everything_and_the_old_file(product, server):
    server.script(Reply(random.Random(0).randbytes(300_000).hex(), chunk=100_000))
    large, kept = product.run("large")["session"], product.run("keep this")["session"]
    product.cli("session", "delete", large)
    before, old = product.json("session", "export", kept), (product.data / "mendcode.db").read_bytes()
    assert product.json("storage")["reclaimableBytes"] > 200_000

    product.daemon()
    assert "daemon stop" in product.cli("storage", "--compact", "--offline", status=1).stderr
    product.cli("daemon", "stop")
    assert "--offline" in product.cli("storage", "--compact", status=2).stderr
    result = product.json("storage", "--compact", "--offline")

    assert result["bytesAfter"] < result["bytesBefore"] / 3
    assert (product.data / result["kept"]).read_bytes() == old
    assert product.json("session", "export", kept) == before
    assert [hit["id"] for hit in product.json("session", "search", "keep")] == [kept]
    product.run("more", "--continue")
    product.cli("tier", "storage_compact", "off")
    assert "is off" in product.cli("storage", "--compact", "--offline", status=1).stderr


def test_the_daemon_never_opens_its_own_database_as_a_file(product):
    (product.project / "innocent").symlink_to(product.data / "mendcode.db")
    results = product.tools([call("read", path="innocent"), call("read", path=str(product.data / "mendcode.db-shm"))])
    assert all("open session database" in result for result in results)


def test_deleted_words_leave_the_disk(product):
    product.daemon()
    product.run("keep")
    session = product.run("forget xylophonequartz", "--request-id", "first")["session"]
    product.connect().call("session.rename", session=session[:8], title="a xylophonequartz", clientRequestId="second")
    product.cli("session", "delete", session)
    repeated = product.run("forget xylophonequartz", "--request-id", "first", status=1)
    assert "was carried out, and its session has since been deleted" in repeated["error"]
    assert not any(b"lophonequartz" in content for content in contents(product.data).values())
