"""A tool call as an editor shows it. No I/O."""

import os
import re
from dataclasses import dataclass, field

from mendcode.api.client.diffs import files_of
from mendcode.features.acp_server.editor import Json, text_block
from mendcode.protocol.events import Block, Event, call_summary

_LIVE_CHARACTERS = 8 << 10  # each update replaces the last, so it carries the whole tail
_TOOLS = {
    "read": "read recall read_mcp_resource shell_output graph_file_api",
    "edit": "write edit apply_patch",
    "search": "glob grep tool_search code_search graph_find graph_callers graph_impact graph_map lsp",
    "execute": "shell shell_input shell_kill",
    "think": "todo task",
    "fetch": "webfetch websearch",
    "switch_mode": "submit_plan",
}
_KINDS = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split()}
_PATH_ARGUMENTS = ("path", "file_path", "filePath")  # other engines' tools have the last two
_SUBJECTS = ("command", "pattern", *_PATH_ARGUMENTS, "url", "query", "question", "name")


@dataclass
class Call:
    """Engines tell of a call in different orders, so each event only adds to what is known."""

    id: str
    cwd: str
    tool: str = "tool"
    prefix: str = ""  # names the child whose call it is
    status: str = "pending"
    arguments: Json | None = None
    summary: str = ""
    output: str = ""
    request: Event | None = None  # while it is open
    approval: Event = field(default_factory=dict)
    result: Event | None = None
    shown: Json = field(default_factory=dict)  # what the editor has been told

    def take_block(self, block: Block) -> None:
        self.tool, self.arguments = block["name"], block["arguments"]
        if self.tool == "tool_call" and isinstance(inner := self.arguments.get("arguments", {}), dict):
            self.tool, self.arguments = str(self.arguments.get("name", self.tool)), inner

    def take(self, event: Event) -> None:
        if event.get("name", "tool_call") != "tool_call":
            self.tool = event["name"]
        self.summary = event.get("summary") or self.summary
        match event["type"]:
            case "tool.started":  # a new subscription repeats it, and then the latest output
                self.status, self.output = "in_progress", ""
            case "tool.output":
                self.output = (self.output + event["text"])[-_LIVE_CHARACTERS:]
            case "request.opened":
                self.request, self.summary = event, self.summary or call_summary(event["text"])
                self.approval = event if event["kind"] == "approval" else self.approval
            case "request.closed":
                self.request = None
            case "tool.finished":
                self.request, self.result = None, event
                self.status = "failed" if event.get("error") or "refused" in event else "completed"

    def described(self) -> Json:
        content, changed = self._changes()
        status = "pending" if self.request and self.request["kind"] == "approval" else self.status
        about = {"title": self._title(), "kind": _KINDS.get(self.tool, "edit" if content else "other")}
        about |= {"name": self.tool, "status": status}
        given = {} if self.arguments is None else {"rawInput": self.arguments}
        content += [{"type": "content", "content": text_block(text)} for text in self._texts(bool(content)) if text]
        return {**about, **given, "locations": changed or self._locations(), "content": content}

    def _title(self) -> str:
        subject = self.summary or call_summary(self._argument(_SUBJECTS))
        return self.prefix + (subject if self.tool == "shell" and subject else f"{self.tool} {subject}".strip())

    def _argument(self, names: tuple[str, ...]) -> str:
        return next((value for name in names if isinstance(value := (self.arguments or {}).get(name), str)), "")

    def _texts(self, has_diff: bool) -> list[str]:
        if result := self.result:
            if markdown := result.get("details", {}).get("markdown"):
                return [markdown, result["details"].get("brief", "")]
            return [] if has_diff and self.status == "completed" else [_fenced(result["text"])]
        if not (request := self.request):
            return [_fenced(self.output)]
        if request["kind"] != "approval":
            return [request.get("detail", ""), request["text"]]
        # The title is cut to one line, and nobody should approve what they cannot see.
        effects = request.get("effects") or {}
        whole = effects.get("command") or effects.get("url") or ""
        where = f"In {effects['directory']}." if effects.get("directory") else ""
        reason = f"This asks because {request['reason']}." if request.get("reason") else ""
        return [_fenced(whole), where, _fenced(request.get("detail", "")), reason]

    def _changes(self) -> tuple[list[Json], list[Json]]:
        """Content and locations. Hunks and not whole files, since only they are in the log, with secrets masked."""
        diff = self.result.get("details", {}).get("diff") if self.result else self.approval.get("preview")
        content, locations = list[Json](), list[Json]()
        files = list(files_of(diff or ""))
        for file in files:
            path = self._absolute(file.name)
            locations.append({"path": path, **({"line": file.hunks[0].line} if file.hunks else {})})
            for hunk in file.hunks:
                before = None if file.kind == "add" else hunk.before
                content.append({"type": "diff", "path": path, "oldText": before, "newText": hunk.after})
        unparsed = [file.text for file in files if not file.hunks] if files else [diff] if diff else []
        content += [{"type": "content", "content": text_block(_fenced(text, "diff"))} for text in unparsed]
        return content, locations

    def _locations(self) -> list[Json]:
        if paths := self._affected():
            return [{"path": path} for path in paths]
        if not (name := self._argument(_PATH_ARGUMENTS)) or _KINDS.get(self.tool) not in ("read", "edit"):
            return []
        offset = (self.arguments or {}).get("offset")
        line = {"line": offset} if type(offset) is int and 0 < offset < 1 << 31 else {}
        return [{"path": self._absolute(name), **line}]

    def _affected(self) -> list[str]:
        effects = self.approval.get("effects") or {}
        return [*effects.get("writes", ()), *effects.get("reads", ())]

    def _absolute(self, name: str) -> str:
        """A child may work in another directory, which only the real paths of its request reveal."""
        path, affected = os.path.normpath(os.path.join(self.cwd, os.path.expanduser(name))), self._affected()
        if self.prefix and path not in affected:
            return min((each for each in affected if each.endswith(os.sep + name)), key=len, default=path)
        return path


def _fenced(text: str, language: str = "") -> str:
    """Editors read text as Markdown."""
    if not text.strip():
        return ""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
