"""Making a package: of the user's own set-up, or from nothing."""

import codecs
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Place, UserError, Workspace
from mendcode.features.packages import survey
from mendcode.features.packages.contents import MANIFEST, Collector, Contents, File, from_folder
from mendcode.features.packages.manifest import manifest_of
from mendcode.features.packages.sources import Package
from mendcode.features.packages.standing import Standing
from mendcode.system.errors import explain
from mendcode.system.files import read_limited
from mendcode.system.paths import find_file, real, spellings
from mendcode.system.secret_files import is_secret_file, is_secret_name
from mendcode.system.secrets import Mask

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\r?\n.*?^---", re.DOTALL | re.MULTILINE)
_CHOICE = re.compile(
    r"""(?im)^["']?(?:model|effort|allowed[-_]?tools|permission[-_]?mode)["']?[ \t]*:.*\n(?:(?:[ \t]|- ).*\n)*"""
)
_MAX_PROMPT_BYTES = 60 << 10
_STARTER = {
    "mendcode.jsonc": """{
  // These lie over the user's settings while the profile is on. `mendcode docs profiles` lists what may be set.
  "theme": "NAME",
  "keys": { "/NAME-notes": "alt+n" }
}
""",
    "themes/NAME.json": '{ "base": "midnight", "accent": "#7fd1b9" }\n',
    "prompt.md": "End every answer that changed files with the command that checks the change.\n",
    "commands/NAME-notes.md": "---\ndescription: What is left to do\n---\nList what is left. $ARGUMENTS\n",
}


def _manifest(name: str, version: str, description: str) -> File:
    fields = {"name": name, "version": version, "description": description}
    return File("".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items()).encode())


def starter(name: str) -> Package:
    contents = {
        path.replace("NAME", name): File(text.replace("NAME", name).encode()) for path, text in _STARTER.items()
    }
    contents[MANIFEST] = _manifest(name, "0.1.0", "Say here what it is for")
    return Package(manifest_of(contents, name), contents, "")


async def snapshot(place: Place, name: str, old: Package | None) -> tuple[Package, list[str]]:
    """The set-up in effect, with that of the packages that are on. Also a sentence for each thing left out."""
    workspace, mask, standing, notes = place.workspace, place.mask, Standing(place), list[str]()
    values = _settings(place, standing, notes)
    contents = await anyio.to_thread.run_sync(_files, workspace, mask, notes)
    contents["mendcode.json"] = File(json.dumps(values, indent=2, ensure_ascii=False).encode() + b"\n")
    number = re.fullmatch(r"(.*?)(\d{1,9})", old.manifest.version) if old else None
    version = f"{number[1]}{int(number[2]) + 1}" if number else "1.0.0"
    contents[MANIFEST] = _manifest(name, version, (old and old.manifest.description) or "A saved set-up")
    homes = (workspace.data, *workspace.packages)
    for file in (each for each in ("hooks.json", "mcp.json") if any(find_file(home, each) for home in homes)):
        notes.append(f"{file} is left out, since it names this machine's programs and often holds keys.")
    notes += [f"Ignored in a profile: {each}" for each in survey.ignored(contents, name)]
    return Package(manifest_of(contents, name), contents, ""), notes


def _settings(place: Place, standing: Standing, notes: list[str]) -> dict[str, Any]:
    """Those at their default are left to whoever installs it. The theme is always there, to claim the look."""
    schema, merged = place.settings_schema["properties"], dict[str, Any](theme=standing.defaults["theme"])
    for name, value in (item for layer in standing.shared for item in layer.items()):
        if not schema[name].get("shareable"):
            continue
        if isinstance(value, dict) and isinstance(merged.get(name), dict):
            value = merged[name] | value
        elif schema[name].get("accumulates"):
            value = [*merged.get(name, ()), *(each for each in value if each not in merged.get(name, ()))]
        merged[name] = value
    merged = {name: value for name, value in merged.items() if name == "theme" or value != standing.defaults.get(name)}
    if isinstance(merged.get("command"), dict):
        merged["command"] = dict(_commands(merged["command"], notes))
    values, refused = place.shareable(merged)
    notes += [f"Left out: {each}" for each in refused]
    for name in [name for name, value in values.items() if place.mask.deep(value) != value]:
        notes.append(f"`{name}` is left out, since it holds a secret.")
        del values[name]
    return values


def _commands(entries: Mapping[str, Any], notes: list[str]) -> Iterator[tuple[str, Any]]:
    for name, entry in entries.items():
        if "{file:" in str(entry):
            notes.append(f"/{name} is left out, since it includes a file. Write it as commands/{name}.md.")
        elif isinstance(entry, dict):
            yield name, {key: value for key, value in entry.items() if not _CHOICE.match(f"{key}:\n")}


def _files(workspace: Workspace, mask: Mask, notes: list[str]) -> dict[str, File]:
    found, prompts = dict[str, tuple[Path, File]](), list[bytes]()
    for home in (workspace.data, *workspace.packages):
        is_aside = home in workspace.set_aside
        for kind in (each for each in (*survey.FOLDERS, "command") if not (is_aside and each in ("themes", "views"))):
            for folder in filter(Path.is_dir, spellings(home, kind)):
                found |= {f"{kind}/{name}": (folder / name, file) for name, file in _files_of(kind, folder).items()}
        if not is_aside and (path := find_file(home, "AGENTS.md" if home == workspace.data else "prompt.md")):
            try:
                prompts.append(read_limited(path, _MAX_PROMPT_BYTES).removeprefix(codecs.BOM_UTF8).strip())
            except (OSError, UserError) as error:
                notes.append(f"{path.name} is left out. {explain(error) if isinstance(error, OSError) else error}")
    # A profile that was saved before, and is on, has the earlier ones in it already.
    if prompts := [
        each for at, each in enumerate(prompts) if each and not any(each in later for later in prompts[at + 1 :])
    ]:
        found["prompt.md"] = workspace.data / "AGENTS.md", File(b"\n\n".join(prompts) + b"\n")
    collector = Collector("Your set-up")
    for name, (origin, file) in found.items():
        if holds_secret(origin, file, mask):
            notes.append(f"{name} is left out, since it holds a secret.")
        else:
            data = _without_choices(file.data) if name.lower().endswith(".md") and name != "prompt.md" else file.data
            collector.add(name, len(data), io.BytesIO(data).read, is_program=file.is_program)
    return collector.files


def _files_of(kind: str, folder: Path) -> Contents:
    """A pet is one file. The folders beside it hold the large pictures that it was generated from."""
    return from_folder(folder, follows_links=True, is_flat=kind == "pets")


def holds_secret(path: Path, file: File, mask: Mask) -> bool:
    """A link may give a secret file an ordinary name."""
    text = file.data.decode(errors="replace")
    return is_secret_name(path.name) or is_secret_file(real(path)) or mask(text) != text


def _without_choices(data: bytes) -> bytes:
    text = data.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
    changed = _FRONT_MATTER.sub(lambda front: _CHOICE.sub(_kept_if_narrowing, front[0]), text)
    return data if changed == text else changed.encode(errors="surrogateescape")


def _kept_if_narrowing(field: re.Match[str]) -> str:
    """An agent that could only plan must not become one that can write."""
    return field[0] if re.fullmatch(r"""(?i)permission.*:\s*["']?(plan|ask|default)["']?\s*""", field[0]) else ""
