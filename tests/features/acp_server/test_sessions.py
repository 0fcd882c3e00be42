"""Opening, configuring, listing and leaving sessions."""

import json
from contextlib import closing

from acp import schema

from support.editor import IMAGE, failure, stop_reason
from support.exchange import Reply, call
from support.product import eventually
from support.window import Window


def values(reply):
    return {each["id"]: each["currentValue"] for each in reply["configOptions"]}


def test_loading_replays_and_resuming_does_not(product, server, open_editor):
    first = open_editor()
    server.script(Reply("Writing.", call("write", path="a", content="b\n").calls, reasoning="Hm."), "Written.")
    first.run(session := first.session(), "Write it", IMAGE)
    first.close()
    second = open_editor("--permission-mode", "ask")
    second.call("load_session", cwd=second.cwd, session_id=session)
    replied = next(at for at, each in enumerate(second.received) if "modes" in each.get("result", {}))
    replayed = [each["params"]["update"]["sessionUpdate"] for each in second.received[1:replied]]
    assert replayed == [
        *["user_message_chunk"] * 2,
        *["agent_thought_chunk", "agent_message_chunk", "tool_call", "tool_call_update", "agent_message_chunk"],
    ]
    assert second.calls() == first.calls() and second.text() == first.text()
    assert second.updates("user_message_chunk")[1]["content"]["mimeType"] == "image/png"
    assert second.latest("session_info_update")["title"] == "Write it"

    server.script(call("shell", command="touch c"), "Touched.")
    prompt, _ = second.start(session), second.asked()
    third = open_editor()
    third.call("resume_session", cwd=third.cwd, session_id=session)
    third.asked().select("once")
    assert stop_reason(prompt) == "end_turn" and eventually(third.text) and "Writ" not in third.text()
    assert [(each["title"], each["status"]) for each in third.calls()] == [("touch c", "completed")]
    third.call("load_session", cwd=third.cwd, session_id=session)
    assert third.text().endswith("Writing.Written.Touched.")
    assert third.refusal("load_session", cwd=third.cwd, session_id=session[:6])[0] == -32002


def test_modes_models_and_efforts(product, server, open_editor):
    product.configure(modelProfiles={"chat/deep": {"efforts": ["low", "high"]}})
    editor = open_editor("--model", "chat/first", "--permission-mode", "plan")
    assert values(editor.call("session_options", cwd=editor.cwd))["model"] == "chat/first"
    opened = editor.call("new_session", cwd=editor.cwd)
    session, models = opened["sessionId"], [each["value"] for each in opened["configOptions"][1]["options"]]
    assert opened["modes"]["currentModeId"] == "plan" and {"chat/first", "chat/deep"} <= set(models)
    assert not [model for model in models if model.startswith("anthropic/")]  # it has no key

    def choose(name, value):
        return values(editor.call("set_config_option", session_id=session, config_id=name, value=value))

    editor.call("set_session_mode", session_id=session, mode_id="full")
    assert choose("model", "chat/deep") == {"mode": "full", "model": "chat/deep", "effort": "default"}
    assert choose("effort", "high")["effort"] == "high"
    server.script(call("shell", command="touch a"))
    assert editor.run(session) == "end_turn" and (product.project / "a").exists()
    assert (server.requests[0].model, server.requests[0].body["reasoning_effort"]) == ("deep", "high")
    assert choose("effort", "default")["effort"] == "default"
    for name, value in ("mode", "wild"), ("effort", True), ("colour", "red"):
        assert editor.refusal("set_config_option", session_id=session, config_id=name, value=value)[0] == -32602
    assert "nowhere" in editor.refusal("set_config_option", session_id=session, config_id="model", value="nowhere/m")[1]
    wanted = {"model": "chat/deep", "effort": "low", "mode": "wild"}
    initial = [schema.InitialSessionConfigOption2(config_id=name, value=value) for name, value in wanted.items()]
    assert values(editor.call("new_session", cwd=editor.cwd, config_options=initial)) == wanted | {"mode": "plan"}


def test_several_sessions_listed_closed_and_deleted(product, server, client, editor):
    slow, quick, _unused = editor.session(), editor.session(), editor.session()
    server.script(Reply("Slow.", hold=server.gate()), "Quick.", Reply("Again.", hold=server.gate()))
    held = editor.start(slow, "Take your time")
    eventually(editor.text)
    assert editor.run(quick, "Hurry") == "end_turn"
    assert (editor.text(session=slow), editor.text(session=quick)) == ("Slow.", "Quick.")
    assert editor.call("set_session_title", session_id=quick, title=" Fast ") == {"title": "Fast"}
    listed = editor.call("list_sessions", cwd=editor.cwd)["sessions"]
    assert [(each["sessionId"], each["title"]) for each in listed] == [(quick, "Fast"), (slow, "Take your time")]
    editor.call("close_session", session_id=slow)
    assert stop_reason(held) == "cancelled" and failure(editor.start(slow))[0] == -32002
    eventually(lambda: client.call("session.get", session=slow)["state"] == "idle")
    for _ in range(2):
        editor.call("delete_session", session_id=quick)
    for number in range(50):
        client.call("session.create", cwd=str(product.home), title=f"Other {number}")
    first = editor.call("list_sessions")
    rest = editor.call("list_sessions", cursor=first["nextCursor"])
    assert len(first["sessions"]) == 50 and [each["sessionId"] for each in rest["sessions"]] == [slow]
    assert "nextCursor" not in rest and len(editor.call("list_sessions", cwd=editor.cwd)["sessions"]) == 1


def test_without_a_model_the_editor_is_told_to_sign_in(product, open_editor):
    connected, product.settings = product.settings, {}
    product.configure()
    editor = open_editor(auth={"terminal": True})
    plain, terminal = editor.info["authMethods"]
    assert "type" not in plain and terminal["type"] == "terminal"
    code, problem = editor.refusal("new_session", cwd=editor.cwd)
    assert code == -32000 and "No model is connected" in problem and not product.json("session", "list")
    assert editor.refusal("authenticate", method_id=plain["id"])[0] == -32000
    with closing(Window(product, "acp", *terminal["args"])) as window:
        window.shows("No API key or local model server was found")
    assert "needs a terminal" in product.cli("acp", "--setup", status=2).stderr
    product.configure(**connected)
    editor.call("authenticate", method_id=plain["id"])
    assert editor.run(editor.session()) == "end_turn"


def test_the_daemon_or_the_editor_goes_away(product, server, editor):
    server.script(Reply("One", hold=server.gate()), "Two", Reply("Three", hold=server.gate()))
    prompt = editor.start(session := editor.session())
    eventually(editor.text)
    product.kill_daemon()
    code, problem = failure(prompt)
    assert code == -32603 and "The daemon went away" in problem
    product.daemon()
    assert editor.run(session) == "end_turn"
    editor.start(session)
    eventually(lambda: editor.text() == "OneTwoThree")
    editor.close()
    terminal = product.connect()
    eventually(lambda: terminal.call("session.get", session=session)["state"] == "idle")
    assert product.events(session)[-1]["status"] == "interrupted"


def test_bad_lines_get_errors_and_it_goes_on(product, client):
    def request(number, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    lines = [
        request(0, "session/list"),
        request(1, "initialize", protocolVersion=7, clientCapabilities=[]),
        "{not json",
        "[]",
        "x" * (33 << 20),
        '{"jsonrpc": "2.0", "id": 99, "result": {}}',
        '{"jsonrpc": "2.0", "method": "_editor/hint"}',
        '{"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": "none"}}',
        request(2, "session/promt"),
        request(3, "session/new", cwd="relative"),
        request(4, "session/new", cwd=str(product.project), mcpServers=[{"command": "x"}]),
        request(5, "session/prompt", sessionId="none", prompt=[]),
        request(6, "session/list", _meta={"padding": "x" * (5 << 20)}),
    ]
    replies = [*map(json.loads, product.cli("acp", input="\n".join(lines)).stdout.splitlines())]
    assert [(each["id"], each.get("error", {}).get("code")) for each in replies] == [
        *[(0, -32600), (1, None), (None, -32700), (None, -32600), (None, -32600)],
        *[(2, -32601), (3, -32602), (4, -32602), (5, -32002), (6, None)],
    ]
    assert replies[1]["result"]["protocolVersion"] == 1 and len(replies[1]["result"]["authMethods"]) == 1
    assert "Did you mean session/prompt?" in replies[5]["error"]["message"]
    assert replies[7]["error"]["message"] == "`params.mcpServers[0].name` is missing."


def test_it_starts_a_daemon_and_stays_a_thin_client(product):
    requests = [("initialize", {"protocolVersion": 1}), ("session/new", {"cwd": str(product.project)})]
    lines = [json.dumps({"id": at, "method": method, "params": given}) for at, (method, given) in enumerate(requests)]
    product.program[1:1] = ["-X", "importtime"]
    done = product.cli("acp", input="\n".join(lines), cold=True)
    assert "sessionId" in json.loads(done.stdout.splitlines()[1])["result"]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "mendcode.features.acp_server.router" in imported
    assert not imported & {"acp", "pydantic", "asyncio", "anyio", "httpx", "rich", "textual"}
