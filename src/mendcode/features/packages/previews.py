"""All that is told of a package before the user agrees to anything."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import anyio.to_thread

from mendcode.api.daemon import Place
from mendcode.features.packages import scan, survey, wording
from mendcode.features.packages.contents import Contents, hash_of
from mendcode.features.packages.contract import Action, Capabilities, Level, Preview, Section
from mendcode.features.packages.sources import Package
from mendcode.features.packages.standing import Standing
from mendcode.features.packages.wording import literal
from mendcode.system.text import byte_size, counted

Rows = Sequence[tuple[str, str]]
_MOST_ROWS, _MOST_DIFF_LINES, _MOST_DIFF_BYTES, _MOST_PROMPT_LINES = 40, 200, 64 << 10, 12
_MOST_COMPARED_LINES = 4000  # comparing takes more than quadratic time
_ROW_OF_KIND = {"mcp": "mcp", "hooks": "hooks", "agents": "subagents", "workflows": "script_workflows", "pets": "pets"}
_ROW_OF_KIND |= {"skills": "skills", "commands": "custom_commands", "extensions": "extensions"}
_RIGHTS = "It can do whatever you can: read your files and keys, and use the network. No approval covers it."


class _Findings(NamedTuple):
    holds: dict[str, list[str]]
    ignored: list[str]
    capabilities: Capabilities | None
    code: Rows
    diff: list[str]
    hash: str


async def preview(
    place: Place, action: Action, package: Package, *, notes: Sequence[str] = (), old: Package | None = None
) -> Preview:
    """`old` is what it would replace."""
    manifest, contents, standing = package.manifest, package.contents, Standing(place)
    scans = "package_capabilities" in place.workspace.features
    found = await anyio.to_thread.run_sync(_examine, package, old, scans)
    values, refused = standing.settings_of(contents)
    overrides = standing.overrides(
        values, place.workspace.data / "packages" / manifest.name if action == "show" else None
    )
    ignored = [*refused, *found.ignored, *manifest.remarks]
    if set(survey.SETTINGS) <= {name.lower() for name in contents}:
        ignored.append("mendcode.json, because mendcode.jsonc is beside it. Merge the two.")
    changes = _changes(old.contents, contents) if old else {}
    owner, notes = standing.look_owner, [*notes, *needs(place, package, found.holds)]
    if action in ("preview", "install", "enable") and standing.has_look(values) and owner not in ("", manifest.name):
        notes.append(f"While it is on, it has the look instead of {owner}, which gets it back afterwards.")
    held = [
        (wording.KINDS.get(kind, kind), names)
        for kind, names in found.holds.items()
        if kind not in ("prompt", *survey.CODE)
    ]
    parts: list[tuple[str, Level, Rows]] = [
        (f"{manifest.name} {manifest.version}".strip(), "info", _about(package, old, found.hash)),
        ("Note", "warning", _plain(notes)),
        ("Runs code with your rights", "warning", [("", _RIGHTS), *found.code] if found.code else []),
        ("Changes", "info", [(kind, wording.few(paths, 60)) for kind, paths in changes.items() if paths]),
        (
            "Sets, over your own settings",
            "info",
            _limited([(each["name"], wording.override(each)) for each in overrides]),
        ),
        ("Adds", "info", [(kind, wording.few(names)) for kind, names in held]),
        ("Tells the model", "info", _prompt(contents)),
        ("Uses, by a scan of its text that code can evade", "info", _uses(package, found.capabilities)),
        ("Ignored", "warning", _limited(_plain(ignored))),
        ("Differences", "info", _plain(found.diff)),
    ]
    sections = [
        Section(title=literal(title), level=level, rows=[(literal(label), literal(text)) for label, text in rows])
        for title, level, rows in parts
        if rows
    ]
    return Preview(
        action=action,
        name=manifest.name,
        version=manifest.version,
        description=manifest.description,
        source=package.source,
        hash=found.hash,
        files=sorted(contents),
        holds=found.holds,
        overrides=overrides,
        ignored=ignored,
        runsCode=bool(found.code),
        capabilities=found.capabilities,
        changes=changes,
        sections=sections,
        text=wording.as_text(sections),
        question="",
        isWeighty=False,
    )


def needs(place: Place, package: Package, holds: Mapping[str, Any]) -> list[str]:
    """A package switches no feature, so the user is told of those that it lacks."""
    if place.workspace.settings["safeMode"]:
        return []
    rows = dict.fromkeys([*package.manifest.needs, *(row for kind, row in _ROW_OF_KIND.items() if kind in holds)])
    off = [row for row in rows if place.is_available(row) is False]
    return [f"Part of it needs {row}, which is off. Switch it on: mendcode tier {row} on" for row in off]


def _examine(package: Package, old: Package | None, scans: bool) -> _Findings:
    contents, holds = package.contents, survey.holds(package.contents)
    code: list[tuple[str, str]] = [
        (kind, wording.few(holds[kind], 100)) for kind in ("extensions", "views") if kind in holds
    ]
    # These are never cut short: a command that is not shown could be anything.
    code += [(f"hook {event}", line) for event, line in survey.hooks(contents)]
    code += [(f"MCP {name}", line) for name, line in survey.servers(contents)]
    return _Findings(
        holds,
        [*survey.ignored(contents, package.manifest.name)],
        scan.capabilities(package.manifest, contents) if scans else None,
        code,
        _diff(old.contents, contents) if old else [],
        hash_of(contents),
    )


def _plain(texts: Iterable[str]) -> Rows:
    return [("", text) for text in texts]


def _limited(rows: Rows) -> Rows:
    return [*rows[:_MOST_ROWS], *[("", f"and {len(rows) - _MOST_ROWS:,} more")] * (len(rows) > _MOST_ROWS)]


def _about(package: Package, old: Package | None, digest: str) -> Rows:
    manifest, size = package.manifest, sum(len(file.data) for file in package.contents.values())
    catalog = package.source.rpartition("::")[0]
    rows = [
        ("", manifest.description),
        ("by", ", ".join(filter(None, [manifest.author, manifest.license, manifest.homepage]))),
        ("from", f"mendcode itself ({catalog})" if catalog in ("bundled", "official") else catalog or package.source),
        ("at", package.location),
        ("replaces", old.manifest.version if old else ""),
        ("size", f"{counted(len(package.contents), 'file')}, {byte_size(size)}"),
        ("hash", digest),
    ]
    return [row for row in rows if row[1]]


def _prompt(contents: Contents) -> Rows:
    data = next((file.data for path, file in contents.items() if path.lower() == "prompt.md"), b"")
    lines = [line for line in data[: 64 << 10].decode("utf-8-sig", "replace").splitlines() if line.strip()]
    more = [f"[and {counted(len(lines) - _MOST_PROMPT_LINES, 'more line')} in prompt.md]"] * (
        len(lines) > _MOST_PROMPT_LINES
    )
    return _plain([*lines[:_MOST_PROMPT_LINES], *more])


def _uses(package: Package, capabilities: Capabilities | None) -> Rows:
    if not capabilities:
        return []
    declared = wording.few([*capabilities["declared"], *package.manifest.environment])
    rows = [
        (kind, wording.few(places, 8) + "  (not declared)" * (kind in capabilities["undeclared"]))
        for kind, places in capabilities["found"].items()
    ]
    rows += [("not scanned", wording.few(capabilities["unscanned"]))] * bool(capabilities["unscanned"])
    return [("declares", declared or "nothing"), *rows] if rows or declared else []


def _changes(old: Contents, new: Contents) -> dict[str, list[str]]:
    changed = (path for path in old.keys() & new.keys() if old[path].data != new[path].data)
    return {
        "added": sorted(new.keys() - old.keys()),
        "changed": sorted(changed),
        "removed": sorted(old.keys() - new.keys()),
    }


def _diff(old: Contents, new: Contents) -> list[str]:
    changes, lines = _changes(old, new), list[str]()
    for path in (*changes["changed"], *changes["added"]):
        versions = [each[path].data if path in each else b"" for each in (old, new)]
        before, after = (data[:_MOST_DIFF_BYTES].decode("utf-8-sig", "replace").splitlines() for data in versions)
        is_long = max(map(len, versions)) > _MOST_DIFF_BYTES or len(before) + len(after) > _MOST_COMPARED_LINES
        if is_long or any(b"\0" in data for data in versions):
            lines.append(f"{path}: too long to show, or not text")
        else:
            hunks = [*difflib.unified_diff(before, after, n=1, lineterm="")][2:]
            lines += [f"{path}:", *(line for line in hunks if not line.startswith("@@"))]
        if len(lines) > _MOST_DIFF_LINES:
            return [*lines[:_MOST_DIFF_LINES], "[The rest is not shown.]"]
    return lines
