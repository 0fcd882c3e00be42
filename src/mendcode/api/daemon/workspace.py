"""Where a turn runs, and the settings that hold there."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from mendcode.api.daemon.family import NO_BOUNDS, Bounds
from mendcode.system.errors import UserError
from mendcode.system.paths import find_program, located, real, spellings, with_home, without_project
from mendcode.system.trust import NOTHING_MORE, Brings


@dataclass(frozen=True, eq=False)
class Workspace:
    directory: Path
    project: Path  # the boundary for permissions: the enclosing git work tree, else the directory
    data: Path
    settings: Mapping[str, Any]
    features: frozenset[str]  # the ids that are on
    environment: Mapping[str, str] = field(repr=False)  # the client's, keys included
    umask: int  # the client's
    withheld: frozenset[str]  # the variables that hold providers' keys, which no child process gets
    own_settings: Mapping[str, Any]  # as they would be without the project's file
    base_settings: Mapping[str, Any]  # as they would be without the session's options and the flags
    settings_files: tuple[Path, ...]
    is_trusted: bool  # until it is, nothing that the project brings may run
    brings: Brings = NOTHING_MORE  # what trust covers besides the settings
    readable: tuple[Path, ...] = ()  # folders of the data directory that the model reads unasked
    area: str = "personal"
    packages: tuple[Path, ...] = ()  # the folders of those that are on; a later one wins
    set_aside: tuple[Path, ...] = ()  # those of them whose look and prompt have given way to a later one's
    bounds: Bounds = NO_BOUNDS
    origin: Path | None = None  # for a child in a worktree: its parent's checkout, whose settings and hooks hold
    advice: Mapping[str, str] = field(default_factory=dict)  # from the manifests of the features that are on

    def resolve(self, path: str) -> Path:
        """The real location of a path that the model wrote."""
        if "\0" in path:
            raise UserError("A path cannot contain a NUL character.")
        try:
            os.fsencode(path)
        except UnicodeEncodeError:
            raise UserError("A path cannot contain half of a character.") from None
        return located(with_home(path, self.environment.get("HOME")), self.directory)

    def packaged(self, name: str) -> list[Path]:
        """The file or folder of this name in each package that is on. The one that wins is first."""
        return [path for package in reversed(self.packages) for path in spellings(package, name)[:1]]

    def package_of(self, path: Path) -> Path | None:
        """The installed package, on or off, that a path is written as being in."""
        root = self.data / "packages"
        return next((folder for folder in path.parents if folder.parent == root), None)

    def program(self, name: str) -> str | None:
        """On the client's PATH, but never a file of the project's."""
        return find_program(name, self._without_project)

    @cached_property
    def _without_project(self) -> Mapping[str, str]:
        return without_project(self.environment, self.project)

    @cached_property
    def readable_places(self) -> list[Path]:
        """The real paths of `readable` and of the links near their top, which people aim at their dotfiles."""
        inside = (each for folder in self.readable for pattern in ("*", "*/*") for each in folder.glob(pattern))
        return [*map(real, self.readable), *(real(each) for each in inside if each.is_symlink())]

    def shown(self, path: Path) -> str:
        """The path as the model should write it."""
        return (path.relative_to(self.directory) if path.is_relative_to(self.directory) else path).as_posix()


class UserSettings(Protocol):
    """The user's own settings file, and the layers below and above it. A change is a value by its nested keys."""

    def checked(self, keys: Sequence[str], value: Any) -> Any:
        """The value as it would be read from a file. Raises `UserError` if it, or any name in it, is wrong."""

    def layers(self) -> list[dict[str, Any]]:
        """Each layer's `name`, `path` and `values`, as they are now. The user's is named `user`; later ones win."""

    def usual_keys(self) -> dict[str, list[str]]:
        """Each action and slash command, with the keys that it has unless `keys` gives it others."""

    def save(self, changes: Mapping[tuple[str, ...], Any]) -> None:
        """All or none, keeping the file's comments. None removes a value. Then call `reload_settings`."""

    def outrank_packages(self, keys: Sequence[str]) -> list[str]:
        """Have the packages that set this leave it to the user, until they are enabled again. Returns their names."""

    def hand_back(self, keys: Sequence[str], names: Collection[str]) -> None:
        """The reverse, for the packages of these names."""
