"""Going on with the next model."""

import socket

import pytest

from support.exchange import Reply, call, error
from support.limits import HOUR, daemon_in_the_future, limited, notices, turn
from support.narrow import NarrowModel, filler


@pytest.fixture(autouse=True)
def chain(product):
    product.configure(retries=0, fallbackModels=["anthropic/keyless", "messages/b", "gemini/c"], resumeGraceSeconds=0)


def models(server):
    return "".join(request.model for request in server.requests)


@pytest.mark.interop
def test_it_moves_on_and_stays_until_the_reset_or_five_minutes_even_across_a_restart(product, server, client):
    server.script(Reply(calls=[("glob", {"pattern": "*"})], reasoning="Hm"), limited(), call("glob", pattern="a"))
    end = turn(product, client)
    long = end["session"]
    assert end["status"] == "completed" and models(server) == "mmbb"
    notice = notices(client, long)[-1]
    assert notice.startswith("chat/m is at its usage limit. Skipping anthropic/keyless: anthropic needs a key")
    assert "Going on with messages/b until" in notice and client.call("session.get", session=long)["model"] == "chat/m"

    server.script(limited(0))
    short = turn(product, client)["session"]
    turn(product, client, session=short)
    client = daemon_in_the_future(product, HOUR / 2)
    turn(product, client, session=long)
    turn(product, client, session=short)
    assert models(server) == "mmbb" + "mbb" + "bm" and notices(client, short)[-1] == "Back to chat/m."


def test_which_failures_move_on(product, server, client):
    for failure, tried in [
        (error(402, "No credit"), "mb"),
        (error(429, "Slow down"), "mb"),
        (error(503, "Down"), "mb"),
        (error(401, "Bad key"), "m"),
        (error(400, "Bad request"), "m"),
    ]:
        server.requests.clear()
        server.script(failure)
        assert (turn(product, client)["status"] == "completed", models(server)) == (tried == "mb", tried)


def test_with_every_model_at_its_limit_the_earliest_reset_is_waited_for(product, server, client):
    server.script(limited(5 * HOUR), error(401, "Bad key"), "From c", limited(9 * HOUR), limited(5 * HOUR), limited(0))
    server.script(limited(5 * HOUR), "From b")
    session = turn(product, client)["session"]
    paused = turn(product, client, session=session)
    assert paused["status"] == "paused" and paused["error"].startswith("messages/b")
    assert client.until("turn.finished")["status"] == "completed" and models(server) == "mbc" + "cmb" + "mb"


def test_the_users_own_choice_wins(product, server, client):
    server.script(limited())
    session = turn(product, client)["session"]
    for model in ("responses/x", "chat/m"):
        client.call("session.configure", session=session, options={"model": model}, environment=product.environment)
    turn(product, client, session=session)
    assert models(server) == "mbm"


def test_an_untrusted_project_cannot_name_a_fallback(product, server):
    product.configure(fallbackModels=[])
    product.write("mendcode.json", '{"fallbackModels": ["messages/b"], "quotaRefresh": ["chat"]}')
    server.script(error(503, "Down"))
    stderr = product.run(status=1)["stderr"]
    assert "cannot set fallbackModels" in stderr and "cannot set quotaRefresh" in stderr and models(server) == "m"


def test_a_server_that_cannot_be_reached_is_left_and_the_long_cache_is_kept(product, server, client):
    with socket.socket() as ours:  # bound, so that nothing else can have it, but not listening
        ours.bind(("127.0.0.1", 0))
        product.settings["providers"]["chat"]["baseUrl"] = f"http://127.0.0.1:{ours.getsockname()[1]}/v1"
        product.configure(tierOverrides={"wait_cache": True}, cacheTtl="1h")
        end = turn(product, client)
    assert end["status"] == "completed" and "chat/m cannot be reached" in notices(client, end["session"])[-1]
    assert models(server) == "b" and b'"ttl":"1h"' in server.requests[0].raw


def test_a_stand_in_with_a_smaller_window_gets_a_compacted_conversation(product, server, client):
    product.write("a", filler("a", 600))
    server.script(call("read", path="a"), "Read.", limited())
    session = turn(product, client, "The first request")["session"]
    server.fallback = small = NarrowModel(7000)
    assert turn(product, client, session=session)["status"] == "completed" and models(server) == "mmm" + "bbb"
    assert small.summaries and "The first request" in small.steps[0].text


def test_a_model_chosen_during_the_turn_is_left_however_it_was_spelled(product, server, client):
    server.script(Reply("Looking.", calls=[("glob", {"pattern": "*"})], hold=(gate := server.gate())), limited())
    session = product.prompt(client)
    client.until("text.delta")
    client.call("session.configure", session=session, options={"model": "Chat/x"}, environment=product.environment)
    gate.set()
    assert client.until("turn.finished")["status"] == "completed" and models(server) == "mxb"
