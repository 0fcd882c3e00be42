"""What ripgrep would print, for machines without it: `python -m … PROJECT ROOT COLUMNS PATTERN`."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from mendcode.system.ignores import ignores_in, is_ignored
from mendcode.system.paths import is_link

_MAX_LINE_BYTES = 1 << 20


def files(project: Path, root: Path) -> Iterator[Path]:
    """Regular files that are not ignored. Links are not followed, and no git command runs."""
    if not root.is_dir():
        yield root
        return
    above = [folder for folder in reversed(root.parents) if folder.is_relative_to(project)]
    # A folder that was asked for by name is searched even when it is ignored.
    inherited = [each for folder in above for each in ignores_in(folder) if not is_ignored([each], root, True)]
    waiting = [(root, inherited)]
    while waiting:
        folder, ignores = waiting.pop()
        ignores = [*ignores, *ignores_in(folder)]
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
                if entry.name == ".git" or is_link(entry) or is_ignored(ignores, path, is_folder):
                    continue
                if is_folder:
                    waiting.append((path, ignores))
                elif entry.is_file(follow_symlinks=False):
                    yield path


def matches(path: Path, pattern: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    with contextlib.suppress(OSError), path.open("rb") as file:
        if b"\0" in file.peek(8192):
            return
        number = 1
        while piece := file.readline(_MAX_LINE_BYTES):
            if pattern.search(line := piece.decode("utf-8-sig", "replace").rstrip("\r\n")):
                yield number, line
            number += piece.endswith(b"\n")


def main(project: str, root: str, columns: str, pattern: str) -> None:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        sys.exit(f"regex parse error: {error}")
    for path in files(Path(project), Path(root)):
        if not pattern:
            sys.stdout.buffer.write(os.fsencode(path) + b"\0")
            continue
        for number, line in matches(path, expression):
            shown = line if len(line) <= int(columns) else f"{line[: int(columns)]} [... omitted end of long line]"
            sys.stdout.buffer.write(os.fsencode(path) + f"\0{number}:{shown}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
