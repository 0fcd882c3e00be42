"""What .gitignore and its like leave out, without running git."""

import contextlib
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from mendcode.system.errors import UserError
from mendcode.system.files import read_limited

_MAX_BYTES = 1 << 20
_MAX_LINE, _MOST_STARS, _MOST_DEPTHS = 1000, 5, 4
_RUN = re.compile(r"(\\.)|\*+")
FILES = (".git/info/exclude", ".gitignore", ".ignore")
Ignores = list[tuple[Path, GitIgnoreSpec]]  # each with the folder that it is relative to, the outermost first

# Python would write about a pattern such as `[[a]` over the screen.
warnings.filterwarnings("ignore", category=FutureWarning, module="pathspec")


def ignores_in(folder: Path) -> Ignores:
    return [each for name in FILES for each in read_ignores(folder / name, folder)]


def read_ignores(file: Path, folder: Path) -> Ignores:
    with contextlib.suppress(OSError, UserError):
        return [(folder, compiled(read_limited(file, _MAX_BYTES).decode("utf-8-sig", "replace").splitlines()))]
    return []


def compiled(lines: Iterable[str]) -> GitIgnoreSpec:
    patterns: list[Any] = []
    for line in lines:
        sign = "!" * line.startswith("!")
        names = [_with_single_stars(name) for name in line.removeprefix(sign).split("/")]
        # Stars make a regular expression backtrack, and git skips a malformed pattern too.
        is_simple = names.count("**") <= _MOST_DEPTHS and all(name.count("*") <= _MOST_STARS for name in names)
        if is_simple and len(line) <= _MAX_LINE:
            line = sign + "/".join(names)
            with contextlib.suppress(ValueError, re.error):
                # To pathspec `logs/**` matches the folder too, and then a `!` could bring back nothing in it.
                patterns += GitIgnoreSpec.from_lines([re.sub(r"/\*\*\s*$", "/**/*", line)]).patterns
    return GitIgnoreSpec(patterns)


def _with_single_stars(name: str) -> str:
    """To git a run of stars is one, unless it is the whole name."""
    return "**" if re.fullmatch(r"\*{2,}+ *", name) else _RUN.sub(lambda run: run[1] or "*", name)


def is_ignored(ignores: Ignores, path: Path, is_folder: bool) -> bool:
    for folder, spec in reversed(ignores):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False
