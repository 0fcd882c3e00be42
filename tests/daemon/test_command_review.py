import json

import pytest

from support.exchange import call, error

CLEARED = "the reviewing model cleared it"


@pytest.fixture
def reviews(product, server):
    """The reviewer's requests. It gives `server.verdict`, and the agent makes `server.calls` in turn."""
    product.install("make", 'echo "$@" >> ran')
    product.configure(modelRoles={"approval": "chat/reviewer"})
    product.cli("trust")
    server.verdict, server.calls, asked = "SAFE", [], []

    def answer(request):
        if request.body["model"] == "reviewer":
            asked.append(request)
            return server.verdict() if callable(server.verdict) else server.verdict
        return server.calls.pop(0) if server.calls else "Done."

    server.fallback = answer
    return asked


def attempt(product, server, *commands, flags=()):
    """The `tool.finished` of each."""
    server.calls[:] = [call("shell", command=command) for command in commands]
    return [event for event in product.run("run the checks", *flags)["events"] if event["type"] == "tool.finished"]


def test_it_clears_an_unfamiliar_command_without_seeing_any_output(product, server, reviews):
    product.write("notes", "PLANTED")
    _, made, removed = attempt(product, server, "cat notes", "make test 2>&1 | tail -5", "make test && rm notes")
    assert made["allowed"] == CLEARED and removed["refused"]["needsApproval"] and product.read("ran") == b"test\n"
    [review] = reviews
    told = {"request": "run the checks", "folder": ".", "command": "make test 2>&1 | tail -5"}
    assert json.loads(review.prompts[-1]) == told and "PLANTED" not in review.text


@pytest.mark.parametrize("verdict", ["ASK", "It is not SAFE", error(400, "No such model.")])
def test_anything_but_a_plain_yes_leaves_it_to_the_user(product, server, client, reviews, verdict):
    server.verdict, server.calls = verdict, [call("shell", command="make test")]
    session = product.prompt(client)
    request = client.until("request.opened")
    assert request["reason"].endswith("and the reviewing model did not clear it") and len(reviews) == 1
    assert isinstance(verdict, str) != any("No such model." in event.get("text", "") for event in client.events)
    assert not (product.project / "ran").exists()
    client.call("request.answer", session=session, request=request["request"], choice="once")
    assert client.until("tool.finished")["allowed"] == "you allowed it"


def test_it_has_a_say_only_in_smart_mode_of_a_trusted_project_and_against_no_rule(product, server, reviews):
    product.configure(permissions={"ask": ["shell(make dist)"]})
    results = attempt(product, server, "make dist")
    for flags in (("--permission-mode", "edits"), ("--safe-mode",)):
        results += attempt(product, server, "make test", flags=flags)
    product.cli("trust", "revoke")
    results += attempt(product, server, "make test")
    assert [result["refused"]["needsApproval"] for result in results] == [True] * 4 and not reviews


def test_a_mode_that_was_tightened_during_the_review_holds(product, server, client, reviews):
    session, other = product.follow_new(client), product.connect()

    def tighten():
        other.call("session.configure", session=session, permissionMode="ask")
        return "SAFE"

    server.verdict, server.calls = tighten, [call("shell", command="make test")]
    product.prompt(client, session=session)
    assert client.until("request.opened")["text"] == "make test" and not (product.project / "ran").exists()
