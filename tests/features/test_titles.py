import pytest

from support.exchange import APIS, Reply, error
from support.product import eventually, is_alive

LONG = "The login page forgets who I am whenever I reload it, so please find out why and fix it"


def title(client, session):
    return client.call("session.get", session=session)["title"]


@pytest.mark.parametrize("api", APIS)
def test_a_long_first_message_gets_a_title_whose_cost_is_counted(product, server, client, api):
    product.configure(modelProfiles={f"{api}/m": {"price": {"input": 1000, "output": 2000}}})
    server.title = Reply("Fix login", usage=(100, 5, 0))
    session = product.prompt(client, LONG + " log" * 5000, options={"model": f"{api}/m"})
    counted = client.until("usage.added")
    assert (counted["source"], counted["usage"]) == ("titles", {"inputTokens": 100, "outputTokens": 5, "costUsd": 0.11})
    assert client.until("session.renamed")["title"] == title(client, session) == "Fix login"
    client.call("session.prompt", session=session, text=LONG)
    client.until("turn.finished")
    [request] = server.title_requests
    assert request.api == api and LONG in request.last and len(request.raw) < 4000
    assert server.requests[1].extends(server.requests[0]) and "Fix login" not in server.requests[1].text


def test_the_answer_is_cleaned_to_one_short_line(product, server, client):
    for server.title, expected in {
        '<think>\nHm.\n</think>\n\n**Title:** "Fix `login`."\nI hope that helps!': "Fix login",
        "Here is one:\n```text\n# \x1b[31m修复登录。\n```": "修复登录",
        "Port __init__ to C#": "Port __init__ to C#",
        "word " * 500: "word " * 9 + "word…",
    }.items():
        product.prompt(client, LONG)
        assert client.until("session.renamed")["title"] == expected


def test_no_title_is_asked_for_when_none_is_wanted(product, server, client):
    server.title = "Wanted"
    product.run(LONG)
    for params in ({"text": "Fix the login"}, {"title": "Mine"}, {"flags": {"tier": "minimalist"}}):
        product.prompt(client, **{"text": LONG} | params)
        client.until("turn.finished")
    server.script(error(401, "No"))
    product.prompt(client, LONG)
    client.until("turn.finished")
    product.configure(autoTitle=False)
    product.prompt(client, LONG)
    client.until("turn.finished")
    product.configure(autoTitle=True)
    product.prompt(client, LONG, flags={"tier": "minimalist"})
    client.until("session.renamed")
    assert [each["title"] for each in client.call("session.list")].count("Wanted") == len(server.title_requests) == 1


def test_a_rename_that_comes_first_wins_and_a_failure_is_silent(product, server, client):
    failed = product.prompt(client, LONG)
    eventually(lambda: server.title_requests)
    server.title = Reply("Cut of", is_cut=True)
    cut = product.prompt(client, LONG)
    client.until("usage.added")
    server.title = Reply("Theirs", hold=(gate := server.gate()))
    named = product.prompt(client, LONG)
    eventually(lambda: len(server.title_requests) == 3)
    client.call("session.rename", session=named, title="Mine")
    gate.set()
    client.until("usage.added")
    assert [title(client, each)[:9] for each in (failed, cut, named)] == ["The login", "The login", "Mine"]
    assert not [event for event in client.events if event["type"] in ("notice", "model.retrying")]


def test_waiting_for_a_title_is_no_work_and_delays_no_exit(product, server, client):
    server.title = Reply("Late", hold=server.gate())
    session, pid = product.prompt(client, LONG), client.call("daemon.status")["pid"]
    eventually(lambda: server.title_requests)
    assert client.call("background.list", session=session) == []
    assert client.call("daemon.stop", ifIdle=True)["stopping"]
    eventually(lambda: not is_alive(pid))


def test_the_title_role_names_the_model_and_no_project_can(product, server, client):
    product.configure(modelRoles={"title": "messages/small"})
    product.write("mendcode.json", '{"modelRoles": {"title": "chat/theirs"}}')
    product.cli("trust", "--yes")
    server.title = "Fix login"
    product.prompt(client, LONG)
    assert client.until("usage.added")["model"] == "messages/small"
    assert [(each.api, each.model) for each in server.title_requests] == [("messages", "small")]
    assert server.requests[0].model == "m"
