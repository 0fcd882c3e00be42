"""When a file was made, which unlike its other times no command can set and a move does not change."""

import ctypes
import os
import struct
import sys

_WORKING_DIRECTORY, _NO_FOLLOW, _BIRTH = -100, 0x100, 0x800
_STATX = struct.Struct("I76xqI164x")  # the same on every architecture


def born_at(path: bytes) -> float | None:
    """In seconds. None where the system does not keep it."""
    if sys.platform != "linux":
        return getattr(os.lstat(path), "st_birthtime", None)
    statx, buffer = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX.size)
    if not statx or statx(_WORKING_DIRECTORY, path, _NO_FOLLOW, _BIRTH, buffer):
        return None
    known, seconds, nanoseconds = _STATX.unpack(buffer.raw)
    return seconds + nanoseconds / 1e9 if known & _BIRTH and seconds else None
