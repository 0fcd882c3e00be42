"""Codex's rollouts: what the model was sent and said, among events for screens.

A fork or a revert starts a new file, whose `history_base` says how much of an earlier one comes before it.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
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
    Words,
    content_of,
    file_diff,
    parts_of,
    whole_file_hunk,
)
from mendcode.features.session_import.records import Record, Records, mapping, string, tagged, time_of, whole
from mendcode.system.text import from_json

_INJECTED = re.compile(
    r"\s*(# AGENTS\.md instructions|</?image( name=.*)?>\s*\Z|<(environment_context|user_instructions|turn_aborted"
    r"|skill|subagent_notification|user_action|recommended_plugins|goal_context|hook_prompt)[ >])"
)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_SUMMARY_LEAD = "Another language model started to solve this problem"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")


def header_of(path: Path) -> Record:
    return next((mapping(each.get("payload")) for each in Records(path) if each.get("type") == "session_meta"), {})


def read(paths: Sequence[Path], title: str) -> Conversation:
    """The files are in the order in which they go on from one another."""
    headers = [*map(header_of, paths)]
    ends = [whole(mapping(each.get("history_base")).get("end_ordinal_exclusive")) for each in headers[1:]]
    rollout, warnings = _Rollout(string(headers[-1].get("cwd")), title), []
    if headers[0].get("history_base"):
        warnings.append("Its beginning is in another of Codex's files, which was not found.")
    for index, path in enumerate(paths):
        records, end = Records(path), min(ends[index:], default=None)
        for record in records:
            if end is not None and whole(record.get("ordinal")) >= end:
                break
            rollout.add(record)
        warnings += records.warnings()
    name = string(headers[-1].get("id")) or paths[-1].stem
    return Conversation(name, rollout.directory, rollout.title, rollout.items, warnings)


class _Rollout:
    def __init__(self, directory: str, title: str) -> None:
        self.directory, self.title = directory, title
        self.items: list[Item] = []
        self._model = ""
        self._calls: dict[str, Call] = {}
        self._reply: Reply | None = None  # while more of it may come
        self._tokens = 0
        self._prompts_in_task: int | None = None  # older files do not say where a task starts

    def add(self, record: Record) -> None:
        at, payload = time_of(record), mapping(record.get("payload"))
        match record.get("type"):
            case "turn_context":
                self._model = string(payload.get("model"))
            case "response_item":
                self._item(at, payload)
            case "event_msg":
                self._event(at, payload)
            case "compacted":
                self._compact(at, string(payload.get("message")))

    def _append(self, item: Item) -> None:
        self.items.append(item)
        self._reply = item if isinstance(item, Reply) else None

    def _say(self, at: int, part: Words | Call) -> None:
        reply = self._reply or Reply(at, self._model)
        reply.parts.append(part)
        if reply is not self._reply:
            self._append(reply)

    def _item(self, at: int, item: Record) -> None:
        kind, parts = string(item.get("type")), parts_of(item.get("content"))
        if kind == "message" and item.get("role") == "user":
            self._user(at, item, parts)
        elif kind == "message" and item.get("role") == "assistant":
            self._say(at, Words("text", content_of(parts).text))
        elif kind == "reasoning":
            self._say(at, Words("reasoning", content_of(parts_of(item.get("summary")) or parts).text))
        elif kind in _CALLS:
            arguments = _decoded(item["arguments"]) if "arguments" in item else item.get("input", item.get("action"))
            call = Call(string(item.get("name")) or kind.removesuffix("_call"), arguments)
            if kind == "web_search_call":
                call.result = Result(at, Content("Codex does not keep what a search found."))
            self._calls[string(item.get("call_id"))] = call
            self._say(at, call)
        elif kind.endswith("_output") and (answered := self._calls.get(string(item.get("call_id")))):
            answered.result, self._reply = _result(at, item.get("output")), None

    def _user(self, at: int, item: Record, parts: list[Record]) -> None:
        if (text := content_of(parts).text).startswith("<user_shell_command>"):
            result = tagged(text, "result")
            output = result.partition("Output:\n")[2].removesuffix("\n")
            self._append(OwnCommand(at, tagged(text, "command").strip(), output, _has_failed(result)))
            return
        content = content_of(_typed(item, parts))
        if content.text.strip() or content.images:
            self._append(Prompt(at, content, steers=bool(self._prompts_in_task)))
            if self._prompts_in_task is not None:
                self._prompts_in_task += 1

    def _event(self, at: int, event: Record) -> None:
        item = mapping(event.get("item"))
        match event.get("type"):
            case "task_started":
                self._prompts_in_task, self._reply = 0, None
            case "task_complete":
                error = string(mapping(event.get("error")).get("message"))
                self._append(Ending(at, "failed" if error else "completed", error))
                self._prompts_in_task = None
            case "turn_aborted":
                self._append(Ending(at, "interrupted"))
                self._prompts_in_task = None
            case "patch_apply_end" if event.get("success"):
                self._note_changes(event.get("call_id"), event.get("changes"))
            case "item_completed" if item.get("type") == "FileChange" and item.get("status") == "completed":
                self._note_changes(item.get("id"), item.get("changes"))
            case "token_count":
                usage = mapping(mapping(event.get("info")).get("last_token_usage"))
                self._tokens = whole(usage.get("input_tokens")) or self._tokens
            case "thread_name_updated":
                self.title = string(event.get("thread_name")) or self.title
            case "thread_rolled_back":
                self._roll_back(whole(event.get("num_turns")))

    def _note_changes(self, call_id: Any, changes: Any) -> None:
        # A patch that a script applied has an id of its own, and belongs to the call that is running.
        running = [part for part in self._reply.parts if isinstance(part, Call)] if self._reply else []
        if call := self._calls.get(string(call_id)) or next(reversed(running), None):
            changed = sorted(mapping(changes).items())
            call.diff += "".join(_diff(name, mapping(change), self.directory) for name, change in changed)

    def _compact(self, at: int, message: str) -> None:
        summary = message.partition("\n")[2] if message.startswith(_SUMMARY_LEAD) else message
        if self._reply and summary and self._reply.parts[-1] == Words("text", summary):
            self.items.pop()  # the reply in which the model wrote it
        self._append(Compaction(at, summary, self._tokens))

    def _roll_back(self, turns: int) -> None:
        while turns > 0 and self.items:
            item = self.items.pop()
            turns -= isinstance(item, Prompt) and not item.steers
        self._reply = None


def _typed(item: Record, parts: list[Record]) -> Iterator[Record]:
    """Newer files say what each part is; in older ones only its start shows that Codex put it there."""
    kinds = mapping(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
    if not isinstance(kinds, list) or len(kinds) != len(parts):
        kinds = ["unknown"] * len(parts)
    for part, kind in zip(parts, kinds, strict=True):
        if string(kind).startswith(("user.", "unknown")) and not _INJECTED.match(string(part.get("text"))):
            yield part


def _decoded(value: Any) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return from_json(value) if isinstance(value, str) else value
    return value


def _result(at: int, output: Any) -> Result:
    wrapped = mapping(_decoded(output))  # as older versions wrote a command's
    if set(wrapped) == {"output", "metadata"}:
        return Result(at, Content(string(wrapped["output"])), bool(mapping(wrapped["metadata"]).get("exit_code")))
    content = content_of(parts_of(output.get("content") if isinstance(output, dict) else output))
    return Result(at, content, _has_failed(content.text))


def _has_failed(text: str) -> bool:
    head = text[:300].partition("Output:\n")[0]
    code = _EXIT_CODE.search(head)
    return code[1] != "0" if code else head.endswith("aborted by user")


def _diff(name: str, change: Record, directory: str) -> str:
    content = string(change.get("content"))
    if change.get("type") == "add":
        return file_diff(None, name, whole_file_hunk("+", content), directory)
    if change.get("type") == "delete":
        return file_diff(name, None, whole_file_hunk("-", content), directory)
    return file_diff(name, string(change.get("move_path")) or name, string(change.get("unified_diff")), directory)
