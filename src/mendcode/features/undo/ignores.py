"""Which names a project ignores. No git command runs, so it works in any folder and costs a step nothing."""

import functools
import os
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mendcode.system.errors import UserError
from mendcode.system.files import read_limited

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_WITHOUT_GIT = b"node_modules/\n__pycache__/\n.venv/\n"


class Rules(NamedTuple):
    sources: tuple[tuple[bytes, bytes], ...] = ()  # each folder, with the text of an ignore file for it
    mark: int = 0  # differs when the rules do

    def plus(self, folder: bytes, text: bytes) -> "Rules":
        return Rules((*self.sources, (folder, text)), zlib.crc32(folder + text, self.mark)) if text else self

    def ignore(self, path: bytes, is_folder: bool) -> bool:
        for folder, text in reversed(self.sources):
            if text is _WITHOUT_GIT:  # importing pathspec takes longer than a small project's whole snapshot
                return is_folder and os.path.basename(path) + b"/" in text.split()
            relative = os.fsdecode(path[len(folder) :]).replace(os.sep, "/").lstrip("/") + "/" * is_folder
            if (verdict := _compiled(text).check_file(relative).include) is not None:
                return verdict
        return False


class Ignores:
    """The rules as they are during one scan."""

    def __init__(self, root: bytes, environment: Mapping[str, str]) -> None:
        self._root = root
        configuration = environment.get("XDG_CONFIG_HOME") or f"{environment.get('HOME', '')}/.config"
        self._users_file = os.fsencode(f"{configuration}/git/ignore")
        self._rules: dict[bytes, Rules] = {}

    def rules(self, folder: bytes, names: Collection[bytes] | None = None) -> Rules:
        """The folder's `names` save looking for files that it does not have."""
        if folder not in self._rules:
            if os.path.lexists(folder + b"/.git") if names is None else b".git" in names:
                rules = (
                    Rules().plus(folder, _text(self._users_file)).plus(folder, _text(folder + b"/.git/info/exclude"))
                )
            elif folder == self._root:
                rules = Rules().plus(folder, _WITHOUT_GIT)
            else:
                rules = self.rules(os.path.dirname(folder))
            has_own = names is None or b".gitignore" in names
            self._rules[folder] = rules.plus(folder, _text(folder + b"/.gitignore")) if has_own else rules
        return self._rules[folder]


def _text(path: bytes) -> bytes:
    try:
        lines = read_limited(Path(os.fsdecode(path)), 1 << 20).removeprefix(b"\xef\xbb\xbf").splitlines()
    except (OSError, UserError):
        return b""
    return b"\n".join(line for line in lines if line and not line.startswith(b"#"))


@functools.lru_cache(64)
def _compiled(text: bytes) -> "GitIgnoreSpec":
    from mendcode.system.ignores import compiled

    return compiled(os.fsdecode(text).split("\n"))
