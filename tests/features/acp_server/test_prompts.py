"""What an editor sends, what it is shown, and how a prompt ends."""

import json

import pytest
from acp import schema

from support.crew import Crew
from support.editor import IMAGE, failure, shown, stop_reason
from support.exchange import Reply, call, chunks, error
from support.mcp_server import Remote, entry, starts
from support.outside import add_odd_agent
from support.product import eventually


def link(name, uri):
    return {"type": "resource_link", "name": name, "uri": uri}


def embedded(uri, **contents):
    return {"type": "resource", "resource": {"uri": uri, **contents}}


def test_a_turn_with_its_calls_plan_usage_and_title(product, server, editor):
    product.configure(modelProfiles={"chat/m": {"contextWindow": 90_000, "price": {"input": 1, "output": 2}}})
    path = str(product.write("a.txt", "".join(f"{number}\n" for number in range(1, 21))))
    todos = [{"text": "Look", "status": "done"}, {"text": "Fix", "status": "in_progress"}]
    server.script(
        Reply("I will look.", call("read", path="a.txt", offset=5).calls, reasoning="Where is it?"),
        call("todo", items=todos),
        call("edit", path="a.txt", old_string="10\n", new_string="ten\n"),
        call("write", path="b.txt", content="no end"),
        call("read", path="missing"),
        Reply("All **done**.", usage=(5000, 20, 0)),
    )
    assert editor.run(editor.session(), "Fix the count") == "end_turn"
    assert (editor.text(), editor.text("agent_thought_chunk")) == ("I will look.All **done**.", "Where is it?")
    assert len({each["messageId"] for each in editor.updates("agent_message_chunk")}) == 2
    read, _, edit, write, miss = editor.calls()
    assert (read["kind"], read["locations"]) == ("read", [{"path": path, "line": 5}]) and "20" in shown(read)
    before, after = (f"7\n8\n9\n{middle}\n11\n12\n13\n" for middle in ("10", "ten"))
    assert edit["content"] == [{"type": "diff", "path": path, "oldText": before, "newText": after}]
    assert (edit["kind"], edit["title"], edit["locations"]) == ("edit", "edit a.txt", [{"path": path, "line": 10}])
    assert (write["content"][0]["oldText"], write["content"][0]["newText"]) == (None, "no end")
    assert [each["status"] for each in (read, edit, miss)] == ["completed", "completed", "failed"]
    assert [each["status"] for each in editor.latest("plan")["entries"]] == ["completed", "in_progress"]
    usage = editor.latest("usage_update")
    assert (usage["used"], usage["size"]) == (5020, 90_000) and usage["cost"]["amount"] >= 0.005
    assert editor.latest("session_info_update")["title"] == "Fix the count"
    assert not editor.updates("user_message_chunk")


def test_mentions_selections_and_images(product, server, editor):
    notes, secret = product.write("my notes.md", "one\ntwo\nthree\n"), product.write(".env", "COLOUR=heliotrope\n")
    unsaved = embedded((product.project / "new.py").as_uri(), text="print('unsaved')\n" * 120_000)
    product.configure(modelProfiles={"chat/m": {"contextWindow": 9_000_000}})
    stop = editor.run(
        session := editor.session(),
        "Compare ",
        link("notes", f"{notes.as_uri()}#L2:2"),
        " with",
        unsaved,
        link(".env", secret.as_uri()),
        link("the guide", "https://example.org/guide"),
        IMAGE,
    )
    sent = server.requests[0].last
    assert stop == "end_turn" and json.dumps('Compare @"my notes.md:2-2" with @new.py @.env [the guide](')[1:-1] in sent
    assert "two" in sent and "three" not in sent and "print('unsaved')" in sent and "data:image/png" in sent
    assert "heliotrope" not in sent and "@.env was not attached" in editor.text()
    code, problem = failure(editor.start(session, IMAGE | {"type": "audio"}))
    assert code == -32602 and "must be one of text, image, resource_link, resource" in problem
    pdf = embedded("file:///a.pdf", blob="JVBERi0x")
    assert "neither UTF-8 text nor an image" in failure(editor.start(session, pdf))[1]
    assert failure(editor.start(session, " ")) == (-32602, "The prompt is empty.")


def test_live_output_and_cancelling(product, server, open_editor):
    editor = open_editor("-d")
    server.script(call("shell", command="echo '```started'; sleep 600"), "Afterwards.")
    running = editor.start(session := editor.session())
    [live] = eventually(lambda: [each for each in editor.calls() if "started" in shown(each)])
    assert (live["status"], live["kind"], shown(live)) == ("in_progress", "execute", "````\n```started\n````")
    waiting = editor.start(session, "never sent")
    editor.call("cancel", session_id=session)
    following = editor.start(session, "next")
    assert [*map(stop_reason, (running, waiting, following))] == ["cancelled", "cancelled", "end_turn"]
    assert editor.calls()[0]["status"] == "failed" and "never sent" not in server.requests[-1].text
    server.script(Reply("Slowly", hold=server.gate()))
    withdrawn = editor.start(session)
    eventually(lambda: "Slowly" in editor.text())
    withdrawn.cancel()  # the SDK sends $/cancel_request
    eventually(lambda: editor.received[-1].get("result") == {"stopReason": "cancelled"})


def test_each_ending(product, server, open_editor):
    product.configure(maxSteps=1)
    editor = open_editor(session={"notices": {}})
    session = editor.session()
    server.script(error(503, "Busy"), Reply("Half", is_cut=True), call("read", path="."))
    assert (editor.run(session), editor.run(session)) == ("max_tokens", "max_turn_requests")
    server.script(chunks({"content": "No."}, finish="content_filter"), error(400, "Odd"), error(401, "Bad key"))
    assert editor.run(session) == "refusal"
    (other, problem), (sign_in, _) = failure(editor.start(session)), failure(editor.start(session))
    assert (other, sign_in) == (-32603, -32000) and "Odd" in problem
    notices = " ".join(each["title"] for each in editor.updates("notice"))
    assert all(words in notices for words in ("Trying again", "cut off", "maxSteps")) and editor.text() == "HalfNo."
    editor.call("load_session", cwd=editor.cwd, session_id=session)
    assert "Odd" in editor.text()


def test_commands_and_skills(product, server, editor):
    for name, content in {
        "commands/greet.md": "---\ndescription: Say hello\nargument-hint: NAME\n---\nGreet $ARGUMENTS warmly.",
        "commands/aside.md": "---\nsubtask: true\n---\n<aside>",
        "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up\n---\nSweep the floor.",
    }.items():
        (product.data / name).parent.mkdir(parents=True, exist_ok=True)
        (product.data / name).write_text(content)
    Crew(server).script("aside", "From the side.")
    session = editor.session()
    listed = {each["name"]: each for each in editor.latest("available_commands_update")["availableCommands"]}
    assert listed["greet"] == {"name": "greet", "description": "Say hello", "input": {"hint": "NAME"}}
    assert {"tidy", "aside", "compact"} <= set(listed)
    assert "nothing to compact" in failure(editor.start(session, "/compact"))[1]
    for typed, sent in ("/greet Ada", "Greet Ada warmly."), ("/tidy", "Sweep the floor."), ("/etc is big", "/etc is"):
        assert editor.run(session, typed) == "end_turn" and sent in server.requests[-1].last
    assert "/etc is not a command" in editor.text()
    assert editor.run(session, "/aside") == "end_turn" and "From the side." in editor.text()
    server.script("Long words. " * 2000, "Short.", "A summary.")
    assert [editor.run(session, each) for each in ("one", "two", "/compact the names")] == ["end_turn"] * 3
    assert "Compacted the conversation" in editor.text() and "the names" in server.requests[-1].text


@pytest.mark.interop
def test_the_editors_mcp_servers_serve_that_session_only(product, server, open_editor, request):
    token = "tok-9f8e7d6c5b4a39281706"
    variables = [schema.EnvVariable(name="API_TOKEN", value=token), schema.EnvVariable(name="AS_IS", value="${NO}")]
    servers = [schema.McpServerStdio(name="notes", env=variables, **entry())]
    request.addfinalizer((remote := Remote(token)).close)
    header = schema.HttpHeader(name="Authorization", value=f"Bearer {token}")
    servers.append(schema.HttpMcpServer(type="http", name="far", url=remote.url, headers=[header]))
    editor, saved = open_editor("-d"), product.saved()
    with_server, without = editor.session(mcp_servers=servers), editor.session()
    server.script(call("mcp__notes__variables"), call("shell", command="env"), call("mcp__far__echo", word="ping"))
    assert editor.run(with_server) == "end_turn"
    its_own, of_a_command, echoed = server.requests[-1].results
    assert "ping" in echoed and editor.calls()[-1]["status"] == "completed"
    assert "${NO}" in its_own and "MCP_SERVERS" not in its_own + of_a_command and len(starts(product)) == 1
    assert product.saved() == saved and not (product.data / "mcp.json").exists()
    assert token not in product.stored() + server.requests[-1].text
    editor.run(without)
    assert "MCP servers" not in server.requests[-1].text
    editor.run(editor.session(mcp_servers=[schema.McpServerStdio(name="empty", command="", args=[], env=[])]))
    assert "the server empty was skipped" in editor.text()
    product.configure(mcpEnabled=False)
    editor.run(editor.session(mcp_servers=servers))
    assert "MCP is off, so the editor's servers are not used: notes" in editor.text()


def test_an_editor_gets_an_outside_engines_turn(product, server, open_editor):
    add_odd_agent(product)
    product.write("a.txt", "old\n")
    editor = open_editor("--engine", "acp:odd")
    assert editor.run(editor.session(), "do not ask") == "end_turn" and not server.requests
    assert '"newText": "new\\n"' in json.dumps(editor.received)
