"""Codex's items, and the calls that its hook tells of, as our calls and results."""

import re
import shlex
from collections.abc import Iterator

from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.signals import BRIDGE, Call, Json, Result, Signal

# Codex applies such a command itself, and then asks with the diff. If it does not, it asks about the command.
_PATCHING = re.compile(
    r"""\s*(?:cd +[\w./-]+ *&& *)?apply_?patch *<< *(['"])(\w+)\1\n\*\*\* Begin Patch\n(?:(?!\2$).*\n)*+\2\s*""",
    re.MULTILINE,
)
_SHELLS = ("bash", "zsh", "sh", "dash")
_GOES_ON = "It goes on in the background."


def hooked_call(given: Json) -> Call | None:
    """None for one that is checked later, or touches only Codex's own state."""
    call, name, arguments = given["id"], given["name"], given["input"] if isinstance(given["input"], dict) else {}
    if name == "Bash" and not _PATCHING.fullmatch(arguments["command"]):
        return Call(call, "shell", {"command": arguments["command"]}, given["cwd"])
    if name.endswith(("spawn_agent", "Agent")):
        return Call(call, "task", {"description": str(arguments.get("message", ""))})
    if name == "view_image":
        return Call(call, "read", {"path": arguments.get("path")}, given["cwd"])
    if name.startswith("mcp__"):
        return Call(call, name, arguments, service=name)
    return None


def command_of(line: str) -> str:
    """Without the shell that Codex puts around it."""
    try:
        words = shlex.split(line)
    except ValueError:
        return line
    is_wrapped = len(words) == 3 and words[0].rpartition("/")[2] in _SHELLS and words[1] in ("-c", "-lc")
    return words[2] if is_wrapped else line


class Items:
    def __init__(self) -> None:
        self.hooked: set[str] = set()  # calls that were put to us, and have no item yet
        self._commands: dict[str, str] = {}
        self._jobs: set[str] = set()

    def running(self) -> list[str]:
        return [*self.hooked, *self._commands]

    def started(self, item: Json) -> Iterator[Signal]:
        was_hooked = item["id"] in self.hooked
        self.hooked.discard(item["id"])
        if item["type"] == "commandExecution":
            self._commands[item["id"]] = command_of(item["command"])
        if not was_hooked and (call := _call(item)):
            yield call

    def completed(self, item: Json) -> Iterator[Signal]:
        call, has_failed = item["id"], item.get("status") in ("failed", "declined")
        self.hooked.discard(call)
        self._commands.pop(call, None)
        if call in self._jobs:
            self._jobs.remove(call)
            yield signals.JobEnded(call)
        elif item["type"] == "commandExecution":
            yield Result(call, item.get("aggregatedOutput") or "", has_failed, item.get("exitCode"))
        elif item["type"] == "mcpToolCall":
            said = [each.get("text") or f"[{each['type']}]" for each in (item.get("result") or {}).get("content", ())]
            yield Result(call, "\n".join(said) or (item.get("error") or {}).get("message", ""), has_failed)
        elif described := _call(item):
            yield described  # a search's words come only now
            yield Result(call, "It failed." if has_failed else "Done.", has_failed, diff=described.diff)

    def step_ended(self) -> Iterator[Signal]:
        """A call that fails before it starts gets no item."""
        yield from (Result(call, "Codex could not run it.", is_error=True) for call in sorted(self.hooked))
        self.hooked.clear()

    def turn_ended(self) -> Iterator[Signal]:
        yield from self.step_ended()
        for call, command in self._commands.items():
            yield Result(call, _GOES_ON)
            yield signals.Job(call, command)
        self._jobs |= self._commands.keys()
        self._commands.clear()

    def cut_off(self) -> Iterator[Signal]:
        yield from (Result(call, "", is_error=True) for call in self.running())
        self.hooked.clear()
        self._commands.clear()


def _call(item: Json) -> Call | None:
    match item["type"]:
        case "commandExecution":
            return Call(item["id"], "shell", {"command": command_of(item["command"])}, item.get("cwd"))
        case "fileChange":
            paths = [path for each in item["changes"] for path in (each["path"], each["kind"].get("move_path")) if path]
            diff, old = (
                "".join(map(_diff, item["changes"])),
                [e["path"] for e in item["changes"] if e["kind"]["type"] != "add"],
            )
            return Call(item["id"], "apply_patch", {"patch": diff}, reads=old, writes=paths, diff=diff)
        case "imageView":
            return Call(item["id"], "read", {"path": item["path"]})
        case "mcpToolCall" if item["server"] != BRIDGE:
            name, given = f"mcp__{item['server']}__{item['tool']}", item["arguments"]
            return Call(item["id"], name, given if isinstance(given, dict) else {}, service=name)
        case "webSearch":
            return Call(item["id"], "websearch", {"query": item.get("query") or ""})
        case "collabAgentToolCall":
            return Call(item["id"], "task", {"description": item.get("prompt") or item["tool"]}, is_running=True)
    return None


def _diff(change: Json) -> str:
    """Of a new or a deleted file it gives just the text."""
    path, kind, text = change["path"], change["kind"], change["diff"]
    if kind["type"] == "update":
        return f"--- {path}\n+++ {kind.get('move_path') or path}\n{text.rstrip(chr(10))}\n"
    lines = text.removesuffix("\n").split("\n")
    if kind["type"] == "add":
        return f"--- /dev/null\n+++ {path}\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
    return f"--- {path}\n+++ /dev/null\n@@ -1,{len(lines)} +0,0 @@\n" + "".join(f"-{line}\n" for line in lines)
