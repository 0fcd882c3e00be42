"""A connection to an X server, through libX11 and libXtst."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator, Sequence
from ctypes import byref, c_char_p, c_int, c_long, c_uint, c_ulong, c_void_p
from typing import Any

from mendcode.system.errors import UserError

_OUT = c_void_p  # any pointer
# The result, then the arguments after the display.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "XChangeKeyboardMapping": (c_int, c_int, c_int, _OUT, c_int),
    "XChangeProperty": (c_int, c_ulong, c_ulong, c_ulong, c_int, c_int, _OUT, c_int),
    "XDefaultRootWindow": (c_ulong,),
    "XDisplayKeycodes": (c_int, _OUT, _OUT),
    "XGetInputFocus": (c_int, _OUT, _OUT),
    "XGetWindowAttributes": (c_int, c_ulong, _OUT),
    "XGetWindowProperty": (c_int, c_ulong, c_ulong, c_long, c_long, c_int, c_ulong, *[_OUT] * 5),
    "XGrabKey": (c_int, c_int, c_uint, c_ulong, c_int, c_int, c_int),
    "XGrabKeyboard": (c_int, c_ulong, c_int, c_int, c_int, c_ulong),
    "XGrabServer": (c_int,),
    "XInternAtom": (c_ulong, c_char_p, c_int),
    "XQueryKeymap": (c_int, _OUT),
    "XQueryPointer": (c_int, c_ulong, *[_OUT] * 7),
    "XQueryTree": (c_int, c_ulong, *[_OUT] * 4),
    "XRaiseWindow": (c_int, c_ulong),
    "XSendEvent": (c_int, c_ulong, c_int, c_long, _OUT),
    "XSetInputFocus": (c_int, c_ulong, c_int, c_ulong),
    "XSync": (c_int, c_int),
    "XTranslateCoordinates": (c_int, c_ulong, c_ulong, c_int, c_int, *[_OUT] * 3),
    "XUngrabKey": (c_int, c_int, c_uint, c_ulong),
    "XUngrabKeyboard": (c_int, c_ulong),
    "XUngrabServer": (c_int,),
    "XkbLockModifiers": (c_int, c_uint, c_uint, c_uint),
    "XkbLookupKeySym": (c_int, ctypes.c_ubyte, c_uint, _OUT, _OUT),
    "XTestFakeButtonEvent": (c_int, c_uint, c_int, c_ulong),
    "XTestFakeKeyEvent": (c_int, c_uint, c_int, c_ulong),
    "XTestFakeMotionEvent": (c_int, c_int, c_int, c_int, c_ulong),
    "XTestQueryExtension": (c_int, *[_OUT] * 4),
}
_MAX_PROPERTY_WORDS = 4096
_CARDINAL = 6


class Attributes(ctypes.Structure):
    """XWindowAttributes."""

    _fields_ = (
        *((name, c_int) for name in ("x", "y", "width", "height", "border_width", "depth")),
        *(("visual", c_void_p), ("root", c_ulong)),
        *((name, c_int) for name in ("kind", "bit_gravity", "win_gravity", "backing_store")),
        *(("backing_planes", c_ulong), ("backing_pixel", c_ulong), ("save_under", c_int), ("colormap", c_ulong)),
        *(("map_installed", c_int), ("map_state", c_int)),
        *((name, c_long) for name in ("all_event_masks", "your_event_mask", "do_not_propagate_mask")),
        *(("override_redirect", c_int), ("screen", c_void_p)),
    )


class ClientMessage(ctypes.Structure):
    """XClientMessageEvent, padded to the size of an XEvent."""

    _fields_ = (
        *(("type", c_int), ("serial", c_ulong), ("send_event", c_int), ("display", c_void_p), ("window", c_ulong)),
        *(("message_type", c_ulong), ("format", c_int), ("data", c_long * 5), ("padding", c_long * 24)),
    )


class Connection:
    def __init__(self, display: str) -> None:
        try:
            self._x11, self._xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
        except OSError as error:
            raise UserError(
                f"Computer control needs libX11 and libXtst ({error}). On Debian and Ubuntu: sudo apt install libxtst6"
            ) from None
        self.address = f"unix/{display}"  # without the protocol, a missing socket would be tried over TCP
        self._x11.XOpenDisplay.restype = c_void_p
        self._display = c_void_p(self._x11.XOpenDisplay(self.address.encode()))
        if not self._display:
            raise UserError(
                f"The display {display} cannot be opened. Check that its X server runs, and that DISPLAY and "
                "XAUTHORITY are right where mendcode was started."
            )
        # Xlib's own handler exits, and any window may close between two requests.
        self.errors = 0
        self._handler = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(self._count_error)
        self._x11.XSetErrorHandler(self._handler)
        if not self.call("XTestQueryExtension", *(byref(c_int()) for _ in range(4))):
            raise UserError(f"The X server of {display} has its XTEST extension off. Start it with +extension XTEST.")
        self.root: int = self.call("XDefaultRootWindow")
        self.atom = functools.cache(lambda name: int(self.call("XInternAtom", name.encode(), False)))

    def _count_error(self, _display: int, _event: int) -> int:
        self.errors += 1
        return 0

    def call(self, name: str, *arguments: Any) -> Any:
        function = getattr(self._xtest if name.startswith("XTest") else self._x11, name)
        function.restype, *kinds = _FUNCTIONS[name]
        function.argtypes = [c_void_p, *kinds]
        return function(self._display, *arguments)

    def sync(self) -> None:
        self.call("XSync", False)

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """The server serves no other client meanwhile."""
        self.call("XGrabServer")
        try:
            yield
        finally:
            self.call("XUngrabServer")
            self.sync()

    def attributes(self, window: int) -> Attributes | None:
        return found if self.call("XGetWindowAttributes", window, byref(found := Attributes())) else None

    def family(self, window: int) -> tuple[int, list[int]]:
        """Its parent, and its children from the back to the front."""
        parent, children, count = c_ulong(), ctypes.POINTER(c_ulong)(), c_uint()
        self.call("XQueryTree", window, byref(c_ulong()), byref(parent), byref(children), byref(count))
        found = [children[index] for index in range(count.value)]
        self._x11.XFree(children)
        return parent.value, found

    def pointer(self) -> tuple[int, int, int]:
        """Its x and y, and the state of the modifiers and buttons."""
        x, y, state, unused = c_int(), c_int(), c_uint(), byref(c_ulong())
        self.call("XQueryPointer", self.root, unused, unused, byref(x), byref(y), unused, unused, byref(state))
        return x.value, y.value, state.value

    def text(self, window: int, name: str) -> str:
        kind, data = self._property(window, name, 8, 1)
        return data.decode("utf-8" if kind == self.atom("UTF8_STRING") else "latin-1", "replace")

    def numbers(self, window: int, name: str) -> list[int]:
        """Xlib widens each 32-bit item to a long."""
        return list(memoryview(self._property(window, name, 32, ctypes.sizeof(c_ulong))[1]).cast("L"))

    def set_numbers(self, window: int, name: str, values: Sequence[int]) -> None:
        data = (c_ulong * len(values))(*values)
        self.call("XChangeProperty", window, self.atom(name), _CARDINAL, 32, 0, data, len(values))

    def _property(self, window: int, name: str, wanted_format: int, item_bytes: int) -> tuple[int, bytes]:
        kind, form, count, data = c_ulong(), c_int(), c_ulong(), c_void_p()
        results = map(byref, (kind, form, count, c_ulong(), data))
        self.call("XGetWindowProperty", window, self.atom(name), 0, _MAX_PROPERTY_WORDS, False, 0, *results)
        found = ctypes.string_at(data, count.value * item_bytes) if data and form.value == wanted_format else b""
        self._x11.XFree(data)
        return kind.value, found
