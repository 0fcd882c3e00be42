import json
import signal

import pytest

from support.exchange import Raw, Reply, call, error
from support.product import eventually


def test_agents_give_text_or_checked_data_and_are_read_only(flows, product):
    flows.crew.script("text", call("write", path="x.txt", content="x"), "Plain words.")
    flows.crew.script("data", "no JSON", '{"n": "one"}', 'Here:\n```json\n{"z": 0, "n": 1}\n```')
    flows.crew.script("never", *["[]"] * 3)
    flows.crew.script("broken", error(400, "Bad request."))
    flows.crew.script("writer", call("write", path="y.txt", content="y"), "Written.")
    script = """
        const schema = {type: "object", properties: {n: {type: "integer"}}, required: ["n"]};
        const caught = (promise) => promise.catch((error) => error.message);
        return await parallel([
          agent("<text>"), () => agent("<data>", {schema}), caught(agent("<never>", {schema})),
          caught(agent("<broken>")),
          agent("<writer>", {write: true}), caught(agent("<bad>", {schema: {type: "nonsense"}})), caught(agent(" ")),
        ]);"""
    text, data, never, broken, writer, bad, empty = flows.value(script)
    assert (text, writer, json.dumps(data)) == ("Plain words.", "Written.", '{"z": 0, "n": 1}')
    assert "fits its schema in 3 tries" in never and "Bad request" in broken
    assert "not a usable JSON Schema" in bad and empty == "agent(), `prompt`: it is empty."
    assert "is not of type 'integer'" in flows.crew.requests["data"][-1].text
    assert not (product.project / "x.txt").exists() and product.read("y.txt") == b"y"
    assert flows.show()["spent"]["agents"] == 5


def test_a_pipeline_does_not_wait_for_other_items_and_keeps_their_order(flows, server):
    gate = server.gate()
    flows.crew.script("a1", Reply("A", hold=gate))
    flows.crew.script("b2", lambda _: gate.set() or "b2 is done.")
    flows.expect("b1", "a2")
    script = 'return pipeline(["a", "b"], (x) => agent(`<${x}1>`), async (v, x, i) => [v, await agent(`<${x}2>`), i])'
    assert flows.value(script) == [["A", "a2 is done.", 0], ["b1 is done.", "b2 is done.", 1]]


def test_the_rest_of_the_api(flows):
    script = """#!/usr/bin/env mendcode
        export const meta = {name: 'demo\\u0021', phases: [`One`, "Two", "Three"], budget: {tokens: "2k", usd: 1_0},
                             args: {n: "a number", version: {default: 1}, list: {default: [-1.5, null]}}};
        phase("One");
        log("n is", args.n, {deep: true});
        console.log("also");
        let [most, now, made] = [0, 0, 0];
        const nap = async () => { most = Math.max(most, ++now); await sleep(1); now--; };
        await phase("Two", () => parallel([nap, nap, nap, nap, nap], {limit: 2}));
        const before = Date.now();
        await sleep(30);
        const memos = [await memo("m", () => ++made), await memo("m", () => ++made)];
        const checks = await parallel([check("echo hi; exit 3"), check(["echo", "$HOME; a b"]),
                                       check("sleep 60", {seconds: 0.1}), check("git push origin")]);
        let isFrozen = false;
        try { args.list.push(1) } catch { isFrozen = true }
        const absent = [typeof require, typeof process, typeof fetch, typeof std, typeof os, typeof WeakRef];
        return {args, most, memos, isFrozen, slept: Date.now() - before >= 30, absent: new Set(absent),
                checks: checks.map((each) => [each.ok, each.state, each.exitCode, each.output.trim().slice(0, 12)])};"""
    flows.product.configure(permissions={"deny": ["shell(git push *)"]})
    done = flows.run(script, "n=3", "version=1.10", "-d")
    value = json.loads(done.stdout)
    assert value.pop("checks")[:2] == [[False, "failed", 3, "hi"], [True, "passed", 0, "$HOME; a b"]]
    assert [each[1] for each in json.loads(done.stdout)["checks"][2:]] == ["timedOut", "refused"]
    args = {"n": 3, "version": "1.10", "list": [-1.5, None]}
    assert value == {"args": args, "most": 2, "memos": [1, 1], "isFrozen": True, "slept": True, "absent": ["undefined"]}
    assert 'Phase: One\nn is 3 {"deep":true}\nalso\nPhase: Two' in done.stderr
    shown = flows.show()
    assert (shown["name"], shown["budget"]) == ("demo!", {"agents": 100, "tokens": 2000, "usd": 10})
    assert [each["state"] for each in shown["phases"]] == ["past", "past", "ahead"]
    [listed] = flows.product.json("workflow", "list")
    assert (listed["id"], listed["status"]) == (flows.id, "completed")
    assert flows("resume").stdout == done.stdout and "✗ check echo hi; exit 3" in flows("show").stdout
    assert "needs the argument n (a number)" in flows.run(script, status=2).stderr
    assert "Did you mean" in flows.run(script, "n=1", "versoin=2", status=2).stderr


def test_a_question_pauses_a_headless_run_and_its_answer_is_kept(flows, product):
    stopped = flows.run('const a = await ask("Which?", ["Red", "Blue"]); return a + await ask("Why?")', status=1)
    assert "Which?\nAnswers: Red, Blue" in stopped.stderr and f"workflow answer {flows.id} ANSWER" in stopped.stderr
    assert "one of: Red, Blue" in flows("answer", "green", status=2).stderr
    assert "Why?" in flows("answer", "blue", status=1).stderr
    product.kill_daemon()
    product.daemon()
    assert flows("answer", "just", "so").stdout == "Bluejust so\n"


@pytest.mark.interop
def test_a_check_that_needs_approval_waits_for_it(flows, product):
    script = """const states = [];
        for (const name of ["a", "a", "b", "c", "d"]) states.push((await check(`touch ${name}`)).state);
        return states.join(" ")"""
    assert "    touch a\n" in flows.run(script, "--permission-mode", "ask", status=1).stderr
    assert not (product.project / "a").exists()
    assert "touch b" in flows("answer", "Y", status=1).stderr
    assert "touch c" in flows("answer", "no", status=1).stderr
    assert flows("answer", "all").stdout == "passed passed refused passed passed\n"
    assert not (product.project / "b").exists()
    assert flows.value('return (await check("touch e")).state', "--permission-mode", "plan") == "refused"


@pytest.mark.interop
def test_models_are_checked_before_any_agent_starts(flows, product, server):
    product.configure(modelProfiles={"chat/small": {"efforts": ["low", "high"]}})
    for options, said in [
        ('{model: "nowhere/m"}', "nowhere"),
        ('{effort: "huge"}', "effort"),
        ('{model: "chat/small", effort: "max"}', "has no effort max. It has: low, high"),
        ('{engine: "codex", model: "gpt"}', "codex"),
        ("later", "nowhere"),
        ("{modle: name}", "Did you mean"),
    ]:
        script = f'const later = {{model: "nowhere/m"}}; await agent("first");\nawait agent("second", {options})'
        refused = flows.run(script, status=1).stderr
        assert "flow.js, line 2" in refused and said in refused
    server.pages["/v1/models"] = Raw({"data": [{"id": "large"}]})
    mistyped = flows.run('await agent("first"); await agent("second", {model: "chat/lerge"})', status=2).stderr
    assert "lists no model chat/lerge, so none was started. Did you mean chat/large?" in mistyped
    assert product.json("workflow", "list") == []
    computed = 'return parallel(["chat/m", "no" + "where/m"].map((model) => agent("x", {model})))'
    assert "nowhere" in flows.run(computed, status=1).stderr
    assert server.requests == []
    flows.value('await agent("a"); await agent("b", {model: "chat/small", effort: "low"})', model="messages/m")
    assert [(each.api, each.body["model"]) for each in server.requests] == [("messages", "m"), ("chat", "small")]
    assert server.requests[1].body["reasoning_effort"] == "low"


def test_pausing_and_cancelling_stop_what_is_at_work(flows, product, server):
    flows.crew.script("slow", call("read", path="flow.js"), Reply("never", hold=server.gate()), "Finished.")
    flows.start('return await agent("<slow>")')
    eventually(lambda: flows.asked() == {"slow": 2})
    flows("pause")
    assert flows.states() == ["held"] and product.json("daemon", "status")["keepAlive"] == {"running": 0, "standing": 0}
    assert flows("resume").stdout == "Finished.\n"
    assert "You were interrupted" in (last := flows.crew.requests["slow"][-1]).text and len(last.results) == 1
    flows.start("await sleep(1e9)")
    assert product.json("daemon", "status")["keepAlive"]["standing"] == 1
    assert "still going" in flows("remove", status=1).stderr
    flows("cancel")
    assert "was cancelled" in flows("resume", status=1).stderr
    flows("remove")
    [left] = product.json("workflow", "list")
    product.cli("session", "delete", left["session"])
    assert product.json("workflow", "list") == []
    product.cli("daemon", "stop")
    assert "Finished." not in product.stored()


def test_the_tool_asks_in_every_mode_and_the_model_hears_the_result(flows, product, client):
    script = 'export const meta = {name: "count"}; // ```\nreturn await agent("<child>")'
    [refused] = product.tools(call("workflow_script", script=script))
    assert "always needs the user's approval" in refused
    flows.crew.script(
        "top", *[call("workflow_script", script=each) for each in ("let = ;", script, script)], "Started."
    )
    flows.crew.script("child", call("workflow_script", script="1"), "Seven.")
    session = product.prompt(client, "<top>", flags={"permissionMode": "full"})
    for answer in ("Not like that", "Start it"):
        asked = client.until("request.opened")
        assert asked["text"] == "Start the workflow count?" and f"````js\n{script}\n````" in asked["detail"]
        assert product.json("workflow", "list") == []
        client.call("request.answer", session=session, request=asked["request"], text=answer)
    eventually(lambda: "It returned:\\nSeven." in flows.crew.requests["top"][-1].text)
    bad, declined, started = flows.crew.results("top")
    assert "line 1: SyntaxError" in bad and "They said: Not like that" in declined and "Started" in started
    assert "does not have the tool" in flows.crew.results("child")[0]


def test_a_projects_own_workflows_need_trust_and_files_may_be_saved_any_way(flows, product):
    script = 'export const meta = {description: "Ours"};\nreturn `a\nb`'
    path = product.write(".mendcode/workflows/Ours.JS", b"\xef\xbb\xbf" + script.replace("\n", "\r\n").encode())
    for name in ("ours", path):
        assert "not trusted" in flows.run_file(name, status=1).stderr
    product.cli("trust")
    assert flows.run_file("OURS").stdout == "a\nb\n"
    listed = {each["name"]: each["description"] for each in product.json("workflow", "scripts")}
    assert listed["ours"] == "Ours" and all(listed[name] for name in ("audit", "fix", "split"))


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, "paused"), (signal.SIGHUP, "running")])
def test_ctrl_c_pauses_a_run_and_closing_its_terminal_does_not(flows, product, sent, status):
    flows.save('log("here"); await sleep(1e9)')
    product.daemon()
    waiting = product.start("workflow", "run", flows.file)
    assert "Running" in waiting.stderr.readline() and waiting.stderr.readline() == "here\n"
    waiting.send_signal(sent)
    waiting.communicate()
    assert (waiting.returncode, product.json("workflow", "list")[0]["status"]) == (130, status)
