"""An outside engine whose messages have parts missing, or of another type."""

import json
from collections import Counter

import pytest

from support.outside import add_odd_agent
from support.rubbish import disordered


def update(kind, /, **fields):
    return {"method": "session/update", "params": {"update": {"sessionUpdate": kind, **fields}}}


def asking(name, **call):
    options = [{"kind": kind, "optionId": kind} for kind in ("allow_once", "reject_once")]
    params = {"toolCall": {"toolCallId": name, **call}, "options": options}
    return {"id": name, "method": "session/request_permission", "params": params}


SAID = [{"type": "content", "content": {"type": "text", "text": "Output"}}]
CHANGE = [{"type": "diff", "path": "a.txt", "oldText": "old", "newText": "new"}]
TURN = [
    update("agent_thought_chunk", content={"text": "A thought."}),
    update("agent_message_chunk", messageId="m", content={"text": "Some text."}),
    update("tool_call", toolCallId="1", title="bash", kind="execute", rawInput={"command": "true", "cwd": "."}),
    asking("1"),
    update("tool_call_update", toolCallId="1", status="in_progress", content=SAID),
    update("tool_call_update", toolCallId="1", status="completed", rawOutput={"metadata": {"exit": 0}}),
    asking("2", title="edit", kind="edit", rawInput={"path": "a.txt", "edits": [{"old_string": "old"}]}),
    update("tool_call_update", toolCallId="2", status="completed", content=CHANGE),
    update("tool_call", toolCallId="3", title="read", kind="read", status="completed", locations=[{"path": "a.txt"}]),
    update("tool_call", toolCallId="4", title="other", status="failed", rawInput={"url": "a"}, content=SAID),
    update("usage_update", used=10, size=1000, cost={"currency": "USD", "amount": 0.5}),
    update("available_commands_update", availableCommands=[{"name": "compact"}]),
    update(
        "config_option_update", configOptions=[{"id": "m", "category": "model", "currentValue": "a", "options": []}]
    ),
]


@pytest.mark.interop
def test_each_turn_ends_clearly_and_the_session_goes_on(product, server, chance, rounds):
    add_odd_agent(product)
    product.configure(permissionMode="ask", permissions={"allow": ["shell"]})
    product.daemon()
    client, ends, log = product.connect(), Counter(), product.data / "logs/daemon.log"

    def turn(text, engine):
        product.prompt(client, text, session=session, flags={"engine": engine, "permissionMode": "full"})
        end = client.until("turn.finished")
        assert end.get("errorKind") != "internal", log.read_text()[-1500:]
        return end["status"]

    for _ in rounds(2):
        session = product.follow_new(client)
        for _ in range(25):
            (product.home / "recital.json").write_text(json.dumps(disordered(chance, disordered(chance, TURN))))
            ends[turn("recite", "acp:odd")] += 1
        assert (turn("hello", "acp:odd"), turn("and you?", "native")) == ("completed", "completed")
        product.cli("session", "show", session), product.cli("usage")
    json.dumps(client.events, allow_nan=False)
    print(dict(ends))
    assert "Output" in server.requests[-1].text
