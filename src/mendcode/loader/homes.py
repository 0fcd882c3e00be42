"""The folders that extensions and views are loaded from."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.loader.catalog import Catalog
from mendcode.system import trust
from mendcode.system.paths import main_checkout, spellings

OWN_PREFIX = "mendcode_own_"  # of the module of each
_KINDS = ("extensions", "views")


class Home(NamedTuple):
    kind: str
    layer: str  # user, project, or package NAME
    folder: Path
    is_trusted: bool = True


def own_homes(data: Path, packages: Iterable[Path], set_aside: Collection[Path] = ()) -> list[Home]:
    roots = [("user", data), *((f"package {folder.name}", folder) for folder in packages)]
    homes = (home for layer, root in roots for home in _homes(layer, root))
    return [home for home in homes if not (home.kind == "views" and home.folder.parent in set_aside)]


def project_homes(data: Path, project: Path, *, is_trusted: bool) -> list[Home]:
    roots = (root for root in spellings(project, ".mendcode") if root != data)
    return [home._replace(is_trusted=is_trusted) for root in roots for home in _homes("project", root)]


def why_no_code(values: Mapping[str, Any]) -> str:
    """Nothing, if the user's extensions and views may run."""
    return "off in safe mode" if values["safeMode"] else "" if values["extensions"] else "extensions are off"


def with_own_code(
    built_in: Catalog, data: Path, project: Path, homes: list[Home], off: str
) -> tuple[Catalog, list[Home], trust.State]:
    """`homes` are the user's own. Returns the project's too, and the trust that they depend on."""

    def extended(homes: list[Home]) -> Catalog:
        if not any(home.kind == "extensions" for home in homes):
            return built_in
        from mendcode.loader.own_code import extensions

        return extensions.extended(built_in, data, homes, off)

    catalog = extended(homes)
    state = trust.state_of(data, project, catalog.brings)
    brought = project_homes(data, project, is_trusted=state == "trusted")
    # A worktree lacks what is not committed, and going there must not be a way round an extension that guards.
    if (main := main_checkout(project)) != project:
        kinds = {home.kind for home in brought}
        if lacking := [home for home in project_homes(data, main, is_trusted=False) if home.kind not in kinds]:
            is_trusted = trust.state_of(data, main, catalog.brings) == "trusted"
            brought += [home._replace(is_trusted=is_trusted) for home in lacking]
    return extended([*homes, *brought]) if brought else catalog, [*homes, *brought], state


def _homes(layer: str, root: Path) -> list[Home]:
    return [Home(kind, layer, folder) for kind in _KINDS for folder in spellings(root, kind) if folder.is_dir()]
