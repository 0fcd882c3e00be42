import base64
import io
import json
import os
import pty
import signal
import subprocess

import pytest
from PIL import Image

from support.exchange import APIS, Raw, Reply, call, error
from support.product import KEY, eventually, is_alive


@pytest.mark.parametrize("api", APIS)
def test_it_fixes_a_failing_test_in_a_repository_and_can_be_continued(product, server, api):
    product.write("calc.py", "def add(a, b):\n    return a - b\n")
    product.write("check.py", "from calc import add\nassert add(2, 3) == 5\nprint('passed')\n")
    subprocess.run(["git", "init", "-q"], cwd=product.project, env=product.environment, check=True)
    test = call("shell", command="python3 -B check.py")
    server.script(
        Reply("Running it.", test.calls, reasoning="First see it fail."),
        Reply(calls=[("read", {"path": "calc.py"}), ("read", {"path": "check.py"})], reasoning=""),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        test,
        "Fixed: it subtracted.",
    )
    done = product.cli("run", "fix the failing test", "-d", "--model", f"{api}/m")

    assert done.stdout == "Running it.\nFixed: it subtracted.\n"
    assert "→ edit calc.py" in done.stderr and "+    return a + b" in done.stderr
    assert product.read("calc.py") == b"def add(a, b):\n    return a + b\n"
    failed, source, _, _, passed = server.requests[-1].results
    assert "AssertionError" in failed and "[exit code 1]" in failed
    assert (source, passed) == ("1\tdef add(a, b):\n2\t    return a - b", "passed")
    assert not (product.data / "daemon.sock").exists()

    assert product.run("what was wrong?", "--continue")["text"] == "Done."
    assert server.requests[-1].api == api and "Fixed: it subtracted." in server.requests[-1].text
    assert all(later.extends(earlier) for earlier, later in zip(server.requests, server.requests[1:], strict=False))


def test_the_answer_streams_before_it_is_complete(product, server):
    server.script(Reply("first part\n", hold=(gate := server.gate())))
    process = product.start("run", "go")
    assert process.stdout.readline() == "first part\n"
    assert process.poll() is None
    gate.set()
    assert process.wait() == 0


def test_json_mode_prints_only_events_and_ends_with_the_result(product, server):
    server.script(Reply(calls=[("read", {"path": "."})], usage=(100, 10, 0)), Reply("Hé\u2028llo", usage=(150, 5, 100)))
    result = product.run()
    assert (result["type"], result["status"], result["text"]) == ("result", "completed", "Hé\u2028llo")
    assert result["usage"] == {"inputTokens": 250, "outputTokens": 15, "cacheReadTokens": 100, "cacheWriteTokens": 0}
    assert {event["session"] for event in result["events"]} == {result["session"]}
    assert "".join(event["text"] for event in result["events"] if event["type"] == "text.delta") == "Hé\u2028llo"
    assert result["stderr"] == ""


def test_with_no_model_it_says_how_to_connect_one_and_stores_nothing(product):
    product.configure(model=None)
    result = product.run(status=1)
    assert (result["status"], result["session"]) == ("failed", None)
    for way in ("ANTHROPIC_API_KEY", "--model ollama/", "OPENAI_BASE_URL", "mendcode demo", str(product.data)):
        assert way in result["stderr"]
    assert product.json("session", "list") == []


def test_piped_input_is_the_prompt_or_follows_it(product, server):
    product.cli("run", "-", input="\ufeffonly piped\r\n")
    product.cli("run", "explain", input="some log\n")
    product.cli(input="no subcommand")
    product.cli("--once", "a", "b")
    product.cli("run", "--", "--not-a-flag")
    sent = [request.prompts[-1] for request in server.requests]
    assert sent == ["only piped", "explain\n\nsome log", "no subcommand", "a b", "--not-a-flag"]
    product.cli("-prev", "-once", "more", "--", "-once")
    assert server.requests[-1].prompts == ["--not-a-flag", "more -once"]


def test_an_open_unused_stdin_does_not_hang_a_run(product):
    process = product.start("run", "go", stdin=subprocess.PIPE)
    assert process.wait(60) == 0
    assert "Add - to wait" in process.stderr.read()


def test_a_closed_stdin_is_no_input(product):
    assert product.cli("run", "go", preexec_fn=lambda: os.close(0)).stdout == "Done.\n"


def test_with_its_output_redirected_the_bare_command_says_what_to_run(product):
    leader, follower = pty.openpty()
    assert "mendcode run" in product.cli(stdin=follower, status=2).stderr
    os.close(leader), os.close(follower)


@pytest.mark.parametrize("api", APIS)
def test_files_and_images_are_attached(product, server, api):
    product.write("notes.txt", "\ufeffline one\r\nline two")
    Image.new("RGB", (3000, 30), "red").save(product.project / "wide.png")
    result = product.run("look", "--file", "notes.txt", "--file", "wide.png", "--model", f"{api}/m")
    assert "line one\\nline two" in server.requests[0].last and "image/png" in server.requests[0].last
    exported = product.json("session", "export", result["session"])
    [message] = [event for event in exported["events"] if event["type"] == "user.message"]
    data = exported["blobs"][message["attachments"][1]["blob"]]
    assert data in server.requests[0].last
    assert Image.open(io.BytesIO(base64.b64decode(data))).size == (2000, 20)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run"], "There is no prompt"),
        (["run", "x", "--file", "absent.txt"], "Cannot attach absent.txt"),
        (["run", "x", "--file", "binary"], "neither UTF-8 text nor an image"),
        (["run", "x", "--file", "pipe"], "not a regular file"),
        (["run", "x", "--file", "huge"], "larger than the limit"),
        (["run", "x", "--permission-mode", "yolo"], "ask, edits, smart, plan, full"),
        (["run", "x", "--model", "claude-sonnet-5-5"], "such as anthropic/claude-sonnet-5-5"),
        (["run", "x", "--cwd", "absent"], "is not a directory"),
        (["run", "x", "--nope"], "takes no '--nope'"),
        (["run", "x", "--resume"], "Use --continue"),
        (["run", "x", "--modle", "y"], "Did you mean --model?"),
        (["run", "explain", "the", "-d", "flag"], "Put the prompt in quotes"),
        (["rnu", "x"], "Did you mean run?"),
        (["run", "x", "-d", "--permission-mode", "plan"], "contradicts"),
        (["sesion", "list"], "Did you mean session?"),
        (["session", "lsit"], "Did you mean list?"),
        (["session", "list", "--limit", "-1"], "whole number"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(product, server, arguments, said):
    product.write("binary", b"\0\1\2")
    os.mkfifo(product.project / "pipe")
    os.truncate(product.write("huge", ""), 1 << 31)
    assert said in product.cli(*arguments, status=2).stderr
    assert not server.requests


def test_oversized_input_is_refused(product):
    assert "larger than 4 MiB" in product.cli("run", "-", input="x" * (5 << 20), status=2).stderr


def test_options_go_before_or_after_the_command(product, server):
    other = product.root / "other"
    other.mkdir()
    product.cli("--model", "messages/a", "--cwd", other, "run", "hi", "--effort", "HIGH", "there")
    assert (server.requests[0].model, server.requests[0].body["output_config"]) == ("a", {"effort": "high"})
    [session] = json.loads(product.cli("session", "--format", "json", "list").stdout)
    assert (session["title"], session["cwd"]) == ("hi there", str(other))
    assert "no session to continue" in product.cli("run", "--continue", "x", status=1).stderr


def test_ctrl_c_stops_the_command_keeps_its_output_and_exits_130(product, server):
    server.script(call("shell", command="echo so far; echo $$ > pid; sleep 300"))
    process = product.start("run", "go", "-d", "--format", "json")
    pid = eventually(lambda: (product.project / "pid").exists() and product.read("pid"))
    process.send_signal(signal.SIGINT)
    stdout, _ = process.communicate()
    assert (process.returncode, json.loads(stdout.splitlines()[-1])["status"]) == (130, "interrupted")
    assert not is_alive(pid)
    product.run("again", "--continue")
    assert server.requests[-1].results == ["so far\n[Interrupted before it finished. It may have partly run.]"]


def test_a_reader_that_goes_away_ends_the_turn(product, server):
    server.fallback = Reply("line\n", calls=[("read", {"path": "."})])
    process = product.start("run", "go")
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(60) == 1
    assert "Traceback" not in process.stderr.read()
    assert product.events(product.json("session", "list")[0]["id"])[-1]["status"] == "interrupted"


def test_model_and_tool_text_cannot_drive_the_terminal(product, server):
    nasty = "a\x1b]52;c;Zm9v\x07b\x1b[2Jc\u202ed\re"
    server.script(call("shell", command=f"true '{nasty}'"), Reply(nasty, chunk=1))
    done = product.cli("run", nasty, "-d")
    session = product.json("session", "list")[0]["id"]
    shown = [product.cli("session", verb, session).stdout for verb in ("show", "export")]
    assert not set("\x1b\x07\u202e") & set(
        "".join([done.stdout, done.stderr, *shown, product.cli("session", "list").stdout])
    )


def test_an_empty_reply_is_a_failure(product, server):
    product.configure(retries=1)
    server.fallback = Reply("")
    assert "empty reply" in product.run(status=1)["error"]
    assert len(server.requests) == 2


def test_three_simultaneous_runs_on_one_data_directory_all_finish(product, server):
    gate = server.gate()
    server.fallback = lambda request: Reply(request.prompts[0].upper(), hold=gate)
    processes = {word: product.start("run", word) for word in ("one", "two", "three")}
    eventually(lambda: len(server.requests) == 3)  # none waited for another to finish
    gate.set()
    for word, process in processes.items():
        assert (process.communicate()[0], process.returncode) == (f"{word.upper()}\n", 0)
    assert sorted(session["title"] for session in product.json("session", "list")) == ["one", "three", "two"]
    product.cli("daemon", "status", status=1)


def test_many_runs_racing_to_start_and_stop_the_daemon_all_finish(product):
    processes = [product.start("run", f"p{n}") if n % 3 else product.start("session", "list") for n in range(9)]
    assert [(process.communicate()[1], process.returncode)[1] for process in processes] == [0] * 9
    assert len(product.json("session", "list")) == 6


def test_a_host_prints_its_result_and_serves_other_clients_even_after_ctrl_c(product, server):
    server.script(Reply("host", hold=server.gate()), Reply("guest", hold=(gate := server.gate())))
    host = product.start("run", "first", "--format", "json")
    eventually(lambda: server.requests)
    guest = product.start("run", "second")
    eventually(lambda: len(server.requests) == 2)
    host.send_signal(signal.SIGINT)
    assert next(e for e in map(json.loads, host.stdout) if e["type"] == "result")["status"] == "interrupted"
    assert "stays until other work ends" in host.stderr.readline()
    eventually(lambda: product.json("daemon", "status")["clients"] == 1)
    host.send_signal(signal.SIGINT)
    assert "Press Ctrl+C again" in host.stderr.readline() and host.poll() is None
    gate.set()
    assert (guest.communicate()[0], guest.returncode, host.wait()) == ("guest\n", 0, 130)


def test_a_host_that_is_told_twice_interrupts_its_guests_cleanly(product, server):
    server.script(Reply("host", hold=(gate := server.gate())), Reply("guest", hold=server.gate()))
    host = product.start("run", "first")
    eventually(lambda: server.requests)
    guest = product.start("run", "second")
    eventually(lambda: len(server.requests) == 2)
    gate.set()
    assert any("stays until" in line for line in host.stderr)
    eventually(lambda: product.json("daemon", "status")["clients"] == 1)
    host.send_signal(signal.SIGINT)
    assert "again" in host.stderr.readline()
    host.send_signal(signal.SIGINT)
    assert (guest.wait(), host.wait()) == (130, 0)


def test_keys_reach_no_log_output_or_file(product, server):
    server.script(call("shell", command="env"), error(401, f"Incorrect key {KEY} in Bearer {KEY}"))
    done = product.cli("run", "go", "-d", "--print-logs", status=1)
    assert "POST" in done.stderr and "Check the key in LAB_KEY" in done.stderr
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in done.stdout + done.stderr + server.requests[-1].text
    assert KEY not in json.dumps(product.json("session", "export", product.json("session", "list")[0]["id"]))
    for path in product.data.rglob("*"):
        if path.name != "mendcode.json":
            assert path.stat().st_mode & 0o077 == 0, path
            assert path.is_dir() or KEY.encode() not in path.read_bytes()


def test_a_key_in_a_url_is_masked_in_the_log(product, server):
    url = server.url.replace("//", "//user:hunter2hunter2@")
    product.configure(providers={"chat": {"baseUrl": f"{url}/v1"}})
    server.pages["/?api_key=topsecretvalue"] = Raw(b"ok")
    server.script(call("webfetch", url=f"{server.url}/?api_key=topsecretvalue"))
    logged = [line for line in product.cli("run", "go", "-d", "--print-logs").stderr.splitlines() if " DEBUG " in line]
    assert sum("‹hidden›" in line for line in logged) == 3
    assert "hunter2" not in str(logged) + product.cli("control-plane", "system", "config-layers").stdout
    assert "topsecretvalue" not in str(logged)


def test_a_run_contacts_nothing_but_its_model(product, server):
    """With every other key set, and all other traffic sent to a proxy that records it."""
    proxy = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), server.url)
    product.run(env=proxy | {"ANTHROPIC_API_KEY": "a" * 20, "OPENAI_API_KEY": "b" * 20})
    assert ([request.path for request in server.requests], server.gets) == (["/v1/chat/completions"], [])


def test_help_into_a_closed_pipe_ends_quietly(product):
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*product.program, "--help"], env=product.environment, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (1, b"")
