"""A console's modes, which stand for a terminal's settings."""

import msvcrt
import sys
from ctypes import byref
from ctypes.wintypes import DWORD, HANDLE

assert sys.platform == "win32"

# ruff: noqa: E402
from mendcode.system.windows.win32 import POINTER, function

ECHO = 0x4
RAW_INPUT = 0x8 | 0x80 | 0x200  # resizes, no quick edit (which would take the mouse), and keys as escape sequences
ESCAPE_SEQUENCES = 0x1 | 0x4  # of the output

_get = function("GetConsoleMode", HANDLE, POINTER)
_set = function("SetConsoleMode", HANDLE, DWORD)


def mode_of(descriptor: int) -> int | None:
    """None unless it is a console."""
    try:
        _get(msvcrt.get_osfhandle(descriptor), byref(mode := DWORD()))
    except OSError:
        return None
    return mode.value


def set_mode(descriptor: int, mode: int) -> bool:
    try:
        _set(msvcrt.get_osfhandle(descriptor), mode)
    except OSError:
        return False
    return True


def allow_escape_sequences(descriptor: int) -> None:
    set_mode(descriptor, (mode_of(descriptor) or 0) | ESCAPE_SEQUENCES)
