"""The folders that extensions and views are loaded from."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mendcode.system.paths import spellings

OWN_PREFIX = "mendcode_own_"  # of the module of each
_KINDS = ("extensions", "views")


class Home(NamedTuple):
    kind: str
    layer: str  # user, project, or package NAME
    folder: Path
    is_trusted: bool = True


def own_homes(data: Path, packages: Iterable[Path]) -> list[Home]:
    roots = [("user", data), *((f"package {folder.name}", folder) for folder in packages)]
    return [home for layer, root in roots for home in _homes(layer, root)]


def project_homes(data: Path, project: Path, *, is_trusted: bool) -> list[Home]:
    roots = (root for root in spellings(project, ".mendcode") if root != data)
    return [home._replace(is_trusted=is_trusted) for root in roots for home in _homes("project", root)]


def _homes(layer: str, root: Path) -> list[Home]:
    return [Home(kind, layer, folder) for kind in _KINDS for folder in spellings(root, kind) if folder.is_dir()]
