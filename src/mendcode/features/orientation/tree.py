"""Two levels of a folder, in a given number of bytes."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mendcode.api.daemon import Context
from mendcode.features.orientation.ignores import Ignores, Rule, rules_in
from mendcode.features.orientation.reading import MAX_ENTRIES, entries
from mendcode.features.orientation.spelling import size, spelled
from mendcode.system.paths import is_link, real

_DEPENDENCIES = {"node_modules", "bower_components", "__pycache__", "venv", "site-packages", "vendor", "Pods"}
_MOST_OPENED = 12
_MOST_AT_THE_TOP = 40
_MOST_IN_A_FOLDER = 12
_MOST_EXAMINED = 60  # of one folder's names, so that rules which hide them all cost little
_LONGEST_CHAIN = 4
_MORE = " …"


@dataclass
class _Listing:
    names: list[str] = field(default_factory=list)  # folders first, each ending with a slash
    has_more: bool = False
    rules: list[Rule] = field(default_factory=list)


def tree(context: Context, room: int) -> list[str]:
    """A line for each folder that was opened, then one for the rest. `room` includes a line feed for each."""
    workspace = context.workspace
    directory = workspace.directory
    above = [folder for folder in reversed(directory.parents) if folder.is_relative_to(workspace.project)]
    top = _list(context, directory, [rule for each in above for rule in rules_in(context, each)], _MOST_AT_THE_TOP)
    # What is in the home folder's folders is no project's, and on macOS merely listing them asks the user.
    is_home = real(workspace.environment.get("HOME") or "/").is_relative_to(directory)
    room -= size(_MORE) + 1
    shown: list[str] = []
    for name in top.names:
        if (cost := size(spelled(name)) + 1) <= room:
            shown.append(name)
            room -= cost
    opened: dict[str, _Listing] = {}
    for name in [name for name in shown if name.endswith("/") and not is_home][:_MOST_OPENED]:
        path, listing = _descend(context, name, top.rules)
        if listing.names and (cost := size(spelled(path) + ":" + _MORE) - size(spelled(name))) <= room:
            opened[path] = listing
            shown.remove(name)
            room -= cost
    rest = " ".join(map(spelled, shown)) + _MORE * (top.has_more or len(shown) + len(opened) < len(top.names))
    return [*_shared_out(opened, room), *filter(None, [rest.lstrip()])]


def _shared_out(opened: dict[str, _Listing], room: int) -> Iterator[str]:
    """The folders take turns, so that the first does not use up the room."""
    shown: dict[str, list[str]] = {path: [] for path in opened}
    for names in itertools.zip_longest(*(listing.names for listing in opened.values())):
        for path, name in zip(opened, names, strict=True):
            if name and (cost := size(spelled(name)) + 1) <= room:
                shown[path].append(f" {spelled(name)}")
                room -= cost
    for path, listing in opened.items():
        has_more = listing.has_more or len(shown[path]) < len(listing.names)
        yield f"{spelled(path)}:{''.join(shown[path])}{_MORE * has_more}"


def _descend(context: Context, path: str, rules: list[Rule]) -> tuple[str, _Listing]:
    """Through folders that hold just one other, such as `src/package/`."""
    directory = context.workspace.directory
    listing = _list(context, directory / path, rules, _MOST_IN_A_FOLDER)
    for _ in range(_LONGEST_CHAIN):
        if listing.has_more or len(listing.names) != 1 or not listing.names[0].endswith("/"):
            break
        inner = _list(context, directory / path / listing.names[0], listing.rules, _MOST_IN_A_FOLDER)
        if not inner.names:
            break
        path, listing = path + listing.names[0], inner
    return path, listing


def _list(context: Context, folder: Path, inherited: list[Rule], most: int) -> _Listing:
    found = entries(folder)
    listing = _Listing(has_more=len(found) == MAX_ENTRIES, rules=inherited + rules_in(context, folder))
    ignores = Ignores(listing.rules, folder, [entry.name for entry in found])
    visible = [entry for entry in found if entry.name[0] != "." and entry.name not in _DEPENDENCIES]
    for number, (is_file, name) in enumerate(sorted((not _is_folder(entry), entry.name) for entry in visible)):
        if len(listing.names) == most or number == _MOST_EXAMINED:
            listing.has_more = True
            break
        path = folder / name
        is_environment = not is_file and os.path.exists(path / "pyvenv.cfg")
        if not (is_environment or ignores.covers(name, not is_file)) and context.may_read(path):
            listing.names.append(name + "/" * (not is_file))
    return listing


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """A link is not one, so that it is never followed."""
    try:
        return entry.is_dir(follow_symlinks=False) and not is_link(entry)
    except OSError:
        return False
