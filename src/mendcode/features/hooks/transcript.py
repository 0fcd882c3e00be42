"""The file behind `transcript_path`: the conversation, in the lines that scripts for Claude Code read."""

import contextlib
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context
from mendcode.features.hooks.calls import their_call
from mendcode.protocol.events import Block, Event
from mendcode.system import privacy
from mendcode.system.files import EXACT_FILE, create_private
from mendcode.system.secrets import Mask
from mendcode.system.text import to_json

_TYPES = ("user.message", "assistant.message", "tool.finished")


class Transcript:
    """Only what is new is appended. With privacy on it stays empty, since a script could not read it encrypted."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._last_seq = 0
        self._left_as: tuple[int, int] | None = None
        self._lock = anyio.Lock()

    async def updated(self, context: Context) -> Path:
        async with self._lock:
            self._path = path = context.scratch() / "transcript.jsonl"
            is_private = privacy.is_wanted(context.workspace.data)
            if is_private or self._left_as is None or _identity(path) != self._left_as:
                self._last_seq, self._left_as = 0, None
            events = [] if is_private else await context.log.read(self._last_seq, types=_TYPES)
            if events or self._left_as is None:
                await anyio.to_thread.run_sync(self._write, path, events, context.session, context.mask)
            return path

    def _write(self, path: Path, events: list[Event], session: str, mask: Mask) -> None:
        """A sandboxed command may write in this folder, so a link is never followed."""
        is_new, self._left_as = self._left_as is None, None
        with contextlib.suppress(OSError):  # on a full disk the guards must still run
            if is_new:
                path.unlink(missing_ok=True)
            with open(
                path, "xb" if is_new else "ab", opener=lambda at, how: create_private(at, how | EXACT_FILE)
            ) as file:
                file.writelines(
                    to_json(mask.deep(_line(event, session))) + b"\n" for event in events if "within" not in event
                )
            self._last_seq, self._left_as = events[-1]["seq"] if events else self._last_seq, _identity(path)

    def remove(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)


def _identity(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        return status.st_ino, status.st_size
    return None


def _line(event: Event, session: str) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "user", "content": event.get("text")}
    if event["type"] == "assistant.message":
        usage = event.get("usage") or {}
        read, written = usage.get("cacheReadTokens", 0), usage.get("cacheWriteTokens", 0)
        message = {
            "role": "assistant",
            "model": event.get("model"),
            "content": [_block(block) for block in event["blocks"] if block["type"] != "reasoning"],
            "usage": {
                "input_tokens": usage.get("inputTokens", 0) - read - written,
                "output_tokens": usage.get("outputTokens", 0),
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
            },
        }
    elif event["type"] == "tool.finished":
        result = {"tool_use_id": event["call"], "content": event["text"], "is_error": "error" in event}
        message["content"] = [{"type": "tool_result", **result}]
    at = datetime.fromtimestamp(event["at"] / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    ids = {"uuid": f"{session}-{event['seq']}", "sessionId": session}
    return {"type": message["role"], "message": message, "timestamp": at, **ids}


def _block(block: Block) -> dict[str, Any]:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    name, given = their_call(block["name"], block["arguments"])
    return {"type": "tool_use", "id": block["id"], "name": name, "input": given}
