"""Claude Code's transcripts: a tree with one record for each block of a reply, and for each result."""

import re
from pathlib import Path
from typing import Any

from mendcode.features.session_import.conversation import (
    Call,
    Compaction,
    Content,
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
    whole_file_hunk,
)
from mendcode.features.session_import.records import Record, Records, mapping, mappings, string, tagged, time_of, whole

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle"}  # the best first
_INJECTED = re.compile(
    r"\s*<(system-reminder|local-command-\w+|ide_\w+|task-notification|user-prompt-submit-hook)>.*?</\1>\s*", re.DOTALL
)
_REMINDER = "<system-reminder>"
_TRANSCRIPT_HINT = "\n\nIf you need specific details from before compaction"


def read(path: Path) -> Conversation:
    records, transcript = Records(path), _Transcript()
    for record in records:
        if not record.get("isSidechain"):
            transcript.add(record)
    name = transcript.id or path.stem
    return Conversation(name, transcript.directory, transcript.title(), transcript.items(), records.warnings())


class _Transcript:
    def __init__(self) -> None:
        self.id = self.directory = ""
        self._titles: dict[str, str] = {}
        self._tree = Tree[Item | None]()
        self._leaf = -1
        self._summaries: dict[str, str] = {}  # by the message that they end at, which may be in another file
        self._calls: dict[str, Call] = {}
        self._last: Item | None = None
        self._reply_key: object = None

    def add(self, record: Record) -> None:
        kind, name = string(record.get("type")), string(record.get("uuid"))
        if kind == "summary":
            self._summaries[string(record.get("leafUuid"))] = string(record.get("summary"))
        elif kind in _TITLES:
            self._titles[kind] = string(record.get(_TITLES[kind]))
        is_message = kind in ("user", "assistant")
        if name in self._tree.places or not (name or is_message):
            return
        if is_message:
            self.id = string(record.get("sessionId")) or self.id
            self.directory = self.directory or string(record.get("cwd"))
            self._leaf = len(self._tree.values)
        parent, item = record.get("parentUuid", ""), self._item(kind, record)
        if isinstance(item, Compaction):  # it starts a new tree
            parent = record.get("logicalParentUuid") or ""
        self._tree.add(name, parent if parent is None else string(parent), item)
        self._last = item or self._last

    def title(self) -> str:
        summaries = [text for leaf, text in self._summaries.items() if leaf in self._tree.places]
        return next(filter(None, [*map(self._titles.get, _TITLES), *reversed(summaries)]), "")

    def items(self) -> list[Item]:
        items = [item for item in self._tree.branch(self._leaf) if item]
        # A command such as /model went to no model.
        return [
            item
            for item, following in zip(items, [*items[1:], None], strict=False)
            if not (isinstance(item, Prompt) and item.is_command) or isinstance(following, Reply | Ending)
        ]

    def _item(self, kind: str, record: Record) -> Item | None:
        at, message, attachment = time_of(record), mapping(record.get("message")), mapping(record.get("attachment"))
        if kind == "assistant":
            return self._assistant(at, record, message)
        if kind == "user":
            return self._user(at, record, parts_of(message.get("content")))
        if record.get("subtype") == "compact_boundary":
            facts = mapping(record.get("compactMetadata"))
            head = self._tree.places.get(string(mapping(facts.get("preservedSegment")).get("headUuid")))
            return Compaction(at, "", whole(facts.get("preTokens")), None if head is None else self._tree.values[head])
        if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            content = _typed(parts_of(attachment.get("prompt")))
            return Prompt(at, content, steers=True) if any(content) and not attachment.get("isMeta") else None
        return None

    def _assistant(self, at: int, record: Record, message: Record) -> Item | None:
        parts, model = parts_of(message.get("content")), string(message.get("model"))
        if record.get("isApiErrorMessage"):
            return Ending(at, "failed", content_of(parts).text)
        if model == "<synthetic>":
            return None
        # Calls that ran together branch off one another, so a reply is gathered at its first block, whatever the leaf.
        key = message.get("id") or object(), record.get("requestId"), record.get("requestRef")
        reply = self._last if isinstance(self._last, Reply) and key == self._reply_key else Reply(at, model)
        self._reply_key = key
        for part in parts:
            if part.get("type") == "tool_use":
                call = self._calls[string(part.get("id"))] = Call(string(part.get("name")), part.get("input"))
                reply.parts.append(call)
            elif part.get("type") == "thinking":
                reply.parts.append(Words("reasoning", string(part.get("thinking"))))
            else:
                reply.parts.append(Words("text", string(part.get("text"))))
        return None if reply is self._last else reply

    def _user(self, at: int, record: Record, parts: list[Record]) -> Item | None:
        results = [part for part in parts if part.get("type") == "tool_result"]
        for part in results:
            if call := self._calls.pop(string(part.get("tool_use_id")), None):
                text, images = content_of(parts_of(part.get("content")))
                call.result = Result(at, Content(_without_reminders(text), images), bool(part.get("is_error")))
                call.diff = _diff(mapping(record.get("toolUseResult")), self.directory)
        content, last = _typed(parts), self._last
        text = content.text
        if record.get("isCompactSummary"):
            summary = (text.partition("Summary:\n")[2] or text).partition(_TRANSCRIPT_HINT)[0]
            if not isinstance(last, Compaction) or last.summary:
                return Compaction(at, summary)
            last.summary = summary
        elif record.get("isMeta"):
            if isinstance(last, Prompt) and last.is_command:
                last.expansion = last.expansion or text
        elif text.startswith("[Request interrupted by user"):
            return Ending(at, "interrupted")
        elif text.startswith(("<command-name>", "<command-message>")):
            typed = f"{tagged(text, 'command-name')} {tagged(text, 'command-args')}".strip()
            return Prompt(at, Content(typed, content.images), is_command=True)
        elif text.startswith("<bash-input>"):
            return OwnCommand(at, tagged(text, "bash-input"))
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            if isinstance(last, OwnCommand):
                last.output = "\n".join(filter(None, [tagged(text, "bash-stdout"), tagged(text, "bash-stderr")]))
        elif text.strip() or content.images:
            return Prompt(at, content, steers=bool(results))
        return None


def _typed(parts: list[Record]) -> Content:
    """Without what Claude Code put around the user's words."""
    kept = []
    for part in parts:
        text, start = string(part.get("text")), 0
        while injected := _INJECTED.match(text, start):
            start = injected.end()
        kept.append(part | {"text": _without_reminders(text[start:])})
    return content_of(kept)


def _without_reminders(text: str) -> str:
    """Only at the end: one in the middle is part of a file, or was typed."""
    while text.rstrip().endswith("</system-reminder>") and _REMINDER in text:
        text = text.rpartition(_REMINDER)[0].rstrip()
    return text


def _diff(result: Record, directory: str) -> str:
    name = string(result.get("filePath"))
    if name and result.get("type") == "create":
        return file_diff(None, name, whole_file_hunk("+", string(result.get("content"))), directory)
    hunks = "".join(map(_hunk, mappings(result.get("structuredPatch"))))
    return file_diff(name, name, hunks, directory) if hunks else ""


def _hunk(hunk: Record) -> str:
    old, new = (f"{whole(hunk.get(f'{side}Start'))},{whole(hunk.get(f'{side}Lines'))}" for side in ("old", "new"))
    lines: Any = hunk.get("lines")
    return f"@@ -{old} +{new} @@\n" + "".join(f"{string(line)}\n" for line in lines) if isinstance(lines, list) else ""
