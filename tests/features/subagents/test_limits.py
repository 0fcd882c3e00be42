"""Routes by which a child, or the turn that it wakes, might do more than its parent."""

import json
import threading

from support.crew import child_in, task, together
from support.exchange import Reply, call, error
from support.product import eventually

WRITE = call("write", path="new.txt", content="x")


def test_a_read_only_turn_binds_the_child_it_resumes_and_the_turn_that_wakes(product, server, crew, client):
    (product.data / "agents").mkdir()
    (product.data / "agents/looker.md").write_text("---\ndescription: d\nreadOnly: true\n---\nLook.")
    product.configure(
        permissionMode="full", command={"look": {"template": "<look>", "agent": "looker", "subtask": False}}
    )
    crew.script("top", task("kid"))
    crew.script("kid")
    parent = product.prompt(client, "<top>")
    client.until("turn.finished")

    resumed = task("again", resume=child_in(crew.results("top")[0]), background=True)
    crew.script("look", resumed, "Started.", WRITE)
    crew.script("again", Reply(calls=WRITE.calls, hold=(gate := server.gate())), "Tried.")
    client.call("commands.execute", session=parent, name="look")
    client.until("turn.finished")
    gate.set()
    client.until("turn.finished")
    assert ["read-only" in crew.results(word)[-1] for word in ("again", "look")] == [True, True]

    crew.script("mine", WRITE)
    product.prompt(client, "<mine>", session=parent)
    assert client.until("turn.finished") and product.read("new.txt") == b"x"


def test_a_chosen_mode_reaches_a_commands_child_and_its_title_holds_no_key(product, server, crew, client):
    product.configure(permissionMode="full")
    parent, key = client.call("session.create", **product.place)["id"], "ghp_" + "aB3dE6gH9" * 4
    crew.script("kid", Reply(calls=WRITE.calls, hold=(gate := server.gate())))
    child = client.call("commands.execute", session=parent, name="review", arguments=f"<kid> {'x' * 40} {key}")
    eventually(lambda: crew.requests["kid"])
    client.call("session.configure", session=parent, options={"permissionMode": "plan"})
    gate.set()
    eventually(lambda: len(crew.requests["kid"]) == 2)
    assert ("plan mode" in crew.results("kid")[0], key[:12] in child["title"]) == (True, False)


def test_a_child_in_a_worktree_has_its_parents_settings_and_hooks(product, crew, git):
    product.configure(tier="full")
    git.commit({"mendcode.json": "{}", ".mendcode/hooks.json": "{}", "private/a": "walrus"})
    git("worktree", "add", "-q", str(tree := product.root / "tree"))
    # None of this is committed, so the child's checkout lacks it.
    settings = {"permissions": {"deny": ["read(private/**)"]}, "tierOverrides": {"webfetch": False}}
    guard = [{"matcher": "Write", "hooks": [{"command": "echo Guarded >&2; exit 2"}]}]
    (tree / "mendcode.json").write_text(json.dumps(settings))
    (tree / ".mendcode/hooks.json").write_text(json.dumps({"hooks": {"PreToolUse": guard}}))
    product.cli("trust", "--yes", cwd=tree)
    crew.script("top", task("kid", isolation="worktree"))
    crew.script("kid", together(call("read", path="private/a"), call("read", path=f"{tree}/private/a"), WRITE))
    product.run("<top>", "-d", cwd=tree)
    own, parents, written = crew.results("kid")
    assert ("denies it" in own, "denies it" in parents, "Guarded" in written) == (True, True, True)
    assert set(crew.requests["kid"][0].tools) <= set(crew.requests["top"][0].tools)


def test_a_child_that_is_cancelled_as_it_ends_wakes_nobody(product, crew, client, git):
    product.configure(tier="full", permissionMode="full")
    real, home = (product.bin / "git").resolve(), product.home
    (product.bin / "git").unlink()
    pause = f"touch {home}/committing; until [ -e {home}/go ]; do sleep 0.01; done"
    product.install("git", f'case "$*" in *--no-gpg-sign*) {pause};; esac; exec {real} "$@"')
    crew.script("kid", WRITE, "Late news.")
    crew.script("top", task("kid", background=True, isolation="worktree"))
    parent = product.prompt(client, "<top>")
    client.until("turn.finished")
    eventually((home / "committing").exists)
    client.call("session.interrupt", session=parent)
    (home / "go").touch()
    eventually(lambda: not client.call("daemon.status")["activity"])
    assert len(crew.requests["top"]) == 2
    product.run("<top>", "--session", parent)
    assert "Late news." in crew.requests["top"][-1].text


def test_a_report_that_waits_for_a_busy_parent_survives_a_crash(product, server, crew, client):
    asked = threading.Event()
    crew.script("kid", lambda _: asked.wait(30) and "Late news.")
    crew.script("top", task("kid", background=True), lambda _: asked.set() or Reply("Busy", hold=server.gate()))
    parent = product.prompt(client, "<top>")
    eventually(lambda: asked.is_set() and client.call("daemon.status")["keepAlive"]["running"] == 1)
    product.kill_daemon()
    product.run("<top>", "--session", parent)
    assert crew.requests["top"][-1].text.count("Late news.") == 1


def test_undoing_a_turn_stops_the_children_that_it_started(product, server, crew, client):
    parent = client.call("session.create", **product.place)["id"]
    for word in ("kept", "undone"):
        crew.script(word, Reply("Late", hold=server.gate()))
        crew.script("top", task(word, background=True))
        product.prompt(client, "<top>", session=parent)
        client.until("turn.finished")
    assert "is undone in that session" in product.cli("session", "undo", parent).stdout
    assert client.until("child.ended")["title"] == "<undone>"
    assert client.call("session.children", session=parent)[0]["state"] == "running"


def test_every_way_to_write_a_refusal_in_an_agents_file_holds(product, crew):
    fronts = ["tools: {write: no}", "permission: deny", 'permission: {edit: {"*": deny}}', "permission: {edit: ask}"]
    (product.data / "agents").mkdir()
    for word, front in zip("abcd", fronts, strict=True):
        (product.data / f"agents/{word}.md").write_text(f"---\ndescription: d\n{front}\n---\nGo.")
        crew.script(word, WRITE)
    crew.script("top", together(*(task(word, agent=word) for word in "abcd")))
    product.run("<top>", "-d")
    assert all(crew.results(word)[0].startswith("Not run") for word in "abcd")


def test_a_failed_run_and_a_paused_child_leave_no_child_to_wake_them(product, server, crew):
    product.configure(taskDepth=2, maxSteps=3)
    crew.script("behind", *[Reply("Late", hold=server.gate()) for _ in range(2)])
    crew.script("kid", task("behind", background=True), *(call("glob", pattern=name) for name in "abc"))
    crew.script("top", task("behind", background=True), task("kid"), error(400, "It broke."))
    product.run("<top>", status=1)
    assert "Paused after 3 steps" in crew.results("top")[1]
    assert [len(crew.requests[word]) for word in ("top", "kid")] == [3, 3]


def test_tasks_are_counted_where_the_user_last_wrote(product, crew, client):
    product.configure(taskDepth=2, tasksPerMessage=1)
    crew.script("top", task("kid"))
    crew.script("kid", task("deep"), "Refused.", task("deep"))
    crew.script("deep")
    product.run("<top>")
    product.run("<kid>", "--session", child_in(crew.results("top")[0]))
    refused, done = crew.results("kid")
    assert "tasksPerMessage" in refused and "deep is done." in done
