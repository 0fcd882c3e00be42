"""Applying planned changes: under a lock, all or nothing, with a diff."""

import contextlib
import dataclasses
import re
import weakref
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, ToolResult, UserError
from mendcode.api.daemon.hooks import ToolCall
from mendcode.features.files.seen import STALE, Seen
from mendcode.system.diff import unified_diff
from mendcode.system.errors import explain
from mendcode.system.files import read_limited, replace_file
from mendcode.system.secret_files import is_secret_file
from mendcode.system.secrets import MASK, Mask

MAX_FILE_BYTES = 16 << 20
_OLD_LINE = re.compile(r"(?m)^((?: |-(?!-- ))(?:(?:export )?[A-Z_][A-Z\d_]{0,38}=)?).+")  # all but a variable's name

# By real path and for the whole daemon, so that two sessions cannot lose each other's edits.
_locks: weakref.WeakValueDictionary[Path, anyio.Lock] = weakref.WeakValueDictionary()


class Change(NamedTuple):
    path: Path
    before: bytes | None  # None: the file does not exist
    after: bytes | None
    remark: str = ""
    mode: int | None = None  # of a file that is moved


Plan = Callable[[Seen], Sequence[Change]]


def current(path: Path) -> bytes | None:
    try:
        return read_limited(path, MAX_FILE_BYTES)
    except FileNotFoundError:
        return None


def existing_text(data: bytes | None, name: str) -> bytes:
    if data is None:
        raise UserError(f"{name} does not exist. To create it, use write.")
    if b"\0" in data:
        raise UserError(f"{name} is binary or UTF-16, so it cannot be edited as text.")
    return data


def refuse_if_changed(seen: Seen, path: Path, data: bytes | None, name: str) -> None:
    if seen.has_changed(path, data):
        raise UserError(
            f"{name} has changed since you last saw it, and that change would be lost. Read it again first."
        )


async def preview(context: Context, plan: Plan) -> str:
    seen = await Seen.of(context)
    changes = await anyio.to_thread.run_sync(plan, seen)
    for change in changes:
        if not seen.knows(change.path):  # the user approves this diff, so the file must still be the same afterwards
            seen.note(change.path, change.before)
    return (await anyio.to_thread.run_sync(_describe, context, seen, changes))[1]


async def apply(context: Context, paths: Iterable[Path], plan: Plan) -> ToolResult:
    seen, mask = await Seen.of(context), context.mask

    def work() -> ToolResult:
        changes = plan(seen)
        for change in changes:
            _refuse_if_masked(change, mask, context.workspace.shown(change.path))
        try:
            _write_all(changes, context.workspace.umask)
        except OSError as error:
            raise UserError(f"No file was changed. {explain(error)}.") from None
        text, diff = _describe(context, seen, changes)
        files: dict[str, str] = {}
        for path, before, after, *_ in changes:
            files |= seen.note(path, after, is_stale=seen.has_changed(path, before))
        return ToolResult(text, details={"diff": diff, "files": files})

    async with contextlib.AsyncExitStack() as stack:
        for path in (locked := sorted(set(paths))):
            await stack.enter_async_context(_locks.setdefault(path, anyio.Lock()))
        try:
            return await anyio.to_thread.run_sync(work)
        except UserError as error:  # a miss quotes lines, which may be a part of a key
            text = str(error)
            for path in locked:
                with contextlib.suppress(UserError, OSError):
                    content = await anyio.to_thread.run_sync(current, path)
                    text = mask.knowing(content or b"")(text)
            raise UserError(text) from None


def _refuse_if_masked(change: Change, mask: Mask, name: str) -> None:
    """The model has seen a marker for each secret in the file, and must not write that in its place."""
    before, after = change.before or b"", change.after or b""
    if after.count(MASK.encode()) > before.count(MASK.encode()) and mask.spans(before.decode(errors="replace")):
        raise UserError(
            f"{name} holds a secret that you see as {MASK}, and this would write the marker in its place. "
            "Use edit, on the text around it."
        )


def _write_all(changes: Sequence[Change], umask: int) -> None:
    def put(change: Change, data: bytes | None) -> None:
        if data is None:
            change.path.unlink(missing_ok=True)
        else:
            replace_file(change.path, data, 0o666 & ~umask, 0o777 & ~umask)
            if change.mode and data is change.after:  # it may have been moved onto a file that the patch deleted
                change.path.chmod(change.mode)

    with contextlib.ExitStack() as undo:
        # Deletions go last: they hardly fail, and are the one thing that could not be fully taken back.
        for change in sorted(changes, key=lambda change: change.after is None):
            put(change, change.after)
            undo.callback(put, change, change.before)
        undo.pop_all()


def _describe(context: Context, seen: Seen, changes: Sequence[Change]) -> tuple[str, str]:
    lines, diffs = [], []
    for change in changes:
        name = context.workspace.shown(change.path)
        diff, added, removed = unified_diff(name, change.before, change.after)
        diff = context.mask.knowing(change.before or b"")(diff)
        if is_secret_file(change.path) or not context.may_read(change.path):
            diff = _OLD_LINE.sub(rf"\1{MASK}", diff)
        verb = "Created" if change.before is None else "Deleted" if change.after is None else "Changed"
        line = f"{verb} {name} (+{added} -{removed}). {change.remark}".rstrip()
        if seen.has_changed(change.path, change.before):
            line += " The file has changed in other ways since you last saw it; read it again before relying on it."
        lines.append(line)
        diffs.append(diff)
    return "\n".join(lines), "".join(diffs)


async def refresh_after_hooks(context: Context, call: ToolCall, result: ToolResult) -> ToolResult:
    """Runs last, so that what a formatter hook did to a written file does not count as somebody else's change."""
    seen, files = await Seen.of(context), dict(result.details["files"])
    for path in call.effects.writes:
        if files.get(str(path), STALE) != STALE:
            with contextlib.suppress(UserError, OSError):
                files |= seen.note(path, await anyio.to_thread.run_sync(current, path))
    return dataclasses.replace(result, details={**result.details, "files": files})
