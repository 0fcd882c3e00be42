"""Claude Code's tools, as ours."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.daemon.outside.signals import Call

_OURS = {
    "Bash": "shell",
    "Read": "read",
    "Write": "write",
    "Edit": "edit",
    "MultiEdit": "edit",
    "Glob": "glob",
    "Grep": "grep",
    "WebFetch": "webfetch",
    "Agent": "task",
    "Task": "task",
}
_FIELDS = {"file_path": "path", "run_in_background": "background", "subagent_type": "agent"}
# They touch nothing but its own state. What a skill or an agent goes on to do is asked about call by call.
_HARMLESS = {"ToolSearch", "Skill", "ListAgents", "ReportFindings", "TodoWrite", "TaskStop", "TaskOutput"}
_HARMLESS |= {"TaskCreate", "TaskUpdate", "TaskList", "TaskGet"}


def call_of(call: str, name: str, given: Mapping[str, Any], directory: str | None = None) -> Call:
    arguments = {_FIELDS.get(key, key): value for key, value in given.items()}
    if name == "Bash" and isinstance(arguments.get("timeout"), int):
        arguments["timeout"] /= 1000
    if name in _OURS or name in _HARMLESS:
        return Call(call, _OURS.get(name, name), arguments, directory)
    if name in ("Monitor", "PowerShell") and "command" in arguments:
        return Call(call, "shell", arguments, directory)
    if name == "NotebookEdit":
        paths = [str(given.get("notebook_path"))]
        return Call(call, name, given, directory, reads=paths, writes=paths)
    if name == "WebSearch":  # its provider searches, and has seen the conversation anyway
        return Call(call, "websearch", given)
    return Call(call, name, given, service=name if name.startswith("mcp__") else f"mcp__claude__{name}")
