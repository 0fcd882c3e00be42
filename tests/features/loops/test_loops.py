"""Loops in a running daemon."""

import pytest

from support.exchange import Reply, call, error
from support.looping import Watched, audit, told
from support.product import KEY, eventually
from support.repository import Repository


@pytest.fixture
def git(product):
    (repository := Repository(product.project, product.home)).commit({"a.txt": "a\n", ".gitignore": "*.log\n"})
    return repository


def created_by(client, product, mode="smart", **wish):
    """As from a terminal."""
    creator = client.call("session.create", **product.place, options={"permissionMode": mode})["id"]
    return creator, Watched(product, id=client.call("loop.create", **product.place, session=creator, **wish)["id"])


def test_a_loops_life_on_the_command_line(client, product, server):
    assert "No loops here" in product.cli("loop").stdout
    earlier = product.run("hello")["session"]
    loop = Watched(product, "Count", "the", "TODOs", "--runs", "2")
    assert loop.show()["status"] == "idle" and client.call("daemon.status")["keepAlive"]["standing"] == 0

    server.script(
        call("write", path="x.txt", content="x"), call("shell", command="touch y"), "3 TODOs.\x1b[2J\nAll old."
    )
    printed = product.cli("loop", "run", loop.id[:5], "a", "push", KEY, "--wait").stdout
    assert "Woken with: a push" in printed and "    3 TODOs.\n" in printed and KEY not in product.stored()
    assert told(server.requests[1])["wokenWith"] == "a push ‹hidden›" and "write" not in server.requests[1].tools
    assert not [*product.project.iterdir()] and "read-only" in server.requests[-1].results[-1]
    assert f"{loop.id}  idle  on request  1 of 2 runs  Count the TODOs\n    3 TODOs." in product.cli("loop").stdout

    second = loop.run()
    assert len(server.requests[-1].prompts) == 1 and "3 TODOs." in told(server.requests[-1])["earlierRuns"][0]["report"]
    shown = loop.reaches("completed")
    assert shown["spent"]["tokens"] == shown["runs"][0]["tokens"] + second["tokens"] > second["tokens"] > 0
    assert "It has made its 2 runs" in product.cli("loop", "show", loop.id).stdout
    assert "has ended" in product.cli("loop", "run", loop.id, status=1).stderr
    assert product.run("again", "--continue")["session"] == earlier

    assert product.json("loop", "remove", loop.id)["kept"] is None
    assert [each["id"] for each in client.call("session.list")] == [earlier]
    assert "There is no loop" in product.cli("loop", "show", loop.id, status=1).stderr


@pytest.mark.interop
def test_wakes_during_a_run_make_one_more_and_what_runs_are_told_stays_bounded(client, product, server):
    server.script(Reply("First.", hold=(gate := server.gate())))
    loop = Watched(product, "Watch", "--every", "1h")
    eventually(lambda: server.requests)
    assert [loop.call("run", note=note)["run"] for note in ("one", "two", "one")] == [2, 2, 2]
    assert loop.reaches("running", phase="working", isQueued=True) and len(server.requests) == 1
    gate.set()
    shown = loop.reaches("idle", runCount=2)
    assert told(server.requests[1])["wokenWith"] == "two\none" and not shown["isQueued"]
    assert 3599_000 < shown["nextAt"] - shown["runs"][1]["startedAt"] < 3660_000
    server.fallback = "long " * 3000
    for _ in range(6):
        loop.run()
    earlier = told(server.requests[-1])["earlierRuns"]
    assert [each["run"] for each in earlier] == [3, 4, 5, 6, 7] and len(str(earlier)) < 16_000

    assert client.call("daemon.status")["keepAlive"]["standing"] == 1
    client.call("session.delete", session=loop.id)
    assert client.call("daemon.status")["keepAlive"]["standing"] == 0 and not client.call("loop.list", **product.place)


@pytest.mark.interop
def test_only_a_verified_goal_ends_it_and_work_stays_on_its_branch(client, product, server, git):
    wish = {"objective": "Make b", "checks": ["touch litter; cat b.txt"], "until": "b is right", "worktree": True}
    creator, loop = created_by(client, product, **wish)
    server.script("All done, the goal is reached.")
    assert loop.run()["verdict"]["outcome"] == "rejected" and loop.show()["worktree"] is None
    assert git("branch", "--list", "mendcode/*") == "" and not (product.root / "project.worktrees").exists()

    server.script(call("write", path="b.txt", content="wrong"), "Wrote b.", audit(False, "b.txt says wrong"))
    assert loop.run()["commit"] and "No such file" in told(server.requests[1])["whyTheGoalWasNotReached"]
    server.script(call("read", path="b.txt"), call("write", path="b.txt", content="right"), "Mended b.", audit(True))
    last = loop.run()
    assert "b.txt says wrong" in told(server.requests[4])["whyTheGoalWasNotReached"]
    branch = loop.reaches("completed")["worktree"]["branch"]
    assert git("log", "--format=%s", f"main..{branch}") == "Loop run 3: Mended b.\nLoop run 2: Wrote b.\n"
    assert git("diff", "--name-only", "main", branch) == "b.txt\n" and git("show", f"{last['commit']}:b.txt") == "right"
    assert git("status", "--porcelain") == "" and not (product.project / "b.txt").exists()
    [notice] = loop.news(creator)
    assert "is completed. Its goal is reached." in notice and branch in notice
    assert product.json("loop", "remove", loop.id)["kept"]["branch"] == branch and git("branch", "--list", branch)


def test_a_budget_pauses_in_mid_run_and_the_same_run_goes_on(client, product, server, git):
    creator, loop = created_by(client, product, objective="Work", budget={"tokens": "1k"}, worktree=True)
    server.script(Reply(calls=[("read", {"path": "a.txt"})], usage=(1100, 100, 0)))
    stopped = loop.run()
    shown = loop.reaches("paused")
    assert (stopped["state"], stopped["tokens"], shown["runCount"], shown["worktree"]) == ("stopped", 1200, 0, None)
    assert "1,200 of 1,000 tokens" in loop.news(creator)[0] and len(server.requests) == 1
    assert "loop budget" in product.cli("loop", "resume", loop.id, status=1).stderr
    assert "1,200 of 51,200 tokens" in product.cli("loop", "budget", loop.id, "--tokens", "+50k").stdout

    server.script(call("write", path="b.txt", content="b"), "Wrote b.")
    product.cli("loop", "resume", loop.id)
    [run] = loop.reaches("idle", runCount=1)["runs"]
    assert run["session"] == stopped["session"] and "This run was stopped" in server.requests[1].text
    assert git("show", f"{run['commit']}:b.txt") == "b" and not (product.project / "b.txt").exists()


def test_failures_in_a_row_pause_it_and_a_refused_key_does_at_once(client, product, server):
    creator, loop = created_by(client, product, objective="Watch")
    server.script(error(400, "Bad."), "Fine.", *[error(400, "Bad.")] * 3, error(401, "No such key."))
    assert [loop.run(str(number))["state"] for number in range(5)] == ["failed", "done", "failed", "failed", "failed"]
    assert told(server.requests[1])["wokenWith"] == "0\n1" and loop.reaches("paused")["runCount"] == 1
    [notice] = loop.news(creator)
    assert "failed 3 times in a row" in notice and "Bad." in notice
    loop.call("resume")
    assert "No such key" in loop.reaches("paused")["reason"]


def test_it_asks_as_its_creator_would_and_says_so(client, product, server, git):
    creator, loop = created_by(client, product, "ask", objective="Write", worktree=True)
    client.call("session.configure", session=loop.id, options={"permissionMode": "full"})
    client.call("session.subscribe", session=loop.id, after=0)
    server.script(call("write", path="b.txt", content="b"), "Wrote b.")
    loop.call("run", flags={"permissionMode": "full"})
    request = client.until("request.opened")
    assert loop.reaches("waiting") and "waits for your answer" in loop.news(creator)[0]
    client.call("request.answer", session=request["from"]["session"], request=request["request"], choice="once")
    assert loop.reaches("idle", runCount=1)["runs"][0]["commit"]


def test_what_could_never_work_is_refused_and_leaves_nothing(client, product):
    product.configure(permissions={"deny": ["shell(make *)"]})
    creator = client.call("session.create", **product.place)["id"]
    for wish, said in [
        ({"worktree": True}, "needs a git repository"),
        ({"worktree": True, "flags": {"permissionMode": "plan"}}, "Leave plan mode"),
        ({"checks": ["make test"]}, "could never run, because the rule"),
        ({"checks": [f"echo {KEY}"]}, "has a secret in it"),
        ({"choices": {"model": "nobody/m"}}, "nobody"),
        ({"choices": {"permissionMode": "full"}}, "only of engine, model and effort"),
        ({"budget": {"agents": "3"}}, "no limit on 'agents'"),
        ({"flags": {"tier": "minimalist"}}, "off"),
    ]:
        assert said in str(client.refusal("loop.create", **product.place, session=creator, objective="x", **wish))
    assert "git repository" in product.cli("loop", "create", "x", "--worktree", status=1).stderr
    assert "such as 30s" in product.cli("loop", "create", "x", "--every", "often", status=2).stderr
    assert [each["id"] for each in client.call("session.list")] == [creator]


def test_a_killed_daemons_run_goes_on_and_a_missing_key_pauses(client, product, server):
    server.script(Reply("Half", hold=server.gate()))
    loop = Watched(product, "Watch", "--every", "1h", "--permission-mode", "ask")
    eventually(lambda: server.requests and loop.show()["runs"][0]["session"])
    product.kill_daemon()
    assert [each["status"] for each in product.json("loop", "list")] == ["interrupted"] and len(server.requests) == 1

    del product.environment["LAB_KEY"]
    product.daemon()
    assert "LAB_KEY" in loop.reaches("paused")["reason"] and "is paused" in loop.news()[-1]
    assert "LAB_KEY" in product.cli("loop", "resume", loop.id, status=1).stderr
    product.cli("loop", "resume", loop.id, "-d", env={"LAB_KEY": KEY})
    [run] = loop.reaches("idle", runCount=1)["runs"]
    assert len(server.requests) == 2
    assert product.json("loop", "run", loop.id, "--wait")["state"] == "done", "a hook need not have the key"
    assert {each["permissionMode"] for each in loop.client.call("session.list")} == {"ask"} and run["report"] == "Done."


def test_a_verdict_that_needs_the_user_pauses_it_and_repeats_no_work(client, product, server):
    loop = Watched(product, "Watch", "--until", "it is so", "--check", "cat /dev/null")
    server.script("It is so.", Reply("Looking", hold=server.gate()), error(401, "No such key."), audit(True))
    product.configure(permissions={"deny": ["shell(cat *)"]})
    assert loop.run()["state"] == "stopped" and "was refused" in loop.reaches("paused")["reason"]
    product.configure(permissions={})
    loop.call("resume")
    eventually(lambda: len(server.requests) == 2)
    client.call("session.interrupt", session=loop.id)
    assert "it was stopped" in loop.reaches("paused")["reason"]
    loop.call("resume")
    assert "No such key" in loop.reaches("paused")["reason"]
    loop.call("resume")
    assert len(loop.reaches("completed")["runs"]) == 1 and len(server.requests) == 4
