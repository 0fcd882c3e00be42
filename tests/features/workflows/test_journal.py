import json

import pytest

from support.exchange import Reply, error
from support.product import eventually

_THREE = 'const a = await agent("<a>");\nconst b = await agent("<b>");\nreturn [a, b, await agent("<c>")].join(" ")'


def test_after_a_kill_order_time_and_chance_are_replayed(flows, product, server):
    first, last = server.gate(), server.gate()
    flows.crew.script("a", Reply("A", hold=first))
    flows.crew.script("last", Reply("lost", hold=last), "Last.")
    flows.expect("b")
    script = """
        const seen = [await memo("once", () => (globalThis.ran = true, Math.random()))];
        await parallel(["a", "b"].map(async (x) => seen.push([await agent(`<${x}>`), Date.now(), Math.random()])));
        await check("echo once >> counted");
        log("so far");
        return [seen, await agent(`<last> ${JSON.stringify(seen)}`), typeof ran];"""
    flows.start(script, "-d")
    flows.until(lambda shown: [each["state"] for each in shown["calls"]] == ["running", "done"])
    first.set()
    eventually(lambda: flows.asked().get("last"))
    product.kill_daemon()
    [listed] = product.json("workflow", "list")
    assert (listed["status"], listed["spent"]["agents"]) == ("interrupted", 3) and listed["spent"]["tokens"]
    product.daemon()
    shown = flows.until_status("completed")
    seen, answer, ran = shown["result"]
    assert ([each[0] for each in seen[1:]], answer, ran) == (["b is done.", "A"], "Last.", "undefined")
    before, after = flows.crew.requests["last"]
    assert before.history == after.history and json.dumps(seen, separators=(",", ":")) in str(after.history[-1])
    assert flows.asked() == {"a": 1, "b": 1, "last": 2} and product.read("counted") == b"once\n"
    assert [each["text"] for each in shown["log"]] == ["so far"] and shown["spent"]["agents"] == 3


def test_a_restart_without_the_key_pauses_until_a_resume_brings_it(flows, product, server):
    flows.crew.script("b", Reply("lost", hold=server.gate()))
    flows.expect("a", "c")
    flows.save(_THREE)
    product.daemon()
    waiting = product.start("workflow", "run", flows.file)
    eventually(lambda: flows.asked().get("b"))
    flows.id = product.json("workflow", "list")[0]["id"]
    product.cli("daemon", "stop")
    assert f"workflow resume {flows.id}" in waiting.communicate()[1] and waiting.returncode == 1
    product.cli("daemon", "start", env={"LAB_KEY": ""})
    assert "LAB_KEY" in flows.until_status("paused")["reason"]
    assert flows("resume").stdout == "a is done. b is done. c is done.\n"
    assert flows.asked() == {"a": 1, "b": 2, "c": 1}


@pytest.mark.interop
def test_an_edited_script_says_where_it_diverges(flows):
    flows.expect("a", "b", "c", "new", "side")
    script = f'const side = agent("<side>"); {_THREE}'
    flows.run(script, "--agents", "3", status=1)
    flows("budget", "--agents", "off")
    flows.save(script.replace("<a>", "<new>"))
    refused = flows("resume", status=1).stderr
    assert "flow.js, line 1: the script diverges from the journal at call 2." in refused
    assert 'That was agent("<a>"), and the script now calls agent("<new>") instead.' in refused
    assert flows.asked() == {"side": 1, "a": 1, "b": 1}
    assert flows("resume", "--stored").stdout == "a is done. b is done. c is done.\n"
    assert "diverges" in flows("resume").stderr
    # What came after the changed call is done again, and what ran beside it is not.
    assert flows("resume", "--edited").stdout == "new is done. b is done. c is done.\n"
    assert flows.asked() == {"side": 1, "a": 1, "new": 1, "b": 2, "c": 2}


def test_a_failed_run_goes_on_once_the_script_or_the_cause_is_mended(flows):
    flows.crew.script("caught", error(400, "No."))
    flows.crew.script("a", error(400, "No."))
    flows.crew.script("b", error(400, "No."))
    flows.expect("c")
    script = (
        'await agent("<caught>").catch(() => {});\nconst all = await parallel([..."abc"].map((x) => agent(`<${x}>`)));'
    )
    assert "line 2: The agent “<a>” failed" in flows.run(f"{script}\nreturn al", status=1).stderr
    assert "line 3: ReferenceError" in flows("resume", status=1).stderr
    flows.save(f'log("new");\n{script}\nreturn all.length')
    assert flows("resume").stdout == "3\n"
    assert flows.asked() == {"caught": 1, "a": 2, "b": 2, "c": 1}
