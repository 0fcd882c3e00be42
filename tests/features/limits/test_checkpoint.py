"""The summary that is saved before a limit."""

from support.exchange import Reply
from support.limits import HOUR, daemon_in_the_future, limited, notices, stored, turn, window
from support.product import KEY


def step(headers):
    return Reply("Looking.", calls=[("glob", {"pattern": "*.py"})], headers=headers)


def saved(client, session):
    return [(event["window"], event["used"]) for event in stored(client, session, "limit.checkpoint")]


def test_it_is_saved_once_for_each_window_without_a_request_or_a_change_of_context(product, server, client):
    server.script(*(step(window(used)) for used in (0.86, 0.88, 0.91, 0.93)), Reply("Done.", headers=window(0.9, "7d")))
    session = turn(product, client, f"Fix the parser with {KEY}")["session"]
    turn(product, client, "And the docs", session=session)
    assert saved(client, session) == [("5h", 0.91), ("7d", 0.9)] and "/checkpoint" in notices(client, session)[-1]
    assert len(server.requests) == 6 and server.requests[-1].extends(server.requests[2])
    assert "heckpoint" not in server.requests[-1].text
    summary = product.cli("session", "checkpoint", session).stdout
    assert "> Fix the parser" in summary and "glob *.py" in summary and "Said: Done." in summary and KEY not in summary


def test_a_sudden_limit_gets_one_and_so_does_the_next_window(product, server, client):
    server.script(limited())
    session = turn(product, client, headless=True)["session"]
    assert saved(client, session) == [("usage", 1)] and f"session checkpoint {session}" in notices(client, session)[0]
    server.script(limited(3 * HOUR))
    turn(product, client := daemon_in_the_future(product, 2 * HOUR), session=session, headless=True)
    assert saved(client, session) == [("usage", 1)] * 2


def test_a_step_that_would_exhaust_the_window_brings_it_forward(product, server, client):
    throttle = {
        "x-ratelimit-limit-tokens": "100",
        "x-ratelimit-remaining-tokens": "1",
        "x-ratelimit-reset-tokens": "9m",
    }
    server.script(step(window(0.2) | throttle), step(window(0.5)), step(window(0.8)))
    assert saved(client, turn(product, client)["session"]) == [("5h", 0.8)]
    server.script(Reply("Done.", headers=window(0.99)))
    session = turn(product, client, flags={"tier": "minimalist"})["session"]
    assert "has no checkpoint" in product.cli("session", "checkpoint", session, status=1).stderr


def test_what_was_used_between_turns_is_not_taken_for_a_step(product, server, client):
    server.script(Reply("Done.", headers=window(0.1)), step(window(0.6)), step(window(0.62)), step(window(0.9)))
    session = turn(product, client)["session"]
    turn(product, client, session=session)
    assert saved(client, session) == [("5h", 0.9)]


def test_it_quotes_what_a_command_asked_for(product, server):
    (product.data / "commands").mkdir()
    (product.data / "commands/hunt.md").write_text("Find the deadlock in $1")
    server.script(step(window(0.95)))
    session = product.run("pool.py", "--command", "hunt")["session"]
    assert "> Find the deadlock in pool.py" in product.cli("session", "checkpoint", session).stdout
