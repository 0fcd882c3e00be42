"""Finding whole paths in a tool's output, in one pass over it."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

# What tools, compilers and test runners put around a path is not a part of a word.
_WORD = re.compile(r"""[^\s"'`‘’“”:,;()<>\[\]{}|=*?!#]+""")
_DIFF_SIDES = ("a/", "b/")


def mentioned(text: str, paths: Collection[Path], folders: Sequence[Path], project: Path) -> list[Path]:
    """Those of the paths that the text names, in its order. A relative name counts from the first folder that has it.

    A name may have spaces or brackets, so it is looked up by its last word, and then compared whole.
    """
    text = text.replace("\\", "/")
    endings = {word.rstrip(".").rpartition("/")[2] for word in _WORD.findall(text)}
    by_last_word: dict[str, list[tuple[str, int, Path]]] = defaultdict(list)
    for path in paths:
        if any(_last_word(name)[0].rpartition("/")[2] in endings for name in _as_printed(path.name)):
            for spelling in _spellings(path, folders, project):
                word, offset = _last_word(spelling)
                by_last_word[word].append((spelling, offset, path))
    found: dict[Path, None] = {}
    for match in _WORD.finditer(text) if by_last_word else ():
        for spelling, offset, path in by_last_word.get(match[0].rstrip("."), ()):
            start = match.start() - offset
            if start >= 0 and text.startswith(spelling, start) and not (start and _WORD.match(text[start - 1])):
                found[path] = None
    return list(found)


def _last_word(spelling: str) -> tuple[str, int]:
    """With where it starts. A full stop may be the sentence's."""
    words = list(_WORD.finditer(spelling))
    return (words[-1][0].rstrip("."), words[-1].start()) if words else (spelling, 0)


def _spellings(path: Path, folders: Sequence[Path], project: Path) -> Iterator[str]:
    relative = {Path(os.path.relpath(path, each)).as_posix() for each in folders if each.anchor == path.anchor}
    names = {*relative, *(f"./{name}" for name in relative)}
    if path.is_relative_to(project):
        names.update(side + path.relative_to(project).as_posix() for side in _DIFF_SIDES)
    for name in (path.as_posix(), *names):
        meant = next((each / name for each in folders if os.path.lexists(each / name)), path)
        if Path(os.path.normpath(meant)) == path:
            yield from _as_printed(name)


def _as_printed(name: str) -> set[str]:
    """Git writes each byte beyond ASCII as a backslash and three octal digits."""
    escaped = "".join(chr(byte) if byte < 0x80 else f"/{byte:o}" for byte in os.fsencode(name))
    return {name.replace("\\", "/"), escaped}
