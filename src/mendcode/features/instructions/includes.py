"""Finding the lines that hold only `@path`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mendcode.system.paths import real

_INCLUDE = re.compile(r" {0,3}@(\S.{0,999})")
_MENTION = re.compile(r"`[^`]*`|(?<=\S) @([\w./-]{0,200}\w)")
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?!.*`)|~{3,})(.*)")


def _with_fences(text: str) -> Iterator[tuple[str, bool]]:
    fence = ""
    for line in text.split("\n"):
        if mark := _FENCE.fullmatch(line[:1000]):
            if not fence:
                fence = mark[1]
            elif mark[1].startswith(fence) and not mark[2].strip():
                fence = ""
        yield line, bool(fence)


def lines_of(text: str) -> Iterator[tuple[str, str | None]]:
    """Each line, with the name that it includes."""
    for line, is_code in _with_fences(text):
        named = None if is_code else _INCLUDE.fullmatch(line.rstrip())
        yield line, named[1].replace("\\ ", " ") if named else None


def mentions_in(text: str) -> Iterator[tuple[int, str]]:
    """Each `@name` that follows other text, with its line."""
    for number, (line, is_code) in enumerate(_with_fences(text), 1):
        yield from ((number, name) for name in _MENTION.findall(line) if name and not is_code)


def target(name: str, holder: Path, home: str | None) -> Path | None:
    """None when the line is only prose, such as `@alice` or `@param x`. A link's own folder is the second choice."""
    path = os.path.join(home, name[2:]) if home and name.startswith("~/") else name
    choices = [real(holder).parent / path, holder.parent / path]
    if found := next((each for each in choices if os.path.isfile(each)), None):
        return found
    return choices[0] if re.search(r"[./]", name) and not re.search(r"[\s(]", name) else None
