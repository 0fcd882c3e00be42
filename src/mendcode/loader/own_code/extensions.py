"""The catalog with the extensions of some folders in it. Only their manifests are read; nothing of them runs."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mendcode.loader import manifests, schema
from mendcode.loader.catalog import Catalog
from mendcode.loader.homes import Home
from mendcode.loader.own_code import declarations, failures, importing, sources
from mendcode.loader.own_code.sources import Source
from mendcode.system.errors import UserError, explain

MAX_EXTENSIONS = 200


@dataclass(frozen=True)
class Found:
    """It is in the catalog unless it has a `problem`, or a reason why it is `left_out`."""

    name: str
    home: Home
    path: Path
    module: str = ""
    problem: str = ""
    left_out: str = ""
    source: Source | None = field(default=None, compare=False)
    manifest: Mapping[str, Any] = field(default_factory=dict, compare=False)
    replaces_built_in: bool = False


def extended(base: Catalog, data: Path, homes: Iterable[Home], off: str) -> Catalog:
    """`off` says why none may run, if that is so. Their settings are still known then, and cause no warnings."""
    paths = [(home, path) for home in homes if home.kind == "extensions" for path in sources.entries(home.folder)]
    failed = failures.read(data) if paths else {}
    found = tuple(
        _found(data, home, path, failed, is_spare=at >= MAX_EXTENSIONS) for at, (home, path) in enumerate(paths)
    )
    return _joined(base, found, off) if found else base


def warnings(catalog: Catalog) -> list[str]:
    return [failures.warning(each.name, each.problem) for each in catalog.extensions if each.problem]


def _found(data: Path, home: Home, path: Path, failed: Mapping[str, str], *, is_spare: bool) -> Found:
    name = sources.name_of(path)
    if not home.is_trusted or is_spare:
        why = f"only {MAX_EXTENSIONS} are loaded" if home.is_trusted else sources.UNTRUSTED
        return Found(name, home, path, left_out=why)
    try:
        source = sources.read(path)
    except (UserError, OSError) as error:
        return Found(
            name, home, path, problem=f"{explain(error)}." if isinstance(error, OSError) else f"{path}: {error}"
        )
    if not sources.is_vouched_for(data, home, source):
        return Found(name, home, path, left_out=sources.UNTRUSTED)
    return Found(name, home, path, source.module, failed.get(source.module, ""), source=source)


@functools.lru_cache(maxsize=16)
def _joined(base: Catalog, given: tuple[Found, ...], off: str) -> Catalog:
    found = [_declared(base, each, off) for each in given]
    last = {each.name: each for each in found if not (each.problem or each.left_out)}
    for at, each in enumerate(found):
        if (winner := last.get(each.name, each)) is not each and not (each.problem or each.left_out):
            found[at] = replace(each, left_out=f"{winner.path} takes its place")
    content, waiting = base.content, list(last.values())
    # One may require another that comes later, so those that do not fit are tried again while any other does.
    while waiting:
        problems = {}
        for each in waiting:
            try:
                content = _added(base, content, each)
            except UserError as error:
                problems[each] = _sentence(each.path, error)
        if len(problems) == len(waiting):
            found = [replace(each, problem=problems[each]) if each in problems else each for each in found]
            break
        waiting = list(problems)
    for each in found:
        if each.manifest and (each.problem or each.left_out):
            content = _with_settings(content, each.manifest)
    return Catalog(content, found)


def _sentence(path: Path, error: UserError) -> str:
    return f"{path}: {error}{'.' * (not str(error).endswith(('.', '?')))}"


def _declared(base: Catalog, found: Found, off: str) -> Found:
    if found.source:
        try:
            manifest = declarations.manifest_of(found.source, base.features)
            replaces = manifest["id"] in base.features
            found = replace(found, name=manifest["id"], manifest=manifest, replaces_built_in=replaces)
            if replaces and (found.home.layer != "user" or "package" not in base.features[found.name]):
                raise UserError(f"the id {found.name} is taken. Only your own folder can replace a built-in feature")
        except UserError as error:
            found = replace(found, problem=_sentence(found.path, error))
    return replace(found, problem="", left_out=off) if off else found


def _added(base: Catalog, before: Mapping[str, Any], found: Found) -> dict[str, Any]:
    assert found.source
    content = _without(before, found.name if found.replaces_built_in else "")
    declarations.check_settings(found.manifest, content["settings"], may_redefine=found.replaces_built_in)
    _refuse_hiding_commands(list(found.manifest.get("commands", ())), list(content["commands"]))
    settings = _with_new(
        found.manifest.get("settings", {}), content["settings"], lambda new: new | {schema.LENIENT: True}
    )
    tools = {name: entry | {"mayChange": True} for name, entry in found.manifest.get("tools", {}).items()}
    manifests.add(content, {**found.manifest, "settings": settings} | ({"tools": tools} if tools else {}), found.module)
    manifests.complete(content)
    if not found.source.is_folder:
        content["features"][found.name]["registers"] = found.module
    # Hooks of equal order run in the catalog's, which a replacement must keep.
    rows = content["features"]
    content["features"] = {name: rows[name] for name in (*before["features"], *rows) if name in rows}
    importing.offer(found.source, base.features[found.name]["package"] if found.replaces_built_in else "")
    return content


def _without(content: Mapping[str, Any], feature: str) -> dict[str, Any]:
    """A copy. The feature's flags go with it; its settings stay, since others may read them."""
    rows = content["features"]
    flags = (name for name, row in rows.items() if "package" not in row and row["requires"][:1] == [feature])
    gone, tools = {feature, *flags}, rows.get(feature, {}).get("tools", ())
    return {
        **content,
        "features": {name: row for name, row in rows.items() if name not in gone},
        "definitions": {name: each for name, each in content.get("definitions", {}).items() if name not in tools},
        **{
            part: {name: each for name, each in content[part].items() if each["feature"] != feature}
            for part in manifests.NAMED_PARTS
        },
    }


def _refuse_hiding_commands(own: Sequence[str], known: Sequence[str]) -> None:
    for words in own:
        for other in (*known, *own):
            if other.startswith(f"{words} ") or words.startswith(f"{other} "):
                raise UserError(f"the commands `{words}` and `{other}` cannot both exist")


def _with_settings(content: dict[str, Any], manifest: Mapping[str, Any]) -> dict[str, Any]:
    with contextlib.suppress(UserError):
        declarations.check_settings(manifest, content["settings"], may_redefine=False)
        # Unchecked, so that nothing of an extension that is off can stop a start.
        names = _with_new(manifest.get("settings", {}), content["settings"], lambda _: {"description": ""})
        return content | {"settings": schema.merge(content["settings"], names)}
    return content


def _with_new(own: Mapping[str, Any], known: Mapping[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """The settings, with a change to each that is not among the known."""
    changed = {name: each if name in known else change(each) for name, each in own.items()}
    for name in (name for name in own if name in known and "properties" in own[name]):
        inner = _with_new(own[name]["properties"], known[name].get("properties", {}), change)
        changed[name] = own[name] | {"properties": inner}
    return changed


def refuse_if_off(catalog: Catalog, part: str, word: str) -> None:
    """For a command that nothing running has. An untrusted project's manifests are only now read, as data."""
    for each in (each for each in catalog.extensions if each.problem or each.left_out):
        try:
            manifest = each.manifest or declarations.manifest_of(sources.read(each.path), catalog.features)
        except (UserError, OSError):
            continue
        if any(words.split()[:1] == [word] for words in manifest.get(part, ())):
            why = each.problem or f"Reason: {each.left_out}."
            raise UserError(f"`{word}` belongs to the extension {each.name}, which is off. {why}")
