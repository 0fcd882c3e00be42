"""Reading and replacing files without losing anything about them."""

import contextlib
import errno
import os
import stat
from pathlib import Path
from typing import BinaryIO

from mendcode.system.errors import UserError
from mendcode.system.paths import real
from mendcode.system.text import byte_size


def open_regular(path: Path) -> BinaryIO:
    """Open for reading. A FIFO or device is refused unopened, since opening one can block or act."""
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        raise UserError(f"{path} is {'a directory' if stat.S_ISDIR(mode) else 'not a regular file'}.")
    return path.open("rb")


def read_limited(path: Path, limit: int) -> bytes:
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > limit or len(data := file.read(limit + 1)) > limit:
            raise UserError(f"{path} is larger than the limit of {byte_size(limit)}.")
    return data


def create_private(path: str | Path, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags | os.O_CREAT, 0o600)


def replace_file(path: Path, data: bytes, new_mode: int = 0o666) -> None:
    """Write the whole file or nothing, keeping its mode, owner and links."""
    target = real(path)
    try:
        old = target.stat()
    except FileNotFoundError:
        target.parent.mkdir(parents=True, exist_ok=True)
        _write_and_rename(target, data, new_mode, None)
        return
    # A rename would go around the file's own write protection.
    if not old.st_mode & 0o222 or not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(target))
    if old.st_nlink > 1 or not os.access(target.parent, os.W_OK):
        _write_in_place(target, data, old.st_size)
    else:
        _write_and_rename(target, data, 0o600, old)


def _write_and_rename(target: Path, data: bytes, mode: int, old: os.stat_result | None) -> None:
    temporary = target.with_name(f".mendcode-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            if old:
                with contextlib.suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(target)) from None


def _write_in_place(target: Path, data: bytes, old_size: int) -> None:
    # Grow the file first, so that a full disk fails before any old byte is gone.
    try:
        with target.open("ab") as file:
            file.write(data[old_size:])
    except OSError:
        os.truncate(target, old_size)
        raise
    with target.open("r+b") as file:
        file.write(data)
        file.truncate()
