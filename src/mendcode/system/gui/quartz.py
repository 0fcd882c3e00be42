"""The few functions of macOS's frameworks that the driver calls."""

import ctypes
import functools
import plistlib
from ctypes import c_bool, c_double, c_int32, c_int64, c_long, c_uint16, c_uint32, c_uint64, c_ulong, c_void_p
from typing import Any

# It links Core Graphics, Core Foundation and the accessibility API.
_FRAMEWORK = "/System/Library/Frameworks/ApplicationServices.framework/ApplicationServices"
_BINARY_PLIST = 200
_ON_SCREEN_WITHOUT_DESKTOP = 1 | 16


class CGPoint(ctypes.Structure):
    _fields_ = (("x", c_double), ("y", c_double))


class CGRect(ctypes.Structure):
    _fields_ = tuple((name, c_double) for name in ("x", "y", "width", "height"))


# The result, then the arguments.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "AXIsProcessTrusted": (ctypes.c_ubyte,),
    "CFDataGetBytePtr": (c_void_p, c_void_p),
    "CFDataGetLength": (c_long, c_void_p),
    "CFPropertyListCreateData": (c_void_p, c_void_p, c_void_p, c_long, c_ulong, c_void_p),
    "CFRelease": (None, c_void_p),
    "CGDisplayBounds": (CGRect, c_uint32),
    "CGEventCreate": (c_void_p, c_void_p),
    "CGEventCreateKeyboardEvent": (c_void_p, c_void_p, c_uint16, c_bool),
    "CGEventCreateMouseEvent": (c_void_p, c_void_p, c_uint32, CGPoint, c_uint32),
    "CGEventCreateScrollWheelEvent2": (c_void_p, c_void_p, c_uint32, c_uint32, c_int32, c_int32, c_int32),
    "CGEventGetLocation": (CGPoint, c_void_p),
    "CGEventKeyboardSetUnicodeString": (None, c_void_p, c_ulong, c_void_p),
    "CGEventPost": (None, c_uint32, c_void_p),
    "CGEventPostToPid": (None, c_int32, c_void_p),
    "CGEventSetFlags": (None, c_void_p, c_uint64),
    "CGEventSetIntegerValueField": (None, c_void_p, c_uint32, c_int64),
    "CGEventSourceButtonState": (c_bool, c_int32, c_uint32),
    "CGEventSourceKeyState": (c_bool, c_int32, c_uint16),
    "CGMainDisplayID": (c_uint32,),
    "CGPreflightScreenCaptureAccess": (c_bool,),
    "CGWindowListCopyWindowInfo": (c_void_p, c_uint32, c_uint32),
}


@functools.cache
def _framework() -> ctypes.CDLL:
    return ctypes.CDLL(_FRAMEWORK)


def call(name: str, *arguments: Any) -> Any:
    function = getattr(_framework(), name)
    function.restype, function.argtypes = _FUNCTIONS[name][0], _FUNCTIONS[name][1:]
    return function(*arguments)


def window_list() -> list[dict[str, Any]]:
    """From the front to the back. It is empty without a desktop session."""
    if not (array := call("CGWindowListCopyWindowInfo", _ON_SCREEN_WITHOUT_DESKTOP, 0)):
        return []
    data = call("CFPropertyListCreateData", None, array, _BINARY_PLIST, 0, None)
    encoded = ctypes.string_at(call("CFDataGetBytePtr", data), call("CFDataGetLength", data))
    call("CFRelease", data)
    call("CFRelease", array)
    return list(plistlib.loads(encoded))
