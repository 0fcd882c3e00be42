"""Checking manifests and joining them into a catalog."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mendcode
from mendcode.loader.catalog import TERMINAL_PARTS, Catalog
from mendcode.loader.features import Loader
from mendcode.loader.schema import merge, per_area
from mendcode.loader.tiers import TIERS
from mendcode.system.errors import UserError, suggestion

_ROW_KEYS = ["id", "label", "tiers", "safe", "switch", "action", "requires", "segment"]
_ROW_KEYS += ["brings", "inert", "readable", "offer", "toolPrefix", "dormant"]
_OFFERS = ["tools", "engines", "providers", "methods", "hooks"]
_SHARED = ["flags", "settings", "defaults", "commands", *TERMINAL_PARTS]
_LEVELS = ("kernel", "included", "opt-in", "off")


def built_in_manifests() -> list[tuple[Path, str]]:
    """Each manifest's file and the package that it describes."""
    root = Path(mendcode.__file__).parent
    folders = sorted(root.glob("*/*/feature.toml"))
    features = [(path, ".".join(path.parent.relative_to(root.parent).parts)) for path in folders]
    return [(root / "kernel.toml", "mendcode.cli"), *features]


def built_in_catalog() -> dict[str, Any]:
    """With each tool's definition, so that a request can list a tool without importing it or building its schema."""
    content = build_catalog(built_in_manifests())
    loader = Loader(Catalog(content))
    return content | {"definitions": {name: loader.definition(name) for name in loader.catalog.offered("tools")}}


def build_catalog(manifests: Iterable[tuple[Path, str]]) -> dict[str, Any]:
    catalog: dict[str, Any] = {part: {} for part in ("features", "commands", "settings", "defaults", *TERMINAL_PARTS)}
    for path, package in manifests:
        try:
            _add(catalog, tomllib.loads(path.read_text("utf-8-sig")), package)
        except (tomllib.TOMLDecodeError, UserError) as error:
            raise UserError(f"{path}: {error}") from None
    for name, row in catalog["features"].items():
        if missing := set(row.get("requires", ())) - set(catalog["features"]):
            raise UserError(f"The feature {name} requires {min(missing)}, which does not exist.")
    if areas := catalog["settings"].get("areas"):
        areas["additionalProperties"]["properties"] |= per_area({"properties": catalog["settings"]})
    return catalog


def _add(catalog: dict[str, Any], manifest: dict[str, Any], package: str) -> None:
    _refuse_unknown(manifest, _ROW_KEYS + _OFFERS + _SHARED)
    owner = manifest.get("id")
    if owner:
        row = {key: value for key, value in manifest.items() if key not in _SHARED}
        _add_row(catalog, row | {"package": package})
    for flag in manifest.get("flags", ()):
        _refuse_unknown(flag, _ROW_KEYS)
        _add_row(catalog, flag | {"requires": [*([owner] if owner else []), *flag.get("requires", ())]})
    for part in ("commands", *TERMINAL_PARTS):
        for name, declared in manifest.get(part, {}).items():
            if name in catalog[part]:
                raise UserError(f"the {part.removesuffix('s')} {name} is already taken")
            code = {key: f"{package}.{declared[key]}" for key in ("entry", "wordsFrom") if key in declared}
            catalog[part][name] = declared | code | {"feature": owner}
    for part in ("settings", "defaults"):
        catalog[part] = merge(catalog[part], manifest.get(part, {}))


def _add_row(catalog: dict[str, Any], row: dict[str, Any]) -> None:
    if missing := [key for key in ("id", "label", "tiers") if key not in row]:
        raise UserError(f"`{missing[0]}` is missing")
    tiers = dict.fromkeys(TIERS, row["tiers"]) if isinstance(row["tiers"], str) else row["tiers"]
    if set(tiers) != set(TIERS) or any(level not in _LEVELS for level in tiers.values()):
        raise UserError(f"`tiers` must give one of {', '.join(_LEVELS)} for each of {', '.join(TIERS)}")
    if row["id"] in catalog["features"]:
        raise UserError(f"the id {row['id']} is already taken")
    for kind in ("tools", "engines", "providers", "methods"):
        for other in catalog["features"].values():
            if taken := set(row.get(kind, ())) & set(other.get(kind, ())):
                raise UserError(f"{min(taken)} is already among the {kind} of {other['id']}")
    catalog["features"][row["id"]] = row | {"tiers": tiers}


def _refuse_unknown(table: dict[str, Any], known: list[str]) -> None:
    for key in table:
        if key not in known:
            raise UserError(f"unknown key `{key}`.{suggestion(key, known)}")
