"""Lines of output, and what readers have found out about them."""

import re
from collections import Counter
from collections.abc import Iterator


class Sheet:
    """A line goes only if a reader drops it and none keeps it, so one tool's failure is safe from another's reader."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._dropped = bytearray(len(lines))
        self._kept = bytearray(len(lines))
        self._labels: dict[int, str] = {}

    def line(self, number: int) -> str:
        """Empty beyond either end."""
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def drop(self, number: int, counted_as: str = "") -> None:
        """Give a noun to count it as when no line that stays sums it up."""
        self._dropped[number] = True
        if counted_as:
            self._labels[number] = counted_as

    def keep(self, number: int) -> None:
        self._kept[number] = True

    def keep_from(self, number: int) -> None:
        self._kept[number:] = b"\1" * (len(self.lines) - number)

    def show_progress(self, ending: re.Pattern[str]) -> None:
        """Unless the run came to its `ending`, the last line dropped stays: it tells where the run was cut short."""
        if (last := self._dropped.rfind(True)) >= 0 and not any(map(ending.match, self.lines[last:])):
            self.keep(last)

    def counts(self) -> Counter[str]:
        return Counter(label for number, label in self._labels.items() if not self._kept[number])

    def remaining(self) -> Iterator[tuple[str, bool]]:
        """Each line that stays, and whether a reader kept it. A blank line goes with the noise before it."""
        follows_noise = True
        for line, is_dropped, is_kept in zip(self.lines, self._dropped, self._kept, strict=True):
            follows_noise = not is_kept and (bool(is_dropped) or (follows_noise and not line))
            if not follows_noise:
                yield line, bool(is_kept)
