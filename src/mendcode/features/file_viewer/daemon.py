"""These methods serve the user's own screen. Nothing that they read reaches a model, so no rule or mask applies."""

import contextlib
import os
import re
from pathlib import Path
from typing import Annotated, NotRequired

from anyio.to_thread import run_sync
from pydantic import Field

from mendcode.api.daemon import Place, PlaceMethod, Registry, UserError, Workspace
from mendcode.features.file_viewer import reading
from mendcode.features.file_viewer.contract import Content, Located
from mendcode.protocol import methods
from mendcode.system.checkout import list_files
from mendcode.system.git import spelled, unspelled

MAX_LISTED = 100_000
_MAX_MATCHES = 200
_LIKE_A_FILE = re.compile(r"\S*[./][^\W\d]\w*")


class Locate(methods.Place):
    names: Annotated[list[str], Field(max_length=200)]  # the likeliest first
    isGuess: NotRequired[bool]  # they come from running text, where a word that names a folder is only a word


class Read(methods.Place):
    path: str
    first: NotRequired[Annotated[int, Field(ge=1)]]
    unless: NotRequired[str]  # the `stamp` that the caller has


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("viewer.locate", Locate, _locate))
    registry.method(PlaceMethod("viewer.read", Read, _read))
    registry.method(PlaceMethod("viewer.files", methods.Place, _files))


async def _locate(place: Place, params: Locate) -> Located | None:
    workspace, names = place.workspace, params["names"]

    def look() -> Located | None:
        is_guess = params.get("isGuess", False)
        found = _existing(workspace, names, is_guess) or _by_ending(workspace, names, is_guess)
        if not found:
            return None
        paths, shown = [each.as_posix() for each in found[1]], map(workspace.shown, found[1])
        return {"index": found[0], "paths": [*map(spelled, paths)], "names": [*map(spelled, shown)]}

    return await run_sync(look)


async def _read(place: Place, params: Read) -> Content | None:
    def read() -> Content | None:
        path = place.workspace.resolve(unspelled(params["path"]))
        stamp = reading.stamp_of(path, place.workspace)
        if stamp == params.get("unless"):
            return None
        return reading.content(path, stamp, params.get("first", 1), place.workspace)

    return await run_sync(read)


async def _files(place: Place, _params: methods.Place) -> list[str]:
    """Relative, with those nearest the top first."""

    def listed() -> list[str]:
        names = set(list_files(place.workspace.directory, place.workspace.environment))
        ordered = sorted(names, key=lambda name: (name.startswith("."), name.count("/"), name.lower()))
        return [*map(spelled, ordered[:MAX_LISTED])]

    return await run_sync(listed)


def _existing(workspace: Workspace, names: list[str], is_guess: bool) -> tuple[int, list[Path]] | None:
    for index, name in enumerate(names):
        in_diff = name[2:] if name.startswith(("a/", "b/")) else name
        from_top = [os.path.join(workspace.project, each) for each in (name, in_diff)]
        for spelling in dict.fromkeys([name, from_top[0], in_diff, from_top[1], unspelled(name)]):
            with contextlib.suppress(UserError, OSError, ValueError):
                path = workspace.resolve(spelling)
                if path.exists() and not (is_guess and path.is_dir() and "/" not in name):
                    return index, [path]
    return None


def _by_ending(workspace: Workspace, names: list[str], is_guess: bool) -> tuple[int, list[Path]] | None:
    """People and models leave out the folders, and a command may have run in one."""
    likely = {index: name for index, name in enumerate(names) if not is_guess or _LIKE_A_FILE.fullmatch(name)}
    endings = {index: "/" + name.removeprefix("./") for index, name in likely.items()}
    if not endings:  # listing a large project for every word that is clicked would be slow
        return None
    any_ending = tuple(ending.lower() for ending in endings.values())
    files = (f"/{each}" for each in list_files(workspace.project, workspace.environment))
    fitting = sorted({each for each in files if each.lower().endswith(any_ending)})
    for index, ending in endings.items():
        found = [each for each in fitting if each.lower().endswith(ending.lower())][:_MAX_MATCHES]
        if paths := [path for each in found if os.path.exists(path := workspace.project / each[1:])]:
            return index, paths
    return None
