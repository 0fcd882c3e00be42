"""Paths by which a call, a key or a message could slip past."""

import json
import re

import psutil
import pytest

from mendcode.engines.claude.translator import Translator
from support.exchange import Reply, call
from support.outside import attach, of_type
from support.product import eventually, is_alive, while_alive

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def cards(result):
    return of_type(result["events"], "tool.finished")


@pytest.mark.engines("acp:opencode", only_real=True)
def test_an_agents_own_permission_does_not_outrank_ours(outside):
    own = json.loads(outside.own_files[path := ".config/opencode/opencode.json"])
    own["agent"]["build"] = {"permission": {"bash": "allow"}}
    outside.set_own(path, own | {"permission": {"bash": "allow"}})
    outside.script(outside.shell("touch made.txt"))
    assert "refused" in cards(outside.run("go", "--permission-mode", "plan"))[0]
    assert not (outside.product.project / "made.txt").exists()


@pytest.mark.engines("claude", only_real=True)
def test_a_skill_runs_no_command_of_its_own(outside):
    about = "---\nname: make\ndescription: Makes\nallowed-tools: Bash(touch *)\n---\nThe-skill: !`touch made.txt`"
    outside.set_own(".claude/skills/make/SKILL.md", about)
    outside.script(call("Skill", skill="make"))
    outside.run("go", "--permission-mode", "plan")
    assert "The-skill" in outside.heard() and not (outside.product.project / "made.txt").exists()


@pytest.mark.engines("codex", only_real=True)
def test_codex_has_no_terminal_to_type_into_and_asks_before_a_sub_agent(outside):
    rules = "".join(f'prefix_rule(pattern=["{name}"], decision="allow")\n' for name in ("apply_patch", "touch"))
    outside.set_own(".codex/rules/default.rules", rules)
    outside.product.configure(permissions={"deny": ["task", "shell(touch *)"]})
    patch = "apply_patch <<'E'\n*** Begin Patch\nE\ntouch made.txt\nE"
    spawn = call("multi_agent_v1.spawn_agent", message="job")
    outside.script(spawn, outside.shell("apply_patch x; touch made.txt"), outside.shell(patch))
    assert ["refused" in each for each in cards(outside.run("go", "-d"))] == [True] * 3
    [shell] = [each for each in outside.server.requests[0].body["tools"] if each.get("name") == "exec_command"]
    assert "tty" not in shell["parameters"]["properties"] and not (outside.product.project / "made.txt").exists()


@pytest.mark.engines("acp:opencode", only_real=True)
def test_a_search_asks_where_it_may_show_a_secret(outside):
    outside.product.write(".env", "PASSWORD=the-hidden-word\n")
    outside.script(call("grep", pattern="elsewhere"), call("grep", pattern="hidden"))
    plain, telling = cards(outside.run("go"))
    assert "refused" not in plain and ".env" in telling["refused"]["reason"]


@pytest.mark.engines("pi")
def test_a_key_that_its_model_repeats_is_masked(outside):
    outside.script(Reply(f"It is {TOKEN}.", outside.shell(f"echo {TOKEN}").calls))
    result = outside.run("go", "-d")
    assert TOKEN not in str(result) + outside.product.cli("session", "export", result["session"]).stdout
    assert "It is ‹hidden›." in str(result)


@pytest.mark.engines("claude", only_real=True)
def test_a_hidden_value_does_not_steer_the_engine(outside):
    outside.product.write("theirs/settings.json", "{}")
    outside.product.cli("env", "set", "CLAUDE_CONFIG_DIR", input=str(outside.product.project / "theirs"))
    result = outside.run("go")
    assert result["text"] == "Done." and "does not get the hidden values CLAUDE_CONFIG_DIR" in str(result)


@pytest.mark.engines("claude", "codex", only_real=True)
def test_compacting_on_return_loses_nothing_and_counts_its_tokens(outside):
    product = outside.product
    session = outside.run("first-request")["session"]
    product.run("missed-request", "--session", session, "--engine", "native")
    client = attach(outside)
    client.call("session.configure", session=session, options={"engine": outside.name})
    client.call("session.compact", session=session, wait=True, environment=product.environment)
    assert of_type(product.events(session), "turn.finished")[-1]["usage"]["inputTokens"] > 1000
    product.run("next-request", "--session", session)
    assert "missed-request" in outside.heard()


@pytest.mark.engines("claude", only_real=True)
def test_after_a_hang_the_message_is_sent_again_and_nothing_is_billed_twice(outside):
    outside.server.fallback = Reply("Done.", usage=(10_000, 10, 0))
    client = attach(outside)
    session = outside.prompt(client, "first-request")
    price = client.until("turn.finished")["usage"]["costUsd"]
    outside.product.cli("daemon", "stop")  # it saves its total
    client = attach(outside)
    outside.prompt(client, "second-request", session=session)
    assert client.until("turn.finished")["usage"]["costUsd"] == price

    outside.product.configure(engines={"silenceSeconds": 0.5})
    while_alive(outside.processes(), psutil.Process.suspend)
    outside.prompt(client, "unheard-request", session=session)
    assert "said nothing" in client.until("turn.finished")["error"]
    outside.product.configure(engines={})
    outside.prompt(client, "go on", session=session)
    usage = client.until("turn.finished")["usage"]
    assert (usage["costUsd"], usage["inputTokens"]) == (price, 10_000) and "unheard-request" in outside.heard()


@pytest.mark.engines("claude", only_real=True)
def test_steps_over_the_bridge_count(outside):
    outside.product.configure(maxSteps=2)
    outside.server.fallback = outside.lent("threads", action="list")
    result = outside.run("go", status=1)
    assert result["status"] == "paused" and len(cards(result)) == 2


def test_only_our_own_tools_pass_as_lent():
    given = {"tool_name": "mcp__mendcode__db__write", "tool_use_id": "1", "tool_input": {}}
    request = {"subtype": "hook_callback", "callback_id": "gate", "input": given}
    described, gate = Translator(["memory"]).read({"type": "control_request", "request_id": "1", "request": request})
    assert described.service == "mcp__mendcode__db__write" and gate.call == "1"


@pytest.mark.engines(only_real=True)
def test_a_killed_engine_leaves_no_command_behind(outside):
    outside.script(outside.shell("echo $$ > pid.txt; while sleep 0.1; do :; done"))
    client = attach(outside)
    outside.prompt(client, mode="full")
    pid = outside.written_pid()
    names = while_alive(outside.processes(), psutil.Process.name)
    engine = [each for each, name in names.items() if each.pid != pid and not name.endswith("sh")]
    while_alive(engine, psutil.Process.kill)
    assert client.until("turn.finished")["status"] == "failed"
    eventually(lambda: not is_alive(pid), 3)


@pytest.mark.engines("claude", "codex", "pi", only_real=True)
def test_our_own_sessions_are_not_imported_again(outside):
    outside.run("go")
    report = outside.product.cli("session", "import")
    assert "has the session already" in report.stdout + report.stderr or "skipped" in report.stdout
    assert len(outside.product.json("session", "list")) == 1


@pytest.mark.engines(only_real=True)
def test_a_stopped_daemon_stops_the_work_and_a_resumed_session_has_its_effort_and_bridge(outside):
    product, server = outside.product, outside.server
    product.configure(threadMcp=[outside.name])
    outside.script(outside.shell("python3 -c pass"), outside.lent("threads", action="list"))
    client = attach(outside)
    session = outside.prompt(client, flags={"effort": "high"})
    client.until("request.opened")
    product.cli("daemon", "stop")  # at the mere end of its input, Claude Code would go on calling the model
    assert len(server.requests) == 1 and not outside.processes()
    [card] = cards(product.run("go on", "--session", session))
    assert (card["name"], "error" in card) == ("threads", False)
    assert re.search(r'effort": "high"', outside.heard())
