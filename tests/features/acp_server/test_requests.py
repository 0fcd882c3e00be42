"""Approvals and questions."""

import acp

from support.crew import Crew, task
from support.editor import shown, stop_reason
from support.exchange import Reply, call
from support.product import eventually


def labels(asked):
    return {option["optionId"]: option["name"] for option in asked.params["options"]}


def test_each_choice(product, server, client, open_editor):
    editor, long = open_editor("--permission-mode", "ask"), f"echo {'x' * 300} >> count"
    count, make = call("shell", command=long), call("shell", command="mkdir made")
    server.script(count, count, count, make, *[call("write", path="a.txt", content="new\n")] * 4)
    prompt = editor.start(editor.session())
    first = editor.asked().select("once")
    assert long in shown(first.call) and first.call["status"] == "pending"
    editor.asked().select("session")
    assert "shell(mkdir" in labels(editor.asked().select("always"))["always"]
    diff = editor.asked().select("deny").call["content"][0]
    assert diff == {"type": "diff", "path": str(product.project / "a.txt"), "oldText": None, "newText": "new\n"}
    editor.asked().select("no such option")
    editor.asked().answer(acp.RequestError.internal_error())
    editor.asked().answer({"outcome": {"outcome": "cancelled"}})
    assert stop_reason(prompt) == "cancelled"
    assert [each["status"] for each in editor.calls()] == ["completed"] * 4 + ["failed"] * 4
    assert product.read("count").count(b"\n") == 3 and not (product.project / "a.txt").exists()
    assert any("mkdir" in each["rule"] for each in client.call("permissions.list", **product.place))


def test_questions_with_and_without_forms_and_a_plan(product, server, open_editor):
    editor, asking = open_editor(), call("question", question="Which?", options=["Red", "Blue"])
    server.script(asking, asking, asking, "Done.")
    prompt = editor.start(editor.session())
    assert labels(editor.asked().select("option-1"))["option-1"] == "Blue"
    assert shown(editor.asked().select("later").call) == "Which?"
    editor.asked().select("skip")
    assert stop_reason(prompt) == "end_turn"
    blue, later, skipped = server.requests[-1].results
    assert blue.endswith("Blue") and "next message" in later and "chose not to answer" in skipped

    editor = open_editor("--permission-mode", "plan", elicitation={"form": {}})
    server.script(asking, asking, call("submit_plan", plan="# Paint"), "Agreed.", call("write", path="a", content="b"))
    prompt = editor.start(session := editor.session())
    form = editor.asked().answer({"action": "accept", "content": {"answer": "Teal"}}).params
    assert form["message"] == "Which?" and form["requestedSchema"]["properties"]["choice"]["enum"] == ["Red", "Blue"]
    editor.asked().answer({"action": "decline"})
    plan = editor.asked().select("option-1")
    assert plan.call["kind"] == "switch_mode" and shown(plan.call).startswith("# Paint")
    assert [each["kind"] for each in plan.params["options"]] == ["allow_once"] * 3 + ["reject_once"]
    assert stop_reason(prompt) == "end_turn" and server.requests[-1].results[0].endswith("Teal")
    assert editor.latest("current_mode_update")["currentModeId"] == "edits"
    assert editor.run(session) == "end_turn" and product.read("a") == b"b"  # the command line's mode has ended


def test_a_childs_requests_come_with_its_name_even_between_turns(product, server, open_editor):
    editor, crew, gate = open_editor("--permission-mode", "ask"), Crew(server), server.gate()
    crew.script("top", task("front"), task("behind", background=True), "Started.")
    crew.script("front", call("write", path="a.txt", content="new\n"))
    crew.script("behind", Reply("Now.", call("shell", command="touch b").calls, hold=gate))
    prompt = editor.start(session := editor.session(), "<top>")
    asked = editor.asked().select("once").call
    assert asked["title"] == "general (<front>): write a.txt" and asked["content"][0]["newText"] == "new\n"
    assert stop_reason(prompt) == "end_turn" and product.read("a.txt") == b"new\n"
    gate.set()
    editor.asked().answer({"outcome": {"outcome": "cancelled"}})  # as an editor may, outside a prompt
    editor.call("list_sessions")
    prompt = editor.start(session, "How is it going?")
    assert editor.asked().select("once").call["title"] == "general (<behind>): touch b"
    eventually(lambda: (product.project / "b").exists() and "<behind>”" in editor.text())
    assert stop_reason(prompt) == "end_turn" and {each["status"] for each in editor.calls()} == {"completed"}


def test_a_terminal_shares_the_session(product, server, client, open_editor):
    editor = open_editor("--permission-mode", "ask")
    server.script(call("shell", command="touch a"), "Mine.", "Theirs.", "Later.")
    prompt = editor.start(session := editor.session())
    asked = editor.asked()
    [request] = client.call("session.get", session=session)["requests"]
    client.call("request.answer", session=session, request=request["request"], choice="once")
    assert stop_reason(prompt) == "end_turn" and eventually(asked.future.cancelled)
    product.prompt(client, "From the terminal", session=session)
    eventually(lambda: editor.text() == "Mine.Theirs.")
    assert editor.text("user_message_chunk") == "From the terminal"
    client.call("session.configure", session=session, options={"permissionMode": "plan", "model": "chat/other"})
    client.call("session.rename", session=session, title="Shared")
    eventually(lambda: editor.latest("session_info_update")["title"] == "Shared")
    assert [each["currentValue"] for each in editor.latest("config_option_update")["configOptions"]][:2] == [
        "plan",
        "chat/other",
    ]
    assert editor.run(session) == "end_turn" and editor.text().endswith("Later.")
