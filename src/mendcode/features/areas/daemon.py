from collections.abc import Iterator
from pathlib import Path

from mendcode.api.daemon import Finding, Place, Registry
from mendcode.system.areas import PERSONAL, expanded, outside_worktrees, written_folders
from mendcode.system.config_file import line_of


def register(registry: Registry) -> None:
    registry.check(_check)


def _check(place: Place) -> Iterator[Finding]:
    workspace = place.workspace
    if areas := workspace.settings["areas"]:
        yield Finding("area", "ok", f"this folder is in {workspace.area}")
    owners: dict[Path, str] = {}
    for name, area in areas.items():
        problems = ["has no `folders`"] * (not written_folders(area))
        if name == PERSONAL and set(area) - {"folders"}:
            problems.append("takes only `folders`; its other settings go at the top of the file")
        for written in written_folders(area):
            folder = expanded(written, workspace.environment.get("HOME"))
            if (owner := owners.setdefault(folder, name)) != name:
                problems.append(f"names {written}, which {owner} has already")
            elif not folder.is_dir():
                problems.append(f"names {written}, which is not a folder")
            elif (main := outside_worktrees(folder)) != folder:
                problems.append(f"names {written}, a worktree, which counts as {main}; name that instead")
        for problem in problems:
            file = workspace.settings_files[0]
            yield Finding("area", "warning", f"{file}:{line_of(file, ['areas', name])}: {name} {problem}.")
