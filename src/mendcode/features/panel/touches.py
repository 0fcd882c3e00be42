"""The files that tools have used, from the `tool.finished` events of any engine."""

import dataclasses
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mendcode.protocol.events import Event

STATES = ("found", "read", "changed")  # a later one outranks an earlier
_GRAPH_TOOLS = ("graph_find", "graph_callers", "graph_impact", "code_search")
_PLACE = re.compile(r"(?m)^(?:Callers of .* \()?([^:\n]+):(\d{1,9})(?:[-, ]|\):$)")
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_NUMBERED = re.compile(r"(?m)^ *(\d{1,9})\t")
_MOST_PLACES = 12  # of one answer of the graph
_MOST_MARKS = 60  # of one file
_MOST_READ_LINES = 200  # a longer read is not about particular symbols

Lines = tuple[int, int]  # the first and the last


class Touch(NamedTuple):
    path: str  # absolute
    state: str
    at: float
    lines: Sequence[Lines] = ()  # as they are numbered afterwards
    added: int = 0
    removed: int = 0
    shifts: Sequence[tuple[int, int]] = ()  # from each old line on, the numbers have moved by so many in all


class Mark(NamedTuple):
    """Some lines, or a symbol at them, and what was done there."""

    first: int
    last: int
    state: str
    at: float


@dataclasses.dataclass
class File:
    path: str
    order: int
    state: str = "found"
    at: float = 0
    times: int = 0
    added: int = 0
    removed: int = 0
    marks: list[Mark] = dataclasses.field(default_factory=list)  # whose symbols are not yet known
    symbols: dict[str, Mark] = dataclasses.field(default_factory=dict)

    @property
    def is_changed(self) -> bool:
        return self.state in ("changed", "deleted")


class Touches:
    def __init__(self, *, is_cut: bool = False) -> None:
        self.files: dict[str, File] = {}  # the most recently used last
        self.is_cut = is_cut

    def add(self, touch: Touch) -> None:
        file = self.files.pop(touch.path, None) or File(touch.path, len(self.files))
        self.files[touch.path] = file
        is_gone = "deleted" in (file.state, touch.state)
        file.state = touch.state if is_gone else stronger(file.state, touch.state)
        file.at, file.times = touch.at, file.times + 1
        file.added, file.removed = file.added + touch.added, file.removed + touch.removed
        moved = [each._replace(first=_moved(each.first, touch), last=_moved(each.last, touch)) for each in file.marks]
        file.marks = [*moved, *(Mark(*lines, touch.state, touch.at) for lines in touch.lines)][-_MOST_MARKS:]
        if touch.state == "deleted":
            file.marks, file.symbols = [], {}

    def latest(self, count: int) -> list[File]:
        return list(itertools.islice(reversed(self.files.values()), count))


def stronger(one: str, other: str) -> str:
    return max(one, other, key=STATES.index)


def touches_of(event: Event, directory: Path) -> list[Touch]:
    if event.get("error") or "refused" in event:
        return []
    details, at, name = event.get("details", {}), event["at"] / 1000, event["name"]
    known = details["files"] if isinstance(details.get("files"), dict) else {}
    if isinstance(diff := details.get("diff"), str):
        return [each._replace(path=_absolute(each.path, directory, [*known])) for each in _edits(diff, at)]
    if name in ("read", "graph_file_api"):
        path = next(iter(known), "") or named_by(event, directory)
        state, lines = ("read", _lines_read(event)) if name == "read" else ("found", [])
        return [Touch(path, state, at, lines)] if known or os.path.isfile(path) else []
    if name in _GRAPH_TOOLS:
        places = itertools.islice(_PLACE.finditer(event["text"]), _MOST_PLACES)
        return [Touch(_absolute(each[1], directory), "found", at, [(int(each[2]),) * 2]) for each in places]
    return []


def named_by(call: Event, directory: Path) -> str:
    """The path that a call's summary is, if it is one."""
    return _absolute(re.sub(r":\d+$", "", call.get("summary", "")), directory)


def _absolute(name: str, directory: Path, known: Sequence[str] = ()) -> str:
    """The tool's own list is right even if the session has moved to another folder since."""
    path, ending = os.path.normpath(directory / name), os.sep + os.path.normpath(name)
    # A diff's heading has only the first line of a name.
    fitting = (each for each in known if each.partition("\n")[0].endswith(ending))
    return path if path in known else min(fitting, key=len, default=path)


def _lines_read(event: Event) -> list[Lines]:
    text = event["text"]
    is_part = re.search(r":\d+$", event.get("summary", "")) or "\n[There is more." in text[-80:]
    numbers = _NUMBERED.findall(text) if is_part and text.count("\n") <= _MOST_READ_LINES else []
    return [(int(numbers[0]), int(numbers[-1]))] if numbers else []


def _moved(line: int, touch: Touch) -> int:
    return line + next((by for start, by in reversed(touch.shifts) if start <= line), 0)


def _edits(diff: str, at: float) -> Iterator[Touch]:
    """Hunks are read by their counts, since a removed line may look like a file's heading."""
    rows, before, touch = iter(diff.split("\n")), "", None
    for row in rows:
        if row.startswith("--- "):
            before = row[4:]
        elif row.startswith("+++ "):
            yield from [touch] if touch else []
            yield from [Touch(before, "deleted", at)] * (len({before, row[4:], "/dev/null"}) == 3)  # it was moved
            touch = Touch(before, "deleted", at) if row[4:] == "/dev/null" else Touch(row[4:], "changed", at)
        elif touch and (hunk := _HUNK.match(row)):
            touch = _with_hunk(touch, hunk, rows)
    yield from [touch] if touch else []


def _with_hunk(touch: Touch, hunk: re.Match[str], rows: Iterator[str]) -> Touch:
    old_count, new_count = int(hunk[2] or 1), int(hunk[4] or 1)
    old, new = int(hunk[1]) + (not old_count), int(hunk[3]) + (not new_count)
    old_end, new_end = old + old_count, new + new_count
    lines, shifts, added, removed = list(touch.lines), dict(touch.shifts), touch.added, touch.removed
    while (old < old_end or new < new_end) and (sign := next(rows, "")[:1]) in (" ", "+", "-", "\\"):
        if sign in "+-":
            first = lines.pop()[0] if lines and lines[-1][1] >= new - 1 else new
            lines.append((first, new))
        added, removed = added + (sign == "+"), removed + (sign == "-")
        old, new = old + (sign in " -"), new + (sign in " +")
        if sign in "+-":
            shifts[old] = new - old
    return touch._replace(lines=lines, added=added, removed=removed, shifts=list(shifts.items()))
