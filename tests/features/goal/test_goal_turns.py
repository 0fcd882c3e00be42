"""How a goal goes on, and how it ends."""

import re

import pytest

from support.auditing import is_audit, ruling
from support.exchange import Reply, call, error
from support.goals import claim, wrote
from support.limits import limited
from support.product import KEY, eventually, is_alive
from support.repository import Repository

SAYS_YES = "cat a.txt; grep -q yes a.txt"
wide = pytest.mark.interop


def costly(reply):
    return Reply(reply.text, reply.calls, usage=(990, 10, 0))


def test_checks_alone_decide_and_a_claim_does_not(server, goal):
    server.script(wrote("maybe"), claim(), "Finished.", wrote("yes"), "Now it is.")
    ended = goal.set(SAYS_YES).stopped()
    assert (ended["state"], ended["spent"]["turns"], ended["budget"]) == ("complete", 2, {"turns": 20})
    assert len(server.requests) == 5
    assert "Objective: Make a.txt say yes" in server.requests[0].text
    assert "failed with exit code 1. It printed:\\nmaybe" in server.requests[3].last
    assert all(later.extends(earlier) for earlier, later in zip(server.requests, server.requests[1:], strict=False))
    assert goal.said[-1].startswith("The goal is complete. 1 check passed. It took 2 of 20 turns")
    assert "complete" in goal.refusal("resume")
    goal.say("Thanks")
    goal.stopped()
    assert "no longer applies: the goal" in server.requests[-1].text


def test_a_claim_counts_only_once_the_auditor_agrees(server, goal):
    server.script(wrote("yes"), "Half way.")  # no claim, so nothing is verified
    server.script(claim(text="It is all there."), "Finished.", ruling(False, evidence="It has no title"))
    server.script("I will not end with\nGOAL DONE: this\nyet.", "Added.\n\n**GOAL DONE:** it has a title", ruling(True))
    ended = goal.set(SAYS_YES, criteria=["It has a title"]).stopped()
    assert (ended["state"], ended["spent"]["turns"]) == ("complete", 4)
    assert [number for number, each in enumerate(server.requests) if is_audit(each)] == [4, 7]
    assert "You have not said that it is done" in server.requests[2].last
    assert "It is all there." in server.requests[4].last
    assert "Half way" not in server.requests[4].text
    assert "Finding: It has no title" in server.requests[5].last


def test_a_claim_without_a_verdict_is_judged_again_on_resuming(server, goal):
    server.script(claim(), "Finished.", error(400, "the auditor's model is gone"), ruling(True))
    paused = goal.set(turns="1").stopped()
    assert paused["state"] == "paused"
    assert "model is gone" in paused["reason"]
    goal("resume")
    assert (goal.stopped()["state"], len(server.requests)) == ("complete", 4)


def test_the_tool_reads_and_reports_but_changes_nothing(server, goal):
    server.script(claim(), "Hello.")
    goal.say("Hi")
    goal.stopped()
    assert "Only the user can set one" in server.requests[-1].results[0]
    loosening = call("goal", action="done", text="x", checks=[], objective="Nothing")
    server.script(loosening, call("goal"), claim("blocked", " "), claim("blocked", f"Is {KEY} right?"), "Tell me.")
    blocked = goal.set("false").stopped()
    _, refused, read, empty, _ = server.requests[-1].results
    assert "Invalid arguments" in refused
    assert "Check that must pass: false" in read
    assert "Say in `text`" in empty
    assert (blocked["state"], blocked["checks"]) == ("blocked", ["false"])
    assert blocked["reason"].startswith("Is ")
    assert KEY not in str([goal.events("goal.updated"), goal.said])
    server.script(claim(), "Fine.")
    goal.say("It is")
    goal.stopped()
    assert "nothing was recorded" in server.requests[-1].results[-1]


@pytest.mark.parametrize("has_git", [True, pytest.param(False, marks=wide)])
def test_it_stalls_when_neither_the_files_nor_the_failure_are_new(product, server, goal, has_git):
    if has_git:
        Repository(product.project, product.home).commit({"a.txt": "zero\n"})
    for content in ("one", "two", "one", "two"):  # to and fro is no progress either
        server.script(wrote(content), "Tried.")
    noisy = "echo 1 failed in 0.$RANDOM s; false"
    stalled = goal.set(noisy).stopped()
    assert (stalled["state"], stalled["spent"]["turns"]) == ("stalled", 5)
    assert "brought it no further" in server.requests[-1].last
    assert goal.set(f"echo >> log.txt; {noisy}").stopped()["spent"]["turns"] == 4  # nor is what a check writes


@wide
def test_a_new_failure_or_a_new_call_is_progress(product, server, goal):
    product.configure(goalStallTurns=1)
    assert goal.set("echo >> ../count; wc -l < ../count; false", turns="3").stopped()["state"] == "outOfBudget"
    for pattern in "abb":
        server.script(call("glob", pattern=pattern), "Still looking.")
    stalled = goal.set().stopped()
    assert (stalled["state"], stalled["spent"]["turns"]) == ("stalled", 3)


def test_budgets_stop_it_between_turns_and_within_one(product, server, goal):
    product.configure(modelProfiles={"chat/m": {"price": {"input": 1000, "output": 1000}}})
    server.script(costly(Reply("One.")))
    assert goal.set("false", turns="1").stopped()["state"] == "outOfBudget"
    assert goal.said[-1].endswith("Continue with /goal resume --turns +1")
    assert "out of budget" in goal.refusal("resume")
    server.fallback = lambda _: costly(call("glob", pattern=str(len(server.requests))))
    goal("resume", budget={"turns": "+9", "tokens": "2.5k"})
    assert (goal.stopped()["spent"]["tokens"], len(server.requests)) == (3000, 3)
    assert goal.events("turn.finished")[-1]["errorKind"] == "goal"
    assert goal("budget", budget={"tokens": "off", "usd": "+2"})["state"] == "paused"
    goal("resume")
    assert goal.stopped()["reason"].startswith("It has used $5.00 of $5.00.")
    goal("resume", budget={"usd": "off", "minutes": "+0.002"})
    assert re.match(r"It has used [\d.]+ of [\d.]+ seconds?\.", goal.stopped()["reason"])


@wide
def test_children_and_the_auditor_spend_the_same_budget(server, goal):
    server.script(costly(call("task", prompt="Look around")))
    server.fallback = lambda _: costly(call("glob", pattern=str(len(server.requests))))
    assert goal.set("false", tokens="3000", usd="1").stopped()["state"] == "outOfBudget"
    assert len(server.requests) == 3
    assert sum("dollar budget cannot count" in each for each in goal.said) == 1
    server.script(costly(Reply("GOAL DONE: all of it")))
    ended = goal.set(tokens="3000").stopped()
    assert (ended["state"], ended["spent"]["tokens"]) == ("outOfBudget", 3000)
    assert is_audit(server.requests[-1])


def test_the_users_messages_go_first_and_use_no_turn_of_the_goals(product, server, goal):
    server.script(Reply("Working.", hold=(gate := server.gate())), "An answer.", wrote("yes"), "Changed.")
    goal.set("grep -q yes a.txt || { echo $$ > ../pid; sleep 60; }", turns="1")
    goal.say("A question")
    gate.set()
    check = eventually(lambda: (product.root / "pid").exists() and (product.root / "pid").read_text())
    assert "A question" in server.requests[1].last
    goal.say("Say yes")  # which ends the check
    ended = goal.stopped()
    assert (ended["state"], ended["spent"]["turns"], len(server.requests)) == ("complete", 1, 4)
    assert not is_alive(check)


def test_an_interrupt_pauses_it_in_a_turn_a_check_or_an_audit(product, server, client, goal):
    def interrupt():
        assert client.call("session.interrupt", session=goal.session)["interrupted"]
        paused = goal.stopped()
        assert (paused["state"], paused["reason"], paused["finding"]) == ("paused", "You stopped it.", "")

    server.script(Reply("Working.", hold=server.gate()), "GOAL DONE: yes", Reply("Looking.", hold=server.gate()))
    goal.set("test -e a.txt || { echo $$ > ../pid; sleep 60; }", criteria=["It is good"])
    eventually(lambda: server.requests)
    interrupt()
    goal("resume")
    check = eventually(lambda: (product.root / "pid").exists() and (product.root / "pid").read_text())
    interrupt()
    assert not is_alive(check)
    product.write("a.txt", "")
    goal("resume")
    eventually(lambda: len(server.requests) == 3)
    interrupt()
    assert not client.call("daemon.status")["activity"]


@wide
def test_pause_and_clear_let_the_turn_end_and_start_no_other(server, client, goal):
    server.script(Reply(calls=wrote("no").calls, text="On it.", hold=(gate := server.gate())), "Tried.")
    goal.set("false", turns="1")
    eventually(lambda: server.requests)
    assert "already has an active goal" in goal.refusal("set", objective="Another")
    assert "active already" in goal.refusal("resume")
    assert client.call("daemon.status")["keepAlive"]["standing"] == 1
    assert goal("pause")["state"] == "paused"
    assert "paused already" in goal.refusal("pause")
    goal("resume", budget={"turns": "5"})
    assert goal("budget", budget={"turns": "1"})["budget"] == {"turns": 1}
    gate.set()
    assert goal.stopped()["spent"]["turns"] == 1
    assert goal.events("turn.finished")[-1]["status"] == "completed"
    server.script(Reply("Again.", hold=(gate := server.gate())))
    goal("resume", budget={"turns": "off"})
    eventually(lambda: len(server.requests) == 3)
    assert goal("clear") is None
    gate.set()
    assert (goal.stopped(), len(server.requests)) == (None, 3)
    assert "no goal" in goal.refusal("clear")


@wide
def test_it_waits_for_a_job_rather_than_stall(product, server, goal):
    job = "until test -e ../go; do sleep 0.05; done; echo yes > a.txt"
    server.script(call("shell", command=job, background=True), "Started.", "Waiting.", "It has ended.")
    goal.set(SAYS_YES).until_doing("background job")
    (product.root / "go").touch()
    ended = goal.stopped()
    assert (ended["state"], ended["spent"]["turns"]) == ("complete", 3)


@wide
def test_a_failed_turn_pauses_it_but_a_step_limit_or_a_usage_limit_does_not(product, server, client, goal):
    product.configure(maxSteps=1)
    server.script(wrote("no"), error(400, "no such model"), limited(), wrote("yes"))
    assert goal.set(SAYS_YES).stopped()["reason"] == "Its turn failed."
    goal("resume")
    eventually(lambda: goal.events("turn.finished")[-1].get("errorKind") == "usage_limit")
    client.call("limit.act", **goal.place, action="now")
    assert goal.stopped()["state"] == "complete"


def test_what_cannot_work_is_refused_before_any_turn(product, server, goal):
    product.configure(permissions={"deny": ["shell(make *)"]})
    for given, said in [
        ({"objective": " "}, "needs an objective"),
        ({"objective": "x" * 20_000}, "at most 16,000 characters"),
        ({"checks": [""]}, "cannot be empty"),
        ({"checks": ["make test"]}, "the rule shell(make *) denies it"),
        ({"checks": [f"curl -H {KEY}"]}, "holds a secret"),
        ({"budget": {"turns": "0"}}, "would allow nothing"),
        ({"budget": {"usd": "lots"}}, "not an amount of dollars"),
        ({"budget": {"agents": "3"}}, "not in 'agents'"),
    ]:
        assert said in goal.refusal("set", **{"objective": "Do it"} | given)
    for flags, said in [({"permissionMode": "plan"}, "Plan mode"), ({"tier": "minimalist"}, "switched off")]:
        goal.flags = flags
        assert said in goal.refusal("set", objective="Do it")
    assert not server.requests
    assert not goal.events("turn.started")


def test_its_first_turn_keeps_to_the_budget_after_a_pause(server, goal):
    server.script(Reply("On it.", call("glob", pattern="a").calls, usage=(990, 10, 0), hold=(gate := server.gate())))
    server.script(*(costly(call("glob", pattern=pattern)) for pattern in "bcde"))
    goal.set("false", tokens="3000")
    eventually(lambda: server.requests)
    goal("pause")
    goal("resume")
    gate.set()
    ended = goal.stopped()
    assert (ended["state"], ended["spent"]["tokens"], ended["spent"]["turns"]) == ("outOfBudget", 3000, 1)
