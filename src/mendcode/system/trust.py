"""Which projects the user trusts. The record is outside them, and lapses when what a project brings changes."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from mendcode.system.errors import UserError, explain
from mendcode.system.files import read_limited, replace_file
from mendcode.system.paths import main_checkout, spellings
from mendcode.system.text import byte_size

State = Literal["trusted", "untrusted", "changed"]
MAX_FILES = 2000
MAX_BYTES = 16 << 20
_BROUGHT = ("mendcode.json", "mendcode.jsonc", ".mendcode")
_FOLDER = "trusted"
_LITTER = (".DS_Store", "node_modules")  # what is installed there follows from the files beside it


class Brings(NamedTuple):
    """Paths from a project's root, as features declare them."""

    more: tuple[str, ...] = ()
    inert: tuple[str, ...] = ()  # folders in `.mendcode` from which nothing runs


NOTHING_MORE = Brings()


def brought_files(project: Path, brings: Brings) -> list[Path]:
    """The project's settings, everything in its `.mendcode` and what features read, through links too."""
    found: list[Path] = []
    waiting, seen = [path for name in (*_BROUGHT, *brings.more) for path in spellings(project, name)], 0
    inert = {project / name for name in brings.inert}
    while waiting:
        if (path := waiting.pop()).is_dir():
            waiting += [path / name for name in os.listdir(path) if name not in _LITTER and path not in inert]
        elif path.is_file():
            found.append(path)
        if (seen := seen + 1) + len(waiting) > MAX_FILES:
            raise UserError(f"{project} brings over {MAX_FILES:,} files for agents, which is too many to check.")
    included = (each for path in found if path.parent == project for each in _included(path))
    return sorted({*found, *itertools.islice(included, MAX_FILES)})


def _included(settings: Path) -> Iterator[Path]:
    """The project's files that a settings file takes in with `{file:PATH}`."""
    with contextlib.suppress(OSError, UserError, ValueError):
        for name in dict.fromkeys(re.findall(rb"\{file:([^{}\n\0]{1,1000})\}", read_limited(settings, MAX_BYTES))):
            path = Path(os.path.normpath(settings.parent / os.fsdecode(name).strip()))
            if path.is_relative_to(settings.parent) and os.path.isfile(path):
                yield path


def digests(project: Path, brings: Brings) -> dict[Path, str]:
    """Of each brought file's name and content."""
    found, room = {}, MAX_BYTES
    try:
        for path in brought_files(project, brings):
            if (room := room - path.stat().st_size) < 0:
                raise UserError(f"{project} brings over {byte_size(MAX_BYTES)} for agents, which is too much to check.")
            found[path] = _digest(project, path, read_limited(path, MAX_BYTES))
    except OSError as error:
        raise UserError(f"Cannot check what the project brings. {explain(error)}") from None
    return found


def _digest(project: Path, path: Path, content: bytes) -> str:
    return _hash(os.fsencode(path.relative_to(project)) + b"\0" + content)


def covers(data: Path, project: Path, contents: Mapping[Path, bytes]) -> bool:
    """Whether the user trusted these very bytes. A file may have changed since `state_of` read it."""
    wanted = {_digest(project, path, content) for path, content in contents.items()}
    for each in (project, main_checkout(project)):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            if wanted.issubset(_trusted(_record(data, each))):
                return True
    return False


def fingerprint(files: Mapping[Path, str]) -> str:
    return _hash("".join(files.values()).encode())


def changed_files(data: Path, project: Path, files: Mapping[Path, str]) -> list[Path]:
    """Those that are new or differ since the project was trusted."""
    for each in (project, main_checkout(project)):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            trusted = set(_trusted(_record(data, each)))
            return [path for path, digest in files.items() if digest not in trusted]
    return []


def state_of(data: Path, project: Path, brings: Brings) -> State:
    """A linked worktree is also trusted with its main checkout, unless it brings other settings than were trusted."""
    if not (data / _FOLDER).is_dir():
        return "untrusted"
    main = main_checkout(project)
    if not (records := [path for each in {project, main} if (path := _record(data, each)).is_file()]):
        return "untrusted"
    try:
        if list(digests(project, brings).values()) in [_trusted(path) for path in records]:
            return "trusted"
        return state_of(data, main, brings) if main != project and not brought_files(project, brings) else "changed"
    except (UserError, OSError, ValueError, LookupError, TypeError):
        return "changed"


def grant(data: Path, project: Path, files: Mapping[Path, str]) -> None:
    replace_file(_record(data, project), json.dumps({"files": list(files.values())}).encode(), 0o600)


def revoke(data: Path, project: Path) -> None:
    for each in (project, main_checkout(project)):
        _record(data, each).unlink(missing_ok=True)


def _trusted(record: Path) -> list[str]:
    return list(json.loads(record.read_bytes())["files"])


def _record(data: Path, project: Path) -> Path:
    """Named by a hash, so that the data directory does not list the user's projects in plain text."""
    return data / _FOLDER / _hash(os.fsencode(project))[:32]


def _hash(data: bytes) -> str:
    import hashlib  # a terminal's start does without it until some project is trusted

    return hashlib.sha256(data).hexdigest()
