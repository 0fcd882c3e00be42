"""pi's sessions: a header, then a tree of entries whose last is the leaf."""

import re
from pathlib import Path

from mendcode.features.session_import.conversation import (
    Call,
    Compaction,
    Conversation,
    Ending,
    Item,
    OwnCommand,
    Prompt,
    Reply,
    Result,
    Tree,
    Words,
    content_of,
    file_diff,
    parts_of,
)
from mendcode.features.session_import.records import Record, Records, mapping, string, time_of, whole

_NUMBERED = re.compile(r"([-+ ]) *(\d{1,9}) (.*)", re.DOTALL)


def read(path: Path) -> Conversation:
    records, tree, header, title = Records(path), Tree[Record](), Record(), ""
    for record in records:
        if record.get("type") == "session":
            header = header or record
        elif "parentId" in record or record.get("type") in ("message", "compaction", "session_info"):
            parent = record.get("parentId", "")  # the first format was a plain list
            tree.add(string(record.get("id")), parent if parent is None else string(parent), record)
            title = string(record.get("name")) if record.get("type") == "session_info" else title
    branch = _Branch(string(header.get("cwd")))
    for entry in tree.branch(len(tree.values) - 1):
        branch.add(entry)
    return Conversation(
        string(header.get("id")) or path.stem, branch.directory, title, branch.items, records.warnings()
    )


class _Branch:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.items: list[Item] = []
        self._starts: dict[str, int] = {}  # the first item at or after each entry
        self._calls: dict[str, Call] = {}
        self._follows_result = False

    def add(self, entry: Record) -> None:
        at, message = time_of(entry), mapping(entry.get("message"))
        parts, role = parts_of(message.get("content")), message.get("role")
        self._starts[string(entry.get("id")) or "unnamed"] = len(self.items)
        if entry.get("type") == "compaction":
            first = self._starts.get(string(entry.get("firstKeptEntryId")), len(self.items))
            kept = self.items[first] if first < len(self.items) else None
            self.items.append(Compaction(at, string(entry.get("summary")), whole(entry.get("tokensBefore")), kept))
        elif role == "user":
            self.items.append(Prompt(at, content_of(parts), steers=self._follows_result))
        elif role == "assistant":
            self._assistant(at, message, parts)
        elif role == "toolResult" and (call := self._calls.pop(string(message.get("toolCallId")), None)):
            call.result = Result(at, content_of(parts), bool(message.get("isError")))
            call.diff = self._diff(call, mapping(message.get("details")))
        elif role == "bashExecution" and not message.get("excludeFromContext"):
            command, output = string(message.get("command")), string(message.get("output"))
            self.items.append(OwnCommand(at, command, output, bool(message.get("exitCode"))))
        if role in ("user", "assistant", "toolResult"):
            self._follows_result = role == "toolResult"

    def _assistant(self, at: int, message: Record, parts: list[Record]) -> None:
        reply = Reply(at, "/".join(filter(None, (string(message.get(name)) for name in ("provider", "model")))))
        for part in parts:
            if part.get("type") == "toolCall":
                call = self._calls[string(part.get("id"))] = Call(string(part.get("name")), part.get("arguments"))
                reply.parts.append(call)
            elif part.get("type") == "thinking":
                reply.parts.append(Words("reasoning", string(part.get("thinking"))))
            else:
                reply.parts.append(Words("text", string(part.get("text"))))
        self.items.append(reply)
        if message.get("stopReason") == "aborted":
            self.items.append(Ending(at, "interrupted"))
        elif message.get("stopReason") == "error":
            self.items.append(Ending(at, "failed", string(message.get("errorMessage"))))

    def _diff(self, call: Call, details: Record) -> str:
        name = string(mapping(call.arguments).get("path"))
        _, mark, patch = string(details.get("patch")).partition("\n@@")
        hunks = f"@@{patch}" if mark else _hunks(string(details.get("diff")))
        return file_diff(name, name, hunks, self.directory) if name and hunks else ""


def _hunks(listing: str) -> str:
    """From the form that pi shows, where added lines have their new numbers, the others their old, and gaps none."""
    groups: list[list[tuple[str, int, str]]] = [[]]
    for line in listing.split("\n"):
        if match := _NUMBERED.fullmatch(line):
            groups[-1].append((match[1], int(match[2]), match[3]))
        else:
            groups.append([])
    hunks, shift = [], 0
    for group in filter(None, groups):
        old, new = (sum(sign != other for sign, _, _ in group) for other in "+-")
        start = group[0][1] - shift * (group[0][0] == "+")
        hunks.append(f"@@ -{start - (not old)},{old} +{start + shift - (not new)},{new} @@\n")
        hunks += [f"{sign}{text}\n" for sign, _, text in group]
        shift += new - old
    return "".join(hunks)
