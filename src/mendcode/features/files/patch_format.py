"""Parsing the multi-file patch format that OpenAI's models write."""

import re
from dataclasses import dataclass, field

from mendcode.api.daemon import UserError
from mendcode.features.files.text_file import with_line_feeds

_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File:\s*(\S(?:.*\S)?)")


@dataclass
class Hunk:
    anchors: list[str] = field(default_factory=list)  # lines to pass first, from `@@ text`
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    at_end: bool = False
    follows_blank: bool = False


@dataclass
class FilePatch:
    action: str
    path: str
    move_to: str | None = None
    hunks: list[Hunk] = field(default_factory=lambda: [Hunk()])


def parse_patch(patch: str) -> list[FilePatch]:
    lines = with_line_feeds(patch).split("\n")
    begin = next((at for at, line in enumerate(lines) if line.strip() == "*** Begin Patch"), None)
    end = next((at for at in reversed(range(len(lines))) if lines[at].strip() == "*** End Patch"), None)
    if begin is None or end is None:
        raise UserError('A patch starts with the line "*** Begin Patch" and ends with "*** End Patch".')
    files: list[FilePatch] = []
    blanks = 0
    for number, line in enumerate(lines[begin + 1 : end], begin + 2):
        if not line:
            blanks += 1
            continue
        if header := _HEADER.match(line):
            files.append(FilePatch(header[1], header[2]))
        elif not files or not _add_line(files[-1], line, blanks):
            raise UserError(
                f"Line {number} of the patch is not understood: {line[:80]!r}. After a header such as "
                '"*** Update File: PATH", each line starts with @@, a space, - or +; a new file has only + lines.'
            )
        blanks = 0
    for file in files:
        file.hunks = [hunk for hunk in file.hunks if hunk.old or hunk.new]
        for hunk in file.hunks if file.action == "Update" else ():
            if hunk.follows_blank and not (hunk.old or hunk.anchors or hunk.at_end):  # its only clue to its place
                hunk.old, hunk.new = [""], ["", *hunk.new]
        if file.action == "Update" and not file.hunks and not file.move_to:
            raise UserError(f"The patch has no changes for {file.path}.")
    if not files:
        raise UserError("The patch names no file.")
    return files


def _add_line(file: FilePatch, line: str, blanks: int) -> bool:
    hunk = file.hunks[-1]
    if file.action == "Delete" or (file.action == "Add" and line[0] != "+"):
        return False
    if line.startswith("*** Move to:"):
        file.move_to = line.removeprefix("*** Move to:").strip()
    elif line.strip() == "*** End of File":
        hunk.at_end = True
    elif line.startswith("@@"):
        if hunk.old or hunk.new:
            file.hunks.append(hunk := Hunk())
        anchor = re.sub(r"^@@(?: -\d\S* \+\d\S* @@.*)?", "", line).strip()  # a unified diff's numbers mean nothing here
        hunk.anchors += [anchor] if anchor else []
    elif line[0] in " +-":
        # An empty line inside a hunk is context whose leading space was lost.
        context = [""] * blanks if hunk.old or hunk.new else []
        hunk.follows_blank |= bool(blanks and not context)
        hunk.old += context + ([line[1:]] if line[0] != "+" else [])
        hunk.new += context + ([line[1:]] if line[0] != "-" else [])
    else:
        return False
    return True
