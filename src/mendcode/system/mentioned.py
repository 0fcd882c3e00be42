"""What an `@path` in a prompt stands for."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from mendcode.system.errors import UserError
from mendcode.system.files import read_limited
from mendcode.system.images import MAX_SOURCE_BYTES, is_image
from mendcode.system.paths import located, with_home

MAX_TEXT_BYTES = 128 << 10  # the model reads what it needs of a larger file
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]{1,1000})"|(\S{1,1000}))')
_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?")
_MAX_EXCERPTED_BYTES = 16 << 20


def mentions_in(text: str, most: int) -> list[list[str]]:
    """For each, the names that it may mean: a sentence's punctuation can end it."""
    matches = itertools.islice(_MENTION.finditer(text), most)
    return [[each[1]] if each[1] else list(dict.fromkeys([each[2], each[2].rstrip(".,;:!?)")])) for each in matches]


def without_lines(name: str) -> str:
    return lines[1] if (lines := _LINES.fullmatch(name)) else name


def first_readable(names: Iterable[str], directory: Path, home: str | None) -> tuple[str, bytes] | None:
    """An image, a small text file, or the lines that `path:10-20` names. Anything else stays a name in the prompt."""
    for name in names:
        try:
            data = _mentioned(with_home(name, home), directory)
        except (OSError, UserError, ValueError, RuntimeError):
            continue
        return (name, data) if is_image(data) or not (b"\0" in data or data.startswith(b"%PDF-")) else None
    return None


def _mentioned(name: str, directory: Path) -> bytes:
    """The read rules are applied to the name later, so it must be found exactly as they find it."""
    path = located(name, directory)
    if not (lines := _LINES.fullmatch(name)) or path.exists():
        return read_limited(path, MAX_SOURCE_BYTES if name.lower().endswith(IMAGE_SUFFIXES) else MAX_TEXT_BYTES)
    whole = read_limited(located(lines[1], directory), _MAX_EXCERPTED_BYTES)
    first, last = max(int(lines[2]), 1), int(lines[3] or lines[2])
    excerpt = b"\n".join(whole.split(b"\n", last)[first - 1 : last])
    # Part of a private key would not be recognised, and so not masked.
    if not 0 < len(excerpt) <= MAX_TEXT_BYTES or whole.count(b"PRIVATE KEY") > excerpt.count(b"PRIVATE KEY"):
        raise ValueError(name)
    return excerpt
