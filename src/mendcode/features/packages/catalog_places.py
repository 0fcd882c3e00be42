"""Where a catalog may be, and changing the list of them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.text import one_line

_INDEX = re.compile(r"(?i)(https://[^/@\s]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/\S*)?")


def is_index(place: str) -> bool:
    return "://" in place


def checked_index(url: str) -> str:
    if not _INDEX.fullmatch(url):
        shown = one_line(re.sub(r"//[^/]*@", "//", url), 100)
        raise UsageError(f"{shown} must be an https:// address without a login. Only this machine may serve http://.")
    return url


def changed(catalogs: Sequence[str], action: str, written: str, directory: Path, home: str) -> list[str] | None:
    """What to save as `packageCatalogs` after `add` or `remove`."""
    if not written:
        raise UsageError(f"Say which catalog to {action}: a folder of packages, or an https index.")
    path = home + written[1:] if home and written.startswith("~/") else written
    place = written if is_index(written) else os.path.normpath(directory / path)
    others = [each for each in catalogs if each not in (written, place)]
    if action == "remove":
        if len(others) == len(catalogs):
            raise NotFoundError(f"{written} is not among your catalogs: {', '.join(catalogs) or 'there are none'}.")
        return others or None
    if not is_index(place) and not os.path.isdir(place):
        raise UsageError(f"{place} is not a folder. A catalog is a folder of packages, or an https index.")
    return [*others, checked_index(place) if is_index(place) else place]
