"""What an outside agent's call does, as the permission check and a card need to know it."""

import contextlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mendcode.api.daemon.outside.signals import Call
from mendcode.api.daemon.tools import Effects
from mendcode.api.daemon.workspace import Workspace
from mendcode.protocol.events import call_summary
from mendcode.system import addresses
from mendcode.system.diff import unified_diff
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited

_MAX_DIFFED_BYTES = 4 << 20
_READERS, _WRITERS = ("read", "glob", "grep", "edit"), ("write", "edit")
_TELLING = ("command", "pattern", "url", "query", "description", "prompt")
Contents = dict[Path, bytes | None]


def tool_name(name: str) -> str:
    """One that every provider takes, since the conversation may go on with another."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "tool"


def effects_of(call: Call, workspace: Workspace) -> Effects:
    """Raises `UserError` if a path or an address is not one."""
    name, arguments = call.name, call.arguments
    start = workspace.resolve(call.directory) if call.directory else workspace.directory

    def resolved(*paths: str) -> tuple[Path, ...]:
        whole = (path if path.startswith("~/") or path == "~" else os.path.join(start, path) for path in paths)
        return tuple(dict.fromkeys(map(workspace.resolve, whole)))

    path = str(arguments.get("path") or ".")
    reads = resolved(*[path] * (name in _READERS), *call.reads)
    effects = Effects(reads, resolved(*[path] * (name in _WRITERS), *call.writes))
    if name == "shell":
        elsewhere = None if start == workspace.directory else str(start)
        return effects._replace(command=str(arguments.get("command", "")), directory=elsewhere)
    if name == "webfetch":
        try:
            host = urlsplit(url := str(arguments.get("url") or "https:")).hostname or ""
        except ValueError:
            raise UserError("Not run: that is not a URL.") from None
        if "\\" in url.partition("?")[0]:  # parsers disagree on the host then
            raise UserError("Not run: the URL has a backslash.")
        return Effects(url=url, is_private=addresses.is_private(host))
    return effects._replace(service=call.service, may_write=True) if call.service else effects


def summary_of(call: Call, effects: Effects, workspace: Workspace) -> str:
    told = [text for key in _TELLING if isinstance(text := call.arguments.get(key), str)][:1]
    told = told or [", ".join(map(workspace.shown, effects.writes or effects.reads))]
    return call_summary(told[0] or json.dumps(call.arguments, ensure_ascii=False)[:400] * bool(call.arguments))


def contents_of(paths: tuple[Path, ...]) -> Contents:
    """Without those that are too large to compare."""
    found: Contents = {}
    for path in paths:
        with contextlib.suppress(OSError, UserError):
            found[path] = read_limited(path, _MAX_DIFFED_BYTES) if path.exists() else None
    return found


def diff_between(before: Contents, after: Contents, workspace: Workspace) -> str:
    changed = (path for path in before if path in after and before[path] != after[path])
    return "".join(unified_diff(workspace.shown(path), before[path], after[path])[0] for path in changed)


def preview_of(call: Call, effects: Effects, workspace: Workspace) -> str | None:
    if call.diff or call.name not in _WRITERS:
        return call.diff or None
    before = contents_of(effects.writes[:1])
    return (
        diff_between(before, {path: _written(call.arguments, old) for path, old in before.items()}, workspace) or None
    )


def _written(arguments: Mapping[str, Any], old: bytes | None) -> bytes:
    if isinstance(content := arguments.get("content"), str):
        return content.encode(errors="replace")
    text = (old or b"").decode(errors="replace")
    edits = listed if isinstance(listed := arguments.get("edits"), list) else []
    for edit in [each for each in edits if isinstance(each, Mapping)] or [arguments]:
        find, put = str(edit.get("old_string", "")), str(edit.get("new_string", ""))
        if find not in text and "\r\n" in text:
            find, put = find.replace("\n", "\r\n"), put.replace("\n", "\r\n")
        text = text.replace(find, put, -1 if edit.get("replace_all") and find else 1)
    return text.encode(errors="replace")
