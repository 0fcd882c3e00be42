"""Sample data for each slot, to preview or test a view with."""

import time
from typing import Any

from mendcode.api.ui import slots
from mendcode.api.ui.rows import Span
from mendcode.api.ui.slots import CARET, Choice, SessionRow, ToolCall

_ANSWER = """## The odd cent

`split` rounded each share **down**, so a cent was lost:

```python
shares = [cents // 3 + (at < cents % 3) for at in range(3)]
```

| Test | Before | After |
|---|--:|--:|
| split | failed | passed |
"""
_DIFF = "--- bill.py\n+++ bill.py\n@@ -7 +7 @@\n-    return [cents // 3] * 3\n+    return spread(cents, 3)\n"
_THOUGHT = "The shares are rounded down.\nSo the odd cents are lost."
_USAGE = {"inputTokens": 12_400, "outputTokens": 310, "cacheReadTokens": 11_000, "costUsd": 0.0124}
_HINTS = (("enter", "choose"), ("esc", "close"))


def samples(slot: str) -> list[Any]:
    """The most usual comes first."""
    now = time.time()
    sessions = [
        SessionRow("a1", "Fix the odd cent", "running", now - 40, is_open=True),
        SessionRow("b2", "Add a CSV export", "waiting", now - 900),
        SessionRow("c3", "Explain the tax rules", "idle", now - 90_000, is_pinned=True),
    ]
    commands = [
        Choice("/new", "new", "Start a new session", group="Session"),
        Choice("/model", "model", "Choose the model", "/models", "Model"),
        Choice("/theme", "theme", "Choose the colours", group="Screen"),
    ]
    footer = ("mode", "model", "branch", "context")
    approval = {
        "request": "r1",
        "kind": "approval",
        "name": "shell",
        "text": "git push",
        "reason": "it uses the network",
        "effects": {"reads": [], "writes": [], "command": "git push", "url": None, "directory": None},
    }
    question = {
        "request": "r2",
        "kind": "question",
        "text": "Who gets the odd cent?",
        "options": ["The first", "The last"],
    }
    code = [
        (Span("def ", "keyword"), Span("split", "function"), Span("(cents):")),
        (Span("    return spread(cents, 3)"),),
    ]
    lines = [slots.FileRow(6, True, code[0]), slots.FileRow(7, True, code[1], "changed", True)]
    found: dict[str, list[Any]] = {
        "message.user": [
            slots.UserMessage("Why does the bill lose a cent?"),
            slots.UserMessage("See this", ("bill.png",)),
        ],
        "message.assistant": [slots.AssistantMessage(_ANSWER), slots.AssistantMessage("Let me look at", True)],
        "message.reasoning": [slots.Reasoning(_THOUGHT), slots.Reasoning(_THOUGHT, is_expanded=True)],
        "tool.card": [
            ToolCall("edit", "bill.py", "done", details={"diff": _DIFF}),
            ToolCall("shell", "pytest -q", "running", "collected 3 items"),
            ToolCall("shell", "pytest -q", "failed", "1 failed, 2 passed", {"exitCode": 1}),
        ],
        "tool.row": [
            ToolCall("read", "bill.py", "done", "def split(cents):"),
            ToolCall("grep", "split", "running"),
            ToolCall("shell", "git push", "refused", "Not run."),
        ],
        "turn.status": [
            slots.TurnStatus("completed", 14.2, _USAGE),
            slots.TurnStatus("failed", 2, {}, "No answer came."),
        ],
        "compaction.card": [
            slots.Compaction("auto", 151_000, 9_800, "Fixed the rounding.", "model", {"Files": ["bill.py"]}),
            slots.Compaction("asked", 151_000, None, "Fixed the"),
        ],
        "approval": [
            slots.Request(approval, [(Span("git push"),)], 0, 0, ["Allow once", "Deny"], 0, (), "", 0, _HINTS)
        ],
        "question": [slots.Request(question, (), 0, 0, question["options"], 0, (), "", 1, _HINTS)],
        "prompt.frame": [
            slots.PromptFrame([(Span("Now add a test"), CARET)], "smart", False),
            slots.PromptFrame([(Span("!git status"), CARET)], "plan", True),
        ],
        "bar": [
            slots.Bar("working", "Working", 12, [("esc", "stop")]),
            slots.Bar("search", "2 of 5", hints=_HINTS, editor=[(Span("cent"), CARET)]),
            slots.Bar("mentions", choices=[Choice("bill.py"), Choice("test_bill.py")]),
        ],
        "topbar": [slots.TopBar("Fix the odd cent", "~/shop", [("1 other waiting", "warning")])],
        "footer": [slots.Footer(footer, "lab/qwen", "medium", "smart", "main", "~/shop", "balanced", 41_000, 200_000)],
        "notice": [
            slots.Notice("Moved to ~/shop"),
            slots.Notice("The daemon went away.", "warning", "toast"),
            slots.Notice("Then commit it", kind="queued"),
            slots.Notice("Jump to latest", kind="jump", hints=[("ctrl+end", "")]),
        ],
        "home": [slots.Home("1.0.0", "~/shop", "lab/qwen", False, sessions)],
        "sessions.sidebar": [slots.Sidebar(sessions)],
        "panel.widget": _cards(),
        "slash.menu": [slots.SlashMenu(commands, 0, ("All", "Session", "Model", "Screen"), "All", True)],
        "page": [
            slots.PageFrame("Help", [(Span("Enter sends the prompt."),), (Span("Esc stops a turn."),)], 0, 2, _HINTS)
        ],
        "page.status": [
            slots.Status([slots.Check("settings", "ok", "valid"), slots.Check("model", "error", "No key is set.")])
        ],
        "overlay": [
            slots.Overlay(
                "Theme", "Dark or light", choices=[Choice("mend", is_current=True), Choice("paper")], hints=_HINTS
            ),
            slots.Overlay("Rename", editor=[(Span("Fix the odd cent"), CARET)], hints=_HINTS),
        ],
        "file.viewer": [slots.FileView("bill.py", ["1 change"], "", lines, 1, 7, False, "", "", _HINTS, True)],
    }
    return found[slot]


def _cards() -> list[Any]:
    parts = [("tools", 0.02, "4k"), ("conversation", 0.185, "37k")]
    files = [
        slots.CardItem("shop/bill.py", "+2 −1", "changed", ("command", "/open shop/bill.py"), glow=1),
        slots.CardItem("tests/test_bill.py", "", "read", ("command", "/open tests/test_bill.py")),
    ]
    symbol = slots.CardItem("Bill.total", "line 4", "changed", ("command", "/open shop/bill.py:4"), depth=1)
    return [
        slots.PanelCard(
            "context", "Context", "41k of 200k · 21%", values=[slots.CardValue("compacts", "at 160k")],
            meters=[slots.CardMeter("", 0.205, "", parts=parts)],
        ),
        slots.PanelCard("pace", "Pace", "12s a turn", series=[slots.CardSeries("turns", [9, 31, 12, 4, 18], "18s")]),
        slots.PanelCard("files", "Files", "1 changed · 1 read", items=files, selected=0),
        slots.PanelCard("queue", "Queue", remark="Nothing waits."),
        slots.PanelCard("galaxy", "Galaxy", "2 files", items=[files[0], symbol, files[1]], orbit=slots.Orbit()),
    ]  # fmt: skip


def sample_room(slot: str, room: slots.Room) -> slots.Room:
    """About as much of a room as the terminal gives that slot."""
    if slot.startswith(("message.", "tool.", "turn.", "compaction.")):
        return room._replace(height=0)
    width = min(room.width, {"sessions.sidebar": 30, "panel.widget": 38}.get(slot, room.width))
    return room._replace(
        width=width, height={"topbar": 1, "footer": 1, "home": 14, "file.viewer": 4, "page": 6}.get(slot, 12)
    )
