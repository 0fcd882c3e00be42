"""Reading `mendcode-package.toml`."""

import re
import tomllib
from typing import Any, NamedTuple

from mendcode.features.packages.contents import MANIFEST, Contents, find
from mendcode.system.errors import UsageError, UserError, suggestion
from mendcode.system.text import one_line

USES = ("network", "processes", "files", "environment")
MAX_BYTES = 64 << 10
_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9]+([-_][a-z0-9]+)*")
_MAX_NAME = 40
_TEXTS = {"name": _MAX_NAME + 1, "version": 30, "description": 300, "author": 100, "license": 60, "homepage": 200}
_LISTS = ("uses", "environment", "needs")


class Manifest(NamedTuple):
    name: str
    version: str = ""
    description: str = ""
    author: str = ""
    license: str = ""
    homepage: str = ""
    uses: tuple[str, ...] = ()
    environment: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()


def checked_name(written: str) -> str:
    """It becomes a folder's name."""
    if len(name := written.strip().lower()) > _MAX_NAME or not _NAME.fullmatch(name):
        raise UsageError(
            f"{one_line(written, 60)!r} cannot be a package's name. "
            f"Use up to {_MAX_NAME} letters and digits, with - or _ between words, as in night-shift."
        )
    return name


def manifest_of(contents: Contents, source: str) -> Manifest:
    if not (path := find(contents, MANIFEST)):
        raise UserError(f"{source} is not a package: it has no {MANIFEST}. `mendcode profile new NAME` writes one.")
    return parsed(contents[path].data, f"{MANIFEST} in {source}")


def parsed(data: bytes, where: str) -> Manifest:
    try:
        if len(data) > MAX_BYTES:
            raise ValueError("it is over 64 KiB")
        fields: dict[str, Any] = {key.lower(): value for key, value in tomllib.loads(data.decode("utf-8-sig")).items()}
    except (ValueError, RecursionError) as error:
        raise UserError(f"{where} is not valid TOML in UTF-8: {one_line(str(error), 150)}.") from None
    for key in ("name", "version", "description"):
        if not fields.get(key):
            raise UserError(f'{where} needs a `{key}`, as in {key} = "…".')
    texts, lists = dict[str, Any](), dict[str, Any]()
    for key, width in _TEXTS.items():
        if not isinstance(value := fields.get(key, ""), str):
            raise UserError(f"{where}: `{key}` must be text in quotes.")
        texts[key] = one_line(value, width)
    for key in _LISTS:
        if not isinstance(values := fields.get(key, []), list) or not all(isinstance(each, str) for each in values):
            raise UserError(f'{where}: `{key}` must be a list, such as ["one", "two"].')
        lists[key] = tuple(one_line(each if key == "environment" else each.lower(), 60) for each in values[:50])
    if unknown := [each for each in lists["uses"] if each not in USES]:
        raise UserError(f"{where}: `uses` has {unknown[0]!r}; it takes {', '.join(USES)}.")
    try:
        texts["name"] = checked_name(texts["name"])
    except UsageError as error:
        raise UserError(f"{where}: {error}") from None
    known = [*_TEXTS, *_LISTS]
    others = [key for key in fields if key not in known][:10]
    remarks = tuple(f"`{key[:60]}` in the manifest is not known.{suggestion(key, known)}" for key in others)
    return Manifest(**texts, **lists, remarks=remarks)
