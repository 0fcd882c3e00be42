import os
import re
import signal
import sqlite3
import subprocess
import sys

import pytest

from support.exchange import Reply, call

WORDS = ["zebrafinch", "quokkaword", "attachedaxolotl", "spilledlemur", "snapshotibex", "loggedokapi"]


def fill(product):
    product.write("tracked.txt", "snapshotibex")
    attached = product.write("../attached.txt", "attachedaxolotl")
    product.server.fallback = "quokkaword"
    flood = call("shell", command="yes spilledlemur | head -9000; rm tracked.txt")
    [result] = product.tools(flood, flags=("zebrafinch", "-d", "--file", attached))
    return product.last_run["session"], re.search(r" in (\S+)]", result)[1]


def in_the_clear(product):
    return [word for word in (*WORDS, str(product.project)) if word in product.stored()]


def test_switching_on_leaves_no_plain_text_and_everything_still_works(product, server):
    session, saved = fill(product)
    product.cli("storage", "--compact", "--offline")
    (product.data / "logs").mkdir(exist_ok=True), (product.data / "logs/daemon.log").write_text("loggedokapi")
    assert {"zebrafinch", "spilledlemur", "loggedokapi"} <= set(in_the_clear(product))
    product.daemon()
    watcher, before = product.connect(), product.json("session", "export", session)
    assert "Back up" in product.cli("privacy", "on").stdout and in_the_clear(product) == []
    with pytest.raises(sqlite3.DatabaseError):
        sqlite3.connect(f"file:{product.data}/mendcode.db?immutable=1", uri=True).execute("SELECT * FROM events")
    assert product.json("session", "export", session) == before
    assert [hit["id"] for hit in watcher.call("session.search", query="quokka")] == [session]
    product.cli("session", "undo", session, "--files")
    assert product.read("tracked.txt") == b"snapshotibex"

    def read_new(request):
        return call("read", path=re.search(r" in (\S+)]", request.results[-1])[1], offset=9000)

    server.script(call("read", path=saved, limit=1), call("shell", command="yes spilledlemur | head -9000"), read_new)
    product.run("go on", "-d", "--session", session)
    old, told, new = server.requests[-1].results[-3:]
    assert old.startswith("1\tspilledlemur") and "only the read tool" in told and new == "9000\tspilledlemur"
    os.kill(product.daemon_pid(), signal.SIGKILL)
    assert in_the_clear(product) == []

    assert product.json("privacy", "off")["state"] == "off"
    assert sqlite3.connect(product.data / "mendcode.db").execute("SELECT count(*) FROM events").fetchone()[0] > 10
    assert {path.read_text()[:12] for path in product.data.glob("scratch/*/*")} == {"spilledlemur"}
    [kept] = product.data.glob("mendcode.db.before-compact-*")
    assert sqlite3.connect(kept).execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_missing_or_wrong_key_is_named_and_nothing_is_changed(product, client):
    client.call("privacy.set", on=True)
    session = product.run("zebrafinch")["session"]
    os.kill(product.daemon_pid(), signal.SIGKILL)  # the latest events are only in the log beside the database
    key = product.data / "keys/privacy.key"
    right, files = key.read_bytes(), [product.data / "mendcode.db", product.data / "mendcode.db-wal"]
    before = [path.read_bytes() for path in files]
    key.unlink()
    for command in (["run", "go"], ["privacy", "on"], ["privacy", "off"], ["privacy", "status"], ["daemon", "start"]):
        done = product.cli(*command, status=1)
        assert f"{key} is missing" in done.stdout + done.stderr and not key.exists()
    key.write_bytes(os.urandom(32))
    assert "is not its key" in product.cli("session", "list", status=1).stderr
    assert [path.read_bytes() for path in files] == before and not list(product.data.glob("*corrupt*"))
    key.write_bytes(right), (product.data / "privacy").unlink()
    product.cli("storage", "--compact", "--offline")
    assert "zebrafinch" in product.cli("session", "show", session).stdout and in_the_clear(product) == []
    assert product.json("privacy")["state"] == "on"


def test_it_waits_for_running_work_and_then_logs_no_message(product, server, client):
    server.script(Reply("a", hold=(gate := server.gate())))
    product.prompt(client)
    assert "running" in str(client.refusal("privacy.set", on=True)) and not client.call("privacy.status")["on"]
    gate.set(), client.until("turn.finished"), client.call("privacy.set", on=True)
    script = """import logging, pathlib, sys
from mendcode.daemon import logs
logs.start_logging(logs.DataDirectory(pathlib.Path(sys.argv[1])), logs.Secrets(), verbose=False)
try: int(sys.argv[2])
except ValueError: logging.exception("failed on %s", sys.argv[2])"""
    subprocess.run([sys.executable, "-c", script, product.data, "loggedokapi"], env=product.environment, check=True)
    assert "ValueError" in (product.data / "logs/daemon.log").read_text() and in_the_clear(product) == []


KILLED_AT_EVERY_STEP = """
import asyncio, itertools, os, shutil, signal, sys
from pathlib import Path
import apsw
from cryptography.hazmat.primitives.ciphers import aead
from mendcode.daemon.services import Catalog, DataDirectory, Secrets, Services
from mendcode.store import privacy

async def serve(root, on=None):
    services = Services(DataDirectory(root), catalog, Secrets())
    assert not await services.finish_privacy_switch()
    if on is not None:
        await services.switch_privacy(on=on)
    await services.close()

def die_at(step):
    steps = itertools.count()
    def count(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(lambda name, _: count() if name in ("os.rename", "os.link", "os.remove", "os.rmdir") else None)
    fsync = os.fsync
    os.fsync = lambda descriptor: (count(), fsync(descriptor))
    # And in the middle of SQLite's own work.
    def watch(connection):
        arm = lambda sql: sql.startswith("VACUUM") and connection.set_progress_handler(count, 1200)
        connection.set_exec_trace(lambda _, sql, __: arm(sql) or True)
    apsw.connection_hooks.append(watch)

def forked(work):
    if not (child := os.fork()):
        work()
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

source, on, catalog = Path(sys.argv[1]), sys.argv[2] == "on", Catalog.read()
for step in itertools.count():
    root = Path(shutil.copytree(source, source.parent / f"killed-{sys.argv[2]}-{step:03}"))
    status = forked(lambda: (die_at(step), asyncio.run(serve(root, on))))
    assert status in (0, -signal.SIGKILL) and forked(lambda: asyncio.run(serve(root))) == 0
    if not status:
        break
"""


@pytest.mark.interop
def test_switching_survives_a_kill_at_every_step(product):
    from mendcode.store import Store
    from mendcode.system import privacy, sealed

    def contents(root):
        store, [saved] = Store(root / "mendcode.db"), root.glob("scratch/*/*")
        events = store.events.page(store.sessions.spans(1), limit=500), store.search.best_hits("quokkaword")
        store.close()
        with saved.open("rb") as file:
            return events, b"".join(sealed.contents(root, file)) if store.database.key else file.read()

    fill(product)
    source, whole = product.data, contents(product.data)
    for wish in ("on", "off"):
        subprocess.run([sys.executable, "-c", KILLED_AT_EVERY_STEP, source, wish], env=product.environment, check=True)
        *killed, source = sorted(product.root.glob(f"killed-{wish}-*"))
        assert len(killed) > 10 and {privacy.state_of(root) for root in killed} == {"on", "off"}
        for product.data in (*killed, source):
            assert contents(product.data) == whole and not list(product.data.rglob("*.switching*"))
            assert bool(in_the_clear(product)) == (privacy.state_of(product.data) == "off")


def test_a_write_that_the_disk_cuts_short_leaves_a_saved_output_readable(tmp_path):
    script = """import pathlib, resource, sys
from mendcode.system import encrypted, privacy, sealed
data = pathlib.Path(sys.argv[1])
encrypted.make_key(encrypted.key_path(data, "privacy")), privacy.set_state(data, "on")
sealed.append(data, data / "out", b"one ")
resource.setrlimit(resource.RLIMIT_FSIZE, (200, -1))
try: sealed.append(data, data / "out", bytes(500))
except OSError: sealed.append(data, data / "out", b"two")
print(b"".join(sealed.contents(data, open(data / "out", "rb"))).decode())"""
    done = subprocess.run([sys.executable, "-B", "-c", script, tmp_path], env={}, capture_output=True)
    assert done.stdout == b"one two\n"
