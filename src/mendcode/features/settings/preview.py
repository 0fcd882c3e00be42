"""Samples, drawn by the real views, of what a setting changes."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import BLANK, Row, paragraphs
from mendcode.api.ui.slots import AssistantMessage, Choice, Reasoning, Room, SlashMenu, ToolCall, UserMessage

_CODE = '```python\ndef share(cents: int):  # per head\n    return f"{cents // 3}"\n```'
_TABLE = "| Test | Before | After |\n|---|--:|--:|\n| split | 2 | 3 |\n| total | 1 | 1 |"
_MARKDOWN = {
    "markdownRenderer": f"## Result\nIt **works**: see `bill.py`.\n\n{_CODE}",
    "markdownTableStyle": _TABLE,
    "markdownHeadingStyle": "# A title\nText.\n## A section\nMore text.",
    "markdownCopyHints": f"{_CODE}\n\n{_TABLE}",
}
_DIFF = "--- bill.py\n+++ bill.py\n@@ -7 +7 @@\n-    return [share] * 3  # rounds down\n+    return spread(cents, 3)\n"
_THOUGHT = "The shares are rounded down.\nSo the odd cents are lost."


def described(spec: Mapping[str, Any], room: Room) -> list[Row]:
    """Always the same number of rows, so that the list stays still."""
    return [*paragraphs(spec.get("description", ""), room.width - 1, "muted"), BLANK, BLANK][: 1 + (room.width < 90)]


def sample(terminal: Terminal, name: str, room: Room) -> list[Row]:
    room = room._replace(width=room.width - 1, height=0)
    if name in _MARKDOWN:
        return [*terminal.view("message.assistant")(AssistantMessage(_MARKDOWN[name]), room)]
    if name == "slashMenu":
        listed = [Choice(f"/{c.name}", None, c.help, group=c.group) for c in terminal.commands() if c.is_listed]
        tabs = ["All", *dict.fromkeys(choice.group for choice in listed)]
        rows = terminal.view("slash.menu")(SlashMenu(listed, 0, tabs, "All", True), room._replace(height=6))
        return [tuple(span._replace(action=None) for span in row) for row in rows]
    if name not in ("theme", "density", "reasoning"):
        return []
    thinking, is_compact = terminal.settings.values["reasoning"], room.look.is_compact
    entries: list[tuple[str, Any]] = [("message.user", UserMessage("Fix the failing test"))]
    if name == "reasoning":
        entries += [("message.reasoning", Reasoning(_THOUGHT, is_expanded=thinking == "shown"))] * (
            thinking != "hidden"
        )
    else:
        entries += [
            ("tool.row" if is_compact else "tool.card", ToolCall("edit", "bill.py", "done", "", {"diff": _DIFF}))
        ]
    entries += [("message.assistant", AssistantMessage("**Fixed** `split`; see [the docs](https://example.com)."))]
    gap = [BLANK] * (name == "density" and not is_compact)
    return [row for slot, data in entries for row in (*gap, *terminal.view(slot)(data, room))][len(gap) :]
