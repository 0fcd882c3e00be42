"""Each entry's rows, as its view draws them: folded or expanded, spaced, and remembered while it is near the screen."""

from collections.abc import Sequence
from typing import Any

from mendcode.api.ui.rows import BLANK, Row
from mendcode.api.ui.slots import (
    AssistantMessage,
    Compaction,
    Notice,
    Reasoning,
    Room,
    ToolCall,
    TurnStatus,
    UserMessage,
)
from mendcode.client.entries import LIVE, Entry, Key
from mendcode.client.workbench import Workbench
from mendcode.protocol.events import Event

_REMEMBERED = 120
_SLOTS: dict[type, str] = {
    UserMessage: "message.user",
    AssistantMessage: "message.assistant",
    Reasoning: "message.reasoning",
    TurnStatus: "turn.status",
    Compaction: "compaction.card",
    Notice: "notice",
}


def _is_child(entry: Entry) -> bool:
    return isinstance(entry.data, ToolCall) and "child" in entry.data.details


class EntryRows:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._drawn: dict[Key, tuple[tuple[Any, ...], Sequence[Row]]] = {}
        self._toggled: set[Key] = set()
        self._expands_all = False
        self.room = Room(80, 0, workbench.preferences.look)

    def of(self, entries: Sequence[Entry], index: int) -> Sequence[Row]:
        entry = entries[index]
        if isinstance(entry.data, Reasoning) and self._reasoning == "hidden" and not self._is_expanded(entry):
            return ()
        slot = self._slot(entry)
        if self.room.look.is_compact:
            has_gap = slot == "message.user"
        else:
            has_gap = not (index and slot == "tool.row" == self._slot(entries[index - 1]))
            has_gap &= not (index and _is_child(entry) and _is_child(entries[index - 1]))
        view = self._workbench.views[slot]
        inputs = (entry.data, self.room, self._is_expanded(entry), has_gap, view)
        if not (known := self._drawn.pop(entry.key, None)) or known[0] != inputs:
            data = entry.data
            if isinstance(data, UserMessage | Reasoning | ToolCall | Compaction):
                data = data._replace(is_expanded=inputs[2])
            rows = view(data, self.room)
            known = inputs, [BLANK, *rows] if has_gap and rows else rows
            if len(self._drawn) >= _REMEMBERED:
                del self._drawn[next(iter(self._drawn))]
        self._drawn[entry.key] = known
        return known[1]

    def toggle(self, key: Key) -> None:
        self._toggled ^= {key}

    def toggle_all(self) -> None:
        self._expands_all, self._toggled = not self._expands_all, set()

    def expand(self, entry: Entry) -> None:
        if not self._is_expanded(entry):
            self.toggle(entry.key)

    def carry_over(self, event: Event) -> None:
        """What the user opened while it ran stays open once it is stored."""
        if live := {key for key in self._toggled if key[0] == LIVE}:
            self._toggled = self._toggled - live | {(event["seq"], 0)}

    def forget(self) -> None:
        self._drawn.clear()
        self._toggled.clear()

    @property
    def _reasoning(self) -> str:
        return str(self._workbench.preferences.values["reasoning"])

    def _is_expanded(self, entry: Entry) -> bool:
        by_default = self._expands_all or (isinstance(entry.data, Reasoning) and self._reasoning == "shown")
        return by_default != (entry.key in self._toggled)

    def _slot(self, entry: Entry) -> str:
        if not isinstance(call := entry.data, ToolCall):
            return _SLOTS[type(call)]
        is_wanted = self._is_expanded(entry) or call.is_users or "markdown" in call.details
        has_body = bool(call.text if call.state != "done" else call.details.get("diff") or call.details.get("brief"))
        is_roomy = not self.room.look.is_compact or call.state in ("running", "failed")
        return "tool.card" if is_wanted or (has_body and is_roomy) else "tool.row"
