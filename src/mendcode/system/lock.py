"""The lock on a data directory. Holding it is what makes a process the daemon; the kernel frees it on any exit."""

import contextlib
import fcntl
import json
import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mendcode.system.errors import UserError
from mendcode.system.files import create_private
from mendcode.system.paths import on_shared_file_system


class Holder(NamedTuple):
    pid: int
    host: str
    socket: str

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()


class DirectoryLock:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        descriptor = create_private(self.path, os.O_RDWR)
        if not _try_lock(descriptor, fcntl.LOCK_EX):
            os.close(descriptor)
            return False
        # Locks do not always cross hosts, so there another host's note counts even when the lock was free.
        if (holder := self.holder()) and not holder.is_local and on_shared_file_system(self.path):
            os.close(descriptor)
            raise UserError(
                f"{self.path.parent} is in use by process {holder.pid} on {holder.host}. Stop the daemon there, "
                f"or use another directory with --dir. If nothing runs there any more, delete {self.path}."
            )
        self._descriptor = descriptor
        self.announce("")
        return True

    def announce(self, socket_path: str) -> None:
        """Leave a note of who holds the lock and where it listens."""
        self._write(json.dumps(Holder(os.getpid(), socket.gethostname(), socket_path)._asdict()).encode())

    def _write(self, note: bytes) -> None:
        # Never emptied, so that it keeps its block for when the disk is full. Even then, reading sessions must work.
        assert self._descriptor is not None
        with contextlib.suppress(OSError):
            os.pwrite(self._descriptor, note, 0)
            os.ftruncate(self._descriptor, len(note))

    def release(self) -> None:
        if self._descriptor is not None:
            self._write(b"{}")
            os.close(self._descriptor)
            self._descriptor = None

    def is_held(self) -> bool:
        try:
            with self.path.open("rb") as file:
                return not _try_lock(file.fileno(), fcntl.LOCK_SH)
        except (FileNotFoundError, NotADirectoryError):
            return False

    def holder(self) -> Holder | None:
        """The last holder's note. It outlives a crash, so it means nothing unless the lock is held."""
        try:
            return Holder(**json.loads(self.path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait for a short-lived lock, for one read-change-write of a shared file."""
    with open(path, "ab", opener=create_private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
