import json

import pytest

from support.crew import task, together
from support.exchange import call

REVIEWER = """---
name: Code Reviewer
description: Use it for: reviews
tools: Read, Grep, Edit, Bash(git diff:*), Bash (echo $(date) *), mcp__docs, Wirte
model: sonnet
max_turns: 3
skills: [style]
---
Review with care.
"""


def own_agent(product, name, front, body="Do as asked."):
    (product.data / "agents").mkdir(exist_ok=True)
    (product.data / "agents" / f"{name}.md").write_text(f"---\ndescription: For {name}\n{front}\n---\n{body}")


def test_a_projects_agent_runs_once_trusted_with_only_its_tools(product, crew):
    product.write(".claude/agents/reviewer.MD", b"\xef\xbb\xbf" + REVIEWER.replace("\n", "\r\n").encode())
    assert "not trusted" in product.tools(task("kid", agent="code-reviewer"))[0]
    assert "for: reviews" not in product.server.requests[-1].text and "not trusted" in product.cli("doctor").stdout
    product.cli("trust")

    crew.script("top", task("kid", agent="Code Reviewer"))
    patch = call("apply_patch", patch="*** Begin Patch\n*** Add File: x\n+x\n*** End Patch")
    crew.script(
        "kid", together(call("shell", command="git diff"), patch), call("tool_search", query="shell write"), patch
    )
    product.run("<top>", "-d")
    first = crew.requests["kid"][0]
    assert "- code-reviewer: Use it for: reviews" in crew.requests["top"][0].system
    assert first.tools == ["edit", "grep", "read", "tool_call", "tool_search"] and first.model == "m"
    assert "Review with care." in first.system and "More agents" not in first.system
    shell, patched, found = crew.results("kid")
    assert "does not have" in shell and "does not have" in patched and '"name":"shell"' not in found
    assert "Paused after 3 steps" in crew.results("top")[0]
    said = " ".join(product.cli("doctor").stdout.split())
    assert "reviewer.MD:4: Bash(git diff:*) gives no tool" in said and "not used: skills" in said
    assert "names no tool of ours with: wirte." in said


def test_what_cannot_run_is_refused_before_anything_starts(product, crew):
    own_agent(product, "lost", "model: nowhere/m")
    own_agent(product, "bare", "model: gpt")
    own_agent(product, "explore", "")
    own_agent(product, "typo", "permissionMode: plam")
    own_agent(product, "mute", "", body="")
    told = product.tools([task("x", agent=name) for name in ("lost", "bare", "explorer", "typo", "???")])
    wanted = ["cannot run on nowhere/m", "PROVIDER/ID", "Did you mean explore?", "were skipped", "no agent '???'"]
    assert all(part in text for part, text in zip(wanted, told, strict=True)), told
    assert len(product.json("session", "list")) == 1
    said = " ".join(product.cli("doctor").stdout.split())
    assert all(part in said for part in ("no built-in one has", "typo.md:3: plam is not one of", "needs instructions"))


def test_a_top_model_delegates_to_a_cheaper_one(product, server, crew):
    env = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": product.environment["LAB_KEY"]}
    own_agent(product, "quick", "model: haiku")
    own_agent(product, "same", "model: inherit")
    product.configure(model="anthropic/claude-opus-5-5", tierOverrides={"task_fork": True})
    for word in "abcd":
        crew.script(word)
    crew.script("top", together(task("a"), task("b", agent="quick", fork=True), task("c", agent="same")))
    product.run("<top>", env=env)
    assert "started fresh, without this conversation, because it runs on another model" in crew.results("top")[1]
    product.configure(tierOverrides={"cheap_subagents": False})
    crew.script("top", task("d", fork=True))
    product.run("<top>", env=env)
    assert [crew.requests[word][0].model.split("-")[1] for word in "abcd"] == ["sonnet", "haiku", "opus", "opus"]
    assert "forks are off" in crew.results("top")[0]


@pytest.mark.interop
def test_commands_run_in_a_child_and_leave_the_parent_alone(product, server, git):
    parent = product.run("first")["session"]
    server.script(call("write", path="note", content="x"), "No faults.")
    review = product.run("--session", parent, "--command", "review", "main")
    assert review["text"] == "No faults." and "The target: main" in server.requests[-1].text
    assert "first" not in server.requests[-1].prompts[0][:20] and product.read("note") == b"x"
    assert product.json("session", "show", review["session"])["childOf"] == parent
    product.run("--continue", "second")
    assert server.requests[-1].prompts == ["first", "second"] and server.requests[-1].extends(server.requests[0])

    for name, words in (
        ("security-review", "attack path"),
        ("bughunter perf", "speed and memory"),
        ("ultraplan x", "Compare"),
    ):
        server.script(call("shell", command="touch made"), "Report.")
        assert product.run("--command", name, "-d", "--tier", "minimalist")["text"] == "Report."
        assert words in server.requests[-1].text and "read-only" in server.requests[-1].results[0]
    before = product.json("session", "list")
    assert "Say /ultraplan TASK" in product.run("--command", "ultraplan", status=2)["error"]
    assert product.json("session", "list") == before

    sent = product.json("session", "send", parent, "--async", "--command", "review")
    assert sent["session"] != parent and product.json("session", "show", sent["session"])["childOf"] == parent


def test_a_custom_command_chooses_its_agent_and_model(product, server):
    own_agent(product, "critic", "model: chat/critic\nreadOnly: true", "Be harsh.")
    commands = {
        "apart": {"template": "Judge !`echo it`", "agent": "critic"},
        "here": {"template": "Judge", "agent": "critic", "subtask": False, "model": "chat/own"},
        "side": {"template": "Do", "subtask": True},
        "lost": {"template": "!`touch ran`", "agent": "nobody"},
        "dear": {"template": "!`touch ran`", "subtask": True, "model": "nowhere/m"},
    }
    product.configure(command=commands)
    assert "no agent 'nobody'" in product.run("--command", "lost", "-d", status=1)["error"]
    assert "nowhere" in product.run("--command", "dear", "-d", status=1)["error"]
    assert "tier subagents on" in product.run("--command", "side", "--tier", "minimalist", status=1)["error"]
    assert not product.json("session", "list") and not (product.project / "ran").exists()

    product.run("--command", "apart")
    asked = server.requests[-1]
    assert (asked.model, asked.prompts) == ("critic", ["Judge it"]) and "Be harsh." in asked.system
    write = call("write", path="x", content="x")
    server.script(write, "Judged.", write)
    session = product.run("--command", "here", "-d")["session"]
    assert server.requests[-1].model == "own" and "read-only" in server.requests[-1].results[0]
    product.run("--session", session, "now write")
    assert server.requests[-1].model == "m" and product.read("x") == b"x"
    child = product.run("--command", "side", "--model", "chat/flag")["session"]
    assert server.requests[-1].model == "flag" and "childOf" in product.json("session", "show", child)


def test_hooks_know_a_child_from_its_parent(product, crew):
    record = [{"hooks": [{"command": "cat >> ~/events"}]}]
    names = ("SessionStart", "SubagentStart", "SubagentStop", "Stop")
    guard = [{"matcher": "Task", "hooks": [{"command": "cat >> ~/events"}]}]
    (product.data / "hooks.json").write_text(
        json.dumps({"hooks": dict.fromkeys(names, record) | {"PreToolUse": guard}})
    )
    crew.script("top", task("kid", agent="explore"))
    crew.script("kid")
    product.run("<top>")
    events = [json.loads(line) for line in (product.home / "events").read_text().splitlines()]
    assert [(each["hook_event_name"], each.get("agent_type")) for each in events] == [
        *(("SessionStart", None), ("PreToolUse", None)),
        *(("SubagentStart", "explore"), ("SubagentStop", "explore"), ("Stop", None)),
    ]
    assert events[1]["tool_input"]["subagent_type"] == "explore"
