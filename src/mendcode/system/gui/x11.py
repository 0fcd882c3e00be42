"""X11's windows and pointer."""

import ctypes
from contextlib import AbstractContextManager
from ctypes import byref, c_int, c_ulong

from PIL import Image, ImageGrab

from mendcode.system.errors import UserError
from mendcode.system.gui import terminals
from mendcode.system.gui.window import Box, Point, Window, app_name
from mendcode.system.gui.x11_keyboard import Keyboard
from mendcode.system.gui.xlib import ClientMessage, Connection

_BUTTONS = {"left": 1, "middle": 2, "right": 3}
_WHEEL = {"up": 4, "down": 5, "left": 6, "right": 7}
_ANY_BUTTON = 0x1F00
_INPUT_OUTPUT, _VIEWABLE, _POINTER_ROOT, _REVERT_TO_PARENT, _CLIENT_MESSAGE = 1, 2, 1, 2, 33
_TO_WINDOW_MANAGER = 1 << 19 | 1 << 20  # SubstructureNotify and SubstructureRedirect
_FROM_PAGER = 2  # which a window manager takes for the user's own wish
_RESOURCE_BITS = 18  # those above tell clients apart, even on a server that admits the most of them
_FRAME_DEPTH = 3


class X11:
    def __init__(self, display: str) -> None:
        self._x = x = Connection(display)
        self.screen, self.keyboard, self.pointer = Screen(x), Keyboard(x), Pointer(x)

    def processes(self) -> list[terminals.Process]:
        return terminals.from_proc()

    def is_anything_held(self) -> bool:
        self._x.call("XQueryKeymap", keys := ctypes.create_string_buffer(32))
        return any(keys.raw) or bool(self._x.pointer()[2] & _ANY_BUTTON)

    def frozen(self) -> AbstractContextManager[None]:
        return self._x.alone()


class Screen:
    def __init__(self, x: Connection) -> None:
        self._x = x

    def size(self) -> Point:
        root = self._x.attributes(self._x.root)
        assert root
        return root.width, root.height

    def capture(self) -> Image.Image:
        try:
            return ImageGrab.grab(xdisplay=self._x.address)
        except OSError as error:
            raise UserError(f"No screenshot: {error}. It takes a display of 24 bits, and Pillow with XCB.") from None

    def windows(self) -> list[Window]:
        return list(filter(None, map(self._window, self._x.family(self._x.root)[1])))

    def window_at(self, point: Point) -> Window | None:
        root, child, unused = self._x.root, c_ulong(), byref(c_int())
        self._x.call("XTranslateCoordinates", root, root, *point, unused, unused, byref(child))
        return self._window(child.value) if child else None

    def focused(self) -> Window | None:
        self._x.call("XGetInputFocus", byref(focus := c_ulong()), byref(c_int()))
        if (window := focus.value) in (_POINTER_ROOT, self._x.root):
            return self.window_at(self._x.pointer()[:2])
        while window and (parent := self._x.family(window)[0]) != self._x.root:
            window = parent
        return self._window(window) if window else None

    def activate(self, window: Window) -> None:
        x, wish = self._x, self._x.atom("_NET_ACTIVE_WINDOW")
        if self._is_managed(window.id) and wish in x.numbers(x.root, "_NET_SUPPORTED"):
            message = ClientMessage(type=_CLIENT_MESSAGE, window=window.id, message_type=wish, format=32)
            message.data[0] = _FROM_PAGER
            x.call("XSendEvent", x.root, False, _TO_WINDOW_MANAGER, byref(message))
        else:
            x.call("XRaiseWindow", window.id)
            x.call("XSetInputFocus", window.id, _REVERT_TO_PARENT, 0)
        x.sync()

    def _is_managed(self, window: int) -> bool:
        """Some window managers mark a window on another workspace as withdrawn, but still list it."""
        state = self._x.numbers(window, "WM_STATE")[:1]
        return bool(state and (state[0] or window in self._x.numbers(self._x.root, "_NET_CLIENT_LIST")))

    def _client_in(self, frame: int) -> int | None:
        level = [frame]
        for _ in range(_FRAME_DEPTH):
            if client := next(filter(self._is_managed, level), None):
                return client
            level = [child for each in level for child in self._x.family(each)[1]]
        return None

    def _window(self, frame: int) -> Window | None:
        """Of a child of the root, which a window manager may have put round the program's own window."""
        x = self._x
        if not (outer := x.attributes(frame)) or outer.kind != _INPUT_OUTPUT:
            return None
        managed, is_shown = self._client_in(frame), outer.map_state == _VIEWABLE
        if not (managed or is_shown):
            return None
        window, border = managed or frame, 2 * outer.border_width
        if outer.override_redirect and not managed:
            is_tooltip = x.atom("_NET_WM_WINDOW_TYPE_TOOLTIP") in x.numbers(window, "_NET_WM_WINDOW_TYPE")
            role = "tooltip" if is_tooltip else "menu"
        else:
            role = "dialog" if x.numbers(window, "WM_TRANSIENT_FOR") else "main"
        return Window(
            window,
            app_name(x.text(window, "WM_CLASS").rstrip("\0").rpartition("\0")[2]),
            x.text(window, "_NET_WM_NAME") or x.text(window, "WM_NAME"),
            next(iter(x.numbers(window, "_NET_WM_PID")), 0),
            window >> _RESOURCE_BITS,
            Box(outer.x, outer.y, outer.width + border, outer.height + border) if is_shown else None,
            role,
        )


class Pointer:
    def __init__(self, x: Connection) -> None:
        self._x = x

    def position(self) -> Point:
        return self._x.pointer()[:2]

    def move(self, point: Point, held: str | None = None) -> None:
        self._x.call("XTestFakeMotionEvent", -1, *point, 0)
        self._x.sync()

    def button(self, name: str, is_down: bool, click: int = 1) -> None:
        self._x.call("XTestFakeButtonEvent", _BUTTONS[name], is_down, 0)
        self._x.sync()

    def scroll(self, direction: str) -> None:
        for is_down in (True, False):
            self._x.call("XTestFakeButtonEvent", _WHEEL[direction], is_down, 0)
        self._x.sync()
