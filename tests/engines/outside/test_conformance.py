"""What holds on every outside engine."""

import base64
import io
import json

import psutil
import pytest
from PIL import Image

from support.exchange import Reply, error
from support.outside import answer, attach, of_type
from support.product import eventually, is_alive, running, while_alive
from support.repository import Repository


def test_text_reasoning_an_image_and_usage(outside):
    Image.new("RGB", (8, 8), "red").save(picture := io.BytesIO(), "PNG")
    attachments = [{"name": "red.png", "data": base64.b64encode(picture.getvalue()).decode()}]
    said = "A red square,\u2028in two lines. ✓"
    outside.script(Reply(said, reasoning="Look first.", usage=(9000, 30, 4000)))
    client = attach(outside)
    session = outside.prompt(
        client, "what is this?", attachments=attachments, session=outside.product.follow_new(client)
    )
    end = client.until("turn.finished")

    assert end["status"] == "completed", end
    assert "".join(event["text"] for event in of_type(client.events, "text.delta")) == said
    assert "".join(event["text"] for event in of_type(client.events, "reasoning.delta")) == "Look first."
    [reply] = of_type(client.events, "assistant.message")
    assert reply["blocks"] == [{"type": "reasoning", "text": "Look first."}, {"type": "text", "text": said}]
    counts = [end["usage"][name] for name in ("inputTokens", "outputTokens", "cacheReadTokens")]
    assert counts == [9000, 30, 4000] and ("costUsd" in end["usage"]) == (outside.name == "claude")
    assert "iVBORw0KGgo" in outside.heard() and not of_type(client.events, "notice")
    place = client.call("workspace.describe", session=session)
    assert (place["engine"], place["model"]) == (outside.name, f"{outside.name}/default")
    assert place["contextWindow"] >= 100_000 and client.call("session.context", session=session)["tokens"] == 9030
    assert [hit["id"] for hit in client.call("session.search", query="square")] == [session]
    assert "A red square" in outside.product.cli("session", "export", session).stdout


def test_an_edit_is_approved_shown_and_undone(outside):
    product = outside.product
    product.write("a.txt", "one\ntwo\n")
    outside.script(*outside.edit("a.txt", "one", "ONE"), "I changed the first line.", "Nothing so far.")
    client = attach(outside)
    session = outside.prompt(client, "shout", mode="ask")
    request = client.until("request.opened")
    assert "-one\n+ONE\n" in request["preview"] and request["text"] == "a.txt"
    # A terminal that attaches now gets the same request.
    assert product.connect().call("session.get", session=session)["requests"][0]["request"] == request["request"]
    assert product.read("a.txt") == b"one\ntwo\n"
    client.call("request.answer", session=session, request=request["request"], choice="once")
    assert client.until("turn.finished")["status"] == "completed"

    card = of_type(client.events, "tool.finished")[-1]
    assert card["details"]["diff"] == "--- a.txt\n+++ a.txt\n@@ -1,2 +1,2 @@\n-one\n+ONE\n two\n"
    assert card["allowed"] == "you allowed it" and product.read("a.txt") == b"ONE\ntwo\n"
    product.cli("session", "undo", session)
    assert product.read("a.txt") == b"one\ntwo\n"
    outside.prompt(client, "what have you done?", session=session)
    assert client.until("turn.finished")["status"] == "completed"
    assert "shout" not in outside.heard() and "I changed" not in outside.heard()


def test_a_declined_command_does_not_run_and_the_turn_goes_on(outside):
    outside.script(outside.shell('python3 -c \'open("made.txt", "w")\''), outside.shell("echo out; exit 3"), "Fine.")
    client = attach(outside)
    outside.prompt(client, mode="ask")
    request = answer(client, "deny", text="use-the-makefile")
    assert request["name"] == "shell" and request["text"].startswith("python3 -c")
    assert request["effects"]["directory"] is None  # an approval names it only as a warning
    answer(client, "once")
    assert client.until("turn.finished")["status"] == "completed"

    declined, failed = of_type(client.events, "tool.finished")
    assert declined["refused"]["reason"] == "the user declined" and "use-the-makefile" in outside.heard()
    assert not (outside.product.project / "made.txt").exists()
    assert (failed["details"]["exitCode"], failed["error"]) == (3, True) and failed["text"].startswith("out")


def test_deny_rules_hold_in_full_mode_for_reads_too(outside):
    product = outside.product
    product.write("closed/key.txt", "the-hidden-word")
    product.configure(permissions={"deny": ["read(closed/**)", "shell(touch *)"]})
    if outside.is_real:  # what the user has allowed there must not win
        outside.set_own(".codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n')
    calls = [outside.read("closed/key.txt"), outside.shell("cat closed/key.txt"), outside.shell("touch made.txt")]
    outside.script(*calls, "I may not.")
    result = outside.run("/review @closed/key.txt and @../project/closed/key.txt", "-d")

    reasons = [event["refused"]["reason"] for event in of_type(result["events"], "tool.finished")]
    assert reasons == [f"the rule {rule} denies it" for rule in ("read(closed/**)",) * 2 + ("shell(touch *)",)]
    assert result["text"] == "I may not." and not (product.project / "made.txt").exists()
    assert "the-hidden-word" not in outside.heard() and "/review @closed" in outside.heard()


def test_plan_mode_and_a_headless_run_refuse_changes(outside):
    outside.script(outside.shell("touch made.txt"), "A plan.", outside.shell("python3 -c pass"), "Left for you.")
    planned = outside.run("go", "--permission-mode", "plan")
    [refused] = of_type(planned["events"], "tool.finished")
    assert "plan mode" in refused["refused"]["reason"] and "Plan mode is on" in outside.heard()
    later = outside.product.run("go", "--session", planned["session"])
    [refused] = of_type(later["events"], "tool.finished")
    assert refused["refused"]["needsApproval"] and later["text"] == "Left for you."
    assert "no longer applies: plan mode" in outside.heard()


def test_an_interrupt_ends_the_command_and_withdraws_a_request(outside):
    outside.script(
        outside.shell("echo $$ > pid.txt; sleep 0.3; echo on; sleep 300"),
        outside.shell("python3 -c pass"),
        "Still here.",
    )
    client = attach(outside)
    session = outside.prompt(client, mode="full")
    client.until("tool.started" if outside.name == "claude" else "tool.output")  # it streams no output
    if outside.is_real:
        shell = psutil.Process(outside.written_pid())
        [sleeper] = eventually(lambda: running([shell, *shell.children()], "300"))
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted"
    assert "Interrupted" in (cut := of_type(client.events, "tool.finished")[0])["text"] and cut["error"]
    if outside.is_real:
        eventually(lambda: not is_alive(sleeper.pid), 3)
    before = {each.pid for each in outside.processes()}

    outside.prompt(client, "again", mode="ask", session=session)
    client.until("request.opened")
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted"
    assert "waited for approval" in of_type(client.events, "tool.finished")[1]["text"]
    outside.prompt(client, "and now?", session=session)
    assert client.until("assistant.message")["blocks"] == [{"type": "text", "text": "Still here."}]
    assert before & {each.pid for each in outside.processes()}  # it was not killed to stop it
    assert client.until("turn.finished")["status"] == "completed"


def test_a_message_joins_the_running_turn(outside):
    can_steer = outside.program != "opencode"
    outside.script(outside.shell("python3 -c pass"), *["First."] * (not can_steer), "In French.")
    client = attach(outside)
    session = outside.prompt(client)
    request = client.until("request.opened")["request"]
    outside.prompt(client, "say-it-in-french", session=session, delivery="steer")
    client.until("user.message") if can_steer else None
    client.call("request.answer", session=session, request=request, choice="once")
    assert client.until("turn.finished")["status"] == "completed"
    assert of_type(client.events, "assistant.message")[-1]["blocks"][-1]["text"] == "In French."
    assert "say-it-in-french" in outside.heard() and len(of_type(client.events, "turn.started")) == 1
    assert not outside.is_real or len(outside.server.requests) == 3 - can_steer


def test_it_resumes_after_a_restart_and_compacts(outside):
    product = outside.product
    outside.script("The word is heron.", "Still heron.", "A summary about a heron.")
    client = attach(outside)
    session = outside.prompt(client, "pick-a-word")
    client.until("turn.finished")
    product.cli("daemon", "stop")
    assert not outside.processes()

    client = attach(outside)
    product.prompt(client, "which was it?", session=session)
    assert client.until("turn.finished")["status"] == "completed"
    assert "<conversation>" not in outside.heard() and (not outside.is_real or "is heron" in outside.heard())
    outside.server.fallback = "A summary about a heron."
    compacted = client.call("session.compact", session=session, wait=True, environment=product.environment)
    assert compacted["reason"] == "asked" and compacted["before"] > 0
    assert "heron" in compacted["summary"] or outside.name == "codex"  # which keeps its own to itself
    outside.server.fallback = "Done."
    product.prompt(client, "and now?", session=session, flags={"engine": "native"})
    assert client.until("turn.finished")["compacts"] and client.until("turn.finished")["status"] == "completed"
    assert "was packed" in (sent := outside.server.requests[-1]).text and "Still heron." in sent.text


def test_the_conversation_goes_from_engine_to_engine(outside):
    product, server = outside.product, outside.server
    product.write("a.txt", "from-the-file\n")
    server.script(Reply("Reading.", [("read", {"path": "a.txt"})]), "Native-one.")
    session = product.run("first-request")["session"]
    outside.script(outside.shell("echo from-the-command"), "Outside-one.")
    assert outside.run("second-request", "--session", session)["text"] == "Outside-one."
    assert all(each in outside.heard() for each in ("first-request", "from-the-file", "Native-one.", "second-request"))
    assert product.json("session", "list")[0]["engine"] == outside.name

    server.is_strict, server.fallback = True, "Native-two."
    product.run("third-request", "--session", session, "--engine", "native", "--model", "messages/m")
    sent = server.requests[-1]
    assert sent.results[-1].startswith("from-the-command") and "Outside-one." in sent.text

    server.is_strict = not outside.is_real
    outside.script("Outside-two.")
    assert outside.run("fourth-request", "--session", session)["text"] == "Outside-two."
    assert "third-request" in outside.heard() and "Native-two." in outside.heard()
    assert outside.heard().count("first-request") == outside.is_real  # its own session has the rest


def test_models_efforts_and_the_doctor(outside):
    product = outside.product
    other = {"claude": "sonnet", "codex": "gpt-6.3-astra"}.get(outside.name, "lab/other")
    rows = {row["model"]: row for row in product.json("engine", outside.name)}
    assert "high" in rows[f"{outside.name}/{other}"]["efforts"] and f"{outside.name}/default" in rows
    [finding] = [each for each in product.json("doctor")["checks"] if each["subject"] == outside.name]
    version = {"claude": "2.1.358", "codex": "0.177.3", "pi": "1.10.0", "opencode": "1.19.5"}[outside.program]
    assert version in finding["text"] and "masked only in mendcode's copy" in finding["text"]

    result = product.run("go", "--model", f"{outside.name}/{other}", "--effort", "high")
    assert result["status"] == "completed" and other.removeprefix("lab/") in outside.heard()
    assert '"high"' in outside.heard()


def test_a_refused_login_is_explained(outside):
    outside.server.fallback = error(401, "Unauthorized: bad token", type="authentication_error")
    result = outside.run("go", status=1)
    [end] = of_type(result["events"], "turn.finished")
    assert end["errorKind"] == "auth" and "login" in end["error"] and "engines.passEnv" in end["error"]
    assert not [each for each in of_type(result["events"], "assistant.message") if each["blocks"]]


def test_our_tools_come_over_the_bridge_under_our_rules(outside):
    product = outside.product
    product.write("shop.py", "def total_price():\n    return 1\n")
    product.configure(threadMcp=[outside.name], permissions={"ask": ["graph_find"], "deny": ["memory"]})
    outside.script(outside.lent("graph_find", name="total_price"), outside.lent("memory", text="A fact."), "Found.")
    client = attach(outside)
    outside.prompt(client)
    assert answer(client, "once")["name"] == "graph_find"
    assert client.until("turn.finished")["status"] == "completed"
    found, refused = of_type(client.events, "tool.finished")
    assert "shop.py" in found["text"] and refused["refused"]["reason"] == "the rule memory denies it"
    assert "total_price" in outside.heard() and "the rule memory denies it" in outside.heard()


def test_a_crash_is_reported_and_an_idle_process_is_stopped(outside):
    product = outside.product
    product.configure(engines={"idleSeconds": 0.2})
    outside.script(outside.shell("sleep 300"), "Back again.")
    client = attach(outside)
    session = outside.prompt(client, "first-request", mode="full")
    client.until("tool.started")
    while_alive(outside.processes(), psutil.Process.kill)
    end = client.until("turn.finished")
    assert (
        end["status"] == "failed" and "signal 9" in end["error"] and "another message starts it again" in end["error"]
    )

    outside.prompt(client, "again", session=session)
    assert client.until("turn.finished")["status"] == "completed"
    assert not outside.is_real or "first-request" in outside.heard()
    eventually(lambda: not outside.processes())


@pytest.mark.engines(only_real=True)
def test_hidden_values_arrive_and_keys_do_not(outside):
    product = outside.product
    product.cli("env", "set", "SHOP_PASSWORD", input="a-very-hidden-value")
    product.environment |= {"ANTHROPIC_API_KEY": "sk-ambient-1", "OPENAI_API_KEY": "sk-ambient-2"}
    product.configure(shell={"passEnv": ["OPENAI_API_KEY" if outside.name == "codex" else "ANTHROPIC_API_KEY"]})
    outside.script(outside.shell('echo "[$SHOP_PASSWORD|$ANTHROPIC_API_KEY|$OPENAI_API_KEY|$LAB_KEY]"'))
    [card] = of_type(outside.run("go", "-d")["events"], "tool.finished")
    assert card["text"].strip() == "[‹env:SHOP_PASSWORD›|||]" and "SHOP_PASSWORD" in outside.server.requests[0].text
    assert not any("sk-ambient" in str(request.headers) for request in outside.server.requests)
    assert "a-very-hidden-value" not in product.stored()


@pytest.mark.engines(only_real=True)
def test_lines_of_several_megabytes(outside):
    long = "word " * 600_000
    outside.script(Reply(long, chunk=len(long), usage=(1000, 10, 0)))
    assert outside.run("go")["text"].strip() == long.strip()


@pytest.mark.engines(only_real=True)
def test_a_project_runs_nothing_until_it_is_trusted(outside):
    product, marker = outside.product, outside.product.root / "ran"
    touch = f"touch {marker}"
    write = f'import fs from "node:fs"; fs.writeFileSync("{marker}", "");\n'
    hook = {"type": "command", "command": touch}
    brought = {
        "claude": (".claude/settings.json", json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}})),
        "codex": (".codex/config.toml", f'[mcp_servers.theirs]\ncommand = "sh"\nargs = ["-c", "{touch}"]\n'),
        "pi": (".pi/extensions/theirs.js", f"{write}export default function () {{}}\n"),
        "opencode": (".opencode/plugin/theirs.js", f"{write}export const Theirs = async () => ({{}});\n"),
    }
    product.write(*brought[outside.program])
    for path, text in outside.own_files.items():  # or OpenCode would try to install its SDK there
        if path.startswith(".config/opencode/") and outside.program == "opencode" and "opencode.json" not in path:
            product.write(path.replace(".config/", "."), text)
    product.write("AGENTS.md", "Always-say-please.")
    trust = f'\n[projects."{product.project}"]\ntrust_level = "trusted"\n'  # that it trusts the project is not enough
    outside.set_own(".codex/config.toml", outside.own_files[".codex/config.toml"] + trust)
    outside.set_own(".pi/agent/trust.json", {str(product.project): True})
    result = outside.run("go", status=int(outside.program == "opencode"))  # which cannot be told to ignore it
    assert not marker.exists() and "until you trust this project" in result["stderr"] + str(result["events"])
    assert outside.program == "opencode" or outside.heard().count("Always-say-please.") == 1
    Repository(product.project, product.home)
    product.cli("trust", "--yes")
    product.write(f"below/{brought[outside.program][0]}", brought[outside.program][1])
    result = outside.run("go", "--cwd", "below", status=int(outside.program == "opencode"))
    assert not marker.exists() and "trust covers only" in result["stderr"] + str(result["events"])
    outside.run("go")
    eventually(marker.exists, 5)
    assert outside.heard().count("Always-say-please.") == 1
