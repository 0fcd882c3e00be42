"""Caps on dollars and tokens."""

import pytest

from mendcode.features.caps.words import request_for
from mendcode.system.errors import UsageError
from support.exchange import Reply
from support.limits import notices, turn


@pytest.fixture(autouse=True)
def endless_work(product, server):
    """Each step is 1,000 tokens and $0.10."""
    product.configure(modelProfiles={"chat/m": {"price": {"input": 100, "output": 100}}})
    server.fallback = lambda _: Reply(calls=[("glob", {"pattern": f"{len(server.requests)}"})], usage=(900, 100, 0))


def test_a_cap_pauses_and_raising_it_continues_the_turn(product, server, client):
    end = turn(product, client, options={"capUsd": 0.3})
    where = {"session": end["session"], "environment": product.environment}
    assert end["status"] == "paused" and "$0.30 of $0.30" in end["error"] and "/cap +$0.30" in end["error"]
    assert not client.call("cap.set", **where, capUsd=0.2, resume=True)["resumed"] and len(server.requests) == 3
    assert client.call("cap.set", **where, capUsd=0.1, add=["capUsd"], resume=True)["resumed"]
    assert "$0.40 of $0.40" in client.until("turn.finished")["error"]
    assert len(server.requests) == 4 and server.requests[3].extends(server.requests[2])

    client.call("undo.apply", **where, scope="conversation", turn=1)
    assert turn(product, client, **where)["status"] == "paused" and len(server.requests) == 4
    assert client.refusal("cap.set", **where, capTokens=-1).kind == "usage"


def test_children_spend_from_their_ancestors_caps(product, server, client):
    top = client.call("session.create", **product.place)["id"]
    client.call("cap.set", session=top, capTokens=3000)
    assert client.call("session.create", **product.place, reuseEmpty=True)["id"] != top
    child = client.call("session.create", **product.place, childOf=top, options={"capTokens": 1000})["id"]
    sibling = client.call("session.create", **product.place, childOf=top)["id"]
    grandchild = client.call("session.create", **product.place, childOf=sibling)["id"]
    assert "its cap" in turn(product, client, session=child)["error"] and len(server.requests) == 1
    assert f"session cap {top} --tokens" in turn(product, client, session=grandchild)["error"]
    client.call("session.delete", session=child)
    assert "3,000 of 3,000 tokens" in turn(product, client, session=top)["error"] and len(server.requests) == 3
    client.call("cap.set", session=top, capTokens=4000)
    assert client.call("cap.set", session=grandchild, environment=product.environment, resume=True)["resumed"]
    assert "4,000 of 4,000 tokens" in client.until("turn.finished")["error"]


def test_an_unknown_price_is_not_guessed_and_is_warned_of_once(product, server, client):
    server.fallback = Reply("Done.", usage=(10**7, 10**6, 0))
    session = turn(product, client, options={"model": "messages/unknown", "capUsd": 0.01})["session"]
    [warning] = notices(client, session)
    assert "price is unknown" in warning and "/cap 2m tokens" in warning
    assert turn(product, client, session=session)["status"] == "completed" and notices(client, session) == [warning]

    product.write("mendcode.json", '{"modelProfiles": {"chat/m": {"price": {"input": 0, "output": 0}}}}')
    assert turn(product, client, options={"capUsd": 0.01})["usage"]["costUsd"] > 0


def test_a_headless_run_is_capped_whatever_the_project_or_the_tier_says(product, server):
    product.daemon()
    product.write("mendcode.json", '{"capTokens": 0, "tier": "minimalist"}')
    product.configure(capTokens=1000)
    result = product.run("go", "--safe-mode", status=1)
    session = result["session"]
    assert result["errorKind"] == "cap" and f"`mendcode session cap {session} --tokens +1000`" in result["stderr"]
    product.run("go", "--session", session, env={"MENDCODE_CAP_TOKENS": "2000"}, status=1)
    assert len(server.requests) == 2
    shown = product.cli("session", "cap", session, "--tokens", "off", "--usd", "+0.1").stdout
    assert "$0.20 of $0.30, 2,000 tokens" in shown and f"--session {session} continue" in shown
    assert "$0.30 of $0.30" in product.run("continue", "--session", session, status=1)["error"]
    assert "`MENDCODE_CAP_USD` must be a number" in product.run(env={"MENDCODE_CAP_USD": "five"}, status=1)["error"]
    assert len(server.requests) == 3


def test_amounts_as_people_write_them():
    for text, value in {"$5": 5, " 2.50 USD": 2.5, "$.5": 0.5, "1,200$": 1200, "OFF": 0}.items():
        assert request_for({"capUsd": text}) == {"capUsd": value, "add": []}
    for text, value in {"+500K": 500_000, "+ 1.5m tokens": 1_500_000, "+20,000": 20_000}.items():
        assert request_for({"capTokens": text}) == {"capTokens": value, "add": ["capTokens"]}
    for text in ("1,50", "-1", "0", "nan", "", "5k", "€5"):
        with pytest.raises(UsageError):
            request_for({"capUsd": text})


def test_raising_a_cap_that_stopped_only_a_compaction_starts_no_work(product, server, client):
    server.script(Reply("Done.", usage=(900, 100, 0)))
    finished, paused = (turn(product, client, options={"capTokens": 1000})["session"] for _ in range(2))
    for session in (finished, paused):
        where = {"session": session, "environment": product.environment}
        assert "reached its cap" in str(client.refusal("session.compact", **where, wait=True))
        assert client.call("cap.set", **where, capTokens=2000, resume=True)["resumed"] == (session == paused)
