"""What is at a path at one moment. Paths are bytes, since a name need not be valid in any encoding."""

import errno
import hashlib
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mendcode.system.files import EXACT_FILE
from mendcode.system.folder_stamps import STAMPED

# Kinds of version whose content is unknown. Such a path existed, so undo neither deletes nor replaces it.
UNCAPTURED = {
    "ignored": "ignored",
    "large": "larger than undo.maxFileBytes",
    "full": "no room within undo.maxStoreBytes",
    "special": "not a regular file",
    "unreadable": "unreadable",
    "git": "git's own data",
    "data": "mendcode's own data",
    "lost": "its old content is no longer in git",
}
SEPARATOR = os.sep.encode()
MOVED_IN = "moved here from a place that is not captured"


@dataclass(frozen=True, slots=True)
class Version:
    kind: str  # absent, file, folder, link, or one of UNCAPTURED
    mode: int = 0
    digest: bytes = b""  # of a file's content; a link's target; otherwise whatever shows a change
    inode: int = field(default=0, compare=False)
    is_linked: bool = field(default=False, compare=False)  # a file that has several names

    @property
    def is_captured(self) -> bool:
        return self.kind not in UNCAPTURED

    def packed(self) -> tuple[str, bytes]:
        return f"{self.kind} {self.mode} {self.inode} {self.is_linked:d}", self.digest

    @classmethod
    def unpacked(cls, shape: str, digest: bytes) -> "Version":
        kind, mode, inode, is_linked = shape.split()
        return cls(kind, int(mode), digest, int(inode), is_linked == "1")


ABSENT = Version("absent")


class Change(NamedTuple):
    path: bytes
    before: Version
    after: Version
    doubt: str = ""  # why somebody else may have made it


class Limits(NamedTuple):
    files: int
    file_bytes: int
    store_bytes: int

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Limits":
        return cls(*(settings["undo"][key] for key in ("maxFiles", "maxFileBytes", "maxStoreBytes")))


def digest_of(content: bytes) -> bytes:
    """The id that git would give it, so that equal ids prove that git holds these very bytes."""
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.digest()


def stamp_of(status: os.stat_result) -> int:
    return hash(STAMPED(status))


def uncaptured(kind: str, status: os.stat_result) -> Version:
    return Version(kind, 0, b"" if kind in ("git", "data") else b"%d" % stamp_of(status))


def read(path: bytes, status: os.stat_result, most_bytes: int) -> tuple[Version, bytes]:
    """With the content, if it is a file."""
    mode = stat.S_IMODE(status.st_mode)
    try:
        if stat.S_ISDIR(status.st_mode):
            return Version("folder", mode, b"", status.st_ino), b""
        if stat.S_ISLNK(status.st_mode):
            return Version("link", 0, os.readlink(path), status.st_ino), b""
        if not stat.S_ISREG(status.st_mode):
            return uncaptured("special", status), b""
        if status.st_size > most_bytes:
            return uncaptured("large", status), b""
        # It may have become a link or a FIFO since the status was taken.
        descriptor = os.open(path, os.O_RDONLY | EXACT_FILE)
        try:
            content = b""
            while len(content) <= most_bytes and (more := os.read(descriptor, max(status.st_size, 1 << 16))):
                content += more
        finally:
            os.close(descriptor)
    except FileNotFoundError:
        return ABSENT, b""
    except OSError:
        return uncaptured("unreadable", status), b""
    if len(content) > most_bytes:
        return uncaptured("large", status), b""
    return Version("file", mode, digest_of(content), status.st_ino, status.st_nlink > 1), content


def is_real_folder(path: bytes) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == path


def look(path: bytes, most_bytes: int) -> tuple[Version, bytes]:
    """What is there now. Whatever is reached through a link is somewhere else, so it counts as absent."""
    try:
        status = os.lstat(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return ABSENT, b""
        status = None
    if os.path.realpath(folder := os.path.dirname(path)) != folder:
        return ABSENT, b""
    if not status:
        return Version("unreadable"), b""
    if b".git" in path.lower().split(SEPARATOR):
        return Version("git", 0, b"%d" % stamp_of(status)), b""
    return read(path, status, most_bytes)
