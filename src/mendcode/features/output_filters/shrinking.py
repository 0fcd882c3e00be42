"""From a command's whole output to the text that the model reads. No I/O."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mendcode.features.output_filters.commands import Plan
from mendcode.features.output_filters.failures import shows_failure
from mendcode.features.output_filters.fitting import fit, size
from mendcode.features.output_filters.readers import READERS
from mendcode.features.output_filters.sheet import Sheet
from mendcode.system.text import counted

MAX_LINES = 1_000_000  # each is an object, so very short ones take far more memory than their bytes
_LEAST_SAVING = 64  # less is not worth a file, or a reason for the model to go and read it
_LEAST_REPEATS = 4


class Source(NamedTuple):
    text: str
    path: str  # where it is saved, or will be
    is_sealed: bool = False
    is_whole: bool = True
    tail: str = ""  # of an output that is too long to show, the end


def shrink(plan: Plan, shown: str, source: Source) -> str | None:
    """What to give in place of `shown`, and never longer. None when it is better left as it is."""
    lines = source.text.split("\n", MAX_LINES)
    is_whole = source.is_whole and len(lines) <= MAX_LINES
    if not is_whole:
        lines.pop()
    sheet = Sheet(lines)
    # Without the start, there is no telling whether a line is inside a failure's report.
    if plan.lacks_start and shows_failure(lines):
        sheet.keep_from(0)
    for name, reader in READERS.items():
        if name in plan.tools or (plan.runs_script and reader.is_in(source.text)):
            reader.read(sheet)
    rest = list(sheet.remaining())
    if not is_whole:
        rest += [(line, True) for line in ("[The middle was too long to filter.]", *source.tail.split("\n"))]
    note = _note(sheet, source)
    text = "\n".join([*_folded(rest), note])
    if not source.tail:
        return text if size(text) + _LEAST_SAVING <= size(shown) else None
    if size(text) <= size(shown):
        return text
    return "\n".join([*fit(list(_folded((line, False) for line, _ in rest)), size(shown) - size(note) - 1), note])


def _folded(lines: Iterable[tuple[str, bool]]) -> Iterator[str]:
    for (line, is_kept), run in itertools.groupby(lines):
        count = sum(1 for _ in run)
        mark = f"[{count - 1:,} more of the line above]"
        if not is_kept and count >= _LEAST_REPEATS and (count - 1) * (len(line) + 1) > len(mark):
            yield from (line, mark)
        else:
            yield from itertools.repeat(line, count)


def _note(sheet: Sheet, source: Source) -> str:
    what = "".join(f"{counted(count, label)}, " for label, count in sheet.counts().items())
    what = f"{what[:-2]} and other noise" if what else "Noise"
    how = " (encrypted; use the read tool)" * source.is_sealed
    return f"[{what} left out. {'Full' if source.is_whole else 'Start of the'} output{how}: {source.path}]"
