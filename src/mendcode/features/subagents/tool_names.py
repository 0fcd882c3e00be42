"""An agent's tools, named as we, Claude Code or OpenCode name them."""

import re
from collections.abc import Iterable, Mapping

from mendcode.api.daemon.family import Bounds
from mendcode.system.front_matter import Document
from mendcode.system.text import one_line

_SHELL = ("shell", "shell_*")
_TASKS = ("task", "task_status")
_OURS: dict[str, tuple[str, ...]] = {"bash": _SHELL, "shell": _SHELL, "task": _TASKS, "agent": _TASKS}
_OURS |= {"multiedit": ("edit",), "patch": ("apply_patch",), "ls": ("read",), "list": ("read",)}
_OURS |= {"todowrite": ("todo",), "askuserquestion": ("question",)}
_ENTRY = re.compile(r"([^\s,()]+)(\s*\((?:[^()]|\([^()]*\))*\)?)?")
_REFUSALS = {"false", "no", "off", "deny"}
_FINDING = ("tool_search", "tool_call")  # which reach no tool that the agent lacks


def bounds_of(document: Document, notes: list[str]) -> Bounds:
    without = _patterns(name for name, _ in _ENTRY.findall(document.text("disallowedtools")))
    for field in ("tools", "permission"):
        given = document.fields.get(field, "")
        switches = {"*": given} if field == "permission" and isinstance(given, str) else given
        if isinstance(switches, Mapping):
            off = [name for name, value in switches.items() if words_in(value) & _REFUSALS]
            without += _patterns([*off, *["write"] * (field == "permission" and "edit" in off)])
    # A patch can do what either does.
    without += ["apply_patch"] * bool({"write", "edit"}.intersection(without))
    only = []
    if not isinstance(given := document.fields.get("tools", ""), Mapping) and given != "":
        entries = _ENTRY.findall(document.text("tools"))
        for name, limit in (entry for entry in entries if entry[1]):
            narrowed = one_line(name + limit, 60)
            notes.append(f"{document.where('tools')}: {narrowed} gives no tool. Name the tool, and limit it by rules.")
        named = _patterns(name for name, limit in entries if not limit)
        only = [[*named, *["apply_patch"] * {"write", "edit"}.issubset(named), *_FINDING]]
    return Bounds(bool(document.flag("readonly")), only, without)


def words_in(value: object) -> set[str]:
    """The values of a field, at any depth."""
    if isinstance(value, Mapping):
        return {word for each in value.values() for word in words_in(each)}
    return {str(value).lower()}


def _patterns(names: Iterable[str]) -> list[str]:
    """An MCP server's name stands for all its tools."""
    ours = [each for name in names for each in _OURS.get(name.lower(), [name.lower()])]
    return ours + [f"{name}__*" for name in ours if name.count("__") == 1]
