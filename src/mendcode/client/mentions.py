"""`@path` in a prompt: finding a file from a few letters, and attaching what was mentioned."""

import heapq
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mendcode.api.client.terminal import Attachment
from mendcode.protocol.limits import MAX_ATTACHMENTS
from mendcode.system.mentioned import first_readable, mentions_in

_CANDIDATES = 400
_MAX_QUERY = 100


class FileIndex:
    """All paths in one string, shortest first, so that a search is a scan in C which may stop early."""

    def __init__(self, files: Iterable[str]) -> None:
        paths = {path for path in files if path.isprintable()}
        folders = {path.rpartition("/")[0] for path in paths}
        while parents := {folder.rpartition("/")[0] for folder in folders} - folders:
            folders |= parents
        ordered = sorted([*paths, *(f"{folder}/" for folder in folders if folder)])
        self._text = "\n" + "\n".join(sorted(ordered, key=len)) + "\n"
        # İ is the one letter whose lower case is longer, which would shift every position after it.
        self._lower = self._text.replace("İ", "i").lower()

    def search(self, query: str, limit: int) -> list[str]:
        query = query[:_MAX_QUERY].replace("İ", "i").lower().removeprefix("./")
        exact = re.escape(query)
        # Anchored and possessive, so that each path is read once.
        scattered = "\n" + "".join(f"[^\n{re.escape(letter)}]*+{re.escape(letter)}" for letter in query)
        found: dict[str, None] = {}
        for pattern in (f"/{exact}(?=[^/\n]*+/?\n)", exact, scattered) if query else ("\n[^\n]",):
            if pattern is not scattered or len(found) < limit:
                found |= dict.fromkeys(itertools.islice(self._paths(pattern), _CANDIDATES))
        return heapq.nsmallest(limit, found, key=lambda path: _rank(query, path.lower()))

    def _paths(self, pattern: str) -> Iterator[str]:
        for match in re.finditer(pattern, self._lower):
            yield self._text[self._text.rfind("\n", 0, match.end()) + 1 : self._text.find("\n", match.end())]


def _rank(query: str, path: str) -> tuple[bool, ...] | tuple[int, ...]:
    name, letters = path.rstrip("/").rpartition("/")[2], iter(path.rstrip("/").rpartition("/")[2])
    is_scattered_in_name = all(letter in letters for letter in query)
    is_hidden = path.startswith(".") and not query.startswith(".")
    grades = (path != query, not name.startswith(query), query not in name, query not in path, not is_scattered_in_name)
    return (*grades, is_hidden, path.count("/") - path.endswith("/"), len(path))


def written(path: str) -> str:
    return f'@"{path}"' if " " in path else f"@{path}"


def attachments(text: str, directory: Path) -> list[Attachment]:
    home = os.environ.get("HOME")
    found = (first_readable(names, directory, home) for names in mentions_in(text, 5 * MAX_ATTACHMENTS))
    return list(dict(filter(None, found)).items())[:MAX_ATTACHMENTS]
