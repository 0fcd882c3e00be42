"""The daemon as any client meets it."""

import json
import os
import signal
import socket
import stat

import pytest

from support.exchange import Reply
from support.product import eventually, is_alive
from support.rpc import Rpc, RpcFailure


def failure(client, method, **params):
    with pytest.raises(RpcFailure) as caught:
        client.call(method, **params)
    return caught.value


def test_start_status_restart_and_stop(product):
    assert product.json("daemon", "status", status=1) == {"pid": None}
    state = product.json("daemon", "start")
    assert state["keepAlive"] == {"running": 0, "standing": 0}
    assert stat.S_IMODE(os.stat(state["socket"]).st_mode) == 0o600
    assert product.daemon()["pid"] == product.json("daemon", "status")["pid"] == state["pid"]
    second = product.json("daemon", "restart")["pid"]
    assert second != state["pid"] and eventually(lambda: not is_alive(state["pid"]))
    assert product.json("daemon", "stop") == {"stopped": True} and not os.path.exists(state["socket"])
    assert product.json("daemon", "stop") == {"stopped": False}


def test_daemons_started_at_once_become_one(product):
    starts = [product.start("daemon", "start", "--format", "json") for _ in range(3)]
    assert len({json.loads(process.communicate()[0])["pid"] for process in starts}) == 1


def test_stop_interrupts_turns_and_ends_a_daemon_that_does_not_answer(product, server):
    server.script(Reply("so far", hold=server.gate()))
    product.daemon()
    client = product.connect()
    session = product.prompt(client)
    client.until("text.delta")
    assert product.json("daemon", "status")["keepAlive"]["running"] == 1
    product.cli("daemon", "stop")
    assert client.until("turn.finished")["status"] == "interrupted" == product.events(session)[-1]["status"]

    state = product.daemon()
    os.unlink(state["socket"])
    product.cli("daemon", "stop")
    assert eventually(lambda: not is_alive(state["pid"]))


def test_a_stale_note_never_gets_a_stranger_killed(product):
    bystander = product.start("run", "-", stdin=-1)
    note = {"pid": bystander.pid, "host": socket.gethostname(), "socket": str(product.data / "gone.sock")}
    (product.data / "daemon.lock").write_text(json.dumps(note))
    assert product.json("daemon", "stop") == {"stopped": False} and bystander.poll() is None


def test_a_long_data_path_gets_a_short_private_socket(product):
    deep = product.root / ("d" * 100) / "data"
    state = product.json("daemon", "start", "--dir", deep)
    assert len(state["socket"]) < 100 and stat.S_IMODE(os.stat(os.path.dirname(state["socket"])).st_mode) == 0o700
    assert product.json("daemon", "status", "--dir", deep)["pid"] == state["pid"]
    product.cli("daemon", "stop", "--dir", deep)


@pytest.mark.interop
def test_an_explicit_socket_the_foreground_and_start_up_errors(product):
    assert "Cannot listen on" in product.cli("daemon", "start", "--socket", "absent/s", status=1).stderr
    assert "No daemon listens" in product.cli("run", "go", "--socket", "s", status=1).stderr
    daemon = product.start("daemon", "start", "--foreground", "--socket", "s")
    assert "Listening" in daemon.stdout.readline()
    assert product.run("go", "--socket", "s", "--dir", product.root / "unused")["text"] == "Done."
    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait() == 0 and not (product.project / "s").exists()
    product.run("go", "--process", "daemon")
    assert product.json("daemon", "status")["lifetime"] == "resident"


def test_another_user_is_turned_away(product, missing):
    if os.getuid():
        missing("root, to act as another user,")
    product.daemon()
    os.chmod(product.data / "daemon.sock", 0o777)
    os.chmod(product.data, 0o777)
    folder = os.open(product.data, os.O_RDONLY)
    with socket.socket(socket.AF_UNIX) as stranger:
        os.seteuid(65534)
        try:
            stranger.connect(f"/proc/self/fd/{folder}/daemon.sock")
        finally:
            os.seteuid(0)
            os.close(folder)
        stranger.settimeout(30)
        assert stranger.recv(1) == b""
    assert "another user" in (product.data / "logs/daemon.log").read_text()


def test_the_handshake(product):
    state = product.json("daemon", "start")
    client = product.connect(hello=False)
    assert failure(client, "session.list").kind == "handshake"
    assert failure(client, "hello", protocol=99).kind == "protocol"
    assert client.call("daemon.status")["pid"] == state["pid"]
    assert client.call("hello", protocol=1)["build"] == state["build"]
    assert client.call("session.list") == []


BAD_LINES = [
    (b"not json", -32700),
    (b'"\xff\xfe"', -32700),
    (b"[" * 100_000, -32700),
    (b'{"id": ' + b"9" * 5000 + b"}", -32700),
    (b"[]", -32600),
    (b'{"id": 1, "method": "session.list", "params": {"cwd": [' + b"[]," * 1_000_000 + b"[]]}}", -32600),
    (b'{"id": {}, "method": "hello"}', -32600),
    (b'{"id": 1}', -32600),
    (b"x" * (33 << 20), -32600),
    (b'{"id": 1, "method": "nope\\ud800"}', -32601),
    (b'{"id": 1, "method": "session.list", "params": [1]}', -32602),
    (b'{"id": 1, "method": "session.list", "params": {"limit": "1"}}', -32602),
    (b'{"id": 1, "method": "session.list", "params": {"limit": 99999999999999999999}}', -32602),
    (b'{"id": 1, "method": "session.list", "params": {"\\ud800": 1}}', -32602),
    (b'{"id": 1, "method": "session.create", "params": {"cwd": "relative"}}', -32602),
    (b'{"id": 1, "method": "session.create", "params": {"cwd": "/a\\u0000"}}', -32602),
    (b'{"id": 1, "method": "session.create", "params": {"cwd": "/", "clientRequestId": 5}}', -32602),
    (b'{"id": 1, "method": "session.prompt", "params": {"cwd": "/", "text": " "}}', -32602),
    (b'{"id": 1, "method": "session.prompt", "params": {"cwd": "/", "text": "x", "environment": {"a=": ""}}}', -32602),
    (b'{"id": 1, "method": "session.get", "params": {"session": "\\ud800\\u0000abc"}}', -32000),
    (b'{"id": 1, "method": "blob.read", "params": {"blob": "zz"}}', -32000),
]


def test_a_bad_line_gets_an_error_and_harms_nobody(product, server):
    server.script(Reply("calm", hold=(gate := server.gate())))
    product.daemon()
    other, rude = product.connect(), product.connect()
    product.prompt(other)
    for line, code in BAD_LINES:
        rude.socket.sendall(line + b"\n")
        assert rude.read()["error"]["code"] == code, line[:90]
    assert len(rude.call("session.list")) == 1
    rude.socket.sendall(b'{"id": 1, "method": "sess')
    rude.close()
    gate.set()
    assert other.until("turn.finished")["status"] == "completed"
    assert not (product.data / "logs").exists()


def test_long_lines_pass_and_a_half_closed_client_gets_its_answers(product, server):
    product.daemon()
    client = product.connect()
    product.prompt(client, text := '[{"long\\",\u2028' * 100_000)
    assert client.until("user.message")["text"] == text
    product.prompt(client, "short\u2028", session=client.events[0]["session"])
    client.until("turn.finished"), client.until("turn.finished")
    assert "short\u2028" in [
        e.get("text") for e in client.call("session.events", session=client.events[0]["session"])["events"]
    ]
    script = product.connect()
    ids = [script.send("session.list") for _ in range(100)]
    script.socket.shutdown(socket.SHUT_WR)
    assert [script.read()["id"] for _ in ids] == ids


def test_a_stalled_client_is_told_to_resync_and_slows_no_turn(product, server):
    product.configure(autoCompact=False, tierOverrides={"repeats": False})
    server.script(*[Reply("x" * 1_000_000, [("read", {"path": "."})], chunk=50_000)] * 4)
    product.daemon()
    stalled, keen = product.connect(), product.connect()
    session = keen.call("session.create", cwd=str(product.project))["id"]
    stalled.call("session.subscribe", session=session)
    keen.call("session.prompt", session=session, text="go", environment=product.environment)
    eventually(lambda: keen.call("session.get", session=session)["state"] == "idle")

    while not stalled.resyncs:
        stalled.read()
    last = stalled.call("session.subscribe", session=session, after=stalled.resyncs[0]["after"])["lastSeq"]
    assert [event["seq"] for event in stalled.events if "seq" in event] == list(range(1, last + 1))


def test_clients_that_leave_and_sessions_that_idle_are_let_go(product):
    product.configure(daemon={"unloadAfterSeconds": 0})
    product.daemon()
    watcher, client = product.connect(), product.connect()
    session = product.prompt(client, session=product.follow_new(client))
    client.until("turn.finished")
    for _ in range(30):
        Rpc(str(product.data / "daemon.sock")).close()
    assert eventually(lambda: watcher.call("daemon.status")["clients"] == 1)
    assert watcher.call("daemon.status")["loadedSessions"] == 1
    client.close()
    assert eventually(lambda: watcher.call("daemon.status")["loadedSessions"] == 0)
    assert product.run("again", "--session", session)["text"] == "Done."


def test_a_prompt_that_follows_misses_no_live_event_and_repeats_none(product, client):
    sent = {"text": "go", "follow": True, "clientRequestId": "one", **product.place}
    accepted = client.call("session.prompt", **sent)
    client.until("turn.finished")
    later = product.connect()
    assert later.call("session.prompt", **sent) == accepted and not later.events
    for each in (client, later):
        each.call("session.subscribe", session=accepted["session"], after=accepted["after"], unlessFollowed=True)
        assert [event["type"] for event in each.events].count("turn.finished") == 1
    assert "text.delta" in [event["type"] for event in client.events]
