"""The installed packages that are on, and the settings that they lay over the user's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mendcode.loader.catalog import Catalog
from mendcode.loader.shareable import shareable
from mendcode.loader.tiers import INSTALLED_ROWS, resolve_features
from mendcode.system import package_records
from mendcode.system.config_file import read_config
from mendcode.system.errors import UserError
from mendcode.system.paths import find_file


def enabled(catalog: Catalog, data: Path, own: Mapping[str, Any]) -> tuple[Path, ...]:
    """Their folders, in the order of switching on. A later one wins."""
    disabled = {name.lower() for name in own["disabledPackages"]}
    records = {folder: package_records.read(folder) for folder in package_records.folders_in(data)}
    on = [folder for folder, record in records.items() if record.on and folder.name.lower() not in disabled]
    if any(records[folder].rows for folder in on):
        lacking = {row for row, state in resolve_features(catalog, own).items() if not (state.on or state.is_available)}
        on = [folder for folder in on if lacking.isdisjoint(records[folder].rows.split())]
    return tuple(sorted(on, key=lambda folder: records[folder].rank))


def set_aside(catalog: Catalog, folders: Sequence[Path]) -> tuple[Path, ...]:
    """Those whose settings, prompt, themes and views give way: two looks mixed would be one that nobody designed."""
    if len(folders) < 2:
        return ()
    looks = [each for each in folders if any(_is_look(catalog, name) for name in _read(catalog, each, {}, [])[0])]
    return tuple(looks[:-1])


def layers(
    catalog: Catalog, folders: Sequence[Path], aside: Sequence[Path], own: Mapping[str, Any], warnings: list[str]
) -> list[tuple[str, dict[str, Any], Path]]:
    """Each layer's name, values and file."""
    found = []
    for folder in (each for each in folders if each not in aside):
        values, path = _read(catalog, folder, own, warnings)
        if path:
            found.append((f"package {folder.name}", _without(values, package_records.read(folder).ceded), path))
    if rows := [row for folder in folders for row in package_records.read(folder).rows.split()]:
        found.append(("installed", {INSTALLED_ROWS: rows}, folders[0].parent))
    return found


def _without(values: dict[str, Any], ceded: str) -> dict[str, Any]:
    for name, _, inner in (line.partition(".") for line in ceded.splitlines()):
        if not inner:
            values = {key: value for key, value in values.items() if key != name}
        elif isinstance(values.get(name), dict):
            values = values | {
                name: {key: value for key, value in values[name].items() if key.lower() != inner.lower()}
            }
    return values


def give_way(
    catalog: Catalog, layers: Sequence[tuple[str, dict[str, Any], Path | None]], keys: Sequence[str]
) -> list[str]:
    """The user has just chosen this setting, and the later choice wins. Returns the packages that had set it."""
    given = []
    for name, values, path in () if catalog.schema["properties"].get(keys[0], {}).get("accumulates") else layers:
        if name.startswith("package ") and path and _without(values, ".".join(keys)) != values:
            package_records.cede(path.parent, keys)
            given.append(path.parent.name)
    return given


def _read(
    catalog: Catalog, folder: Path, own: Mapping[str, Any], warnings: list[str]
) -> tuple[dict[str, Any], Path | None]:
    """A broken package must not stop the command that removes it."""
    try:
        if path := find_file(folder, "mendcode.jsonc", "mendcode.json"):
            return shareable(catalog, read_config(path), own)[0], path
    except UserError as error:
        warnings.append(f"The settings of the package {folder.name} are ignored: {error}")
    return {}, None


def _is_look(catalog: Catalog, name: str) -> bool:
    return bool(catalog.schema["properties"][name].get("shareable") == "look")
