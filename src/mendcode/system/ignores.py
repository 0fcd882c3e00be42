"""What .gitignore and its like leave out, without running git."""

import contextlib
from pathlib import Path

from pathspec import GitIgnoreSpec

FILES = (".git/info/exclude", ".gitignore", ".ignore")
Ignores = list[tuple[Path, GitIgnoreSpec]]  # each with the folder that it is relative to, the outermost first


def ignores_in(folder: Path) -> Ignores:
    return [each for name in FILES for each in read_ignores(folder / name, folder)]


def read_ignores(file: Path, folder: Path) -> Ignores:
    with contextlib.suppress(OSError, ValueError):
        if file.is_file():
            return [(folder, GitIgnoreSpec.from_lines(file.read_text("utf-8-sig", "replace").split("\n")))]
    return []


def is_ignored(ignores: Ignores, path: Path, is_folder: bool) -> bool:
    for folder, spec in reversed(ignores):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False
