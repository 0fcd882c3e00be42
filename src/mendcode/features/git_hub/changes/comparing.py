"""Two versions of a file's bytes as hunks, and the bytes with one hunk taken back."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mendcode.features.git_hub.changes.shapes import Hunk
from mendcode.system.line_matcher import LineMatcher

_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_HEADING = re.compile(r"[A-Za-z_$]|\s+(?:pub |async |static )*(?:def|fn|func|function|class|public|private) ")
_HEADING_REACH, _HEADING_LENGTH = 300, 100
_LONGEST_LINE = 2000  # characters that are shown
_SNIFFED = 8000  # bytes, as git does

_Step = tuple[str, int, int, int, int]


class Edit(NamedTuple):
    start: int  # of the old lines that it replaces
    end: int
    text: str


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:_SNIFFED]


class Comparison:
    """With `converts`, git stores LF for the file's CRLF, so those are no difference."""

    def __init__(self, old: bytes, new: bytes, context: int, *, converts: bool) -> None:
        self._old, self._new = (_LINES.findall(each.decode(errors="surrogateescape")) for each in (old, new))
        self._restores_crlf = converts and new.count(b"\r\n") * 2 > new.count(b"\n")
        self._shown = (
            [each[:-2] + "\n" if each.endswith("\r\n") else each for each in self._new] if converts else self._new
        )
        self._groups: list[Sequence[_Step]] = [*LineMatcher(self._old, self._shown).get_grouped_opcodes(context)]

    def counts(self) -> list[int]:
        steps = [step for group in self._groups for step in group if step[0] != "equal"]
        return [sum(step[4] - step[3] for step in steps), sum(step[2] - step[1] for step in steps)]

    def hunks(self) -> list[Hunk]:
        hunks, quotes, counted_to = [], 0, 0
        for group in self._groups:
            _, old, _, new, _ = group[0]
            quotes, counted_to = quotes + "".join(self._new[counted_to:new]).count('"""'), new
            lines, heading = [*self._lines(group)], self._heading(group)
            hunks.append(Hunk(old=old + 1, new=new + 1, isInString=bool(quotes % 2), heading=heading, lines=lines))
        return hunks

    def edits(self, hunk: int | None = None) -> set[Edit]:
        groups = self._groups if hunk is None else [self._groups[hunk]]
        return {self._edit(step) for group in groups for step in group if step[0] != "equal"}

    def reach(self, hunk: int) -> tuple[int, int]:
        """The old lines that it shows."""
        return self._groups[hunk][0][1], self._groups[hunk][-1][2]

    def without(self, hunk: int) -> bytes:
        return self.without_edits(self.edits(hunk))

    def without_edits(self, edits: set[Edit]) -> bytes:
        """Every byte outside their lines stays as it is."""
        lines = list(self._new)
        for step in reversed([step for group in self._groups for step in group]):
            if step[0] != "equal" and self._edit(step) in edits:
                old = self._old[step[1] : step[2]]
                lines[step[3] : step[4]] = [each.replace("\n", "\r\n") for each in old] if self._restores_crlf else old
        return "".join(lines).encode(errors="surrogateescape")

    def _edit(self, step: _Step) -> Edit:
        return Edit(step[1], step[2], "".join(self._shown[step[3] : step[4]]))

    def _lines(self, group: Sequence[_Step]) -> Iterator[str]:
        for operation, old_start, old_end, new_start, new_end in group:
            removed = [("-", each) for each in self._old[old_start:old_end] if operation != "equal"]
            sign = " " if operation == "equal" else "+"
            for mark, text in [*removed, *((sign, each) for each in self._shown[new_start:new_end])]:
                yield mark + _readable(text.removesuffix("\n"))
                if not text.endswith("\n"):
                    yield "\\"

    def _heading(self, group: Sequence[_Step]) -> str:
        first = next(step[3] for step in group if step[0] != "equal")
        above = range(first - 1, max(-1, first - _HEADING_REACH), -1)
        at = next((at for at in above if _HEADING.match(self._new[at][:_HEADING_LENGTH])), first)
        return _readable(self._new[at][:_HEADING_LENGTH].strip()) if at < group[0][3] else ""


def _readable(text: str) -> str:
    if len(text) > _LONGEST_LINE:
        text = f"{text[:_LONGEST_LINE]}… ({len(text) - _LONGEST_LINE:,} more characters)"
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors="backslashreplace")
