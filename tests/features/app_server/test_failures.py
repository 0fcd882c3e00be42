"""Bad requests, hosts that go away or stall, and daemons that stop."""

import json
import sys

import psutil
import pytest

from support.exchange import Reply, call
from support.host import Host, text
from support.product import eventually, is_alive


def test_a_bad_request_gets_its_error_and_the_server_goes_on(product, client):
    host = Host(product, initializes=False)
    assert host.refusal("thread/list")[0] == -32600
    host.write(b'\xef\xbb\xbf{"jsonrpc": "2.0", "id": "a", "method": "initialize"}\r\n\r\n')
    assert host.reply()["result"]["protocol"] == "mendcode-app-server@1"
    for line, request_id, code in [
        (b"{oops", None, -32700),
        (b'{"id": 1, "method": "\xff"}', None, -32700),
        (b"[" * 100_000, None, -32700),
        (b"[1]", None, -32600),
        (b'{"id": "b"}', "b", -32600),
        (b'{"id": [], "method": "thread/list"}', None, -32600),
        (b"x" * (33 << 20), None, -32600),
        (b'{"id": 2, "method": "thread/list", "params": []}', 2, -32602),
        (b'{"id": 3, "method": "initialize"}', 3, -32600),
        (b'{"id": 9, "result": {}}\n{"method": "nothing"}\n{"id": 4, "method": "thread/lists"}', 4, -32601),
    ]:
        host.write(line + b"\n")
        reply = host.reply()
        assert (reply["id"], reply["error"]["code"]) == (request_id, code)

    thread = host.thread()
    for method, params, code, words in [
        ("thread/read", {}, -32602, "`params.threadId` is missing"),
        ("thread/resume", {"threadId": "0123456789ab"}, -32600, "no session"),
        ("thread/read", {"threadId": thread[:8]}, -32600, "whole id"),
        ("thread/start", {"approvalPolicy": "yolo"}, -32602, "one of untrusted"),
        ("thread/start", {"cwd": "a\0b"}, -32602, "NUL"),
        ("thread/start", {"cwd": "\ud800"}, -32602, "surrogate"),
        ("thread/start", {"effort": "huge"}, -32602, "effort"),
        ("thread/fork", {"threadId": thread, "effort": "huge"}, -32602, "effort"),
        ("thread/fork", {"threadId": thread, "lastTurnId": "x"}, -32600, "no finished turn"),
        ("thread/list", {"limit": True}, -32602, "an integer"),
        ("thread/list", {"cursor": "x"}, -32602, "nextCursor"),
        ("turn/start", {"threadId": thread, "input": []}, -32602, "no text"),
        ("turn/start", {"threadId": thread, "input": text(5)}, -32602, "input[0].text` must be a string"),
        ("turn/start", {"threadId": thread, "input": [{"type": []}]}, -32602, "one of text, image"),
        ("turn/start", {"threadId": thread, "input": [{"type": "image", "url": "a.png"}]}, -32602, "data:"),
        ("turn/start", {"threadId": thread, "input": [{"type": "localImage", "path": "no"}]}, -32602, "No such"),
    ]:
        got, message = host.refusal(method, **params)
        assert got == code and words in message, (params, message)
    assert len(host.call("thread/list")["data"]) == 1 and host.run(thread)["status"] == "completed"


def test_piped_requests_are_answered_by_a_light_process_that_leaves_no_daemon(product):
    lines = [{"id": 0, "method": "initialize"}, {"id": 1, "method": "thread/start"}]
    lines += [{"id": number, "method": "thread/list"} for number in range(2, 300)]
    product.program.insert(1, "-Ximporttime")
    options = ["--tier", "minimalist", "--safe-mode"]
    done = product.cli("app-server", *options, input="\n".join(map(json.dumps, lines)))
    assert [each["id"] for each in map(json.loads, done.stdout.splitlines()) if "result" in each] == [*range(300)]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "mendcode.features.app_server.router" in imported
    assert not imported & {"pydantic", "textual", "asyncio", "mendcode.store"}
    eventually(lambda: not product.daemon_pid())


@pytest.mark.parametrize("how", ["stdin", "stdout", "kill"])
def test_a_host_that_goes_away_leaves_no_turn_waiting(product, server, client, host, how):
    server.script(call("shell", command="touch made"))
    turn = host.start(thread := host.thread())
    host.next("item/commandExecution/requestApproval")
    host.call("turn/steer", threadId=thread, expectedTurnId=turn, input=text("and then"))
    client.call("session.subscribe", session=thread)
    host.process.kill() if how == "kill" else getattr(host.process, how).close()
    assert host.process.wait(30) == (-9 if how == "kill" else 0)
    assert client.until("turn.finished")["status"] == "interrupted"
    session = client.call("session.get", session=thread)
    assert (session["state"], session["requests"], session["queued"]) == ("idle", [], [])
    assert not (product.project / "made").exists()


def test_a_stalled_host_holds_up_no_turn_and_misses_nothing(product, server, client):
    host = Host(product, cold=True)  # a fork would have the launcher's memory
    words = [f"{number} " * 200_000 for number in range(8)]
    server.script(*(Reply(each, call("todo").calls, chunk=1 << 20) for each in words))
    product.configure(modelProfiles={"chat/m": {"contextWindow": 10_000_000}})
    host.start(thread := host.thread())
    eventually(lambda: client.call("session.get", session=thread)["state"] == "idle")
    assert psutil.Process(host.process.pid).memory_info().rss < 40 << 20
    assert [item["text"] for item in host.completed()["items"] if "text" in item] == [*words, "Done."]
    assert "".join(each["delta"] for each in host.all("item/agentMessage/delta")) == "".join([*words, "Done."])


def test_a_daemon_that_is_killed_or_stopped_fails_the_turn_and_the_next_request_starts_another(product, server, host):
    server.script(call("shell", command="touch made"), Reply("Half", hold=server.gate()))
    host.start(thread := host.thread())
    host.next("item/commandExecution/requestApproval")
    psutil.Process(product.daemon_pid()).kill()
    host.next("serverRequest/resolved")
    assert host.completed()["error"]["kind"] == "connection_lost"

    host.start(thread)
    host.next("item/agentMessage/delta")
    product.cli("daemon", "stop")
    assert host.completed()["status"] == "failed" and not product.daemon_pid()
    assert len(host.all("turn/started")) == len(host.all("turn/completed")) == 2


def test_a_handover_between_turns_goes_unnoticed(product, server, client, host):
    server.script(Reply("Before", hold=(gate := server.gate())), "From a terminal")
    old = product.daemon_pid()
    host.start(thread := host.thread())
    assert client.call("daemon.handover", build="newer", python=sys.executable)["state"] == "waiting"
    gate.set()
    assert host.completed()["status"] == "completed"
    eventually(lambda: not is_alive(old) and product.daemon_pid())
    product.cli("session", "send", thread, "hello")
    assert host.completed()["items"][-1]["text"] == "From a terminal"
    assert host.run(thread)["status"] == "completed" and not host.all("error")


@pytest.mark.parametrize("leaves_first", [True, False])
def test_nor_does_a_turn_that_its_background_job_starts_wait(product, server, client, host, leaves_first):
    job = call("shell", command="while [ ! -e go ]; do sleep 0.02; done", background=True)
    server.script(job, "Started", call("shell", command="touch made"))
    host.start(thread := host.thread())
    host.decide("commandExecution", "accept")
    host.completed()
    client.call("session.subscribe", session=thread)
    if not leaves_first:
        product.write("go", "")
        host.next("item/commandExecution/requestApproval")
    host.process.communicate()
    product.write("go", "")
    client.until("turn.finished")
    assert not (product.project / "made").exists()
