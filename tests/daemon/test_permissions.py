import json

import pytest

from support.exchange import Reply, call
from support.rpc import RpcFailure

RUNS, ASKS, REFUSED = "runs", "asks", "refused"


def outcome(result):
    return ASKS if "needs the user's approval" in result else REFUSED if result.startswith("Not run") else RUNS


@pytest.mark.parametrize(
    ("mode", "read", "write", "command", "read_outside", "write_outside"),
    [
        ("ask", RUNS, ASKS, ASKS, ASKS, ASKS),
        ("edits", RUNS, RUNS, ASKS, ASKS, ASKS),
        ("smart", RUNS, RUNS, ASKS, ASKS, ASKS),
        ("plan", RUNS, REFUSED, REFUSED, ASKS, REFUSED),
        ("full", RUNS, RUNS, RUNS, RUNS, RUNS),
    ],
)
def test_each_mode(product, mode, read, write, command, read_outside, write_outside):
    results = product.tools(
        call("read", path="."),
        call("write", path="written", content=""),
        call("tool_call", name="shell", arguments={"command": "touch ran"}),
        call("read", path="~"),
        call("write", path="../home/written", content=""),
        flags=("--permission-mode", mode),
    )
    assert list(map(outcome, results)) == [read, write, command, read_outside, write_outside]
    made = [product.project / "written", product.project / "ran", product.home / "written"]
    assert [path.exists() for path in made] == [each == RUNS for each in (write, command, write_outside)]
    said = product.last_run["stderr"]
    assert ("--permission-mode edits" in said, "--permission-mode full" in said) == (write != RUNS, command != RUNS)


def test_the_boundary_is_on_resolved_paths(product):
    (product.home / "secret").write_text("SECRET")
    (product.project / "link").symlink_to(product.home / "secret")
    (product.project / "folder").symlink_to(product.home)
    (product.project / "dangling").symlink_to(product.home / "new")
    (product.root / "project-old").mkdir()
    reads = [call("read", path=path) for path in ("link", "folder/secret", "a/../../home/secret", "../project-old")]
    writes = [call("write", path=path, content="x") for path in ("link", "dangling", ".git/hooks/x", "MendCode.json")]
    others = [call("edit", path="link", old_string="SECRE", new_string=""), call("grep", pattern="S", path="folder")]
    results = product.tools([*reads, *writes, *others], flags=())
    assert set(map(outcome, results)) == {ASKS} and "SECRET" not in str(results)
    assert [path.read_text() for path in product.home.iterdir()] == ["SECRET"]


def test_a_permission_flag_lasts_for_its_own_run(product):
    product.run("go", "-d")
    assert outcome(*product.tools(call("shell", command="touch f"), flags=("--continue",))) == ASKS


def test_deny_rules_from_every_layer_hold_in_full_mode(product):
    product.configure(permissions={"deny": ["shell(git push *)", "read(secrets/**)", "read(~/.ssh)", "todo"]})
    product.write("mendcode.json", json.dumps({"permissions": {"deny": ["write(*.lock)"]}}))
    product.write("vault/key", "SECRET")
    (product.project / "secrets").symlink_to("vault")
    commands = ["git push", "true && git  push -f", "sh -c 'git push'", "A=1 /usr/bin/git pu''sh x", "echo $(git push)"]
    denied = [
        *(call("shell", command=command) for command in commands),
        *(call("read", path=path) for path in ("secrets/key", "vault/key", "~/.ssh/id")),
        call("write", path="deep/a.lock", content=""),
        call("todo"),
    ]
    *results, allowed = product.tools([*denied, call("shell", command="echo git pushes")])
    assert all("denies it" in result for result in results), results
    assert allowed == "git pushes" and "To allow it" not in product.last_run["stderr"]


def test_rules_in_claude_codes_form_work_and_a_misspelt_one_is_named(product, server):
    deny = ["Bash(rm:*)", "Read(./.env)", "WebFetch(domain:127.0.0.*)", "shel(ls)"]
    product.configure(permissions={"deny": deny, "allow": ["Bash(echo:*)"]})
    calls = [call("shell", command="rm f"), call("read", path=".env"), call("webfetch", url=server.url)]
    results = product.tools(
        [*calls, call("shell", command="echo a 2>&1"), call("shell", command="echo a | sh")], flags=()
    )
    assert list(map(outcome, results)) == [REFUSED] * 3 + [RUNS, ASKS] and "`sh`" in results[-1]
    assert "shel(ls) names no tool" in product.last_run["stderr"]


def test_an_allow_rule_covers_only_its_own_command_and_ask_beats_allow(product):
    product.configure(permissions={"allow": ["shell(echo *)", "write(~/notes/**)"], "ask": ["shell(echo wait *)"]})
    commands = ["echo hi", "echo wait", "echo a; touch f", "echo $(touch f)", "echo a > f", "echo a\ntouch f", "echoes"]
    calls = [*(call("shell", command=command) for command in commands), call("write", path="~/notes/a", content="")]
    assert list(map(outcome, product.tools(calls, flags=()))) == [RUNS, *[ASKS] * 6, RUNS]


@pytest.fixture
def asking(product, server):
    """Starts a turn in `ask` mode that makes the calls, and returns a client that follows it."""

    def start(*replies):
        server.script(*replies)
        product.daemon()
        client = product.connect()
        client.session = product.prompt(client, flags={"permissionMode": "ask"})
        return client

    return start


def answer(client, choice, by=None, **more):
    request = client.until("request.opened")
    (by or client).call("request.answer", session=client.session, request=request["request"], choice=choice, **more)
    return request


def test_any_client_may_answer_once(product, server, asking):
    product.write("f", "old\n")
    client = asking(call("edit", path="f", old_string="old", new_string="new"), call("shell", command="touch ran"))
    other = product.connect()
    request = answer(client, "once", by=other)
    assert request["preview"].endswith("-old\n+new\n") and request["effects"]["writes"] == [str(product.project / "f")]
    assert client.until("request.closed")["answer"] == {"choice": "once"}
    with pytest.raises(RpcFailure, match="no longer open"):
        client.call("request.answer", session=client.session, request=request["request"], choice="deny")
    assert answer(client, "deny", text="use make")["effects"]["command"] == "touch ran"
    client.until("turn.finished")
    assert product.read("f") == b"new\n" and not (product.project / "ran").exists()
    assert server.requests[-1].results[1] == "Not run: the user declined. They said: use make"


def test_grants_last_for_a_turn_or_a_session(product, server, asking):
    both = Reply(calls=[("shell", {"command": "touch a"}), ("shell", {"command": "touch b"})] * 2)
    client = asking(both)
    answer(client, "turn"), answer(client, "session")
    client.until("turn.finished")
    server.script(both)
    product.prompt(client, session=client.session)
    answer(client, "turn")
    client.until("turn.finished")
    assert [event["text"] for event in client.events if event["type"] == "request.opened"] == [
        "touch a",
        "touch b",
        "touch a",
    ]


def test_a_pending_approval_blocks_no_other_session_and_an_interrupt_closes_it(product, asking):
    client = asking(call("shell", command="touch ran"))
    request = client.until("request.opened")
    assert product.run("other")["text"] == "Done."
    state = product.connect().call("session.get", session=client.session)
    assert (state["state"], [each["request"] for each in state["requests"]]) == ("waiting", [request["request"]])
    client.call("session.interrupt", session=client.session)
    assert client.until("request.closed")["answer"] is None
    assert client.until("turn.finished")["status"] == "interrupted" and not (product.project / "ran").exists()


@pytest.mark.parametrize("change", ["content", "link", "created"])
def test_what_changes_during_an_approval_is_noticed(product, server, asking, change):
    path, outside = product.project / "f", product.home / "target"
    if change != "created":
        path.write_text("old")
    client = asking(call("write", path="f", content="mine"))
    request = client.until("request.opened")
    if change == "link":
        path.unlink()
        path.symlink_to(outside)
    path.write_text("theirs")
    client.call("request.answer", session=client.session, request=request["request"], choice="once")
    client.until("turn.finished")
    assert path.read_text() == "theirs" and "changed" in server.requests[-1].results[0]


def test_settings_and_git_stay_guarded_behind_links_and_allow_rules(product):
    product.configure(permissions={"allow": ["apply_patch(**)", "write(**)"]})
    (product.data / "mendcode.json").rename(product.project / "agent.json")
    (product.data / "mendcode.json").symlink_to(product.project / "agent.json")
    hook = call("apply_patch", patch="*** Begin Patch\n*** Add File: .git/hooks/x\n+y\n*** End Patch")
    assert set(map(outcome, product.tools([call("write", path="agent.json", content="{}"), hook], flags=()))) == {ASKS}


def test_smart_runs_what_only_reads_and_asks_for_the_rest(product):
    product.configure(permissions={"allow": ["shell(mkdir *)", "shell(rm *)"]})
    product.write(".env", "SECRET"), product.write("src/a.txt", "b\na\n")
    running = ["grep -rn a src | cut -d: -f3", "mkdir out && ls | head -1", "sed -n 1p src/*.txt"]
    asking = ["cat .env", "grep -r S .", "git status", "rm -r src", "echo ${x:-`touch f`}", "ls > f", "cd ..; ls"]
    results = product.tools(*(call("shell", command=command) for command in running + asking), flags=())
    assert results[:3] == ["a", "out", "b"] and set(map(outcome, results[3:])) == {ASKS}
    assert sorted(path.name for path in product.project.iterdir()) == [".env", "out", "src"]
