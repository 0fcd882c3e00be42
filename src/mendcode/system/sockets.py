"""The daemon's local endpoint: a Unix socket that only its owner can use."""

import os
import socket
import stat
import struct
import sys
from pathlib import Path

from mendcode.system.errors import UserError, explain
from mendcode.system.paths import on_shared_file_system

_MAX_PATH_BYTES = 100  # sun_path holds 104 bytes on macOS and 108 on Linux


def endpoint_for(data: Path) -> str:
    """Beside the data when a socket can live there, else under a short name in a private directory."""
    path = data / "daemon.sock"
    if len(os.fsencode(path)) <= _MAX_PATH_BYTES and not on_shared_file_system(data):
        return str(path)
    import hashlib

    # Not TMPDIR, which may itself be too long.
    folder = private_directory(Path(f"/tmp/mendcode-{os.getuid()}"))
    return str(folder / f"{hashlib.sha256(os.fsencode(data)).hexdigest()[:20]}.sock")


def private_directory(folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise UserError(f"{folder} must be a directory of yours with mode 0700. Remove it, or pass --socket.")
    return folder


def listen(path: str) -> socket.socket:
    """Only the holder of the directory's lock may call this, since it clears away a dead socket."""
    if Path(path).is_socket():
        if live := connect(path):
            live.close()
            raise UserError(f"Another program is listening on {path}. Pass a different --socket.")
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(path)
        os.chmod(path, 0o600)  # before listen(), so that nobody connects in between
        listener.listen(128)
    except OSError as error:
        listener.close()
        raise UserError(f"Cannot listen on {path}: {explain(error)}. Pass a different --socket.") from None
    return listener


def connect(path: str) -> socket.socket | None:
    """None when nothing listens there."""
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(2)
    try:
        client.connect(path)
    except OSError:
        client.close()
        return None
    if not is_same_user(client):  # clients send their environment, keys included
        client.close()
        raise UserError(f"The daemon at {path} belongs to another user. Use your own data directory with --dir.")
    return client


def is_same_user(connection: socket.socket) -> bool:
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)  # pid, uid, gid
    else:
        credentials = connection.getsockopt(0, socket.LOCAL_PEERCRED, 76)  # version, uid, groups
    return bool(struct.unpack_from("II", credentials)[1] == os.getuid())
