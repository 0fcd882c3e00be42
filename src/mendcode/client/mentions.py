"""`@path` in a prompt: finding a file from a few letters, and attaching what was mentioned."""

import heapq
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mendcode.api.client.terminal import Attachment
from mendcode.protocol.limits import MAX_ATTACHMENTS
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited
from mendcode.system.images import MAX_SOURCE_BYTES, is_image

MAX_TEXT_BYTES = 128 << 10  # the model reads what it needs of a larger file
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]{1,1000})"|(\S{1,1000}))')
_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?")
_MAX_EXCERPTED_BYTES = 16 << 20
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
    """Images, small text files, and the lines that `path:10-20` names. Anything else stays a name in the prompt."""
    found: dict[str, bytes] = {}
    for match in itertools.islice(_MENTION.finditer(text), 5 * MAX_ATTACHMENTS):
        for name in dict.fromkeys([match[1]] if match[1] else [match[2], match[2].rstrip(".,;:!?)")]):
            try:
                data = _mentioned(name, directory)
            except (OSError, UserError, ValueError, RuntimeError):
                continue
            if is_image(data) or not (b"\0" in data or data.startswith(b"%PDF-")):
                found[name] = data
            break
    return list(found.items())[:MAX_ATTACHMENTS]


def _mentioned(name: str, directory: Path) -> bytes:
    path = directory / Path(name).expanduser()
    if not (lines := _LINES.fullmatch(name)) or path.exists():
        return read_limited(path, MAX_SOURCE_BYTES if name.lower().endswith(IMAGE_SUFFIXES) else MAX_TEXT_BYTES)
    whole = read_limited(directory / Path(lines[1]).expanduser(), _MAX_EXCERPTED_BYTES)
    first, last = max(int(lines[2]), 1), int(lines[3] or lines[2])
    excerpt = b"\n".join(whole.split(b"\n", last)[first - 1 : last])
    # Part of a private key would not be recognised, and so not masked.
    if not 0 < len(excerpt) <= MAX_TEXT_BYTES or whole.count(b"PRIVATE KEY") > excerpt.count(b"PRIVATE KEY"):
        raise ValueError(name)
    return excerpt
