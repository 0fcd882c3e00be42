"""An extension's manifest: where it is written, what it may leave out, and what it must leave alone."""

import itertools
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from mendcode.loader import schema
from mendcode.loader.own_code.sources import MANIFEST, Source, name_of
from mendcode.loader.shapes import check_manifest
from mendcode.system.errors import UserError

_OPENING, _CLOSING = "# /// mendcode", "# ///"
_REGISTERED = ("tools", "hooks", "methods", "engines", "providers", "toolPrefix")
_SCAFFOLD = "`mendcode extension scaffold NAME` writes an example"


def manifest_of(source: Source, built_in: Mapping[str, Any]) -> dict[str, Any]:
    try:
        written = tomllib.loads(_text(source))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UserError(f"its manifest is not valid TOML in UTF-8: {error}") from None
    name = name_of(source.path)
    if "id" not in written and name in built_in:
        raise UserError(f'{name} is a built-in feature. Rename yours, or say `id = "{name}"` to replace that one')
    manifest = {"id": name, "label": written.get("id", name), "tiers": "included"} | written
    check_manifest(manifest)
    if manifest["id"] not in built_in:
        if "kernel" in str([row["tiers"] for row in (manifest, *manifest.get("flags", ())) if "tiers" in row]):
            raise UserError("`tiers` cannot be kernel, since it could not be switched off. Use included")
        code = source.files.get("daemon.py" if source.is_folder else "__init__.py", b"")
        if re.search(rb"(?m)^def register\(", code) and not any(manifest.get(kind) for kind in _REGISTERED):
            raise UserError(
                'its `register` would never run. Name what that adds in the manifest, as in hooks = ["before_tool"] '
                "or tools.NAME = {}"
            )
        usual = {"group": "Yours", "minimalist": "listed"}
    else:
        usual = {"group": "Yours"}
    return manifest | {"slash": {name: usual | each for name, each in manifest.get("slash", {}).items()}}


def _text(source: Source) -> str:
    if source.is_folder:
        if not (name := next((name for name in source.files if name.lower() == MANIFEST), None)):
            raise UserError(f"the folder has no {MANIFEST}; {_SCAFFOLD}")
        return source.files[name].decode("utf-8-sig")
    # A comment block, as PEP 723 has for scripts. Blank lines stand for those above it, so errors name the right line.
    lines = [line.decode("utf-8-sig").rstrip() for line in source.files["__init__.py"].splitlines()]
    if (start := next((at for at, line in enumerate(lines, 1) if line.lower() == _OPENING), None)) is None:
        raise UserError(f"it has no manifest, which starts with the line `{_OPENING}`; {_SCAFFOLD}")
    block = list(itertools.takewhile(lambda line: line.startswith("#"), lines[start:]))
    if _CLOSING not in block:
        raise UserError(f"each line of its manifest must start with #, and the last must be `{_CLOSING}`")
    return "\n" * start + "\n".join(
        line[2:] if line[1:2].isspace() else line[1:] for line in block[: block.index(_CLOSING)]
    )


def check_settings(manifest: Mapping[str, Any], known: Mapping[str, Any], *, may_redefine: bool) -> None:
    """Otherwise a manifest could give the permission mode a default, or let any project choose a provider."""
    own, defaults = manifest.get("settings", {}), manifest.get("defaults", {})
    if not may_redefine:
        _refuse_redefining(own, defaults, known, "")
    unknown: list[str] = []
    schema.check(defaults, {"type": "object", "properties": schema.merge(known, own)}, "defaults", unknown)
    if unknown:
        raise UserError(f"{unknown[0].partition(' ')[0]} has no entry in `settings`")
    for name, tool in manifest.get("tools", {}).items():
        if isinstance(depth := tool.get("children"), str) and depth not in defaults and depth not in known:
            raise UserError(f"`tools.{name}.children` must be false, or name a setting that has a default")


def _refuse_redefining(own: Mapping[str, Any], defaults: Any, known: Mapping[str, Any], where: str) -> None:
    taken = {name.lower(): inner for name, inner in known.items()}
    for name in (name for name in (*own, *defaults) if name.lower() in taken):
        declared, given, existing = own.get(name, {}), defaults.get(name, {}), taken[name.lower()]
        is_group = name in known and existing.get("type") == "object" and "additionalProperties" not in existing
        if not (is_group and isinstance(given, dict) and set(declared) <= {"properties"}):
            raise UserError(f"the setting {where}{name} exists already. Give yours another name")
        _refuse_redefining(declared.get("properties", {}), given, existing.get("properties", {}), f"{where}{name}.")
