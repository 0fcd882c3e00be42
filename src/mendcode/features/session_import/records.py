"""Reading JSON lines that another program wrote, and may still be writing."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mendcode.system.text import from_json

Record = dict[str, Any]


class Records:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.bad_lines: list[int] = []

    def __iter__(self) -> Iterator[Record]:
        with self.path.open(encoding="utf-8-sig", errors="replace", newline="\n") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    record = from_json(line)
                except (ValueError, RecursionError):
                    record = None
                if isinstance(record, dict):
                    yield record
                elif line.strip():
                    self.bad_lines.append(number)

    def warnings(self) -> list[str]:
        if not self.bad_lines:
            return []
        first, *more = self.bad_lines
        lines = f"Line {first} and {len(more):,} more" if more else f"Line {first}"
        return [f"{lines} of {self.path.name} could not be read, and {'were' if more else 'was'} left out."]


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def whole(value: Any) -> int:
    return value if type(value) is int and abs(value) < 1 << 53 else 0


def mapping(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def time_of(record: Record) -> int:
    """In Unix milliseconds; 0 if it has none."""
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(string(record.get("timestamp")))
        return max(0, round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
    return 0


def tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0]
