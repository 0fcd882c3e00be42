"""The workflows that have a name: a project's, a package's, the user's and the examples. Everything here blocks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.script_workflows import definition
from mendcode.features.script_workflows.contract import Available
from mendcode.system.errors import NotFoundError, suggestion
from mendcode.system.paths import real

Source = Literal["project", "package", "user", "example"]
_SUFFIXES = (".js", ".mjs", *definition.PLAN_SUFFIXES)
_UNTRUSTED = "It is the project's, which is not trusted. Read it, and then run `mendcode trust` or /trust."


def available(workspace: Workspace) -> list[Available]:
    listed = []
    for name, (source, path) in _named(workspace).items():
        entry = Available(name=name, description="", source=source, path=str(path), args={}, defaults={}, problem="")
        try:
            meta = definition.parsed(text_of(path, workspace), str(path)).meta
            entry["description"] = meta.description
            args = (meta.args or {}).items()
            entry["args"] = {name: each.description for name, each in args}
            entry["defaults"] = {name: each.default for name, each in args if "default" in each.model_fields_set}
        except UserError as error:
            entry["problem"] = str(error)
        listed.append(entry)
    return listed


def find(written: str, workspace: Workspace) -> Path:
    if (path := workspace.resolve(written)).is_file():
        # By the name that was given, since a link in the project's folder is the project's wherever it leads.
        given = workspace.directory / written
        return given if _is_projects(given, workspace) else path
    if found := (named := _named(workspace)).get(written.lower()):
        return found[1]
    advice = suggestion(written, [*named]) or f" These have a name: {', '.join([*named][:20])}."
    raise NotFoundError(f"There is no file {path}, and no workflow of that name.{advice}")


def text_of(path: Path, workspace: Workspace) -> str:
    if _is_projects(path, workspace) and not workspace.is_trusted:
        raise UserError(f"{path.name} cannot be run yet. {_UNTRUSTED}")
    return definition.text_of(path)


def _is_projects(path: Path, workspace: Workspace) -> bool:
    folder = workspace.project / ".mendcode"
    return path.is_relative_to(folder) or real(path).is_relative_to(real(folder))


def _named(workspace: Workspace) -> dict[str, tuple[Source, Path]]:
    named: dict[str, tuple[Source, Path]] = {}
    for source, folder in _folders(workspace):
        for path in sorted(folder.glob("[!.]*")):
            if path.suffix.lower() in _SUFFIXES and path.stem not in ("jsconfig", "tsconfig") and path.is_file():
                named.setdefault(path.stem.lower(), (source, path))
    return named


def _folders(workspace: Workspace) -> Iterator[tuple[Source, Path]]:
    """The earlier one's name wins, but an untrusted project hides none of the others."""
    project: list[tuple[Source, Path]] = [("project", workspace.project / ".mendcode" / "workflows")]
    project *= not workspace.settings["safeMode"]
    yield from project * workspace.is_trusted
    yield from (("package", folder) for folder in workspace.packaged("workflows"))
    yield "user", workspace.data / "workflows"
    yield "example", Path(__file__).with_name("examples")
    yield from project * (not workspace.is_trusted)
