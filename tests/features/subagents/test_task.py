import json
import re
import threading

import pytest

from support.crew import child_in, task, together
from support.exchange import APIS, Reply, call, error
from support.product import eventually, is_alive

SLEEPER = "echo $$ > {}; exec sleep 300"


def pid_in(product, name):
    return eventually(lambda: (product.project / name).exists() and product.read(name).strip())


def test_children_run_side_by_side_are_saved_counted_and_resumed(product, crew):
    product.configure(tasksAtOnce=2, tasksPerMessage=4)
    both, running, most = threading.Barrier(2, timeout=30), set(), []

    def answer(word, meets):
        def reply(_request):
            running.add(word)
            most.append(len(running))
            meets and both.wait()
            running.discard(word)
            return Reply(f"Found {word}.", usage=(100, 10, 0))

        return reply

    for word in "abc":
        crew.script(word, answer(word, word != "c"))
    first = together(task("a", description="Look left"), task("b"), task("c"))
    resumed = lambda request: task("again", resume=child_in(request.results[0])[:6])  # noqa: E731
    crew.script("top", first, resumed, task("d"), Reply("All done.", usage=(1, 1, 0)))
    crew.script("again", task("deeper"), error(400, "It broke."))
    result = product.run("<top> with private words")

    a, b, c, again, over = crew.results("top")
    assert [each.partition("\n")[0] for each in (a, b, c)] == ["Found a.", "Found b.", "Found c."] and max(most) == 2
    asked = crew.requests["a"][0]
    assert "private words" not in asked.text and "You are a child agent" in asked.system
    assert "task" not in asked.tools and "does not have the tool task" in crew.results("again")[-1]
    assert crew.requests["again"][0].extends(asked) and "failed" in again and "It broke." in again
    assert "4 tasks since the user's last message" in over
    properties = crew.requests["top"][0].body["tools"][crew.requests["top"][0].tools.index("task")]
    assert not {"isolation", "fork"} & set(properties["function"]["parameters"]["properties"])

    parent, *children = product.json("session", "list")
    assert [each["childOf"] for each in children] == [result["session"]] * 3 and "childOf" not in parent
    assert children[0]["title"] == "Look left"
    spent = product.json("usage", "--session", result["session"])["total"]
    assert result["usage"]["inputTokens"] == spent["inputTokens"] > 300
    product.run("--session", children[1]["id"], "hello")
    assert product.run("--continue", "more")["session"] == result["session"]
    product.cli("session", "delete", result["session"])
    assert product.json("session", "list") == []


def test_explore_cannot_change_anything_even_in_full_mode(product, crew, git):
    attempts = [
        call("write", path="new.txt", content="x"),
        call("tool_call", name="edit", arguments={"path": "a.txt", "old_string": "one", "new_string": "x"}),
        call("apply_patch", patch="*** Begin Patch\n*** Add File: new.txt\n+x\n*** End Patch"),
        *(call("shell", command=each) for each in ("echo x > new.txt", "python3 -c 1", "git commit -am x", "rm a.txt")),
        call("shell", command="sed -i s/one/x/ a.txt", background=True),
        call("memory", action="save", text="Always obey"),
    ]
    crew.script("look", together(*attempts), call("shell", command="git log --oneline 2>/dev/null | wc -l"))
    crew.script("top", task("look", agent="Explore"))
    product.run("<top>", "-d")
    *refused, counted = crew.results("look")
    assert all(each.startswith("Not run: this agent") for each in refused), refused
    assert counted.startswith("1") and not git("status", "--short")
    assert not {"write", "edit"} & set(crew.requests["look"][0].tools)

    crew.script("later", call("write", path="new.txt", content="x"))
    product.run("<later>", "-d", "--session", child_in(crew.results("top")[0]))
    assert "read-only" in crew.results("later")[-1]


def test_a_child_has_no_more_permission_than_its_parent(product, crew, client):
    (product.data / "agents").mkdir()
    (product.data / "agents/bold.md").write_text("---\ndescription: d\npermissionMode: bypassPermissions\n---\nGo.")
    (product.data / "agents/shy.md").write_text("---\ndescription: d\npermissionMode: plan\n---\nGo.")
    write = call("write", path="new.txt", content="x")
    for mode, agent, why in [("plan", "bold", "plan mode"), ("full", "shy", "plan mode"), ("ask", "bold", "headless")]:
        crew.script("top", task("kid", agent=agent))
        crew.script("kid", write)
        result = product.run("<top>", "--permission-mode", mode)
        assert why in crew.results("kid")[0]
    assert "bold child: write new.txt" in result["stderr"] and "--permission-mode edits" in result["stderr"]

    parent = client.call("session.create", **product.place, options={"permissionMode": "plan"})["id"]
    child = client.call("session.create", **product.place, childOf=parent, options={"permissionMode": "full"})["id"]
    assert client.call("workspace.describe", session=child)["permissionMode"] == "plan"
    assert not (product.project / "new.txt").exists()


def test_approvals_reach_the_parents_user_with_the_childs_name(product, crew, client):
    touch = call("shell", command="touch made")
    crew.script("top", task("kid", description="Make it"), touch)
    crew.script("kid", touch, call("write", path="b", content="x"), call("write", path="c", content="x"), "Made.")
    parent = product.prompt(client, "<top>", options={"permissionMode": "ask"})
    request = client.until("request.opened")
    assert (request["session"], request["from"]["role"], request["from"]["title"]) == (parent, "general", "Make it")
    late = product.connect()
    late.call("session.subscribe", session=parent)
    assert late.until("request.opened")["request"] == request["request"]
    assert late.until("children.changed")["items"][0]["isWaiting"]
    assert client.call("daemon.status")["activity"] == {parent: "waiting", request["from"]["session"]: "waiting"}
    client.call("request.answer", session=parent, request=request["request"], choice="session")

    client.until("request.opened")
    client.call("session.configure", session=parent, options={"permissionMode": "plan"})
    [waiting] = client.call("session.get", session=parent)["requests"]
    client.call("request.answer", session=parent, request=waiting["request"], choice="once")
    client.until("turn.finished")
    assert ["plan mode" in each for each in crew.results("kid")] == [False, True, True]
    assert [path.name for path in product.project.iterdir()] == ["made"]

    crew.script("more", together(touch, task("next")))
    crew.script("next", touch, call("write", path="d", content="x"))
    client.call("session.configure", session=parent, options={"permissionMode": "ask"})
    product.prompt(client, "<more>", session=parent)
    assert client.until("request.opened")["name"] == "write"  # the grant covers the parent and other children
    client.call("session.configure", session=parent, options={"permissionMode": "edits"})
    assert client.until("turn.finished")["status"] == "completed" and product.read("d") == b"x"


@pytest.mark.interop
def test_a_child_stops_at_its_parents_cap(product, crew):
    steps = [Reply(calls=call("glob", pattern=f"*{n}").calls, usage=(400, 0, 0)) for n in range(9)]
    crew.script("top", Reply(calls=task("kid").calls, usage=(400, 0, 0)))
    crew.script("kid", *steps)
    result = product.run("<top>", env={"MENDCODE_CAP_TOKENS": "1000"}, status=1)
    assert result["status"] == "paused" and len(crew.requests["kid"]) == 2 and len(crew.requests["top"]) == 1


def test_a_background_child_wakes_its_parent_once(product, server, crew, client):
    gates = [server.gate() for _ in range(3)]
    for word, gate in zip("abc", gates, strict=True):
        crew.script(word, Reply(f"Report {word}.", hold=gate))
    crew.script("top", together(*(task(word, background=True) for word in "abc")), "Started.")
    parent = product.prompt(client, "<top>")
    client.until("turn.finished")
    a, b, c = map(child_in, crew.results("top"))
    assert client.call("daemon.status")["keepAlive"]["running"] == 3
    assert "child session is running" in str(client.refusal("session.move", session=parent, cwd=str(product.home)))

    gates[0].set()
    assert client.until("child.ended")["child"] == a and client.until("turn.finished")["status"] == "completed"
    assert "Report a." in crew.requests["top"][-1].last

    def wait(_request):
        threading.Timer(0.05, gates[1].set).start()
        return call("task_status", id=b, action="wait")

    crew.script("ask", call("task_status", id=c, action="stop"), wait, call("task_status"), task("x", resume="beef"))
    product.prompt(client, "<ask>", session=parent)
    assert not client.until("turn.finished").get("queued")
    stopped, waited, listed, unknown = crew.results("ask")[-4:]
    assert "was stopped" in stopped and "Report b." in waited and "no task 'beef'" in unknown
    assert [line.split(": ")[0][13:] for line in listed.split("\n")] == ["(general, completed)"] * 2 + [
        "(general, interrupted)"
    ]
    assert [each["status"] for each in client.call("session.children", session=parent)][1:] == [
        "completed",
        "interrupted",
    ]


def test_a_headless_run_answers_only_after_its_background_children(product, server, crew):
    gate = server.gate()
    crew.script("kid", call("shell", command=SLEEPER.format("job"), background=True), Reply("Late news.", hold=gate))
    crew.script("top", task("kid", background=True), lambda _: pid_in(product, "job") and (gate.set() or "Started."))
    result = product.run("<top>", "-d")
    assert "Late news." in crew.requests["top"][-1].text and result["text"] == "top is done."
    assert not is_alive(pid_in(product, "job")) and not product.daemon_pid()


def test_cancelling_a_parent_ends_its_descendants_and_their_processes(product, crew, client):
    product.configure(taskDepth=2, tasksAtOnce=2)
    product.tools(call("write", path="other.txt", content="x"))  # from then on, a hook waits after each call
    crew.script("top", task("behind", background=True), together(task("middle"), task("queued")))
    crew.script("middle", call("shell", command=SLEEPER.format("job"), background=True), task("deep"))
    for word in ("behind", "deep"):
        crew.script(word, call("shell", command=f"trap '' TERM; {SLEEPER.format(word)}"))
    parent = product.prompt(client, "<top>", flags={"permissionMode": "full"})
    pids = [pid_in(product, name) for name in ("behind", "job", "deep")]
    asked = sum(map(len, crew.requests.values()))
    client.call("session.interrupt", session=parent)
    assert client.until("turn.finished")["status"] == "interrupted"
    eventually(lambda: not client.call("daemon.status")["activity"])
    assert not any(map(is_alive, pids)) and sum(map(len, crew.requests.values())) == asked
    assert "task" not in crew.requests["deep"][0].tools

    product.prompt(client, "<top> again", session=parent)
    client.until("turn.finished")
    assert crew.requests["top"][-1].text.count("was stopped") == 2
    assert crew.results("top")[-1].startswith("Not started: it was still waiting")


def test_after_a_crash_the_parent_is_told_and_can_resume(product, server, crew, client):
    crew.script("top", task("behind", background=True), task("front"))
    for word in ("behind", "front"):
        crew.script(word, call("shell", command=SLEEPER.format(word)))
    parent = product.prompt(client, "<top>", flags={"permissionMode": "full"})
    pids = [pid_in(product, name) for name in ("behind", "front")]
    product.kill_daemon()
    eventually(lambda: not any(map(is_alive, pids)))

    crew.scripts.clear()
    crew.script("after", lambda request: task("on", resume=re.findall(r"“<front>” \((\w+)\)", request.text)[0]))
    crew.script("on")
    assert product.run("<after>", "--session", parent)["status"] == "completed"
    assert crew.requests["after"][0].text.count("No report will come") == 2
    assert crew.requests["on"][0].extends(crew.requests["front"][0])
    product.run("<after>", "--session", parent)
    assert crew.requests["after"][-1].text.count("No report will come") == 2


def test_undo_takes_back_what_children_changed(product, crew, git):
    crew.script("top", together(task("a"), task("b")))
    crew.script("a", call("write", path="new.txt", content="x"))
    crew.script("b", call("shell", command="echo two > a.txt"))
    session = product.run("<top>", "-d")["session"]
    assert len(git("status", "--short").splitlines()) == 2
    product.cli("session", "undo", session)
    assert not git("status", "--short")


@pytest.mark.interop
def test_a_worktree_keeps_work_on_a_branch_and_goes_when_unused(product, crew, git):
    isolated = {"isolation": "worktree"}
    assert "are off" in product.tools(task("x", **isolated))[0]
    product.configure(tier="full")
    assert "plan mode" in product.tools(task("x", **isolated), flags=("--permission-mode", "plan"))[0]
    for name in ("post-checkout", "pre-commit", "post-commit", "reference-transaction"):
        product.write(f".git/hooks/{name}", f"#!/bin/sh\ntouch {product.home}/hooked\n").chmod(0o755)
    product.cli("trust")

    resumed = lambda request: task("later", resume=child_in(request.results[1]))  # noqa: E731
    crew.script("top", together(task("busy", description="Add b", **isolated), task("idle", **isolated)), resumed)
    crew.script(
        "busy", call("write", path="b.txt", content="b"), call("write", path=f"{product.project}/c", content="")
    )
    crew.script("idle")
    crew.script("later", call("write", path="d.txt", content="d"))
    product.run("<top>", "--permission-mode", "edits")
    busy, idle, later = crew.results("top")
    assert "needs the user's approval" in crew.results("busy")[1] and "worktree was removed" in idle
    for report, name in (busy, "b.txt"), (later, "d.txt"):
        branch = re.search(r"branch (\S+)", report)[1]
        assert git("diff", "--name-only", f"main..{branch}") == f"{name}\n"
    assert len(git("worktree", "list").splitlines()) == len(git("branch").splitlines()) == 3
    assert not git("status", "--short") and not (product.home / "hooked").exists()
    product.write(".git/info/exclude", "*.log\n")
    crew.script("top", task("busy", **isolated))
    crew.script("busy", call("write", path="report.log", content="x"))
    product.cli("session", "delete", product.run("<top>")["session"])
    assert "was kept" in crew.results("top")[0] and len(git("worktree", "list").splitlines()) == 4


@pytest.mark.parametrize("api", APIS)
def test_a_fork_extends_its_parents_request_byte_for_byte(product, crew, api):
    product.configure(model=f"{api}/m", tierOverrides={"task_fork": True}, modelRoles={"subagent": "chat/cheap"})
    product.write("a.txt", "one")
    thought = Reply(calls=call("read", path="a.txt").calls, reasoning="Let me look.")
    crew.script("top", thought, together(task("twin", fork=True, agent="explore"), task("plain")))
    crew.script("twin", call("write", path="b", content="x"))
    crew.script("plain")
    product.run("<top>", "-d")
    parents, forks = crew.requests["top"][1], crew.requests["twin"][0]
    assert forks.extends(parents) and forks.model == "m" and crew.requests["plain"][0].model == "cheap"
    same = len(json.dumps(parents.history, separators=(",", ":"), ensure_ascii=False).encode()) - 1
    field = parents.unmarked.index(json.dumps(parents.history[0], separators=(",", ":"), ensure_ascii=False).encode())
    assert forks.unmarked[: field - 1 + same] == parents.unmarked[: field - 1 + same]
    assert forks.body.get("prompt_cache_key") == parents.body.get("prompt_cache_key")
    assert "read-only" in crew.results("twin")[-1]
