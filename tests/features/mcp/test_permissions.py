import json

import pytest

from support.exchange import call
from support.mcp_server import configure, entry, starts
from support.window import READY, Window


def test_modes_rules_questions_and_undo(product, server, client):
    configure(product, lab=entry(), banned=entry())
    product.configure(permissions={"deny": ["mcp__banned"], "allow": ["mcp__*"]})
    echo, save = call("mcp__lab__echo"), call("mcp__lab__save", path="made")
    others = call("mcp__banned__echo"), call("list_mcp_resources", server="banned"), call("tool_search", query="echo")
    reading, writing, banned, listed, found = product.tools(echo, save, *others, flags=("--permission-mode", "plan"))
    assert "a rule denies the MCP server banned" in listed
    assert "needs the user's approval" in reading and "plan mode allows no tool that is not marked read-only" in writing
    assert "the rule mcp__banned denies it" in banned and "banned" not in found and len(starts(product)) == 1
    assert "names no tool" not in product.last_run["stderr"] and "mcp__lab__echo" in product.last_run["stderr"]

    session = product.last_run["session"]

    def verdict(mode, tool="mcp__lab__save", arguments=None, **rules):
        product.configure(permissions=rules)
        asked = {"tool": tool, "arguments": arguments or {}, "flags": {"permissionMode": mode}}
        return client.call("permissions.explain", session=session, **asked)["verdict"]

    assert [verdict(mode) for mode in ("plan", "ask", "edits", "smart", "full")] == ["deny", *["ask"] * 3, "allow"]
    for rule in ("mcp__lab", "MCP__Lab__*", "mcp__lab__save", "mcp__lab__s*"):
        assert (verdict("ask", allow=[rule]), verdict("plan", allow=[rule])) == ("allow", "deny")
        assert (verdict("smart", allow=["mcp__lab"], ask=[rule]), verdict("full", deny=[rule])) == ("ask", "deny")
    for rule in ("mcp__la", "mcp__lab__sav", "mcp__lab__echo", "mcp__lab2__*"):
        assert (verdict("ask", allow=[rule]), verdict("full", deny=[rule])) == ("ask", "allow")
    note = "read_mcp_resource", {"server": "lab", "uri": "note://first"}
    assert (verdict("plan", *note), verdict("full", *note, deny=["mcp__*"])) == ("ask", "deny")

    product.configure(permissions={})
    server.script(save, call("mcp__lab__ask"))
    session = product.prompt(client)
    asked = client.until("request.opened")
    assert json.loads(asked["detail"]) == {"path": "made"} and asked["offers"] == ["mcp__lab__save"]
    client.call("request.answer", session=session, request=asked["request"], choice="always")
    answers = [{"choice": "once"}, *({"text": each} for each in ("Fill in its form", "old", "41", "no"))]
    for answer in answers:
        client.call("request.answer", session=session, request=client.until("request.opened")["request"], **answer)
    client.until("turn.finished")
    assert json.loads(server.requests[-1].results[-1]) == {"action": "accept", "content": {"age": 41, "sure": False}}
    assert verdict("ask") == "allow" and product.read("made") == b"saved"
    product.cli("session", "undo", session)
    assert not (product.project / "made").exists()


def test_hooks_guard_a_call_however_it_is_made(product):
    configure(product, lab=entry())
    product.install("guard", "grep -q forbidden && echo no >&2 && exit 2; exit 0")
    commands = {"PreToolUse": "guard", "PostToolUse": "cat > seen"}
    hooks = {event: [{"matcher": "mcp__.*", "hooks": [{"command": each}]}] for event, each in commands.items()}
    (product.data / "hooks.json").write_text(json.dumps(hooks))
    direct, relayed, allowed = product.tools(
        call("mcp__lab__save", path="forbidden"),
        call("tool_call", name="mcp__lab__save", arguments={"path": "forbidden"}),
        call("tool_call", name="mcp__lab__echo", arguments={"a": 1}),
    )
    assert "a hook refused it" in direct and relayed == direct and not (product.project / "forbidden").exists()
    seen = json.loads(product.read("seen"))
    assert (seen["tool_name"], seen["tool_input"]) == ("mcp__lab__echo", {"a": 1})
    assert seen["tool_response"] == [{"type": "text", "text": allowed}]


@pytest.mark.interop
def test_the_page_and_an_approval_on_both_screens(product, server, client, request):
    configure(product, lab=entry(), broken={"command": "no-such-server"})
    client.call("commands.discover", **product.place)  # else the slash menu would, while the page is opened
    client.call("mcp.stop", name="lab", **product.place)
    server.script(call("mcp__lab__save", path="a\u202eb"))
    request.addfinalizer((only := Window(product, size=(100, 30), may_fork=True)).close)
    only.shows(READY).send("/mcp").shows("MCP servers", "starts when used").press("lab", "enter").shows("3 Start now")
    only.press("3").shows("lab · running", "Stop").press("2").shows("lab · log", "listening").press("escape")
    only.shows("Restart").press("1").shows("mcp__lab__echo read-only", "unsupported").press("escape")
    only.shows("Restart").press("escape").shows("12 tools, 2 prompts · running").press("up", "\x14").shows("inactive")
    only.press("escape").shows(READY).send("go").shows("Use this tool?", "save on lab", '"path": "a\\u202eb"')
    only.shows("Always allow mcp__lab__save").answer("4", "enter").shows("◆ Done")
    assert "MCP servers: lab." in server.requests[0].system

    server.script(call("mcp__lab__save", path="other"))
    request.addfinalizer((plain := Window(product, "--plain", size=(120, 60), may_fork=True)).close)
    plain.shows("Type a message").write("go\n")
    plain.shows("save on lab", '"path": "other"', "Type a number from 1 to 5").write("4 no\n")
    plain.shows("Turn completed").write("/mcps\n")
    plain.shows("1. broken, no-such-server, inactive").write("1 t\n")
    plain.until(lambda: client.call("mcp.get", name="broken", **product.place)["state"] != "inactive")
