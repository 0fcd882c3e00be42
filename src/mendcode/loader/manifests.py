"""Joining manifests into a catalog."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mendcode
from mendcode.loader.catalog import TERMINAL_PARTS
from mendcode.loader.schema import merge, per_area
from mendcode.loader.shapes import check_manifest
from mendcode.loader.tiers import TIERS
from mendcode.system.errors import UserError

NAMED_PARTS = ("commands", *TERMINAL_PARTS)
PARTS = ("features", "settings", "defaults", *NAMED_PARTS)


def built_in_manifests() -> list[tuple[Path, str]]:
    """Each manifest's file and the package that it describes."""
    root = Path(mendcode.__file__).parent
    folders = sorted(root.glob("*/*/feature.toml"))
    features = [(path, ".".join(path.parent.relative_to(root.parent).parts)) for path in folders]
    return [(root / "kernel.toml", "mendcode.cli"), *features]


def build_catalog(manifests: Iterable[tuple[Path, str]]) -> dict[str, Any]:
    catalog: dict[str, Any] = {part: {} for part in PARTS}
    for path, package in manifests:
        try:
            check_manifest(manifest := tomllib.loads(path.read_text("utf-8-sig")))
            add(catalog, manifest, package)
        except (tomllib.TOMLDecodeError, UserError) as error:
            raise UserError(f"{path}: {error}") from None
    complete(catalog)
    return catalog


def add(catalog: dict[str, Any], manifest: dict[str, Any], package: str) -> None:
    """It changes the catalog's own tables, and nothing within them."""
    owner = manifest.get("id")
    if owner:
        row = {key: value for key, value in manifest.items() if key not in ("flags", *PARTS)}
        _add_row(catalog, row | {"package": package})
    for flag in manifest.get("flags", ()):
        _add_row(catalog, flag | {"requires": [*([owner] if owner else []), *flag.get("requires", ())]})
    for part in NAMED_PARTS:
        for name, declared in manifest.get(part, {}).items():
            if name in catalog[part]:
                raise UserError(f"`{part}.{name}` is already taken by {catalog[part][name]['feature'] or 'the kernel'}")
            entries = {key: declared[key] for key in ("entry", "wordsFrom") if key in declared}
            code = {key: f"{package}{'.' if ':' in entry else ':'}{entry}" for key, entry in entries.items()}
            catalog[part][name] = declared | code | {"feature": owner}
    for part in ("settings", "defaults"):
        catalog[part] = merge(catalog[part], manifest.get(part, {}))


def complete(catalog: dict[str, Any]) -> None:
    """What can only be done once every manifest is in."""
    for name, row in catalog["features"].items():
        if missing := set(row.get("requires", ())) - set(catalog["features"]):
            raise UserError(f"The feature {name} requires {min(missing)}, which does not exist.")
    if "areas" in catalog["settings"]:
        apart = {"additionalProperties": {"properties": per_area({"properties": catalog["settings"]})}}
        catalog["settings"] = merge(catalog["settings"], {"areas": apart})


def _add_row(catalog: dict[str, Any], row: dict[str, Any]) -> None:
    if missing := [key for key in ("id", "label", "tiers") if key not in row]:
        raise UserError(f"`{missing[0]}` is missing")
    tiers = dict.fromkeys(TIERS, row["tiers"]) if isinstance(row["tiers"], str) else row["tiers"]
    if set(tiers) != set(TIERS):
        raise UserError(f"`tiers` must give one of kernel, included, opt-in, off for each of {', '.join(TIERS)}")
    if row["id"] in catalog["features"]:
        raise UserError(f"the id {row['id']} is already taken")
    for kind in ("tools", "engines", "providers", "methods"):
        for other in catalog["features"].values():
            if taken := set(row.get(kind, ())) & set(other.get(kind, ())):
                raise UserError(f"{min(taken)} is already among the {kind} of {other['id']}")
    row.pop("manual", None)  # only docs/tiers.md needs it
    catalog["features"][row["id"]] = row | {"tiers": tiers}
