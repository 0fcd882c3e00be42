"""A turn that meets a usage limit waits for the reset."""

import pytest

from support.exchange import call
from support.limits import HOUR, daemon_in_the_future, limited, stored, turn
from support.product import KEY, eventually


@pytest.fixture(autouse=True)
def without_grace(product):
    product.configure(resumeGraceSeconds=0)


def act(product, client, session, action, **params):
    return client.call("limit.act", session=session, environment=product.environment, action=action, **params)


def standing(client):
    return client.call("daemon.status")["keepAlive"]["standing"]


def last_word(client, session):
    return stored(client, session, "limit.pause")[-1].get("text", "")


def test_it_goes_on_at_the_reset_with_the_same_history(product, server, client):
    server.script(call("write", path="a", content="1"), limited(0), "Finished.")
    paused = turn(product, client, "Write a")
    assert (paused["status"], paused["errorKind"]) == ("paused", "usage_limit")
    assert all(words in paused["error"] for words in ("by itself at", "/limit cancel", "/model", "/fallback"))
    assert client.until("turn.finished")["status"] == "completed"
    assert server.requests[2].extends(server.requests[1]) and "usage limit" in server.requests[2].last
    eventually(lambda: not standing(client))
    assert client.call("limit.status", session=paused["session"])["pause"] is None


def test_three_fruitless_resumes_end_it_and_progress_starts_the_count_again(product, server, client):
    server.script(*[limited(0)] * 3, call("glob", pattern="*"))
    server.fallback = limited(0)
    ends = [turn(product, client), *(client.until("turn.finished") for _ in range(6))]
    assert ["3 resumes in a row" in end["error"] for end in ends] == [False] * 6 + [True]
    eventually(lambda: not standing(client))
    assert len(server.requests) == 8


def test_cancel_resume_snooze_now_and_dismiss(product, server, client):
    server.script(limited())
    session = turn(product, client)["session"]
    [work] = client.call("background.list", session=session)
    assert "/limit cancel" in work["label"] and standing(client) == 1
    client.call("background.stop", session=session, id=work["id"])
    assert "you cancelled" in last_word(client, session) and not standing(client)

    due = act(product, client, session, "resume")["pause"]["dueAt"]
    assert act(product, client, session, "snooze", seconds=600)["pause"]["dueAt"] == pytest.approx(due + 600_000, abs=1)
    eventually(lambda: standing(client) == 1)
    assert client.refusal("limit.act", session=session, action="snooze", seconds=-1).kind == "usage"
    assert act(product, client, session, "cancel")["pause"]["state"] == "asking"
    eventually(lambda: not standing(client))

    server.script(limited(None))
    act(product, client, session, "now")
    assert "no reset time is known. /limit now" in client.until("turn.finished")["error"]
    act(product, client, session, "dismiss")
    assert "No turn is paused" in str(client.refusal("limit.act", session=session, action="now"))
    assert len(server.requests) == 2 and not standing(client)


def test_a_new_message_ends_the_wait_and_a_fork_does_not_share_it(product, server, client):
    server.script(limited())
    session = turn(product, client)["session"]
    fork = client.call("session.fork", session=session)["id"]
    assert "this session is a fork" in client.call("limit.status", session=fork)["text"]
    turn(product, client, "Never mind", session=session)
    eventually(lambda: not standing(client))
    assert "you have written since. Type /limit resume" in last_word(client, session)


@pytest.mark.interop
def test_after_a_hard_kill_it_goes_on_unless_something_has_changed(product, server, client):
    lab = product.settings["providers"]
    lab["keyed"] = lab["chat"] | {"apiKeyEnv": "OTHER_KEY"}
    product.configure()
    with_key = product.environment | {"OTHER_KEY": f"{KEY}-other"}

    def paused(model="chat/m", hours=25, **params):
        server.script(limited(hours * HOUR))
        return turn(product, client, model, options={"model": model}, **params)["session"]

    fine, not_yet, stale = paused(flags={"permissionMode": "full"}), paused(hours=50), paused(hours=1)
    changed, undone, moved, deleted = paused(), paused(), paused("messages/m"), paused()
    keyless = paused("keyed/m", hours=50, environment=with_key)
    client.call("session.configure", session=changed, options={"model": "chat/other"})
    client.call("undo.apply", session=undone, scope="conversation")
    client.call("session.delete", session=deleted)
    lab["messages"]["baseUrl"] = server.url.replace("127.0.0.1", "localhost") + "/v1"
    product.configure()
    sent = len(server.requests)

    server.script(call("shell", command="rm -r important"))
    client = daemon_in_the_future(product, 26 * HOUR)
    for session, reason in {
        stale: "over 24 hours ago. Type /limit resume",
        changed: "changed from chat/m to chat/other",
        undone: "it was undone. Type /redo",
        moved: "the address of messages/m has changed",
        keyless: "export OTHER_KEY=",
    }.items():
        assert reason in eventually(lambda session=session: last_word(client, session))
    # The -d of the command that began it has ended with that daemon.
    eventually(lambda: client.call("session.get", session=fine)["state"] == "waiting")
    eventually(lambda: standing(client) == 1)
    assert len(server.requests) == sent + 1 and client.call("background.list", session=not_yet)

    assert "/redo" in str(client.refusal("limit.act", session=undone, action="now"))
    client.call("session.subscribe", session=keyless, after=client.call("session.get", session=keyless)["lastSeq"])
    client.call("limit.act", session=keyless, environment=with_key, action="now")
    assert client.until("turn.finished")["status"] == "completed"
    assert server.requests[-1].headers["authorization"].endswith("-other") and KEY not in product.stored()


def test_a_headless_run_leaves_nothing_waiting_unless_it_is_asked_to(product, server):
    server.script(limited(0), limited(), call("shell", command="rm -r important"))
    result = product.run(status=1)
    session = result["session"]
    assert (result["status"], result["errorKind"]) == ("paused", "usage_limit")
    assert f"`mendcode session limit {session} resume`" in result["stderr"] and not product.daemon_pid()
    product.daemon()
    client = product.connect()
    assert not standing(client) and len(server.requests) == 1

    client.call("session.subscribe", session=session, after=client.call("session.get", session=session)["lastSeq"])
    product.cli("session", "limit", session, "resume")
    assert "goes on by itself" in client.until("turn.finished")["error"]
    assert "with its unit" in product.cli("session", "limit", session, "snooze", "soon", status=2).stderr
    product.cli("daemon", "stop")
    assert "if a daemon is running then" in product.cli("session", "limit", session).stdout
    product.daemon()
    client = product.connect()
    assert standing(client) == 1
    product.cli("session", "limit", session, "now")
    eventually(lambda: len(stored(client, session, "turn.finished")) == 3)
    assert stored(client, session, "tool.finished")[0]["refused"]["needsApproval"]  # nobody is there to ask


def test_a_compaction_that_meets_the_limit_leaves_nothing_to_resume(product, server, client):
    session = turn(product, client)["session"]
    server.script(limited())
    refusal = client.refusal("session.compact", session=session, environment=product.environment, wait=True)
    assert "usage limit" in str(refusal) and not stored(client, session, "limit.pause") and not standing(client)
