"""The `write` and `edit` tools."""

import itertools
from pathlib import Path

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Tool, ToolResult, UserError
from mendcode.features.files import changes
from mendcode.features.files.changes import Change, Plan
from mendcode.features.files.matching import find_lines, fitted, loosely, nearest, occurrences, plain
from mendcode.features.files.seen import Seen
from mendcode.features.files.text_file import Splice, TextFile, with_line_feeds

_LOOSE = "The text matched only apart from whitespace or quote style; check the result."


class WriteArguments(Arguments):
    path: str = Field(min_length=1)
    content: str


class EditArguments(Arguments):
    path: str = Field(min_length=1)
    old_string: str
    new_string: str
    replace_all: bool = False


def _plan_write(path: Path, arguments: WriteArguments) -> Plan:
    def plan(seen: Seen) -> list[Change]:
        if arguments.path.endswith("/"):
            raise UserError(f"{arguments.path} names a directory. Give a file's path; its folders are created.")
        before = changes.current(path)
        changes.refuse_if_changed(seen, path, before, arguments.path)
        return [Change(path, before, TextFile(before or b"", arguments.path).rewritten(arguments.content))]

    return plan


def _plan_edit(path: Path, arguments: EditArguments) -> Plan:
    def plan(seen: Seen) -> list[Change]:
        before = changes.existing_text(changes.current(path), arguments.path)
        file = TextFile(before, arguments.path)
        old, new = with_line_feeds(arguments.old_string), with_line_feeds(arguments.new_string)
        splices, remark = find_splices(file.text, old, new, every=arguments.replace_all)
        if len(splices) > 1:
            changes.refuse_if_changed(seen, path, before, arguments.path)
        if (after := file.spliced(splices)) == before:
            raise UserError("Nothing would change: the file already has the new text there.")
        return [Change(path, before, after, remark)]

    return plan


def find_splices(text: str, old: str, new: str, *, every: bool) -> tuple[list[Splice], str]:
    """An exact match first; failing that, a loose one, which must be the only one."""
    if not old:
        if text:
            raise UserError("old_string is empty. Give the text to replace, or use write for the whole file.")
        return [Splice(0, 0, new)], ""
    if every and old in text:
        splices = [Splice(at, at + len(old), new) for at in occurrences(text, old, overlapping=False)]
        return splices, f"Replaced {len(splices)} occurrences." if len(splices) > 1 else ""
    if starts := list(itertools.islice(occurrences(text, old), 6)):
        if len(starts) > 1:
            raise _ambiguous([text.count("\n", 0, at) for at in starts], "Add surrounding lines, or set replace_all.")
        return [Splice(starts[0], starts[0] + len(old), new)], ""
    return [_loose_splice(text, old, new)], _LOOSE


def _loose_splice(text: str, old: str, new: str) -> Splice:
    lines, old_lines = text.split("\n"), old.removesuffix("\n").split("\n")
    found = find_lines(lines, old_lines, loosely) if old.strip() else []
    starts = list(itertools.islice(occurrences(plain(text), plain(old)), 6))
    if len(found) > 1 or len(starts) > 1:
        places = found if len(found) > 1 else [text.count("\n", 0, at) for at in starts]
        raise _ambiguous(places, "No match is exact. Copy the text exactly, with surrounding lines.")
    if starts:
        start, end, old_lines = starts[0], starts[0] + len(old), old.split("\n")
    elif found:
        start = sum(len(line) + 1 for line in lines[: found[0]])
        end = start + len("\n".join(lines[found[0] : found[0] + len(old_lines)]))
        if old.endswith("\n") and end < len(text):
            end, old_lines = end + 1, [*old_lines, ""]
        elif old.endswith("\n"):
            new = new.removesuffix("\n")  # the file has no final newline, and gets none
    else:
        raise UserError(f"old_string was not found. {nearest(lines, old_lines)}")
    if (new_lines := fitted(text[start:end].split("\n"), old_lines, new.split("\n"), lines)) is None:
        raise UserError(f"old_string was not found with that indentation. {nearest(lines, old_lines)}")
    return Splice(start, end, "\n".join(new_lines))


def _ambiguous(indexes: list[int], advice: str) -> UserError:
    numbers = ", ".join(str(index + 1) for index in indexes[:5]) + (", …" if len(indexes) > 5 else "")
    return UserError(f"old_string matches more than once (lines {numbers}), so nothing was changed. {advice}")


async def _write(context: Context, arguments: WriteArguments) -> ToolResult:
    path = context.workspace.resolve(arguments.path)
    return await changes.apply(context, [path], _plan_write(path, arguments))


async def _edit(context: Context, arguments: EditArguments) -> ToolResult:
    path = context.workspace.resolve(arguments.path)
    return await changes.apply(context, [path], _plan_edit(path, arguments))


def _edit_effects(context: Context, arguments: EditArguments) -> Effects:
    path = context.workspace.resolve(arguments.path)
    return Effects(reads=(path,), writes=(path,))  # a miss quotes the file


WRITE = Tool(
    "write",
    "Create a file, or replace all of its content. Missing folders are created.",
    WriteArguments,
    run=_write,
    summary=lambda arguments: arguments.path,
    effects=lambda context, arguments: Effects(writes=(context.workspace.resolve(arguments.path),)),
    preview=lambda context, given: changes.preview(context, _plan_write(context.workspace.resolve(given.path), given)),
)

EDIT = Tool(
    "edit",
    "Replace text in a file. old_string must match exactly and only once, unless replace_all is set. "
    "Leave out the line numbers that read shows.",
    EditArguments,
    run=_edit,
    summary=lambda arguments: arguments.path,
    effects=_edit_effects,
    preview=lambda context, given: changes.preview(context, _plan_edit(context.workspace.resolve(given.path), given)),
)
TOOLS = (WRITE, EDIT)
