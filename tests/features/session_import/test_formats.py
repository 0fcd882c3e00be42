"""The files in `histories` were written by Claude Code 2.1.358, Codex 0.177.3 and pi 1.10.0, against a scripted model.

Their paths were replaced, and their prompts and repeated bookkeeping cut out.
"""

import json
from pathlib import Path

import pytest

from support.claude_history import ClaudeHistory
from support.exchange import APIS

_CAPTURED = Path(__file__).with_name("histories")
_EDIT = '--- greet.py\n+++ greet.py\n@@ -1,2 +1,2 @@\n def greet():\n-    return "helo"\n+    return "hello"\n'
_WRITE = "--- /dev/null\n+++ notes.txt\n@@ -0,0 +1,1 @@\n+fixed\n"
_AFTER_COMPACTION = ["This one fails", "Wait a little", "Say goodbye"]


def install(product, program, folder):
    for file in (_CAPTURED / program).rglob("*.jsonl"):
        copy = folder / file.relative_to(_CAPTURED / program)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(file.read_text().replace("/home/user/shop", str(product.project)))


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def prompts(events):
    return [event["text"] for event in of_type(events, "user.message")]


def files_in(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("program", "later", "diff"),
    [
        ("claude", ["/polish greet.py", *_AFTER_COMPACTION[:2], "And then some more", "Say goodbye"], _EDIT + _WRITE),
        ("codex", _AFTER_COMPACTION, _EDIT + _WRITE),
        ("pi", _AFTER_COMPACTION, _EDIT),
    ],
    ids=["claude", "codex", "pi"],
)
def test_a_real_history_is_shown_searched_and_continued(product, server, client, program, later, diff):
    install(product, program, product.home / f".{program}")
    before = files_in(product.home)
    [outcome] = [each for each in product.json("session", "import") if program != "codex" or "a833" in each["path"]]
    assert (outcome["status"], outcome["warnings"]) == ("imported", []) and files_in(product.home) == before
    name = outcome["id"]
    session, events = client.call("session.get", session=name), product.events(name)
    assert (session["title"], session["cwd"], session["model"]) == ("Greeting repair", str(product.project), None)
    assert 1798689500_000 < session["createdAt"] < session["updatedAt"] < 1798689900_000 and "engine" not in session

    assert prompts(events) == ["Fix the greeting typo", "How many files are there?", *later]
    first, results = of_type(events, "assistant.message")[0], of_type(events, "tool.finished")
    assert [each["text"] for each in first["blocks"][:2]] == ["The typo is probably in greet.py.", "Let me look."]
    assert 'return "helo"' in results[0]["text"] and not any("Interrupted" in each["text"] for each in results)
    assert [each["type"] for each in events if "attachments" in each] == ["user.message", "tool.finished"]
    assert "".join(each["details"]["diff"] for each in results if "details" in each) == diff
    assert next(each for each in results if "error" in each)["summary"] == "cat missing.txt"
    assert [each["status"] for each in of_type(events, "turn.finished")][-3:] == ["failed", "interrupted", "completed"]
    assert of_type(events, "context.compacted")[0]["summary"].startswith("The typo in greet.py was fixed.")
    for left_out in ("abandoned", "INJECTED", "system-reminder", "/rename", "turn_aborted", "No response requested"):
        assert left_out not in json.dumps(events)
    assert name in [hit["id"] for hit in client.call("session.search", query="greeting spelled")]
    assert '+    return "hello"' in product.cli("session", "export", name).stdout
    assert not client.call("usage.report", days=3650)["models"]

    # From just before the compaction too, where the calls and images are still in view.
    whole = client.call("session.fork", session=name, at=of_type(events, "turn.finished")[1]["seq"])["id"]
    for api in APIS:
        for start, seen, unseen in ((name, "greet.py was fixed", "cat missing"), (whole, "cat missing", "was fixed")):
            fork = client.call("session.fork", session=start)["id"]
            product.prompt(client, "Go on", session=fork, flags={"model": f"{api}/m"})
            assert client.until("turn.finished")["status"] == "completed"
            sent = server.requests[-1]
            assert seen in sent.text and unseen not in sent.text and "echo mine" not in sent.last
            assert ("iVBOR" in sent.text) == (start == whole)
            # Only Codex's compaction keeps no reply whole.
            assert ("There are four files" in sent.text) == (start == whole or program != "codex")


def test_each_program_is_found_where_its_variable_says(product, client):
    elsewhere = {"CLAUDE_CONFIG_DIR": "claude", "CODEX_HOME": "codex", "PI_CODING_AGENT_DIR": "pi/agent"}
    env = {name: str(product.root / folder) for name, folder in elsewhere.items()}
    for program in ("claude", "codex", "pi"):
        install(product, program, product.root / program)
    assert f"No histories were found in {product.home}/.claude/projects" in product.cli("session", "import").stdout
    dry = product.cli("session", "import", "--dry-run", env=env).stdout
    assert "5 files: 5 to import." in dry and not client.call("session.list")
    assert product.json("session", "import", "--here", "--cwd", product.home, env=env) == []

    _, fork, legacy = sorted(product.json("session", "import", "--from", "codex", env=env), key=lambda e: e["path"])
    start = ["Fix the greeting typo", "How many files are there?"]
    assert prompts(product.events(fork["id"])) == [*start, *_AFTER_COMPACTION, "A forked question"]
    results = of_type(product.events(legacy["id"]), "tool.finished")
    assert results[2]["details"]["diff"] == _EDIT + _WRITE and (results[4]["by"], results[4]["text"]) == (
        "user",
        "mine\n",
    )
    assert "5 files: 2 imported, 3 unchanged." in product.cli("session", "import", "--here", env=env).stdout

    alone = Path(fork["path"]).rename(product.project / "copy.txt")
    assert "beginning is in another of Codex's files" in product.cli("session", "import", alone.name).stderr
    assert len(client.call("session.list")) == 5 and prompts(product.events(fork["id"]))[0] == start[0]


def test_records_that_the_captured_histories_lack(product, server, client):
    def write(name, *records):
        product.write(name, "".join(json.dumps(record) + "\n" for record in records))

    def item(kind, **fields):
        return {"type": "response_item", "payload": {"type": kind, **fields}}

    def said(role, text):
        return item("message", role=role, content=[{"text": text}])

    write(
        "codex.jsonl",
        {"type": "session_meta", "payload": {"id": "old", "cwd": "C:\\shop"}},
        said("user", "<environment_context>here</environment_context>"),
        said("user", "<b>Patch</b> it"),
        item("custom_tool_call", name="apply.patch", call_id="a", input="*** Begin Patch"),
        item("custom_tool_call_output", call_id="a", output='{"output":"No","metadata":{"exit_code":1}}'),
        said("assistant", "It would not apply."),
        said("user", "Taken back"),
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
        {"type": "compacted", "payload": {"message": ""}},
    )
    edit = {"type": "toolCall", "id": "a", "name": "edit", "arguments": {"path": "a.py"}}
    listing = " 1 a\n+2 b\n   ...\n 8 c\n-9 d"
    messages = [{"role": "user", "content": "Edit"}, {"role": "assistant", "content": [edit]}]
    messages.append({"role": "toolResult", "toolCallId": "a", "content": "ok", "details": {"diff": listing}})
    write(
        "pi.jsonl", {"type": "session", "id": "old", "cwd": "/"}, *({"type": "message", "message": m} for m in messages)
    )
    history = ClaudeHistory(product.project, product.project).turn("<ide_selection>x</ide_selection>Hi", "Hello")
    history.add("user", "<bash-input>ls</bash-input>").add("user", "<bash-stdout>a.py</bash-stdout>")
    history.add("user", "A subagent's task", isSidechain=True).leaf = "record-3"
    history.records.append({"type": "summary", "summary": "Greetings", "leafUuid": "record-1"})
    history.save()

    found = {each["program"]: each for each in product.json("session", "import", ".")}
    codex, pi, claude = (product.events(found[name]["id"]) for name in ("codex", "pi", "claude"))
    assert prompts(codex) == ["<b>Patch</b> it"] and found["codex"]["cwd"] == str(product.project)
    assert [of_type(codex, "tool.finished")[0][key] for key in ("name", "text", "error")] == ["apply_patch", "No", True]
    product.cli("session", "send", found["codex"]["id"], "Go on")
    assert "<reply>\\nIt would not apply." in server.requests[-1].text
    assert of_type(pi, "tool.finished")[0]["details"]["diff"].endswith(
        "@@ -1,1 +1,2 @@\n a\n+b\n@@ -8,2 +9,1 @@\n c\n-d\n"
    )
    assert prompts(claude) == ["Hi"] and found["claude"]["title"] == "Greetings"
    assert [of_type(claude, "tool.finished")[0][key] for key in ("command", "text")] == ["ls", "a.py"]
