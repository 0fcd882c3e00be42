"""`merge`, completion contracts, plans and the examples, which all build on worktrees."""

import json
import re

import pytest

from support.auditing import is_audit, ruling
from support.exchange import call


def writes(flows, word, path, content):
    flows.crew.script(word, call("write", path=path, content=content), f"{word} wrote it.")


@pytest.mark.interop
def test_merge_reports_conflicts_and_the_checkout_changes_only_by_approval(flows, product):
    git = flows.repository({"keep.txt": "keep\n"})
    for word, path in (("a", "same.txt"), ("b", "same.txt"), ("c", "c.txt")):
        writes(flows, word, path, f"{word}\n")
    flows.expect("idle")
    script = """
        await parallel([agent("<a>", {worktree: "a"}), agent("<b>", {worktree: "b"}), agent("<c>", {worktree: true}),
                        agent("<idle>", {worktree: "idle"})]);
        await check("touch litter", {worktree: "a"});
        const first = await merge({apply: true});
        const tested = await check("cat same.txt c.txt", {worktree: first.worktree});
        const second = await merge([], {apply: true});
        return [first.ok, first.applied, first.conflicts, first.files, tested.output, second.applied]"""
    assert "It changes 2 files" in flows.run(script, "-d", status=1).stderr
    assert git("status", "--porcelain") == ""
    conflicts = [{"worktree": "b", "files": ["same.txt"]}]
    assert json.loads(flows("answer", "leave").stdout) == [
        False,
        False,
        conflicts,
        ["c.txt", "same.txt"],
        "a\nc",
        False,
    ]
    assert git("status", "--porcelain") == "" and "idle" not in git("worktree", "list")
    commit = re.search(r"--commit (\w+)", flows("apply", status=2).stderr)[1]
    flows("apply", "--commit", commit)
    assert (
        git("status", "--porcelain").splitlines() == ["?? c.txt", "?? same.txt"] and flows.show()["integration"] == ""
    )
    refused = flows("remove", status=2).stderr
    assert "b: 1 commit" in refused and "a: " not in refused
    flows("remove", "--yes")
    assert git("branch") == "* main\n" and len(git("worktree", "list").splitlines()) == 1


def audited_by(server, *rulings):
    workers, left = server.fallback, list(rulings)
    server.fallback = lambda request: left.pop(0) if is_audit(request) else workers(request)
    return left


def test_done_counts_only_when_the_checks_pass_and_the_auditor_agrees(flows, product, server):
    left = audited_by(server, ruling(False), ruling(True), ruling(False))
    flows.crew.script("w", "All done, trust me.")
    contract = {"checks": ["test -e made"], "criteria": ["It is tidy"]}
    blocked = flows.run('return agent("<w>")', "-d", status=1, contract=contract)
    assert "is blocked" in blocked.stderr and "test -e made" in blocked.stderr and not blocked.stdout and len(left) == 3
    product.write("made", "")
    assert "It is tidy" in flows("verify", status=1).stderr
    flows("verify")
    assert flows("resume").stdout == "All done, trust me.\n" and flows.asked() == {"w": 1}
    flows("verify", status=1)
    assert flows.show()["status"] == "blocked" and not left
    flows.run("return 1")
    assert "has no completion contract" in flows("verify", status=1).stderr


@pytest.mark.interop
def test_rejected_work_is_sent_back_on_the_integration_branch(flows, product, server):
    git = flows.repository({})
    audited_by(server, ruling(True))
    writes(flows, "w", "a.txt", "a")
    writes(flows, "objective", "b.txt", "b")
    contract = {"checks": ["test -e a.txt && test -e b.txt"], "repairs": 2}
    done = flows.run(
        'await agent("<w>", {worktree: "w"}); await merge()', "-d", contract=contract, description="<objective>"
    )
    assert "Sent back for repair 1 of 2" in done.stderr and "workflow apply" in done.stderr
    assert git("ls-tree", "--name-only", flows.show()["integration"]).split() == [".gitignore", "a.txt", "b.txt"]
    assert git("status", "--porcelain") == "" and flows.show()["spent"]["agents"] == 2


@pytest.mark.interop
def test_a_plan_runs_its_graph(flows, product):
    flows.expect("left", "right", "join")
    tasks = [
        {"id": "join", "agent": "<join>", "needs": ["gate", "left", "right"], "phase": "End"},
        {"id": "left", "agent": "<left> {{args.topic}}"},
        {"id": "right", "agent": "<right>"},
        {"id": "test", "check": "test -e ready", "needs": ["left"]},
        {"id": "gate", "ask": "Go on?", "options": ["yes", "no"], "stopOn": ["no"], "needs": ["test"]},
    ]
    plan = product.write("Plan.JSON", "\ufeff// ours\r\n" + json.dumps({"tasks": tasks}))
    assert "needs the argument topic" in flows.run_file(plan, status=2).stderr
    assert "Plan.JSON: The check “test” did not pass" in flows.run_file(plan, "topic=$&", "-d", status=1).stderr
    product.write("ready", "")
    assert "Go on?" in flows("resume", status=1).stderr
    results = json.loads(flows("answer", "yes").stdout)
    assert (results["join"], results["gate"], results["test"]["ok"]) == ("join is done.", "yes", True)
    assert (
        "<left> $&" in flows.crew.requests["left"][0].text and "right is done." in flows.crew.requests["join"][0].text
    )
    assert flows.asked() == {"left": 1, "right": 1, "join": 1}
    for bad, said in [
        (
            [{"id": "a", "agent": "x", "needs": ["b"]}, {"id": "b", "agent": "x", "needs": ["a"]}],
            "wait for one another",
        ),
        ([{"id": "a", "agent": "x", "needs": ["z"]}], "no task has that id"),
        ([{"id": "a", "agent": "x", "check": "y"}], "exactly one of"),
        ([{"id": "a", "agent": "x"}] * 2, "Two tasks have the id a"),
        ([{"id": "a", "agent": "x", "model": "nowhere/m"}], "task a"),
    ]:
        plan.write_text(json.dumps({"tasks": bad}))
        assert said in flows.run_file(plan, status=1).stderr


def answering(server, table):
    """By the first text that the request holds. A list is used up."""

    def answer(request):
        reply = next(reply for text, reply in table.items() if text in str(request.history))
        return "Done." if request.results else reply.pop(0) if isinstance(reply, list) else reply

    server.fallback = answer


def test_the_example_audit(flows, server):
    finding = lambda path: json.dumps([{"path": path, "line": 3, "problem": "swallowed"}])  # noqa: E731
    verdict = lambda holds: json.dumps({"holds": holds, "reason": "read it"})  # noqa: E731
    table = {"Split the source": '["one", "two"]', "Read one": finding("a.py"), "Read two": finding("b.py")}
    answering(server, table | {"a.py:3": verdict(False), "b.py:3": verdict(True)})
    assert flows.run_file("audit", "concern=swallowed errors").stdout == "b.py:3: swallowed\n"


@pytest.mark.interop
def test_the_example_fix(flows, product, server):
    flows.repository({"state": "bad\n"})
    answering(server, {"fails": [call("shell", command=f"echo {each} > state") for each in ("worse", "good")]})
    assert "Try 1: failed\nTry 2: passed" in flows.run_file("fix", "command=grep good state", "-d", status=1).stderr
    assert product.read("state") == b"bad\n"
    assert "The fix is in your checkout" in flows("answer", "apply").stdout and product.read("state") == b"good\n"


@pytest.mark.interop
def test_the_example_split(flows, product, server):
    flows.repository({"list": "start\n"})
    parts = [{"title": each, "instructions": f"Add {each}."} for each in ("x", "y")]
    appends = {f"Add {each}.": call("shell", command=f"echo {each} >> list") for each in "xy"}
    answering(server, {"Plan this": json.dumps(parts), **appends})
    assert "1. x: Add x." in flows.run_file("split", "task=add", "test=grep y list", "-d", status=1).stderr
    assert "Not merged: part-2 conflicts in list." in flows("answer", "yes", status=1).stderr
    assert json.loads(flows("answer", "apply").stdout)["applied"] and product.read("list") == b"start\nx\ny\n"
