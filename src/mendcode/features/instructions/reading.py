"""Instruction files as the model gets them: with what they include, and with no text twice."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.instructions.contract import PLACES
from mendcode.features.instructions.includes import lines_of, target
from mendcode.system.errors import explain
from mendcode.system.files import open_regular
from mendcode.system.paths import find_file, real
from mendcode.system.secret_files import is_secret_file, is_secret_name
from mendcode.system.text import byte_size, one_line

MAX_BYTES = 60 << 10  # of one file, with all that it includes
MAX_DEPTH = 5
MAX_INCLUDES = 100
_GOES_ON = "[The file goes on.]"


class Unusable(Exception):
    """Its text completes "… is ignored, because"."""


def files_in(folder: Path) -> list[Path]:
    return [path for below, names in PLACES if (path := find_file(folder / below, *names))]


class Reading:
    """Of several files in order, each of which leaves out what an earlier one gave."""

    def __init__(self, workspace: Workspace, may_read: Callable[[Path], bool]) -> None:
        self._workspace, self._may_read = workspace, may_read
        self.given: set[Path] = set()
        self._room = self._includes_left = 0
        self.problems: list[str] = []

    def text(self, path: Path, *, is_own: bool = False) -> str:
        """The user's own file may lead anywhere; a project's may not."""
        self._room, self._includes_left = MAX_BYTES, MAX_INCLUDES
        if not self._may_read(real(path)):
            return ""
        try:
            text = self._expanded(path, (), is_own)
        except Unusable as reason:
            self.problems.append(f"{path} is ignored, because {reason}.")
            return ""
        return text if self._room >= 0 else f"{text}\n{_GOES_ON}"

    def _expanded(self, path: Path, above: Sequence[Path], is_own: bool) -> str:
        self._check_place(path, is_own)
        if (file := real(path)) in above:
            raise Unusable("it includes itself")
        if file in self.given:
            return ""
        if len(above) > MAX_DEPTH:
            raise Unusable(f"includes go at most {MAX_DEPTH} files deep")
        text, parts = read_instructions(file), list[str]()
        self.given.add(file)
        for number, (line, name) in enumerate(lines_of(text), 1):
            if name and "instruction_includes" in self._workspace.features:
                included = self._included(name, path, number, (*above, file), is_own)
                if included is not None:
                    parts.append(included)
                    if self._room < 0:
                        break
                    continue
            data = line.encode()
            parts.append(data[: self._room].decode(errors="ignore"))
            if len(data) > self._room:
                whole = f"{above[0]}, with what it includes," if above else path
                problem = f"Only the first {byte_size(MAX_BYTES)} of {whole} are used. Shorten it."
                self.problems.append(f"{path}:{number}: {problem}")
                self._room = -1
                break
            self._room = max(self._room - len(data) - 1, 0)
        return "\n".join(parts).strip()

    def _included(self, name: str, holder: Path, line: int, above: Sequence[Path], is_own: bool) -> str | None:
        """None leaves the line as it is."""
        workspace = self._workspace
        if self._includes_left < 0 or not (path := target(name, holder, workspace.environment.get("HOME"))):
            return None
        self._includes_left -= 1
        # What the user takes from a repository is still the repository's.
        is_projects = Path(os.path.normpath(path)).is_relative_to(workspace.project)
        is_own = is_own and (not is_projects or workspace.data.is_relative_to(workspace.project))
        try:
            if self._includes_left < 0:
                raise Unusable(f"one file takes at most {MAX_INCLUDES} includes")
            self._check_place(path, is_own)
            if not self._may_read(real(path)):
                raise Unusable("a permission rule keeps it from being read")
            return self._expanded(path, above, is_own)
        except Unusable as reason:
            self.problems.append(f"{holder}:{line}: @{one_line(name, 200)} is not included, because {reason}.")
            return None

    def _check_place(self, path: Path, is_own: bool) -> None:
        project, data, file = self._workspace.project, self._workspace.data, real(path)
        if not is_own and not file.is_relative_to(project):
            raise Unusable("it leads to a file outside the project")
        is_ours = not is_own and file.is_relative_to(data) and not project.is_relative_to(data)
        is_gits = not is_own and ".git" in map(str.lower, file.relative_to(project).parts)  # a remote may hold a token
        if is_ours or is_gits or is_secret_file(file) or is_secret_name(path.name):
            raise Unusable("it may hold secrets")


def read_instructions(path: Path) -> str:
    try:
        with open_regular(path) as file:
            data = file.read(2 * MAX_BYTES + 8)  # enough to fill the room, even with a BOM and CRLF
    except FileNotFoundError:
        raise Unusable("there is no such file") from None
    except (OSError, UserError) as error:
        said = explain(error) if isinstance(error, OSError) else str(error)
        raise Unusable(f"it cannot be read ({said.rstrip('.')})") from None
    if b"\0" in data:
        raise Unusable("it is not UTF-8 text. Save it as UTF-8")
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n").rstrip()
