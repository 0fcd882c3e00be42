"""A goal through restarts, compactions, undo, forks and changes of mode."""

import pytest

from support.auditing import is_audit, ruling
from support.exchange import Reply, call
from support.goals import Pursued, wrote
from support.product import eventually

SAYS_YES = "grep -q yes a.txt"
wide = pytest.mark.interop


def test_it_goes_on_after_a_crash_with_all_that_was_spent(product, server, goal):
    server.script(Reply(calls=wrote("no").calls, usage=(699, 1, 0)), Reply("Working.", hold=server.gate()))
    goal.set(SAYS_YES)
    eventually(lambda: len(server.requests) == 2)
    product.kill_daemon()
    product.configure(permissionMode="edits")
    server.script(Reply(calls=call("write", path="b.txt", content="").calls, usage=(19, 1, 0)))
    server.script(Reply("GOAL BLOCKED: I need a hint", usage=(2, 1, 0)))
    product.daemon()
    eventually(lambda: len(server.requests) == 4)
    ended = (goal := Pursued(product, product.connect(), goal.session)).stopped()
    assert (ended["reason"], ended["spent"]["turns"], ended["spent"]["tokens"]) == ("I need a hint", 2, 723)
    assert "The daemon has restarted. The goal goes on in permission mode edits." in goal.said
    assert "was stopped for a while" in server.requests[2].last


@wide
def test_without_its_key_it_pauses_and_says_so(product, server, goal):
    server.script(Reply("Working.", hold=server.gate()), wrote("yes"), "Done.")
    goal.set(SAYS_YES)
    eventually(lambda: server.requests)
    product.cli("daemon", "stop")
    key = product.environment.pop("LAB_KEY")
    product.daemon()
    goal = Pursued(product, product.connect(), goal.session)
    eventually(lambda: "keys from a terminal's environment are not stored" in goal.said[-1])
    assert goal.client.call("daemon.status")["keepAlive"]["standing"] == 0
    product.environment["LAB_KEY"] = key
    goal("resume")
    assert goal.stopped()["state"] == "complete"


@wide
def test_an_audit_that_a_stopping_daemon_cut_off_is_done_again(product, server, goal):
    server.script("GOAL DONE: all of it", Reply("Looking.", hold=server.gate()), ruling(True))
    goal.set()
    eventually(lambda: len(server.requests) == 2)
    product.cli("daemon", "stop")
    product.daemon()
    eventually(lambda: len(server.requests) == 3)
    assert is_audit(server.requests[-1])
    assert Pursued(product, product.connect(), goal.session).stopped()["state"] == "complete"


@wide
def test_it_survives_a_compaction(server, client, goal):
    server.script("Tried. " * 2000, Reply("Again. " * 2000, hold=(gate := server.gate())))
    server.fallback = lambda request: "GOAL BLOCKED: enough" if "Earlier work" in request.text else "Earlier work."
    goal.set(SAYS_YES, objective="Make a.txt say yes, in Finnish")
    eventually(lambda: len(server.requests) == 2)
    client.call("session.compact", **goal.place)
    gate.set()
    assert goal.stopped()["spent"]["turns"] == 3
    [compacted] = goal.events("context.compacted")
    assert compacted["kept"]["Goal"] == ["Make a.txt say yes, in Finnish"]
    assert "GOAL" not in compacted["summary"]
    assert f"Check that must pass: {SAYS_YES}" in server.requests[-1].system
    assert "Last time: The check" in server.requests[-1].text


def test_undo_takes_the_goal_back_with_its_turns_and_a_fork_gets_it_paused(product, server, client, goal):
    server.script(wrote("one"), "Tried.", wrote("two"), "Tried.")
    goal.set("grep -q two a.txt && touch ../checking && sleep 60")
    eventually((product.root / "checking").exists)
    fork = Pursued(product, client, client.call("session.fork", session=goal.session)["id"])
    assert (fork("status")["state"], goal("status")["state"]) == ("paused", "active")
    client.call("undo.apply", **goal.place)
    assert goal.stopped() is None
    assert not (product.project / "a.txt").exists()
    client.call("undo.apply", **goal.place, redo=True)
    back = goal("status")
    assert (back["state"], back["spent"]["turns"], len(server.requests)) == ("paused", 2, 4)


@wide
def test_undoing_part_of_it_gives_no_budget_back(server, client, goal):
    goal.set("false", turns="1").stopped()
    goal.say("A remark")
    goal.stopped()
    goal("resume", budget={"turns": "2"})
    goal.stopped()
    client.call("undo.apply", **goal.place)
    assert goal("status")["spent"]["turns"] == 2


@wide
def test_it_follows_the_mode_that_the_user_chooses_and_pauses_in_plan_mode(product, server, client, goal):
    def choose(mode, requests, gate):
        eventually(lambda: len(server.requests) == requests)
        client.call("session.configure", session=goal.session, options={"permissionMode": mode})
        gate.set()

    goal.flags, first, second = {"permissionMode": "ask"}, server.gate(), server.gate()
    server.script(Reply("Hm.", hold=first), call("write", path="a.txt", content="no"), Reply("Tried.", hold=second))
    goal.set(SAYS_YES)
    choose("edits", 1, first)
    choose("plan", 3, second)
    assert goal.stopped()["reason"].startswith("Plan mode")
    assert product.read("a.txt") == b"no"
    assert not goal.events("request.opened")


@wide
def test_switching_it_off_or_deleting_its_session_ends_the_work(product, server, client, goal):
    goal.set("sleep 60").until_doing("checks")
    product.cli("tier", "goal", "off")
    eventually(lambda: "switched off" in goal.said[-1])
    product.cli("tier", "goal", "on")
    goal("resume")
    goal.until_doing("checks")
    client.call("session.delete", session=goal.session)
    assert client.call("daemon.status")["keepAlive"] == {"running": 0, "standing": 0}


def test_a_model_that_the_user_chooses_later_outranks_the_goals_flag(server, client, goal):
    goal.flags |= {"model": "chat/dear"}
    server.script("One.", Reply("Two.", hold=(gate := server.gate())))
    goal.set("false", turns="3")
    eventually(lambda: len(server.requests) == 2)
    client.call("session.configure", session=goal.session, options={"model": "chat/cheap"})
    gate.set()
    goal.stopped()
    assert [each.model for each in server.requests] == ["dear", "dear", "cheap"]


@wide
def test_an_undo_or_a_pause_while_nothing_kept_it_holds_for_the_next_daemon(product, server, goal):
    def restarted():
        product.cli("daemon", "stop") if product.daemon_pid() else None
        product.daemon()
        return Pursued(product, product.connect(), goal.session)

    goal.set("sleep 60").until_doing("checks")
    goal.say("A remark")
    eventually(lambda: len(goal.events("turn.finished")) == 2)
    product.cli("daemon", "stop")
    product.cli("session", "undo", goal.session, "--yes")
    goal = restarted()
    assert goal("status")["state"] == "paused"

    goal("resume")
    product.cli("daemon", "stop")
    broken = product.write("mendcode.json", "{,")
    goal = restarted()
    broken.unlink()
    assert goal("pause")["reason"] == "You paused it."
    assert restarted()("status")["state"] == "paused"
