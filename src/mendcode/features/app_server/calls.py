"""A tool call as an item, and what it asks of the host."""

import os
import re
from dataclasses import dataclass
from typing import Any

from mendcode.api.app_server import events
from mendcode.api.app_server.items import CallStatus, Change, Item
from mendcode.api.client.diffs import files_of
from mendcode.protocol.events import Block, Event

_FILE_TOOLS = ("write", "edit", "apply_patch")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File:\s*(\S(?:.*\S)?)")


@dataclass
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]
    cwd: str
    approval: Event | None = None
    output: str = ""  # the start of what was streamed
    repeats_output: bool = False  # the next output is the tail that a new subscriber gets

    @classmethod
    def of(cls, block: Block, cwd: str) -> "Call":
        tool, arguments = block["name"], block["arguments"]
        if tool == "tool_call" and isinstance(inner := arguments.get("arguments", {}), dict):
            tool, arguments = str(arguments.get("name", tool)), inner
        return cls(block["id"], tool, arguments, cwd)

    def item(self, result: Event | None = None) -> Item:
        """Made only from stored events, so that reading the log gives what was streamed."""
        details, status = (result or {}).get("details", {}), _status(result)
        if self.tool == "shell":
            command = str(self.arguments.get("command", ""))
            return {
                "type": "commandExecution",
                "id": self.id,
                "command": command,
                "cwd": self._directory(),
                "status": status,
                "commandActions": [{"type": "unknown", "command": command}],
                "aggregatedOutput": result["text"] if result else None,
                "exitCode": details.get("exitCode"),
            }
        if self.tool in _FILE_TOOLS:
            return {"type": "fileChange", "id": self.id, "changes": self._changes(details), "status": status}
        return {
            "type": "dynamicToolCall",
            "id": self.id,
            "tool": self.tool,
            "arguments": self.arguments,
            "status": "failed" if status == "declined" else status,
            "contentItems": [{"type": "inputText", "text": result["text"]}] if result else None,
            "success": status == "completed" if result else None,
        }

    def request(self, number: int, where: events.InTurn, opened: Event) -> dict[str, Any]:
        about: events.InItem = {**where, "itemId": self.id}
        if opened["kind"] != "approval":
            question: events.Question = {
                "id": opened["request"],
                "header": "Plan" if self.tool == "submit_plan" else "Question",
                "question": "\n\n".join(filter(None, [opened.get("detail"), opened["text"]])),
                "isOther": True,
                "isSecret": False,
                "options": [{"label": label, "description": ""} for label in opened["options"]] or None,
            }
            asking: events.UserInputRequest = {**about, "questions": [question], "isBlocking": True}
            return {"id": number, "method": "item/tool/requestUserInput", "params": asking}
        approval: events.FileChangeApproval = {**about, "startedAtMs": opened["at"], "reason": opened["reason"]}
        if self.tool in _FILE_TOOLS:
            return {"id": number, "method": "item/fileChange/requestApproval", "params": approval}
        effects = opened["effects"]
        targets = effects["url"] or " ".join([*effects["writes"], *effects["reads"]]) or opened["text"]
        told = [effects["url"], opened["detail"]] if opened.get("detail") else [targets]
        command = effects["command"] or " ".join(filter(None, [opened["name"], *told]))
        params: events.CommandApproval = {**approval, "command": command, "cwd": self._directory(), "tool": self.tool}
        return {"id": number, "method": "item/commandExecution/requestApproval", "params": params}

    def _directory(self) -> str:
        return str((self.approval and self.approval["effects"]["directory"]) or self.cwd)

    def _changes(self, details: Event) -> list[Change]:
        diff = details.get("diff") or (self.approval or {}).get("preview") or ""
        if written := list(details.get("files", ())) or (self.approval and self.approval["effects"]["writes"]):
            paths = written  # real paths, so a link cannot hide where the change lands
        else:
            named = _PATCHED_FILE.findall(str(self.arguments.get("patch", ""))) or [self.arguments.get("path")]
            paths = [self._absolute(str(name)) for name in named if name]
        known = {self._absolute(name): (kind, text) for name, kind, text, _ in files_of(diff)}
        changes: list[Change] = []
        for path in paths:
            kind, text = known.get(path, ("update", ""))
            changes.append({"path": path, "kind": {"type": kind}, "diff": text})
        return changes

    def _absolute(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, name))


def _status(result: Event | None) -> CallStatus:
    if result is None:
        return "inProgress"
    return "declined" if "refused" in result else "failed" if result.get("error") else "completed"
