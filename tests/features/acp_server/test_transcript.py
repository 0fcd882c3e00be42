"""Events in the orders and shapes that other engines give them."""

import itertools

import pytest
from acp import schema

from mendcode.features.acp_server.transcript import Transcript
from support.editor import check, merged_calls, shown

GIT_DIFF = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n@@ -9,2 +9 @@ def f():\n\n--- x"


def updates_for(events):
    updates = []
    transcript = Transcript("/project", lambda kind, fields: updates.append({"sessionUpdate": kind, **fields}))
    for event in events:
        if event["type"].startswith("request."):
            transcript.follow(transcript.call(event["call"]), event)
        else:
            transcript.take(event)
    for update in updates:
        check(schema.SessionNotification, {"sessionId": "s", "update": update})
    return updates


def message(*blocks):
    return {"type": "assistant.message", "blocks": blocks}


def finished(name, **details):
    return {"type": "tool.finished", "call": "c", "name": name, "text": "ok", "details": details}


def test_a_call_ends_the_same_in_any_order():
    block = {"type": "call", "id": "c", "name": "Rewrite", "arguments": {"file_path": "a.py"}}
    started = {"type": "tool.started", "call": "c", "name": "Rewrite", "summary": "a.py"}
    opened = {"type": "request.opened", "call": "c", "kind": "approval", "name": "Rewrite", "text": "a.py"}
    end = finished("Rewrite", diff=GIT_DIFF)
    orders = [[*each, end] for each in itertools.permutations([message(block), started, opened])]
    for events in [*orders, [started, end, message(block)]]:
        [call] = merged_calls(updates_for(events))
        assert (call["title"], call["kind"], call["status"]) == ("Rewrite a.py", "edit", "completed")
        assert call["rawInput"] == block["arguments"] and call["locations"] == [{"path": "/project/a.py", "line": 1}]
        assert [(each["oldText"], each["newText"]) for each in call["content"]] == [
            ("old\n", "new\n"),
            ("\n-- x\n", "\n"),
        ]


@pytest.mark.parametrize(
    "diff",
    [
        "--- a\n+++ a\n@@ -1,9 +1,9 @@\n-old\n…\n+new\n",
        "--- a\n+++ a\nBinary file changed\n",
        "@@ -1 +1 @@\n-a\n+b",
    ],
)
def test_a_diff_that_cannot_be_taken_apart_is_shown_as_it_is(diff):
    [call] = merged_calls(updates_for([finished("edit", diff=diff)]))
    assert shown(call) == f"```diff\n{diff.rstrip()}\n```"


def test_text_is_sent_once_however_it_comes():
    def delta(text, **more):
        return {"type": "text.delta", "text": text, **more}

    def stored(text):
        return message({"type": "text", "text": text})

    events = [delta("One."), delta("Tw"), stored("One."), delta("Two", soFar=True), stored("Two.")]
    events += [delta("\nThree. "), stored("Three."), stored("Four."), delta("Lost"), stored("Five.")]
    assert "".join(each["content"]["text"] for each in updates_for(events)) == "One.Two.\nThree. Four.Lost\n\nFive.\n\n"
