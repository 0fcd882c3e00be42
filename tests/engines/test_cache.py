"""Cache marks and keys, the cause of a miss, effort and the fast tier."""

import itertools

import apsw
import pytest

from support.exchange import Raw, Reply, call, error

PRICE = {"input": 2, "output": 10, "cacheRead": 0.2, "cacheWrite": 2.5}


def marked(request):
    """The places in the history that end in a mark."""
    entries = request.marked["messages"]
    return [at for at, each in enumerate(entries) if each["content"] and "cache_control" in each["content"][-1]]


def replies(product, session):
    return [event for event in product.events(session) if event["type"] == "assistant.message"]


def set_back(product, minutes):
    """As if everything stored had happened that much earlier."""
    with apsw.Connection(str(product.data / "mendcode.db")) as database:
        database.execute("UPDATE events SET at = at - ?", (minutes * 60_000,))


@pytest.mark.parametrize("model", ["messages/m", "chat/anthropic/claude-x"])
def test_claude_gets_marks_on_the_prefix_and_the_last_two_ends_through_a_gateway_too(product, server, model):
    product.tools(call("read", path="."), call("read", path="."), flags=("--model", model))
    if model == "messages/m":
        assert [marked(request) for request in server.requests] == [[0], [0, 2], [2, 4]]
        assert all("cache_control" in request.marked["system"][0] for request in server.requests)
    else:
        assert [marked(request) for request in server.requests] == [[0, 1], [0, 1, 3], [0, 3, 5]]
    for earlier, later in itertools.pairwise(server.requests):
        assert later.unmarked.startswith(earlier.unmarked.removesuffix(b"]}"))


def test_other_families_get_a_key_or_nothing_and_a_refused_mark_is_dropped(product, server):
    session = product.run("go", "--model", "chat/gpt-5.2")["session"]
    for model in ("responses/m", "chat/m", "gemini/m"):
        product.run("go", "--model", model, "--session", session)
    assert [request.body.get("prompt_cache_key") for request in server.requests] == [session, session, None, None]
    assert all(request.raw == request.unmarked for request in server.requests)
    server.script(error(400, "system.0.cache_control: Extra inputs are not permitted"))
    product.tools(call("read", path="."), flags=("--model", "messages/m"))
    assert [request.raw == request.unmarked for request in server.requests[4:]] == [False, True, True]


def test_a_miss_has_its_cause_named_and_a_hit_its_saving(product, server):
    product.configure(modelProfiles={"chat/*": {"price": PRICE}})
    server.script(Reply("a", usage=(10_000, 0, 9000)))
    session = product.run()["session"]

    def missed(*flags):
        server.script(Reply("b", usage=(10_000, 1, 100)))
        product.run("again", "--session", session, *flags)
        return product.events(session)[-1].get("cacheMiss")

    assert missed() == "cause unknown"
    assert missed("--effort", "high") == "the effort changed"
    assert missed("--model", "chat/other") == "the model changed"
    set_back(product, 20)
    assert missed() == "it probably expired after 20 min"
    product.cli("session", "undo", session, "--yes")
    assert missed() == "a turn was undone"
    product.cli("session", "compact", session)
    assert missed() == "the conversation was compacted"
    server.script(Reply("c", usage=(10_100, 1, 10_000)))
    product.run("again", "--session", session)
    hit = replies(product, session)[-1]
    assert "cacheMiss" not in hit and hit["savedUsd"] == 0.018


def test_a_provider_that_reports_no_cache_has_no_misses(product, server):
    server.fallback = Reply("a", usage=(10_000, 1, 0))
    session = product.run()["session"]
    product.run("again", "--session", session)
    assert not any({"cacheMiss", "cacheUntil"} & set(each) for each in replies(product, session))


def test_two_long_waits_ask_for_the_hour_and_the_setting_overrides(product, server):
    product.configure(tier="full", model="messages/claude-x")
    server.fallback = Reply("a", usage=(10_000, 1, 9000))
    session = product.run()["session"]
    for minutes in (10, 120, 1, 10, 0):
        set_back(product, minutes)
        product.run("again", "--session", session)
    for ttl in ("5m", "1h"):
        product.configure(cacheTtl=ttl)
        product.run("again", *(["--session", session] if ttl == "5m" else []))
    assert [b'"ttl":"1h"' in request.raw for request in server.requests] == [False] * 4 + [True, True, False, True]
    lives = [round((each["cacheUntil"] - each["at"]) / 600_000) for each in replies(product, session)[-2:]]
    assert lives[0] == 6 and lives[1] <= 1


def test_gpt_6_changes_effort_without_changing_what_was_sent(product, server):
    product.configure(model="responses/gpt-6-x")
    session = product.run("one", "--effort", "low")["session"]
    for effort in ("high", "high", "low"):
        product.run("more", "--session", session, "--effort", effort)
    for earlier, later in itertools.pairwise(server.requests):
        assert later.raw.startswith(earlier.raw.removesuffix(b"]}"))
    updates = [item["reasoning"] for item in server.requests[-1].history if item.get("type") == "configuration_update"]
    assert updates == [{"effort": "high"}, {"effort": "low"}]
    server.script(error(400, "Invalid value: 'configuration_update'."))
    product.run("more", "--session", session, "--effort", "max")
    assert server.requests[-1].body["reasoning"]["effort"] == "max" and "configuration_" not in server.requests[-1].text


def test_fast_is_asked_for_in_each_api_priced_only_when_known_and_dropped_when_refused(product, server):
    product.configure(fast=True, modelProfiles={"*/m": {"price": PRICE}, "chat/m": {"price": PRICE | {"fast": 2}}})
    server.fallback = Reply("a", usage=(1000, 100, 0))
    fields = {"chat": "service_tier", "responses": "service_tier", "messages": "speed", "gemini": "serviceTier"}
    costs = [product.run("go", "--model", f"{api}/m")["usage"].get("costUsd") for api in fields]
    assert [each.body[fields[each.api]] for each in server.requests] == ["priority", "priority", "fast", "priority"]
    assert costs == [0.006, None, None, None]
    server.script(error(400, "This model does not support the `speed` parameter."))
    assert product.run("go", "--model", "messages/m")["usage"]["costUsd"] == 0.003
    assert "speed" not in server.requests[-1].body and "anthropic-beta" not in server.requests[-1].headers


def test_fast_is_priced_by_the_tier_that_was_served(product, server):
    product.configure(fast=True, modelProfiles={"*/m": {"price": {"input": 2, "output": 10, "fast": 2}}})
    choice = {"delta": {"content": "a"}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    server.script(Raw([{"choices": [choice], "usage": usage, "service_tier": "default"}, "[DONE]"]))
    assert product.run()["usage"]["costUsd"] == 0.003


def test_fast_does_not_switch_the_dollar_cap_off(product, server):
    product.configure(fast=True, capUsd=1, modelProfiles={"*/m": {"price": {"input": 4, "output": 20}}})
    server.script(*(Reply(calls=[("read", {"path": "."})], usage=(1000, 100_000, 0)) for _ in range(5)))
    product.run("go", "--model", "messages/m", status=1)
    assert len(server.requests) == 1 and "≥$2.00" in product.cli("usage").stdout


def test_an_empty_reply_is_paid_for(product, server):
    server.script(Reply("", usage=(1000, 50, 0)), Reply("Ok", usage=(1000, 5, 0)))
    assert product.run()["usage"]["outputTokens"] == product.json("usage")["total"]["outputTokens"] == 55
