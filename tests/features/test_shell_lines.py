"""`shell.run`: the user's own commands."""

import os
import signal

import pytest

from support.exchange import APIS, Reply, call
from support.product import KEY, eventually, is_alive

WAIT = "while [ ! -e go ]; do sleep 0.01; done"


def opened(product, client, **options):
    session = client.call("session.create", options=options, **product.place)["id"]
    client.call("session.subscribe", session=session, after=0)
    return session


def run(client, session, command, **params):
    return client.call("shell.run", session=session, command=command, **params)["call"]


def test_a_line_runs_unasked_starts_no_turn_and_is_told_with_the_next_prompt(product, server, client):
    session = opened(product, client, permissionMode="plan")
    command = f'echo "$WHO$LAB_KEY"; touch made\n{WAIT}; seq 30000; exit 3'
    name = run(client, session, command, environment=product.environment | {"WHO": "me"}, umask=0o077)
    started = client.until("tool.started")
    assert (started["call"], started["name"], started["by"]) == (name, "shell", "user")
    assert client.until("tool.output") == {"session": session, "type": "tool.output", "call": name, "text": "me\n"}
    assert [work["kind"] for work in client.call("background.list", session=session)] == ["yours"]
    product.write("go", "")
    end = client.until("tool.finished")
    assert (end["call"], end["by"], end["command"], end["error"]) == (name, "user", command, True)
    assert end["details"]["exitCode"] == 3 and (product.project / "made").stat().st_mode & 0o777 == 0o600
    state = client.call("session.get", session=session)
    assert (state["state"], state["background"], state["title"][:5]) == ("idle", [], "!echo") and not server.requests

    client.call("session.prompt", session=session, text="Why?")
    client.until("turn.finished")
    told = server.requests[0].history[-1]["content"]
    assert f"$ {command}\nme\n1\n" in told and "30000\n[exit code 3]" in told and told.endswith("Why?")
    assert len(told) < 40_000 and KEY not in told and client.call("session.get", session=session)["title"] == "Why?"
    assert "30000\n[exit code 3]" in product.cli("session", "export", session).stdout


@pytest.mark.parametrize("api", APIS)
def test_lines_during_a_turn_keep_the_history_valid_and_each_request_extending_the_last(product, server, client, api):
    session, gate = opened(product, client, model=f"{api}/m"), server.gate()
    server.script(call("shell", command="touch f"), Reply("Thinking", reasoning="hm", hold=gate))
    client.call("session.prompt", session=session, text="go")
    request = client.until("request.opened")["request"]
    run(client, session, "echo between-call-and-result")
    client.until("tool.finished")
    client.call("request.answer", session=session, request=request, choice="once")
    client.until("text.delta")
    run(client, session, "echo during-a-reply")
    client.until("tool.finished")
    slow = run(client, session, WAIT)
    gate.set()
    assert client.until("turn.finished")["status"] == "completed" and len(server.requests) == 2
    late = product.connect()
    late.call("session.subscribe", session=session)
    started, jobs = late.events
    assert (started["type"], started["call"], jobs["type"]) == ("tool.started", slow, "background.changed")
    client.call("session.prompt", session=session, text="more")
    client.until("turn.finished")
    one, two, three = server.requests
    assert two.extends(one) and three.extends(two) and len(three.results) == 1
    assert "between-call-and-result" in two.text and "during-a-reply" in three.last


def test_a_line_can_be_stopped_and_what_it_leaves_running_is_a_job(product, server, client):
    session = opened(product, client)
    run(client, session, f"echo $$; {WAIT}")
    pid = client.until("tool.output")["text"].strip()
    assert client.call("session.interrupt", session=session) == {"interrupted": False} and is_alive(pid)
    assert client.call("background.stop", session=session) == {"stopped": 1} and not is_alive(pid)
    assert client.until("tool.finished")["text"] == f"{pid}\n[stopped by the user]"
    run(client, session, "sleep 60 &")
    assert "error" not in client.until("tool.finished")
    assert [work["kind"] for work in client.call("background.list", session=session)] == ["command"]
    assert not server.requests


def test_bad_lines_are_refused_and_a_repeated_request_runs_once(product, client):
    session = opened(product, client)
    for command in ("", " \n", "a\0b", "x" * 200_000):
        assert client.refusal("shell.run", session=session, command=command).kind in ("usage", "failed")
    assert not [event for event in client.events if event["type"] == "tool.started"]
    assert len({run(client, session, WAIT, clientRequestId="same") for _ in "12"}) == 1
    for _ in range(15):
        run(client, session, WAIT)
    assert "already running" in str(client.refusal("shell.run", session=session, command="true"))
    assert client.call("background.stop", session=session) == {"stopped": 16}
    run(client, session, "rmdir $PWD")
    eventually(lambda: not client.call("background.list", session=session))
    assert "no longer exists" in str(client.refusal("shell.run", session=session, command="true"))


@pytest.mark.parametrize("is_killed", [False, True])
def test_no_line_outlives_its_daemon(product, server, client, is_killed):
    session, daemon = opened(product, client), client.call("daemon.status")["pid"]
    run(client, session, f"echo $$; {WAIT}")
    pid = client.until("tool.output")["text"].strip()
    product.kill_daemon() if is_killed else os.kill(daemon, signal.SIGTERM)
    eventually(lambda: not is_alive(daemon) and not is_alive(pid))
    product.daemon()
    again = product.connect()
    again.call("session.subscribe", session=session, after=0)
    shown = [event.get("text") for event in again.events if event["type"].startswith("tool.")]
    assert shown == ([] if is_killed else [f"{pid}\n[stopped before it finished]"])
    product.prompt(again, session=session)
    assert again.until("turn.finished")["status"] == "completed"
