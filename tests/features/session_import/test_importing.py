"""Importing again, bad files, crashes, and what an imported session is like to work in."""

import base64
import contextlib
import json
import os

import apsw
import pytest

from support.claude_history import START, ClaudeHistory
from support.exchange import APIS
from support.product import KEY, eventually

_TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


@pytest.fixture
def history(product):
    return ClaudeHistory(product.home, product.project)


def imported(product, history, *arguments):
    history.save()
    [outcome] = product.json("session", "import", *arguments)
    return outcome["status"], outcome["id"]


def texts(product, session):
    kinds = ("user.message", "tool.finished")
    return [event["text"] for event in product.events(session) if event["type"] in kinds]


def test_a_history_that_grows_keeps_its_session_until_that_goes_on_here(product, server, client, history):
    _, name = imported(product, history.turn("One", "1").add("user", "Two").call("Bash", command="make"))
    older = history.path.read_text()
    assert texts(product, name)[-1].startswith("Interrupted")
    assert imported(product, history) == ("unchanged", name)

    client.call("session.rename", session=name, title="Mine")
    client.call("session.subscribe", session=name, after=client.call("session.get", session=name)["lastSeq"])
    history.result("made").add("assistant", "2").records.append({"type": "ai-title", "aiTitle": "Theirs"})
    assert imported(product, history, "--dry-run") == ("updated", name) and "made" not in texts(product, name)
    assert imported(product, history) == ("updated", name) and texts(product, name) == ["One", "Two", "made"]
    assert client.until("tool.finished")["text"] == "made"
    client.call("session.unsubscribe", session=name)
    history.path.write_text(older)
    assert product.json("session", "import")[0]["status"] == "unchanged"

    # Several batches, with a compaction that keeps a turn of the import before.
    kept = {"preservedSegment": {"headUuid": "record-2"}}
    history.add(
        "system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=history.leaf, compactMetadata=kept
    )
    history.add("user", "Summary:\nCounting.", isCompactSummary=True).work(70)
    assert imported(product, history) == ("updated", name)
    [session] = product.json("session", "list")
    assert (session["title"], session["createdAt"]) == ("Mine", START * 1000)
    assert session["updatedAt"] == (START + len(history.records) - 1) * 1000
    product.cli("session", "send", name, "Added here")
    sent = server.requests[-1]
    assert "Counting." in sent.prompts[0] and sent.prompts[0].endswith("Two") and len(sent.results) == 71
    assert imported(product, history) == ("unchanged", name)

    status, second = imported(product, history.turn("Added there", "3"))
    assert status == "copied" and second != name
    assert texts(product, second) == [*texts(product, name)[:-1], "Added there"]
    assert texts(product, name)[-1] == "Added here"
    history.leaf = "record-1"
    assert imported(product, history.turn("Another branch", "4")) == ("updated", second)
    assert texts(product, second) == ["One", "Another branch"]


def test_bad_lines_and_bad_files_are_named_and_stop_nothing(product, server, client, history):
    deep = json.loads("[" * 300 + "]" * 300)
    history.turn("First\u2028line \ud83d", "Damaged").add("user", "Second").add("novelty", 7)
    history.call("", deep=deep, size=float("inf")).result("word " * 500_000).add("assistant", [{"text": 5}, 6])
    history.add("user", [{"type": "image", "source": {"data": "AAAA"}}], timestamp=[])
    lines = [json.dumps(record).replace("\\u2028", "\u2028") for record in history.records]
    lines[1] = lines[1][:40]
    history.path.write_bytes("\r\n".join([*lines, "", '{"type":"user","mess']).encode("utf-8-sig"))
    for name, content in {"binary.jsonl": b"\xff\x00", "empty.jsonl": b"", "packed.jsonl.zst": b"x"}.items():
        history.path.with_name(name).write_bytes(content)
    os.mkfifo(history.path.with_name("pipe.jsonl"))

    done = product.cli("session", "import", status=1)
    assert "5 files: 1 imported, 1 skipped, 3 failed." in done.stdout
    for problem in ("Line 2 and 1 more of abc", "binary.jsonl: Line 1 is not JSON", "zstd -d", "pipe.jsonl: It is not"):
        assert problem in done.stderr
    first, second, result, picture = texts(product, name := done.stdout.split()[0])
    assert (first, second) == ("First\u2028line \ufffd", "Second") and "bytes left out" in result
    assert "An image was left out" in picture
    product.cli("session", "send", name, "Go on", "--model", "messages/m")
    assert "Go on" in server.requests[-1].last

    named = product.cli("session", "import", "nowhere", product.write("a.json", "{}"), status=1).stderr
    assert "nowhere: It cannot be read: No such file" in named and "a.json: It is not a history of" in named


def test_keys_are_masked_wherever_they_were_said(product, history):
    product.cli("env", "set", "SHOP_PASSWORD", input="swordfish")
    secrets = f"{_TOKEN} {KEY} swordfish"
    history.turn(f"{'x' * 50} {secrets}", secrets).call("Bash", command=f"{'x' * 170} {secrets}").result(secrets)
    history.add("user", f"Summary:\n{secrets}", isCompactSummary=True)
    _, name = imported(product, history)
    export = product.json("session", "export", name)
    blobs = [base64.b64decode(blob).decode() for blob in export["blobs"].values()]
    shown = json.dumps([export, blobs], ensure_ascii=False)
    assert "‹env:SHOP_PASSWORD›" in blobs[0] and not any(each in shown for each in (_TOKEN[:12], KEY, "swordfish"))


def test_undo_takes_back_the_conversation_and_says_that_the_files_stay(product, server, client, history):
    product.write("a.txt", "theirs")
    history.turn("One", "1").add("user", "Write").call("Write", file_path="a.txt").result("ok").add("assistant", "2")
    _, name = imported(product, history)
    assert "What Claude Code did to files is not on record" in product.cli("session", "undo", name).stdout
    assert texts(product, name) == ["One"] and product.read("a.txt") == b"theirs"
    assert imported(product, history) == ("unchanged", name)
    assert imported(product, history.turn("Three", "3"))[0] == "copied"
    product.cli("session", "redo", name)
    assert texts(product, name) == ["One", "Write", "ok"]


def test_a_long_history_whose_directory_is_gone_goes_on_here(product, server, client):
    product.configure(modelProfiles={f"{api}/m": {"contextWindow": 32_000} for api in APIS})
    history = ClaudeHistory(product.home, product.root / "gone").work(150, lines=20).save()
    done = product.cli("session", "import").stdout
    assert f"({product.root}/gone, which is gone)" in done and "--rehome" in done
    name = done.split()[0]
    assert "no longer exists" in product.cli("session", "send", name, "Go on", status=1).stderr
    assert product.json("session", "import", history.path, "--rehome")[0]["cwd"] == str(product.project)
    server.fallback = "## Done\nThe suites pass.\n## Remaining\nNothing.\n## Next\nWait for the user"
    for api in APIS:
        product.prompt(
            client, "Go on", session=client.call("session.fork", session=name)["id"], flags={"model": f"{api}/m"}
        )
        assert client.until("turn.finished")["status"] == "completed"
        assert "The suites pass." in server.requests[-1].text and "Suite 149 passes" in server.requests[-1].text
    assert max(len(request.raw) for request in server.requests) < 32_000 * 4


def test_a_crash_leaves_no_part_of_a_session(product, client, history):
    def count(sql):
        with contextlib.closing(apsw.Connection(str(database), flags=apsw.SQLITE_OPEN_READONLY)) as reader:
            reader.set_busy_timeout(5000)
            return reader.execute(f"SELECT count(*) FROM {sql}").get

    [database] = [path for path in product.data.glob("*.db") if path.with_name(f"{path.name}-wal").exists()]
    history.work(400).save()
    client.send("import.read", **product.place, source={"program": "claude", "path": str(history.path)})
    eventually(lambda: count("events"))
    product.kill_daemon()
    product.cli("session", "import")
    [session] = product.json("session", "list")
    assert count("events") == session["lastSeq"] and count("events WHERE type = 'user.message'") == 400


def test_two_imports_at_once_make_one_session(product, client, history):
    source = {"program": "claude", "path": str(history.work(5).save().path)}
    for _ in range(2):
        client.send("import.read", **product.place, source=source)
    assert sorted(client.read()["result"]["status"] for _ in range(2)) == ["imported", "unchanged"]
