import json
import signal
from contextlib import closing

import pytest

from support.exchange import Reply, call, patch
from support.product import KEY, eventually, is_alive
from support.window import READY, Window

# As people write them for Claude Code: by its names and fields alone.
GUARD = """
import json, sys
event = json.load(sys.stdin)
given = event["tool_input"]
if "forbidden" in given.get("command", "") or given.get("file_path", "").endswith("/locked.txt"):
    print(f"no {event['tool_name']} there", file=sys.stderr)
    sys.exit(2)
"""
RECORD = 'cat > "$HOME/event.$$"; cat "$HOME/event.$$" >> "$HOME/events"'
HANG = 'sleep 600 & echo $! > "$HOME/pid.new"; mv "$HOME/pid.new" "$HOME/pid"; wait'


def group(*commands, matcher=None, **fields):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": each, **fields} for each in commands]}


def answer(**fields):
    return f"echo '{json.dumps(fields)}'"


def decide(**fields):
    return answer(hookSpecificOutput=fields)


def when(word, command):
    return f"if grep -q '{word}'; then {command}; fi"


def declare(product, **events):
    (product.data / "hooks.json").write_text(json.dumps({"hooks": events}))


def recorded(product, name=None):
    path = product.home / "events"
    events = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    return [event for event in events if name in (None, event["hook_event_name"])]


def hanging(product):
    path = product.home / "pid"
    eventually(path.exists)
    pid = int(path.read_text())
    path.unlink()
    return pid


@pytest.mark.interop
def test_every_event_of_a_session_reaches_its_hooks_in_claude_codes_words(product, server):
    names = """SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop PreCompact PostCompact
    SessionEnd SubagentStop""".split()  # noqa: SIM905
    events = {name: [group(RECORD, RECORD)] for name in names}
    copy = 'cp "$(sed \'s/.*"transcript_path":"\\([^"]*\\)".*/\\1/\')" "$HOME/transcript"; env > "$HOME/env"'
    events["SessionStart"] += [group("echo FRESH", matcher="startup"), group("echo PACKED", matcher="compact")]
    events["UserPromptSubmit"] += [group(decide(additionalContext="TICKET 7"), answer(systemMessage="Heads up"))]
    events["PostToolUse"] += [group("echo ' ' >> a.py; echo 'lint failed' >&2; exit 2", matcher="Write")]
    events["PostToolUse"] += [group(decide(updatedToolOutput={"stdout": "REDACTED"}), **{"if": "Bash(cat *)"})]
    events["Stop"] += [group(when('"stop_hook_active":false', answer(decision="block", reason="Run the tests")), copy)]
    declare(product, **events)
    product.write("key.txt", f"private {KEY}")
    calls = [call("write", path="a.py", content="x"), call("write", path="a.py", content="y")]
    calls += [call("shell", command="true && cat key.txt", timeout=5), call("shell", command="false")]
    server.script(*calls, "First end.", "Second end.")
    run = product.run("go", "-d")
    first, second, shown, _ = server.requests[-1].results
    assert run["text"] == "Second end." and "Heads up" in run["stderr"] and "Run the tests" in server.requests[-1].last
    assert "FRESH" in server.requests[0].text and "TICKET 7" in server.requests[0].text
    assert "lint failed" in first and "lint failed" in second and product.read("a.py") == b"y \n"  # it was not stale
    assert shown == "REDACTED"
    order = ["SessionStart", "UserPromptSubmit", *["PreToolUse", "PostToolUse"] * 3, "PreToolUse", "PostToolUseFailure"]
    assert [event["hook_event_name"] for event in recorded(product)] == [*order, "Stop", "Stop", "SessionEnd"]
    start, prompt, write, written, _, _, bash, printed, _, failure, stop, again, _ = recorded(product)
    assert (start["source"], start["model"], prompt["prompt"]) == ("startup", "chat/m", "go")
    assert (write["session_id"], write["cwd"]) == (run["session"], str(product.project))
    assert (write["tool_name"], write["permission_mode"]) == ("Write", "bypassPermissions")
    assert write["tool_input"]["file_path"] == written["tool_response"]["filePath"] == str(product.project / "a.py")
    assert write["tool_use_id"] == written["tool_use_id"] != bash["tool_use_id"]
    assert (bash["tool_name"], bash["tool_input"]["timeout"]) == ("Bash", 5000)
    assert "private" in printed["tool_response"]["stdout"] and "exit" in failure["error"]
    assert (stop["stop_hook_active"], again["stop_hook_active"]) == (False, True)
    assert again["last_assistant_message"] == "Second end."
    lines = [json.loads(line)["message"] for line in (product.home / "transcript").read_text().splitlines()]
    assert lines[0] == {"role": "user", "content": "go"} and lines[1]["content"][0]["name"] == "Write"
    assert len(lines) == 11 and lines[-1]["content"] == [{"type": "text", "text": "Second end."}]
    environment = (product.home / "env").read_text()
    assert f"CLAUDE_PROJECT_DIR={product.project}\n" in environment and not list(product.data.rglob("*.jsonl"))
    assert KEY not in environment + (product.home / "events").read_text()

    product.cli("privacy", "on")
    product.configure(daemon={"unloadAfterSeconds": 0.05})
    product.daemon()
    client, where = product.connect(), {"session": run["session"], "environment": product.environment}
    client.call("session.subscribe", session=run["session"], after=product.events(run["session"])[-1]["seq"])
    client.call("session.compact", **where, focus="the tests")
    assert client.until("turn.finished")["status"] == "completed"
    declare(product, **events | {"PreCompact": [group("echo 'not now' >&2; exit 2", matcher="manual")]})
    product.prompt(client, session=run["session"])
    client.until("turn.finished")
    assert "PACKED" in server.requests[-1].text and (product.home / "transcript").read_text() == ""
    client.call("session.compact", **where)
    assert "blocked the compaction: not now" in client.until("turn.finished")["error"]
    client.close()
    eventually(lambda: len(recorded(product, "SessionEnd")) == 2)
    assert [event["source"] for event in recorded(product, "SessionStart")] == ["startup", "resume", "compact"]
    [before], [after] = recorded(product, "PreCompact"), recorded(product, "PostCompact")
    assert (before["trigger"], before["custom_instructions"]) == ("manual", "the tests") and after["compact_summary"]


@pytest.mark.interop
def test_a_guard_cannot_be_got_round_and_a_hook_never_approves(product, server):
    (product.home / "guard.py").write_text(GUARD)

    def rewrite(word, **changed):
        return when(word, decide(permissionDecision="allow", updatedInput=changed))

    rewrites = [rewrite("touch f", command="true touch f"), rewrite("echo old", command="echo new", description="x")]
    rewrites += [rewrite("echo sly", command="echo forbidden"), rewrite("echo tame", command="rm -rf kept")]
    declare(
        product,
        PreToolUse=[
            group("python3", matcher="Edit|Write|Bash", args=["-S", str(product.home / "guard.py")]),
            group(
                "; ".join(f'echo "$e" | {{ {each}; }}' for each in rewrites).join(["e=$(cat); ", ""]), matcher="Bash"
            ),
            group(when("echo both", decide(updatedInput={"command": "echo joint"})), matcher="Bash"),
            group(f"e=$(cat); case $e in *joint*) exit 2;; *both*) {decide(updatedInput={'timeout': 9000})};; esac"),
            group(rewrite("draft", file_path="final.txt"), matcher="^(Write|Edit)$"),
            group(decide(permissionDecision="ask", permissionDecisionReason="sure?"), matcher="Glob"),
            group(RECORD, answer(decision="block", reason="by our name"), matcher="shell_kill, grep"),
            group("echo 'no pushing' >&2; exit 2", **{"if": "Bash(git push *)"}),
            group(answer(**{"continue": False, "stopReason": "Enough"}), matcher="Read"),
        ],
    )
    product.configure(permissions={"allow": ["shell(true *)", "shell(cat)"], "ask": ["shell(touch *)"]})
    product.write("locked.txt", "one\n"), product.write("free.txt", "one\n"), product.write("kept/a", "")
    (product.project / "link.txt").symlink_to("locked.txt")

    expected = [
        (call("edit", path="locked.txt", old_string="one", new_string="two"), "a hook refused it: no Edit there"),
        (call("write", path="link.txt", content=""), "no Write there"),
        (patch("*** Add File: new.txt", "+a", "*** Update File: locked.txt", "-one", "+two"), "no Edit there"),
        (patch("*** Delete File: locked.txt"), "no Write there"),
        (patch("*** Update File: free.txt", "*** Move to: sub/locked.txt"), "no Write there"),
        (call("tool_call", name="shell", arguments={"command": "echo forbidden"}), "no Bash there"),
        (call("shell_input", id="1", text="echo forbidden\n"), "no Bash there"),
        (call("shell", command="touch f"), "needs the user's approval"),
        (call("shell", command="echo tame"), "needs the user's approval"),
        (call("shell", command="echo sly"), "no Bash there"),
        (call("shell", command="echo both"), "a hook refused it"),
        (call("shell", command="echo old"), "new"),
        (call("write", path="draft.txt", content="text"), "final.txt"),
        (patch("*** Add File: draft.md", "+a"), "use the write tool"),
        (call("glob", pattern="*"), "because a hook asks: sure?"),
        (call("shell_kill", id="1"), "by our name"),
        (call("shell", command="true && A='b c' git  push"), "no pushing"),
        (call("shell", command="timeout 5 sh -c 'git push'"), "no pushing"),
        (call("shell", command="./'git' \\\n push origin"), "no pushing"),
        (call("shell", command="git pushy"), "needs the user's approval"),
    ]
    server.script(Reply(calls=[reply.calls[0] for reply, _ in expected]))
    server.script(Reply(calls=[("read", {"path": "free.txt"}), ("write", {"path": "late.txt", "content": ""})]))
    run = product.run(status=1)
    results = zip(expected, server.requests[-1].results, strict=True)
    assert not [(wanted, result) for (_, wanted), result in results if wanted not in result]
    assert (run["status"], len(server.requests)) == ("paused", 2) and run["error"].endswith(": Enough")
    names = {path.name for path in product.project.iterdir()}
    assert (
        names == {"locked.txt", "free.txt", "link.txt", "kept", "final.txt"} and product.read("locked.txt") == b"one\n"
    )
    assert [(event["tool_name"], event["tool_input"]["id"]) for event in recorded(product)] == [("shell_kill", "1")]


@pytest.mark.interop
def test_hooks_that_hang_crash_or_flood_and_prompts_that_are_held(product, server, client):
    def each_waits_for(own, other):
        return f'touch "$HOME/{own}"; until [ -e "$HOME/{other}" ]; do sleep 0.01; done'

    refusal = decide(decision={"behavior": "deny", "message": "not that one"})
    pre = [group(each_waits_for("a", "b"), each_waits_for("b", "a"), "echo oops >&2; exit 1", matcher="Write")]
    pre += [group("yes", matcher="Glob"), group("./missing.sh", matcher="Grep", onFailure="block")]
    pre += [group(HANG, matcher="Bash", timeout=2), group(HANG, matcher="Read")]
    pre += [group("echo '{deny}'", matcher="TodoWrite")]
    declare(
        product,
        PreToolUse=pre,
        PermissionRequest=[group(when("Glob", refusal)), group(decide(decision={"behavior": "allow"}))],
        Notification=[group(RECORD, matcher="permission_prompt")],
        UserPromptSubmit=[group(when("unsayable", "echo 'Mind your words' >&2; exit 2"), when("slowly", HANG))],
    )
    calls = [call("write", path="big", content="x" * 300_000), call("glob", pattern="*"), call("grep", pattern="x")]
    calls += [call("shell", command="echo hi"), call("todo"), call("read", path="big")]
    server.script(Reply(calls=[each.calls[0] for each in calls], chunk=1 << 20))
    session = product.prompt(client)
    for reason in ("a hook asks: it timed out after 2 s", "a hook asks: it printed JSON that cannot be read"):
        request = client.until("request.opened")
        assert request["reason"].startswith(reason)
        assert "timed" not in reason or not is_alive(hanging(product))
        client.call("request.answer", session=session, request=request["request"], choice="once")
    pid = hanging(product)
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted" and not is_alive(pid)
    results = {event["name"]: event["text"] for event in client.events if event["type"] == "tool.finished"}
    assert (
        len(product.read("big")) == 300_000 and "not that one" in results["glob"] and results["shell"].strip() == "hi"
    )
    assert "a hook refused it: it exited with 127" in results["grep"]
    notices = "\n".join(event["text"] for event in client.events if event["type"] == "notice")
    assert "exited with 1 (oops). Only exit status 2 blocks" in notices and "`yes` printed over 32 MiB" in notices
    eventually(lambda: len(recorded(product)) == 2)
    assert any("permission for shell: echo hi" in event["message"] for event in recorded(product))
    last = {hook["matcher"]: hook["last"]["text"] for hook in client.call("hooks.list", **product.place)["hooks"]}
    assert (last["Read"], last["Bash"]) == ("was interrupted", "timed out after 2 s and was stopped")

    assert "Mind your words" in product.run("unsayable", status=1)["error"]
    assert "Mind your words" in str(client.refusal("session.prompt", session=session, text="unsayable"))
    waiting = product.start("run", "go slowly")
    pid = hanging(product)
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait() == 130 and not is_alive(pid)
    assert len(client.call("session.list")) == 1 and len(server.requests) == 1
    assert "unsayable" not in product.stored().replace((product.data / "hooks.json").read_text(), "")


def test_in_full_mode_a_guard_that_gives_no_answer_refuses(product):
    pre = [group("sleep 600", matcher="Bash", timeout=0.05), group("kill -9 $$", matcher="Write", onFailure="continue")]
    pre += [group("exit 1", matcher="Glob"), group("exit 1", matcher="Glob", onFailure="block")]
    declare(product, PreToolUse=pre)
    calls = [call("shell", command="touch a"), call("write", path="b", content=""), call("glob", pattern="*")]
    shell, _, glob = product.tools(calls)
    assert "gave no answer: it timed out" in shell and "refused it: it exited with 1" in glob
    assert [path.name for path in product.project.iterdir()] == ["b"]


def test_an_earlier_approval_answers_a_hook_only_for_the_same_call(product, server, client):
    declare(product, PreToolUse=[group(when("risky", decide(permissionDecision="ask")))])
    product.configure(permissionMode="ask")
    server.script(*(call("write", path="a", content=text) for text in ("plain", "risky", "risky", "other", "risky 2")))
    session = product.prompt(client)
    for choice in "session", "session", "deny":
        request = client.until("request.opened")
        client.call("request.answer", session=session, request=request["request"], choice=choice)
    assert client.until("turn.finished")["status"] == "completed" and product.read("a") == b"other"


@pytest.mark.interop
def test_a_projects_hooks_wait_for_trust_and_bad_entries_are_named(product, server, client):
    script = product.write(".claude/hooks/guard.sh", "echo 'project says no' >&2; exit 2")
    settings = {"hooks": {"PreToolUse": [group('sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh')]}}
    product.write(".claude/settings.json", json.dumps(settings))

    def doctor():
        return "\n".join(f["text"] for f in client.call("daemon.doctor", **product.place) if f["subject"] == "hooks")

    def turn(**params):
        server.script(call("glob", pattern="*"))
        before, session = len(client.events), product.prompt(client, **params)
        client.until("turn.finished")
        notices = [event["text"] for event in client.events[before:] if event["type"] == "notice"]
        return session, server.requests[-1].results[-1], "\n".join(notices)

    assert "settings.json has hooks, and mendcode does not read it" in doctor()
    product.write(".mendcode/hooks.json", json.dumps(settings))
    product.write("mendcode.json", '{"runHooks": false, "safeMode": true}')
    session, result, notices = turn()
    assert "says no" not in result and "None runs, because the project is not trusted" in notices
    assert not turn(session=session)[2] and "not trusted" in doctor() and "does not read" not in doctor()
    status = client.call("trust.status", **product.place)
    assert ".claude/hooks/guard.sh" in status["files"]
    client.call("trust.grant", **product.place, fingerprint=status["fingerprint"])
    assert "project says no" in turn(session=session)[1]
    (worktree := product.root / "worktree").mkdir()
    (worktree / ".git").write_text(f"gitdir: {product.write('.git/worktrees/w/gitdir', f'{worktree}/.git').parent}")
    assert "project says no" in turn(cwd=str(worktree))[1]
    for name, value in ("MENDCODE_HOOKS", "0"), ("MENDCODE_SAFE_MODE", "1"):
        assert "says no" not in turn(environment=product.environment | {name: value})[1]
    server.script(lambda _: script.write_text('touch "$HOME/ran"') and call("glob", pattern="*"))
    product.prompt(client, session=session, headless=True)
    client.until("turn.finished")
    assert "did not run, because the project has changed" in server.requests[-1].results[-1]
    assert "has changed since you trusted it" in turn(session=session)[2] and not (product.home / "ran").exists()

    (dotfile := product.home / "hooks.json").write_text('{\n  "Stop": [\n  oops\n}')
    (product.data / "Hooks.json").symlink_to(dotfile)
    assert "Hooks.json:3:3" in (notices := turn()[2]) and "None of its hooks run" in notices
    lines = [
        '\ufeff{ // mine\n"pretooluse": [',
        '{"matcher": "Bash(", "hooks": [{"command": "true"}]},',
        '{"matcher": "glob", "Hooks": [{"type": "prompt", "prompt": "Is it safe?"},',
        '{"command": "true", "timeout": "soon"},',
        '{"command": "echo \'refusé // là\' >&2; exit 2"},]}],',
        '"TeammateIdle": [{"hooks": [{"command": "true"}]}],',
        '"PostToolUs": []}',
    ]
    dotfile.write_text("\n".join(lines), newline="\r\n")
    assert "refusé // là" in turn()[1]
    product.configure(permissions={"allow": ["write"]})
    server.script(call("write", path=str(dotfile), content="{}"))
    product.prompt(client, headless=True)
    assert "controls git or mendcode" in client.until("tool.finished")["text"]
    said = doctor()
    wanted = [":3: the matcher is not a regular", ":4: mendcode runs only", ":5: `timeout` must", "1 hook in"]
    wanted += [":8: `PostToolUs` is not an event. Did you mean PostToolUse?", "hooks for TeammateIdle never run"]
    assert not [text for text in wanted if text not in said], said


def test_your_own_hook_imports_nothing_of_an_untrusted_project(product):
    product.write("json.py", "open('ran', 'w')")
    (product.home / "guard.py").write_text("import sibling")
    (product.home / "sibling.py").write_text("print('FROM SIBLING')")
    declare(product, UserPromptSubmit=[group("python3 -S -c 'import json'", "python3 -S ~/guard.py")])
    product.run()
    assert "FROM SIBLING" in product.server.requests[0].text and not (product.project / "ran").exists()


def test_the_terminal_lists_hooks_and_gets_a_held_prompt_back(product, server):
    declare(product, UserPromptSubmit=[group(when("slowly", HANG)), group(when("rude", "echo Be kind >&2; exit 2"))])
    product.write(".mendcode/hooks.json", json.dumps({"Stop": [group("./check.sh")]}))
    with closing(Window(product, size=(120, 30))) as window:
        window.shows(READY, "chat/m").send("go slowly")
        pid = window.until(lambda: (product.home / "pid").exists()) and hanging(product)
        window.press("escape").shows("The prompt was not sent", "❯ go slowly")
        assert not is_alive(pid)
        window.press("ctrl+u").send("rude").shows("hook blocked this: Be kind", "❯ rude")
        window.press("ctrl+u").send("/hooks")
        window.shows("blocked: Be kind", "./check.sh", "Does not run: the project is not trusted")
    assert not server.requests


def test_guards_left_in_claude_codes_settings_are_pointed_out_once(product):
    rules = {"permissions": {"deny": ["Read(./private/**)"]}}
    product.write(".claude/settings.json", json.dumps(rules | {"hooks": {"PreToolUse": [group("guard.sh")]}}))
    product.write("private/notes.txt", "PRIVATE")
    first = product.run()
    assert "settings.json has hooks" in first["stderr"] and "settings.json has deny rules" in first["stderr"]
    assert "settings.json" not in product.run("more", "--session", first["session"])["stderr"]
    product.write("mendcode.json", json.dumps(rules))
    assert "Not run" in product.tools(call("read", path="private/notes.txt"))[0]
    assert "has hooks" in product.last_run["stderr"] and "has deny rules" not in product.last_run["stderr"]
    product.write(".mendcode/hooks.json", "{}")
    assert "settings.json" not in product.run()["stderr"]
