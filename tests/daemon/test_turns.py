"""Several clients on one session: attaching, queues, interrupts and receipts."""

import contextlib
import json
import signal
import sqlite3

import psutil
import pytest

from support.exchange import APIS, Reply, call
from support.product import eventually
from support.rpc import RpcFailure


def test_a_client_that_attaches_mid_stream_misses_and_repeats_nothing(product, server, client):
    server.script(Reply("12345678abcdefgh", hold=(gate := server.gate())))
    session = product.prompt(client)
    eventually(lambda: client.until("text.delta")["text"].endswith("h"))
    late = product.connect()
    assert late.call("session.subscribe", session=session, after=1)["state"] == "running"
    gate.set()
    client.until("turn.finished"), late.until("turn.finished")
    assert [e for e in late.events if "seq" in e] == [e for e in client.events if e.get("seq", 0) > 1]
    assert [e["text"] for e in late.events if e["type"] == "text.delta"] == ["12345678abcdefgh"]


def test_steering_joins_the_turn_and_a_follow_up_gets_its_own(product, server, client):
    server.script(Reply("looking", call("read", path=".").calls, hold=(gate := server.gate())))
    session = product.prompt(client, "first")
    client.until("text.delta")
    sent = {text: client.call("session.prompt", session=session, text=text) for text in ("later", "never")}
    assert client.call("session.prompt", session=session, text="now", delivery="steer")["queued"]
    assert client.call("session.dequeue", session=session, input=sent["never"]["input"]) == {"text": "never"}
    gate.set()
    assert client.until("turn.finished")["queued"] == 1 and "queued" not in client.until("turn.finished")
    assert [each.prompts for each in server.requests] == [["first"], ["first", "now"], ["first", "now", "later"]]


def test_steering_during_the_last_answer_continues_the_turn(product, server, client):
    server.script(Reply("nearly done", hold=(gate := server.gate())))
    session = product.prompt(client, "first")
    client.until("text.delta")
    steering = product.start("session", "send", session, "also this", "--steer")
    client.until("input.queued")
    gate.set()
    client.until("turn.finished")
    assert server.requests[-1].prompts == ["first", "also this"] and steering.communicate()[0] == "Done.\n"


@pytest.mark.parametrize("api", APIS)
def test_after_any_interrupt_the_history_is_still_sendable(product, server, client, api):
    server.script(Reply("x", hold=server.gate(), reasoning="hmm", chunk=1), lambda _: gate.wait(30) and "late")
    gate = server.gate()
    session = product.prompt(client, "one", flags={"model": f"{api}/m"})
    client.until("text.delta")
    client.call("session.interrupt", session=session)
    assert client.until("assistant.message")["blocks"] == [{"type": "text", "text": "x"}]
    client.until("turn.finished")
    product.prompt(client, "two", session=session)
    eventually(lambda: len(server.requests) == 2)
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted"
    assert product.run("three", "--session", session)["text"] == "Done."
    assert server.requests[2].extends(server.requests[1])


def test_interrupt_can_drop_the_queue(product, server, client):
    server.script(Reply("x", hold=server.gate()))
    session = product.prompt(client)
    client.until("text.delta")
    waiting = product.start("session", "send", session, "queued")
    client.until("input.queued")
    assert product.json("session", "interrupt", session) == {"interrupted": True}
    assert waiting.wait() == 130 and client.until("turn.finished") and len(server.requests) == 1


def test_ctrl_c_on_a_waiting_run_withdraws_only_its_own_message(product, server, client):
    server.script(Reply("x", hold=(gate := server.gate())))
    session = product.prompt(client)
    waiting = product.start("session", "send", session, "queued")
    assert "waits for its turn" in waiting.stderr.readline()
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait() == 130
    gate.set()
    assert client.until("turn.finished")["status"] == "completed" and len(server.requests) == 1


def test_the_model_can_change_in_the_middle_of_a_turn(product, server, client):
    server.script(Reply("x", call("read", path=".").calls, "signed", hold=(gate := server.gate())))
    session = product.prompt(client, flags={"model": "messages/m"})
    client.until("text.delta")
    client.call("session.configure", session=session, options={"model": "gemini/m"})
    gate.set()
    assert client.until("turn.finished")["status"] == "completed"
    assert [request.api for request in server.requests] == ["messages", "gemini"]


def test_many_sessions_run_at_once(product, server, client):
    gate = server.gate()
    server.fallback = lambda request: Reply(f"re {request.prompts[0]}", hold=gate)
    sessions = {product.prompt(client, str(number)): f"re {number}" for number in range(20)}
    eventually(lambda: len(server.requests) == 20)
    gate.set()
    answers = [client.until("assistant.message") for _ in sessions]
    assert {answer["session"]: answer["blocks"][0]["text"] for answer in answers} == sessions


def test_a_request_id_acts_once_even_across_a_restart(product, server):
    first = product.run("go", "--request-id", "r1")
    again = product.run("go", "--request-id", "r1", env={"OTHER_SHELL": "1"})
    assert (again["session"], again["text"], len(server.requests)) == (first["session"], "Done.", 1)
    assert product.run("other", "--request-id", "r1", status=1)["errorKind"] == "conflict"
    forks = {product.cli("session", "fork", first["session"], "--request-id", "r2").stdout for _ in range(2)}
    assert len(forks) == 1 and len(product.json("session", "list")) == 2

    # As a crash between acting and recording the result leaves it.
    with contextlib.closing(sqlite3.connect(product.data / "mendcode.db")) as database, database:
        database.execute("UPDATE receipts SET result = NULL")
    assert product.run("go", "--request-id", "r1", status=1)["errorKind"] == "outcome_unknown"
    assert len(server.requests) == 1


def test_a_refused_request_frees_its_id_and_simultaneous_twins_act_once(product, client):
    with pytest.raises(RpcFailure, match="not a directory"):
        client.call("session.create", cwd="/absent", clientRequestId="r")
    session = client.call("session.create", cwd=str(product.project), clientRequestId="r")["id"]
    twin = {"method": "session.delete", "params": {"session": session, "clientRequestId": "d"}}
    client.socket.sendall("".join(json.dumps(twin | {"id": name}) + "\n" for name in "ab").encode())
    assert [client.read()["result"] for _ in "ab"] == [{"id": session, "deleted": True}] * 2


def test_an_interrupt_that_names_its_message_spares_a_later_turn(product, server, client):
    server.script("First.", Reply("x", hold=(gate := server.gate())))
    session = product.prompt(client)
    first = client.until("user.message")["input"]
    client.until("turn.finished")
    product.prompt(client, session=session)
    assert client.call("session.interrupt", session=session, input=first) == {"interrupted": False}
    gate.set()
    assert client.until("turn.finished")["status"] == "completed"


def test_steering_with_another_permission_mode_gets_its_own_turn(product, server, client):
    server.script(Reply("x", hold=(gate := server.gate())), call("shell", command="touch ran"))
    session = product.prompt(client, flags={"permissionMode": "full"})
    client.call("session.prompt", session=session, text="careful", delivery="steer", flags={"permissionMode": "plan"})
    gate.set()
    client.until("turn.finished"), client.until("turn.finished")
    assert "plan mode" in server.requests[-1].results[0]


def test_a_signal_ends_the_turn_even_while_stdout_is_blocked(product, server, client):
    server.script(Reply("x" * 300_000, chunk=50_000, hold=server.gate()))
    process = product.start("run", "go")
    process.stdout.read(1)
    [session] = client.call("session.list")
    client.call("session.subscribe", session=session["id"])
    process.terminate()
    assert client.until("turn.finished")["status"] == "interrupted"


def test_a_stopped_daemon_cannot_trap_a_run(product, server):
    server.script(Reply("x\n", hold=server.gate()))
    daemon = psutil.Process(product.daemon()["pid"])
    process = product.start("run", "go")
    process.stdout.readline()
    daemon.suspend()
    process.send_signal(signal.SIGINT), process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 130
