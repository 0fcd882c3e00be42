"""The `apply_patch` tool."""

import itertools
import os
import re
import stat
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mendcode.api.daemon import Arguments, Context, Effects, Tool, ToolResult, UserError, Workspace
from mendcode.features.files import changes
from mendcode.features.files.changes import Change, Plan
from mendcode.features.files.matching import find_lines, fitted, loosely, nearest, plain
from mendcode.features.files.patch_format import FilePatch, Hunk, parse_patch
from mendcode.features.files.seen import Seen
from mendcode.features.files.text_file import Splice, TextFile


class PatchArguments(Arguments):
    patch: str


def _unfollowed(workspace: Workspace, path: str) -> Path:
    folder, name = os.path.split(path)
    return (
        workspace.resolve(path) if name in ("", ".", "..") or "\0" in name else workspace.resolve(folder or ".") / name
    )


def _source(workspace: Workspace, file: FilePatch) -> Path:
    """Deleting or moving a link acts on the link, not on what it leads to."""
    is_removed = file.action == "Delete" or file.move_to
    return _unfollowed(workspace, file.path) if is_removed else workspace.resolve(file.path)


def _effects(context: Context, arguments: PatchArguments) -> Effects:
    files, workspace = parse_patch(arguments.patch), context.workspace
    mentions = Counter(_unfollowed(workspace, name) for file in files for name in (file.path, file.move_to) if name)
    for file in files:
        if (path := _source(workspace, file)).is_symlink() and mentions[path] > 1:
            raise UserError(
                f"{file.path} is a link. Update it to change its target, or delete it in a patch of its own."
            )
    reads = tuple(_source(workspace, file) for file in files if file.action == "Update")
    destinations = (workspace.resolve(file.move_to) for file in files if file.move_to)
    return Effects(reads, (*(_source(workspace, file) for file in files), *destinations))


def _plan(workspace: Workspace, patch: str) -> Plan:
    def plan(seen: Seen) -> list[Change]:
        planned: dict[Path, Change] = {}

        def state(path: Path) -> Change:
            if path not in planned:
                data = os.fsencode(os.readlink(path)) if path.is_symlink() else changes.current(path)
                planned[path] = Change(path, data, data)
            return planned[path]

        for file in parse_patch(patch):
            path = _source(workspace, file)
            before, data = state(path).before, state(path).after
            if file.action == "Update":
                if path.is_symlink():
                    raise UserError(f"{file.path} is a link. Move it with the shell.")
                data = _updated(TextFile(changes.existing_text(data, file.path), file.path), file)
            elif file.action == "Delete" and data is None:
                raise UserError(f"{file.path} does not exist, so it cannot be deleted.")
            else:
                changes.refuse_if_changed(seen, path, before, file.path)
                content = "".join(line + "\n" for hunk in file.hunks for line in hunk.new)
                data = TextFile(data or b"", file.path).rewritten(content) if file.action == "Add" else None
            if file.move_to and (destination := workspace.resolve(file.move_to)) != path:
                if state(destination).after is not None:
                    raise UserError(f"{file.move_to} already exists. Delete it first, in this patch if you like.")
                mode = stat.S_IMODE(path.stat().st_mode) if before is not None else None
                planned[destination], data = planned[destination]._replace(after=data, mode=mode), None
            planned[path] = planned[path]._replace(after=data)
        if not (changed := [change for change in planned.values() if change.before != change.after]):
            raise UserError("Nothing would change: the files already have this content.")
        return changed

    return plan


def _updated(file: TextFile, patch: FilePatch) -> bytes:
    lines = file.text.removesuffix("\n").split("\n") if file.text else []
    offsets = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
    spans: list[tuple[int, int, list[str]]] = []
    cursor = 0
    for number, hunk in enumerate(patch.hunks, 1):
        twins = sum(later.old == hunk.old for later in patch.hunks[number - 1 : number + 20])
        is_repeat = number > 1 and bool(hunk.old and hunk.anchors) and hunk.anchors == patch.hunks[number - 2].anchors
        try:
            start, new = _place_anchored(lines, hunk, cursor, twins, is_repeat)
        except UserError as error:
            raise UserError(f"No file was changed. Hunk {number} of {patch.path}: {error}") from None
        spans.append((start, start + len(hunk.old), new))
        cursor = start + len(hunk.old) if hunk.old else cursor
    spans.sort(key=lambda span: span[:2])
    if any(earlier[1] > later[0] for earlier, later in itertools.pairwise(spans)):
        raise UserError(f"No file was changed. The hunks of {patch.path} overlap.")
    splices = [Splice(offsets[start], offsets[end], "".join(line + "\n" for line in new)) for start, end, new in spans]
    if not file.text or file.text.endswith("\n"):
        return file.spliced(splices)
    # Hunks deal in whole lines, so a missing final newline is lent for the change and then taken back.
    ending = "\r\n" if file.text.endswith("\r") else file.usual_ending
    lent = TextFile(file.spliced([]) + ending.encode(), patch.path)
    data = lent.spliced(splices)
    return data.removesuffix(ending.encode() if data.endswith(ending.encode()) else b"\n")


def _place_anchored(lines: list[str], hunk: Hunk, cursor: int, twins: int, is_repeat: bool) -> tuple[int, list[str]]:
    """An @@ line that repeats the last hunk's may mean the same function, which is now behind, or the next so named."""
    if not is_repeat:
        return _place(lines, hunk, _past(lines, hunk.anchors, cursor), twins)
    in_same = _place(lines, hunk, cursor, twins)
    try:
        in_next = _place(lines, hunk, _past(lines, hunk.anchors, cursor), twins)
    except UserError:
        return in_same
    if in_next != in_same:
        raise _ambiguous([in_same[0], in_next[0]])
    return in_same


def _ambiguous(indexes: list[int]) -> UserError:
    numbers = ", ".join(str(at + 1) for at in indexes[:5])
    return UserError(f"it fits more than one place (lines {numbers}). Add context, or an @@ line that only one has.")


def _past(lines: list[str], anchors: list[str], cursor: int) -> int:
    """The line of the last anchor. It is not skipped, since the hunk's own context may repeat it."""
    for anchor in anchors:
        rest, text = range(cursor, len(lines)), loosely(anchor)
        words = re.compile(r"\b" * text[:1].isalnum() + re.escape(text) + r"\b" * text[-1:].isalnum())
        whole = (at for at in rest if loosely(lines[at]) == loosely(anchor))
        partial = (at for at in rest if words.search(loosely(lines[at])))
        if (found := next(itertools.chain(whole, partial), None)) is None:
            raise UserError(f"the @@ line {anchor[:80]!r} was not found. {nearest(lines, [anchor])}")
        cursor = found
    return cursor


def _place(lines: list[str], hunk: Hunk, cursor: int, twins: int) -> tuple[int, list[str]]:
    """Where a hunk applies, at or after the cursor, and its new lines. `twins` counts hunks with the same old text."""
    if not hunk.old:
        return (cursor + 1 if hunk.anchors and not hunk.at_end else len(lines)), hunk.new
    if hunk.at_end:
        cursor = max(cursor, len(lines) - len(hunk.old))
    exact = find_lines(lines[cursor:], hunk.old)
    if not (matches := exact or find_lines(lines[cursor:], hunk.old, loosely)):
        raise UserError(f"its lines were not found after the previous hunk. {nearest(lines, hunk.old)}")
    if len(matches) > twins and not (exact and hunk.anchors):
        raise _ambiguous([cursor + at for at in matches])
    # A nearer match that differs only by a trailing space or a quote may well be the one that is meant.
    if exact and hunk.anchors:
        [nearer] = find_lines(lines[cursor:], hunk.old, lambda line: plain(line).rstrip(), most=1)
        if nearer != exact[0]:
            raise _ambiguous([cursor + nearer, cursor + exact[0]])
    start = cursor + matches[0]
    actual = lines[start : start + len(hunk.old)]
    new = hunk.new if actual == hunk.old else fitted(actual, hunk.old, hunk.new, lines)
    if new is None:
        raise UserError(f"its indentation does not fit. {nearest(lines, hunk.old)}")
    return start, new


def _as_edits(arguments: Mapping[str, Any]) -> list[tuple[str, dict[str, str]]]:
    """A file that goes is written empty, and a move also changes where it arrives."""
    calls = []
    for file in parse_patch(arguments["patch"]):
        old = "\n".join(line for hunk in file.hunks for line in hunk.old)
        new = "\n".join(line for hunk in file.hunks for line in hunk.new)
        if file.action == "Update":
            calls.append(("edit", {"path": file.path, "old_string": old, "new_string": new}))
        else:
            calls.append(("write", {"path": file.path, "content": new and f"{new}\n"}))
        if file.move_to:
            calls.append(("write", {"path": file.move_to, "content": new}))
    return calls


async def _apply(context: Context, arguments: PatchArguments) -> ToolResult:
    return await changes.apply(context, _effects(context, arguments).writes, _plan(context.workspace, arguments.patch))


APPLY_PATCH = Tool(
    "apply_patch",
    "Change several files at once; either all of it applies or nothing does. The format:\n"
    "*** Begin Patch\n*** Update File: PATH\n*** Move to: PATH (optional)\n@@ a line above the change (optional)\n"
    " context\n-old\n+new\n*** Add File: PATH\n+line\n*** Delete File: PATH\n*** End Patch",
    PatchArguments,
    run=_apply,
    summary=lambda arguments: ", ".join(file.path for file in parse_patch(arguments.patch)),
    effects=_effects,
    equivalents=_as_edits,
    preview=lambda context, arguments: changes.preview(context, _plan(context.workspace, arguments.patch)),
)
TOOLS = (APPLY_PATCH,)
