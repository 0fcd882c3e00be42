"""A unified diff, taken apart."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_NO_FILE = "/dev/null"


class Hunk(NamedTuple):
    line: int  # of its first change, in the new file
    before: str
    after: str


class FileDiff(NamedTuple):
    name: str
    kind: Literal["add", "delete", "update"]
    text: str
    hunks: list[Hunk]  # none if the file is binary or empty, or its diff was cut


def files_of(diff: str) -> Iterator[FileDiff]:
    """Each hunk's lines are counted, since a file's own text can look like a header."""
    lines, starts, left = diff.removesuffix("\n").split("\n"), list[int](), 0
    for at, line in enumerate(lines):
        if left > 0:
            left -= {" ": 2, "": 2, "\\": 0}.get(line[:1], 1)
        elif header := _HUNK.match(line):
            left = sum(_counts(header))
        elif line.startswith("+++ ") and at and lines[at - 1].startswith("--- "):
            starts.append(at - 1)
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        old, new = (line[4:].partition("\t")[0] for line in lines[start : start + 2])
        text, hunks = "\n".join(lines[start:end]) + "\n", _hunks(lines[start + 2 : end])
        if new == _NO_FILE:
            yield FileDiff(old, "delete", text, hunks)
        else:
            name = new[2:] if (old[:2], new[:2]) == ("a/", "b/") else new
            yield FileDiff(name, "add" if old == _NO_FILE else "update", text, hunks)


def _counts(header: re.Match[str]) -> tuple[int, int]:
    return int(header[1] or 1), int(header[3] or 1)


def _hunks(lines: list[str]) -> list[Hunk]:
    headers = [(at, header) for at, line in enumerate(lines) if (header := _HUNK.match(line))]
    hunks = []
    for (start, header), end in zip(headers, [*(at for at, _ in headers[1:]), len(lines)], strict=False):
        body: list[str] = []
        for line in lines[start + 1 : end]:
            if line.startswith("\\") and body:  # no newline at the end of the file
                body[-1] = body[-1].removesuffix("\n")
            elif line[:1] in " +-":
                body.append(f"{line or ' '}\n")
        before, after = ([line[1:] for line in body if line[0] != other] for other in "+-")
        if (len(before), len(after)) != _counts(header):
            return []
        unchanged = next((at for at, line in enumerate(body) if line[0] != " "), 0)
        hunks.append(Hunk(max(1, int(header[2]) + unchanged), "".join(before), "".join(after)))
    return hunks
