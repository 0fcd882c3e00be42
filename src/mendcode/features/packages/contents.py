"""A package's files in memory. What is previewed and what is installed are these same bytes."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mendcode.system.errors import UserError, explain
from mendcode.system.files import create_private, open_regular
from mendcode.system.paths import is_link, real
from mendcode.system.text import byte_size, exact

MANIFEST = "mendcode-package.toml"
MAX_FILES = 2000
MAX_BYTES = 32 << 20
MAX_ENTRIES = 5 * MAX_FILES  # with folders and hidden files
_MAX_PATH, _MAX_DEPTH = 200, 12
_CLUTTER = ("__pycache__", "__macosx", "thumbs.db")
_NOT_ON_WINDOWS = re.compile(
    r'(?is).*[<>:"|?*\\].*|.*[. ]|(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?'
)


class File(NamedTuple):
    data: bytes
    is_program: bool = False


Contents = Mapping[str, File]  # by paths with /


def is_left_out(part: str) -> bool:
    """Hidden files are where a repository's history and a `.env` are."""
    return part.startswith(".") or part.lower() in _CLUTTER


class Collector:
    """Takes a source's entries one by one, and refuses the whole at the first that could not be written safely."""

    def __init__(self, source: str) -> None:
        self._source, self._room, self._entries = source, MAX_BYTES, 0
        self._spellings: dict[str, str] = {}
        self._folders: set[str] = set()
        self.files: dict[str, File] = {}

    def refusal(self, name: str, why: str) -> UserError:
        return UserError(f"{self._source} is refused: {exact(name[:120])} {why}.")

    def place_for(self, name: str) -> str | None:
        """None for an entry that is no part of a package."""
        self._entries += 1
        if self._entries > MAX_ENTRIES:
            raise self.refusal("it", f"has over {MAX_ENTRIES:,} entries. Give the package's own folder")
        written = name.replace("\\", "/")  # as older Windows tools write it
        parts = [part for part in unicodedata.normalize("NFC", written).split("/") if part not in ("", ".")]
        if re.match(r"/|[A-Za-z]:", written) or ".." in parts:
            raise self.refusal(name, "leads outside the package's folder")
        if not parts or any(map(is_left_out, parts)):
            return None
        if len((path := "/".join(parts)).encode(errors="replace")) > _MAX_PATH or len(parts) > _MAX_DEPTH:
            raise self.refusal(name, f"is over {_MAX_PATH} bytes long or {_MAX_DEPTH} folders deep. Shorten it")
        if not path.isprintable() or any(map(_NOT_ON_WINDOWS.fullmatch, parts)):
            raise self.refusal(name, "is a name that not every system can store. Rename it")
        return path

    def spend(self, size: int) -> None:
        self._room -= max(size, 0)
        if self._room < 0:
            raise self.refusal("it", f"unpacks to over {byte_size(MAX_BYTES)}, which is the limit")

    def add(self, path: str, size: int, read: Callable[[int], bytes], *, is_program: bool = False) -> None:
        """The stated size is checked before a byte is unpacked, and no more than that is read."""
        if len(self.files) == MAX_FILES:
            raise self.refusal("it", f"has over {MAX_FILES:,} files, which is the limit")
        folders = [path[: slash.start()] for slash in re.finditer("/", path)]
        for each in (*folders, path):
            if (other := self._spellings.setdefault(each.casefold(), each)) != each:
                raise self.refusal(each, f"and {other} differ only in letter case. Rename one")
        if path in self.files or path in self._folders or any(folder in self.files for folder in folders):
            raise self.refusal(path, "clashes with another entry of the same name")
        self.spend(size)
        if len(data := read(max(size, 0) + 1)) != size:
            raise self.refusal(path, "is not of the size that was stated")
        self._folders.update(folders)
        self.files[path] = File(data, is_program)

    def not_a_file(self, name: str) -> UserError:
        return self.refusal(name, "is a link or a device. A package holds only plain files, so copy it in")


def from_folder(folder: Path, *, follows_links: bool = False, is_flat: bool = False) -> Contents:
    """Links are followed only among the user's own files, which may lead to their dotfiles."""
    collector = Collector(str(folder))
    try:
        for path, entry in _walk(folder, "", collector, follows_links, {real(folder)}):
            if is_flat and "/" in path:
                continue
            with open_regular(Path(entry.path)) as file:
                status = os.fstat(file.fileno())
                collector.add(path, status.st_size, file.read, is_program=bool(status.st_mode & stat.S_IXUSR))
    except OSError as error:
        raise UserError(f"{folder} cannot be read. {explain(error)}") from None
    return collector.files


def _walk(
    folder: Path, above: str, collector: Collector, follows_links: bool, within: set[Path]
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not (path := collector.place_for(above + entry.name)):
                continue
            if is_link(entry) and not follows_links:
                raise collector.not_a_file(path)
            if entry.is_file():
                yield path, entry
            elif not entry.is_dir():
                if not follows_links:
                    raise collector.not_a_file(path)
            elif (inner := real(entry.path)) not in within:
                yield from _walk(Path(entry.path), f"{path}/", collector, follows_links, within | {inner})


def unwrapped(contents: Contents) -> Contents:
    """Archives usually put everything in one folder."""
    while len(tops := {path.partition("/")[0] for path in contents}) == 1 and not tops & contents.keys():
        contents = {path.partition("/")[2]: file for path, file in contents.items()}
    return contents


def find(contents: Contents, *names: str) -> str | None:
    """The first of the paths that is there, in any letter case."""
    spellings = {path.lower(): path for path in contents}
    return next((spellings[name] for name in names if name in spellings), None)


def below(contents: Contents, folder: str) -> dict[str, File]:
    """By their paths from the folder."""
    return {
        path[len(folder) + 1 :]: file
        for path, file in sorted(contents.items())
        if path.lower().startswith(f"{folder}/")
    }


def hash_of(contents: Contents) -> str:
    """Of names and bytes. Windows has no mode for programs, and must come to the same hash."""
    digest = hashlib.sha256()
    for path, file in sorted(contents.items()):
        digest.update(f"{path}\0{len(file.data)}\0".encode() + file.data)
    return digest.hexdigest()


def write(contents: Contents, folder: Path) -> None:
    """The folder must not exist."""
    folder.mkdir(0o700)
    for path, file in contents.items():
        (target := folder / path).parent.mkdir(parents=True, exist_ok=True)
        with open(target, "xb", opener=create_private) as opened:
            opened.write(file.data)
        if file.is_program:
            target.chmod(0o700)
