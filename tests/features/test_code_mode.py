import itertools
import json
import random
import time
from contextlib import closing, suppress

import psutil
import pytest

from support import mcp_server
from support.editor import Editor, stop_reason
from support.exchange import APIS, call
from support.host import Host
from support.product import KEY, eventually, is_alive, while_alive
from support.rpc import RpcFailure
from support.window import READY, Window

HANG = 'await tools.shell({command: "echo $$ > pid.new; mv pid.new pid; sleep 600"})'
WRITES = 'await tools.write({path: "b.txt", content: (await tools.read({path: "a.txt"})).toUpperCase()});\nreturn "ok"'


@pytest.fixture(autouse=True)
def code_mode(product, missing):
    product.offer("bwrap") or missing("bubblewrap")
    product.configure(tier="full", experimental={"code_mode": True}, permissionMode="ask")
    product.write("a.txt", "alpha\n")


def code(source):
    return call("code", code=source)


def finished(events):
    return [each for each in events if each["type"] == "tool.finished"]


def hosts(product):
    lines = while_alive(psutil.Process(product.daemon_pid()).children(recursive=True), psutil.Process.cmdline)
    return [process for process, words in lines.items() if any(word.endswith("process.py") for word in words)]


def test_a_program_gets_plain_whole_data_and_the_model_only_what_it_returns(product, server):
    rows = [{"id": number, "note": "UNSEEN " * 5} for number in range(3000)]
    product.write("data/rows.json", json.dumps(rows, indent=1))
    product.write("data/AGENTS.md", "Keep the rows sorted.")
    product.write("many.txt", "needle\r\n" * 300)
    product.write("key.txt", f"key {KEY}")
    product.install("pytest", 'for n in $(seq 50); do echo "tests/test_a.py::test_$n PASSED [ 50%]"; done')
    [result] = product.tools(
        code("""const [rows, hits, none, two, key] = await Promise.all([
          tools.read({path: "data/rows.json"}), tools.grep({pattern: "needle"}), tools.glob({pattern: "*.none"}),
          tools.read({path: "many.txt", offset: 5, limit: 2}), tools.read({path: "key.txt"})]);
        const count = (text) => text.split("\\n").length;
        console.log("logged", {a: 1});
        const missing = await tools.read({path: "gone"}).catch((error) => error.message);
        const printed = [await tools.shell({command: "seq 30000"}), await tools.shell({command: "cd data; pytest -v"})];
        const backwards = [...key].reverse().join("");
        return [JSON.parse(rows).length, count(hits), none, two, missing, printed.map(count), backwards];""")
    )
    logged, returned = result.split("\n")
    *values, backwards = json.loads(returned)
    assert logged == 'logged {"a":1}' and backwards.endswith("yek") and KEY not in backwards[::-1]
    assert values == [3000, 300, "", "needle\nneedle\n", "gone does not exist.", [30000, 50]]
    request = server.requests[-1]
    assert "code" in request.tools and request.extends(server.requests[0]) and "UNSEEN" not in request.text
    assert "Keep the rows sorted." in request.text and "The next command starts in" in request.text

    *inner, outer = finished(product.last_run["events"])
    assert len(inner) == 8 and {each["within"] for each in inner} == {outer["call"]} and KEY not in product.stored()
    assert "↳ read data/rows.json" in product.cli("session", "show", product.last_run["session"]).stdout
    product.run("again", "--session", product.last_run["session"])
    assert server.requests[-1].extends(request)


def test_what_a_program_reads_does_not_count_as_seen_by_the_model(product):
    product.write("long.txt", "word\n" * 200)
    rewrite = 'await tools.write({path: "a.txt", content: (await tools.read({path: "a.txt"})) + "more\\n"})'
    *_, blind, rewritten, direct, long = product.tools(
        call("read", path="a.txt"),
        call("shell", command="echo theirs >> a.txt"),
        code('await tools.write({path: "a.txt", content: "blind"})'),
        code(f'{rewrite}; await tools.read({{path: "long.txt"}})'),
        call("write", path="a.txt", content="stale"),
        call("read", path="long.txt"),
    )
    assert "has changed since you last saw it" in blind and "has changed since you last saw it" in direct
    assert rewritten == "The program returned nothing." and long.startswith("1\tword")
    again = ("-d", "--session", product.last_run["session"])
    assert "has changed" in product.tools(call("write", path="a.txt", content="stale"), flags=again)[0]
    assert product.read("a.txt") == b"alpha\ntheirs\nmore\n"


def test_changes_run_in_order_even_when_they_are_not_awaited(product):
    ordered, unawaited = product.tools(
        code("""return (await Promise.all([
          tools.shell({command: "sleep 0.1; echo 1 >> n"}), tools.read({path: "n"}),
          tools.shell({command: "echo 2 >> n"}), tools.read({path: "n"})])).join("|")"""),
        code("""["x", "y"].forEach(async (path) => tools.write({path, content: await tools.read({path: "n"})}));
        tools.read({path: "gone"})"""),
    )
    assert ordered == "|1\n||1\n2\n" and product.read("x") == product.read("y") == b"1\n2\n"
    assert unawaited == "Calls that did not succeed:\n- read gone: gone does not exist."


def test_every_inner_call_is_judged_like_a_direct_one(product, server):
    guard = {"matcher": "Grep", "hooks": [{"type": "command", "command": "echo 'no searching' >&2; exit 2"}]}
    lint = {"matcher": "Read", "hooks": [{"type": "command", "command": "echo 'lint failed' >&2; exit 2"}]}
    (product.data / "hooks.json").write_text(json.dumps({"hooks": {"PreToolUse": [guard], "PostToolUse": [lint]}}))
    product.write(".env", "A=b")
    tries = code("""const calls = [
      tools.read({path: "a.txt"}), tools.write({path: "b.txt", content: ""}), tools.grep({pattern: "a"}),
      tools.read({path: ".env"}), tools.read({file: "a.txt"}), tools.raed({}), tools.code({code: "1"}),
      tools.tool_call({name: "code", arguments: {code: "1"}})];
    return (await Promise.allSettled(calls)).map((each) => each.value ?? each.reason.message)""")
    [result] = product.tools(tries, flags=("--permission-mode", "plan"))
    returned, _, *refusals = result.split("\n")
    said = ["alpha\n", "plan mode", "no searching", "headless", "Invalid arguments", "Did you mean read?"]
    for words, text in zip([*said, "call itself", "call itself"], json.loads(returned), strict=True):
        assert words in text
    assert len(refusals) == 3 and not (product.project / "b.txt").exists()
    assert json.loads(returned)[0] == "alpha\n" and "lint failed" in server.requests[-1].text


@pytest.mark.interop
def test_bad_programs_get_clear_errors(product):
    product.configure(codeModeCalls=3, codeModeSeconds=60)
    expected = {
        "const a = 1;\nconst = 2": "Line 2: SyntaxError",
        "const all = []; for (;;) all.push('x'.repeat(1 << 22) + all.length)": "out of memory",
        "await new Promise(() => {})": "never settles",
        "await tools.read('a.txt')": "Line 1: A tool takes one object",
        "for (;;) await tools.read({path: 'a.txt'}).catch(() => {})": "may make 3 calls",
        "await tools.write({path: 'b', content: ''});\nawait tools.read({path: 'c'})": (
            "Line 2: c does not exist.\nIts calls:\n- write b: done\n- read c: c does not exist."
        ),
    }
    flood = "for (let n = 0; n < 1e4; n++) console.log('y'.repeat(999)); return 'x'.repeat(1e6)"
    *results, flooded = product.tools([*map(code, expected), code(flood)])
    for words, result in zip(expected.values(), results, strict=True):
        assert words in result
    assert len(flooded) < 42 << 10 and "first 100 logged lines" in flooded
    assert sum("error" in each for each in finished(product.last_run["events"]) if each["name"] == "code") == 6

    (product.bin / "bwrap").unlink()
    [refusal] = product.tools(code("return 1"))
    assert "only in the OS sandbox" in refusal and "bubblewrap" in refusal


def test_the_limit_stops_a_program_and_its_calls(product):
    product.configure(codeModeSeconds=1)
    endless, slow = product.tools([code("for (;;) {}"), code('await tools.shell({command: "sleep 600"})')])
    assert "stopped after" in endless and "The program was stopped after 1 s" in slow
    events = product.last_run["events"]
    made = {each["call"] for each in events if each["type"] == "tool.nested"}
    assert made == {each["call"] for each in finished(events) if "within" in each}
    assert product.last_run["status"] == "completed"


@pytest.mark.interop
def test_waiting_for_the_user_is_not_counted(product, server, client):
    product.configure(codeModeSeconds=3)
    server.script(code('await tools.write({path: "b.txt", content: "b"}); return "written"'))
    session = product.prompt(client)
    request = client.until("request.opened")
    time.sleep(4)  # longer than the limit
    client.call("request.answer", session=session, request=request["request"], choice="once")
    assert client.until("turn.finished")["status"] == "completed" and server.requests[-1].results == ["written"]


def test_a_refusal_an_interrupt_and_a_crash_leave_a_log_that_goes_on(product, server, client):
    server.script(code('await tools.write({path: "b.txt", content: "b"}).catch(() => {})'), code(WRITES))
    session = product.prompt(client)
    request = client.until("request.opened")
    assert request["name"] == "write" and "+b" in request["preview"]
    client.call("request.answer", session=session, request=request["request"], choice="deny", text="Use c.txt")
    client.until("request.opened")
    assert "They said: Use c.txt" in server.requests[-1].results[-1]
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted" and not hosts(product)
    *_, write, outer = finished(client.events)
    assert "refused" in write and "- read a.txt: done" in outer["text"] and not (product.project / "b.txt").exists()

    server.script(code(HANG))
    product.prompt(client, session=session, flags={"permissionMode": "full"})
    eventually((product.project / "pid").exists)
    left = [product.read("pid"), *(each.pid for each in hosts(product))]
    product.kill_daemon()
    eventually(lambda: not any(map(is_alive, left)))
    assert product.run("go on", "--session", session)["status"] == "completed" and len(left) > 1
    assert len(server.requests[-1].results) == 3 and "Interrupted" in server.requests[-1].results[-1]
    events = product.events(session)
    made = [each["call"] for each in events if each["type"] == "tool.nested"]
    assert made == [each["call"] for each in finished(events) if "within" in each] and len(made) == 4
    assert sum(each["type"] == "request.closed" for each in events) == 2


def test_an_embedding_host_and_an_editor_see_and_approve_inner_calls(product, server, client):
    host = Host(product)
    server.script(code(WRITES))
    host.start(thread := host.thread())
    host.decide("fileChange", "accept")
    items = host.completed()["items"]
    assert [each.get("tool", each["type"]) for each in items[1:4]] == ["read", "fileChange", "code"]
    assert "+ALPHA" in items[2]["changes"][0]["diff"] and host.turns(thread)[0]["items"] == items

    (product.project / "b.txt").unlink()
    with closing(Editor(product)) as editor:
        server.script(code(WRITES))
        prompt = editor.start(editor.session())
        editor.asked().select("once")
        assert stop_reason(prompt) == "end_turn"
        calls = [(each["kind"], each["status"], each["rawInput"].get("path")) for each in editor.calls()]
        assert calls == [("other", "completed", None), ("read", "completed", "a.txt"), ("edit", "completed", "b.txt")]


@pytest.mark.interop
def test_the_terminal_draws_inner_calls_and_undoes_them(product, server):
    server.script(code(WRITES), "All done.")
    with closing(Window(product, "-d")) as window:
        window.shows(READY).send("go")
        window.shows("↳ read a.txt", "↳ write b.txt", "ALPHA", "All done.", without='    return "ok"')
        window.click("code await")
        window.shows('    return "ok"')
    [session] = product.json("session", "list")
    assert WRITES in product.cli("session", "export", session["id"]).stdout
    product.cli("session", "undo", session["id"], "--yes")
    assert not (product.project / "b.txt").exists()


@pytest.mark.interop
def test_a_program_calls_mcp_tools_and_a_child_keeps_its_bounds(product, server):
    mcp_server.configure(product, lab=mcp_server.entry())
    flood = code("return (await tools.mcp__lab__flood()).split('\\n').length")
    echoed, lines = product.tools([code("return await tools.mcp__lab__echo({a: null, b: [1]})"), flood])
    assert json.loads(echoed) == {"a": None, "b": [1]} and lines == "100002"

    server.script(call("task", prompt="look", agent="explore"), code(WRITES), "Could not.")
    product.run("go", "-d")
    assert "Not run" in server.requests[-2].results[-1] and not (product.project / "b.txt").exists()


@pytest.mark.parametrize("api", [APIS[0], *(pytest.param(each, marks=pytest.mark.interop) for each in APIS[1:])])
def test_inner_calls_reach_the_model_neither_by_its_history_nor_by_recall(product, server, api):
    product.configure(model=f"{api}/m")
    product.write("data/AGENTS.md", "Keep the rows sorted.")
    product.write("data/rows.txt", "UNSEEN\r\n")
    program = code('const path = "data/rows.txt"; await tools.write({path, content: await tools.read({path}) + "2"})')
    *_, recalled = product.tools([program, call("glob", pattern="*.txt")], call("recall", query="unseen"))
    product.run("again", "--session", product.last_run["session"])
    assert recalled.startswith("Nothing") and product.read("data/rows.txt") == b"UNSEEN\r\n2"
    assert "UNSEEN" not in server.requests[-1].text and "Keep the rows sorted." in server.requests[-1].text
    assert all(later.extends(earlier) for earlier, later in itertools.pairwise(server.requests))


@pytest.mark.interop
def test_images_that_a_program_gets_push_none_of_the_models_out(product, server):
    mcp_server.configure(product, lab=mcp_server.entry())
    product.configure(codeModeCalls=100)
    product.tools(call("mcp__lab__picture"), code("for (let n = 0; n < 70; n++) await tools.mcp__lab__picture()"))
    assert "image_url" in server.requests[-1].text and server.requests[-1].extends(server.requests[-2])


@pytest.mark.interop
@pytest.mark.parametrize("api", APIS)
def test_wherever_programs_are_cut_off_each_call_ends_once_and_the_session_goes_on(product, server, client, api):
    dice, session = random.Random(api), client.call("session.create", **product.place)["id"]
    product.configure(model=f"{api}/m", codeModeSeconds=1, permissions={"allow": ["shell(sleep *)"]})
    steps = ['read({path: "a.txt"})', 'read({path: ".env"})', 'shell({command: "sleep 0.1"})', "nothing({})"]
    steps += ['write({path: `${Math.random()}`, content: ""})', 'shell({command: "sleep 9"})']
    for number in range(12):
        made = ", ".join(f"tools.{each}" for each in dice.choices(steps, [4, 2, 3, 1, 3, 1], k=6))
        program = code(f"{dice.choice(['await ', ''])}Promise.{dice.choice(['all', 'allSettled'])}([{made}])")
        server.fallback = lambda request, program=program: program if "go on" in request.last else "Done."
        product.prompt(client, "go on", session=session)
        client.until("tool.nested") if number % 3 == 0 else None
        for _ in range(dice.randrange(8)):
            time.sleep(dice.uniform(0, 0.15))
            client.call("daemon.status")  # which reads the events that have come
            for request in [each for each in client.events if each["type"] == "request.opened"][-2:]:
                with suppress(RpcFailure):
                    choice = dice.choice(["once", "deny"])
                    client.call("request.answer", session=session, request=request["request"], choice=choice)
        if dice.random() < 0.3:
            product.kill_daemon()
            product.daemon()
            client = product.connect()
        client.call("session.interrupt", session=session)
        eventually(lambda client=client: client.call("session.get", session=session)["state"] == "idle")
        assert not hosts(product)
    assert product.run("last", "--session", session)["status"] == "completed"
    events = product.events(session)

    def of(kind, key):
        return sorted(each[key] for each in events if each["type"] == kind)

    assert of("tool.nested", "call") == sorted(each["call"] for each in finished(events) if "within" in each) != []
    assert of("request.opened", "request") == of("request.closed", "request")
    assert "alpha" not in server.requests[-1].text
