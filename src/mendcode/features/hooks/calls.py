"""Our tool calls in Claude Code's words, and a hook's changes back in ours."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mendcode.api.daemon import ToolResult, UserError, Workspace
from mendcode.api.daemon.hooks import ToolCall
from mendcode.features.hooks.declared import Hook


class _Translation(NamedTuple):
    name: str
    fields: Mapping[str, str]  # ours, and what it is called there


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_TASK_FIELDS = {"agent": "subagent_type", "background": "run_in_background"}
_TOOLS = {
    "shell": _Translation("Bash", _same("command", "timeout") | {"background": "run_in_background"}),
    "read": _Translation("Read", _same("offset", "limit") | {"path": "file_path"}),
    "write": _Translation("Write", _same("content") | {"path": "file_path"}),
    "edit": _Translation("Edit", _same("old_string", "new_string", "replace_all") | {"path": "file_path"}),
    "grep": _Translation("Grep", _same("pattern", "path", "glob")),
    "glob": _Translation("Glob", _same("pattern", "path")),
    "webfetch": _Translation("WebFetch", _same("url", "offset")),
    "task": _Translation("Agent", _same("prompt", "description") | _TASK_FIELDS),
    "todo": _Translation("TodoWrite", {"items": "todos"}),
    "submit_plan": _Translation("ExitPlanMode", _same("plan")),
    "question": _Translation("AskUserQuestion", _same("question", "options")),
    "shell_output": _Translation("BashOutput", _same("wait") | {"id": "bash_id"}),
    "shell_kill": _Translation("KillShell", {"id": "shell_id"}),
}


class View(NamedTuple):
    """A call, or a part of one, as a hook is told of it."""

    name: str
    given: dict[str, Any]
    tool: str  # ours that it stands for: the one that was called, or one that the call amounts to


def their_call(tool: str, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Our own fields stay, beside theirs."""
    name, fields = _TOOLS.get(tool, (tool, {}))
    return name, {**arguments, **{fields.get(field, field): value for field, value in arguments.items()}}


def _translated(tool: str, arguments: Mapping[str, Any], workspace: Workspace) -> View:
    name, given = their_call(tool, arguments)
    if tool in _TOOLS and "file_path" in given:
        given["file_path"] = str(workspace.resolve(given["file_path"]))
    if tool == "shell" and "timeout" in given:
        given["timeout"] = round(min(given["timeout"], 1e9) * 1000)
    return View(name, given, tool)


class Views:
    def __init__(self, call: ToolCall, workspace: Workspace) -> None:
        self._tool, self._workspace = call.name, workspace
        parts = (call.equivalents and call.equivalents(call.arguments)) or [(call.name, call.arguments)]
        self._theirs = [_translated(name, arguments, workspace) for name, arguments in parts]
        given = _translated(call.name, call.arguments, workspace).given | dict(call.arguments)
        self._ours = View(call.name, given, call.name)

    def of(self, hook: Hook) -> list[View]:
        """In our words only for a hook that asks for the tool by our name."""
        matcher = hook.matcher
        views = [view for view in self._theirs if matcher.matches(view.name)]
        if matcher.takes_alias(self._tool):
            is_theirs = any(matcher.matches(view.name, exactly=True) for view in views)
            views = self._theirs if is_theirs else [self._ours]
        if hook.event == "PreToolUse":
            views = [each for view in views for each in self._by_both_names(view)]
        condition, project = hook.condition, self._workspace.project
        return [
            view
            for view in views
            if not condition
            or condition.holds((their_call(view.tool, {})[0], view.tool, self._tool), view.given, project)
        ]

    def _by_both_names(self, view: View) -> Iterator[View]:
        """A guard may know a file by a link's name or by its target's."""
        yield view
        if view.tool in _TOOLS and "file_path" in view.given and not view.given["path"].startswith("~"):
            written = os.path.normpath(self._workspace.directory / view.given["path"])
            if written != view.given["file_path"]:
                yield view._replace(given=view.given | {"file_path": written})


def rewritten(call: ToolCall, view: View, updated: Mapping[str, Any], so_far: Mapping[str, Any]) -> Mapping[str, Any]:
    """The call's arguments with what a hook changed. A field that only Claude Code has is dropped."""
    changes = {name: value for name, value in updated.items() if view.given.get(name) != value}
    if view.tool not in _TOOLS:
        return {
            name: value for name, value in {**so_far, **changes}.items() if name in updated or name not in view.given
        }
    fields = _TOOLS[view.tool].fields
    ours = _same(*fields) | {there: here for here, there in fields.items()}
    changes = {ours[name]: value for name, value in changes.items() if name in ours}
    if changes and view.tool != call.name:
        raise UserError(f"a hook rewrites this, which cannot be done to {call.name}; use the {view.tool} tool for it")
    if view.name == "Bash" and isinstance(changes.get("timeout"), int | float):
        changes["timeout"] /= 1000
    return {name: value for name, value in {**so_far, **changes}.items() if value is not None}


def response(view: View, result: ToolResult, text: str) -> Any:
    """`text` is the result's, masked."""
    if view.tool.startswith("mcp__"):
        return [{"type": "text", "text": text}]
    path = view.given.get("file_path")
    particular: dict[str, dict[str, Any]] = {
        "shell": {"stdout": text, "stderr": "", "interrupted": False, "exitCode": result.details.get("exitCode")},
        "read": {"type": "text", "file": {"filePath": path, "content": text}},
        "write": {"filePath": path},
        "edit": {"filePath": path},
    }
    return {"success": True, "text": text, **particular.get(view.tool, {})}


def replacement(output: Any) -> str | None:
    """The text of a `response` that a hook has changed."""
    match output:
        case str(text) | {"file": {"content": str(text)}}:
            return text
        case {"stdout": str(text)}:
            return "\n".join(filter(None, [text, str(output.get("stderr") or "")]))
        case {"text": str(text)}:
            return text
        case {"content": list(blocks)} | list(blocks):
            return "\n".join(str(block.get("text", "")) for block in blocks if isinstance(block, dict))
    return None
