"""Reading and replacing files without losing anything about them."""

import contextlib
import errno
import os
import stat
import sys
import time
from pathlib import Path
from typing import BinaryIO

from mendcode.system.errors import UserError
from mendcode.system.paths import real
from mendcode.system.text import byte_size

if sys.platform == "win32":
    from mendcode.system.windows import access

    EXACT_FILE = os.O_BINARY
else:
    EXACT_FILE = os.O_NOFOLLOW | os.O_NONBLOCK  # for `os.open`: not through a link, nor waiting on a FIFO

# Closing any descriptor of a file drops every SQLite lock that the process has on it, and with them commits.
files_in_use: set[Path] = set()


def open_regular(path: Path) -> BinaryIO:
    """Open for reading. A FIFO or device is refused unopened, since opening one can block or act."""
    status = _regular(path)
    for other in tuple(files_in_use):
        with contextlib.suppress(OSError):
            if os.path.samestat(status, other.stat()):
                raise UserError(f"{path} is mendcode's open session database. Use `mendcode session export`.")
    return path.open("rb")


def _regular(path: Path) -> os.stat_result:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UserError(f"{path} is {'a directory' if stat.S_ISDIR(status.st_mode) else 'not a regular file'}.")
    return status


def current_umask() -> int:
    """Only while the process has one thread: reading the mask means setting it."""
    os.umask(mask := os.umask(0o077))
    return mask


def read_limited(path: Path, limit: int) -> bytes:
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > limit or len(data := file.read(limit + 1)) > limit:
            raise UserError(f"{path} is larger than the limit of {byte_size(limit)}.")
    return data


def create_private(path: str | bytes | Path, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    if sys.platform == "win32":
        return access.create_private(os.fsdecode(path), flags)
    return os.open(path, flags | os.O_CREAT, 0o600)


def is_private(descriptor: int) -> bool:
    """Whether the open file is the user's own, and closed to others."""
    if sys.platform == "win32":
        return access.is_private(descriptor)
    status = os.fstat(descriptor)
    return status.st_uid == os.getuid() and not status.st_mode & 0o077


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    if sys.platform == "win32" and path.is_dir():  # it cannot be opened, and NTFS journals names anyway
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: Path, data: bytes, new_mode: int, folder_mode: int = 0o700) -> None:
    """Write the whole file or nothing, keeping its mode, owner and links. The modes are for what is new, exactly."""
    target = real(path)
    try:
        old = _regular(target)
    except FileNotFoundError:
        missing = [folder for folder in target.parents if not folder.exists()]
        # Under a default ACL the directory decides, not a umask, unless the file is meant to be private.
        inherits = bool(new_mode & 0o077) and _has_default_acl(missing[-1].parent if missing else target.parent)
        for folder in reversed(missing):
            folder.mkdir(exist_ok=True)
            if not inherits:
                with contextlib.suppress(PermissionError):
                    folder.chmod(folder_mode | folder.stat().st_mode & stat.S_ISGID)
        _write_and_rename(target, data, None if inherits else new_mode, None)
        return
    # A rename would go around the file's own write protection.
    if not old.st_mode & 0o222 or not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(target))
    if old.st_nlink > 1 or not os.access(target.parent, os.W_OK):
        write_in_place(target, data)
    else:
        _write_and_rename(target, data, stat.S_IMODE(old.st_mode), old)


def _has_default_acl(folder: Path) -> bool:
    if sys.platform == "win32":
        return True
    try:
        return "system.posix_acl_default" in os.listxattr(folder)
    except (AttributeError, OSError):  # not Linux, or no attributes there
        return False


def _write_and_rename(target: Path, data: bytes, mode: int | None, old: os.stat_result | None) -> None:
    temporary = target.with_name(f".mendcode-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=None if mode is None else create_private) as file:
            file.write(data)
            file.flush()
            if old:
                os.fsync(file.fileno())
            if mode is not None:
                _hand_down(file, mode, old and (target, old))
        _rename(temporary, target)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(target)) from None


def write_successor(draft: bytes, path: bytes, data: bytes, mode: int) -> None:
    """Make the file `draft`, to be renamed to `path`. It belongs to whoever owns that, or else its folder."""
    is_new = not os.path.lexists(path)
    inherits = sys.platform == "win32" and is_new
    with open(draft, "xb", opener=None if inherits else create_private) as file:
        file.write(data)
        file.flush()
        model = os.path.dirname(path) if is_new else path
        _hand_down(file, mode, None if inherits else (Path(os.fsdecode(model)), os.lstat(model)))


def _hand_down(file: BinaryIO, mode: int, model: tuple[Path, os.stat_result] | None) -> None:
    if sys.platform == "win32":
        if model:
            access.copy_access(str(model[0]), os.fsdecode(file.name))
        os.chmod(file.name, mode)  # which only decides whether it is read-only
    else:
        if model:
            with contextlib.suppress(PermissionError):
                os.fchown(file.fileno(), model[1].st_uid, model[1].st_gid)
        with contextlib.suppress(PermissionError):  # some file systems have no modes
            os.fchmod(file.fileno(), mode)


def _rename(temporary: Path, target: Path) -> None:
    if sys.platform == "win32":  # it refuses while anybody has either file open, as a virus scanner briefly does
        for pause in (0.01, 0.05, 0.2):
            with contextlib.suppress(PermissionError):
                return os.replace(temporary, target)
            time.sleep(pause)
    return os.replace(temporary, target)


def write_in_place(target: Path | bytes, data: bytes) -> None:
    # Grow the file first, so that a full disk fails before any old byte is gone.
    old_size = os.lstat(target).st_size
    try:
        with open(os.open(target, os.O_WRONLY | os.O_APPEND | EXACT_FILE), "ab") as file:
            file.write(data[old_size:])
    except OSError as error:
        if os.lstat(target).st_size > old_size:
            os.truncate(target, old_size)
        raise OSError(error.errno, error.strerror, os.fsdecode(target)) from None
    with open(os.open(target, os.O_WRONLY | EXACT_FILE), "wb") as file:
        file.write(data)
        file.truncate()
