"""macOS's main display, through screencapture, osascript and Quartz events. It has not yet been run."""

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from PIL import Image

from mendcode.system.errors import UserError
from mendcode.system.gui import terminals
from mendcode.system.gui.keys import FUNCTION_KEYS, Chord
from mendcode.system.gui.quartz import CGPoint, call, window_list
from mendcode.system.gui.window import Box, Point, Window, app_name

# Virtual key codes, which are places on an ANSI keyboard. The space stands for a code that has no character there.
_CODES = {key: code for code, key in enumerate("asdfhgzxcv bqweryt123465=97-80]ou[ip lj'k;\\,/nm.  `") if key != " "}
_CODES |= {"enter": 36, "tab": 48, "space": 49, "backspace": 51, "escape": 53, "home": 115, "pageup": 116}
_CODES |= {"delete": 117, "end": 119, "pagedown": 121, "left": 123, "right": 124, "down": 125, "up": 126}
_CODES |= dict(zip(FUNCTION_KEYS, (122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111), strict=True))
_FLAGS = {"shift": 1 << 17, "ctrl": 1 << 18, "alt": 1 << 19, "cmd": 1 << 20}
_ANSWERING_KEYS = (_CODES["enter"], *(_CODES[digit] for digit in "12345"))
# Each button's number, and the types of its down, up and dragged events.
_BUTTONS = {"left": (0, 1, 2, 6), "right": (1, 3, 4, 7), "middle": (2, 25, 26, 27)}
_WHEEL = {"up": (3, 0), "down": (-3, 0), "left": (0, 3), "right": (0, -3)}
_MOUSE_MOVED, _CLICK_STATE, _LINES, _HID_TAP, _HID_STATE = 5, 1, 1, 0, 1
_ACTIVATE = """on run {processId, windowTitle}
    tell application "System Events" to tell (first process whose unix id is (processId as integer))
        set frontmost to true
        if exists window windowTitle then perform action "AXRaise" of window windowTitle
    end tell
end run"""
_MENU_LAYER = 101  # kCGPopUpMenuWindowLevel
_SECONDS = 20


def _lacks(permission: str) -> UserError:
    return UserError(
        f"macOS has not given this the permission {permission}. Give it to the terminal that started mendcode, in "
        "System Settings > Privacy & Security, and then restart both."
    )


def _run(*argv: str) -> str:
    try:
        done = subprocess.run(argv, capture_output=True, encoding="utf-8", errors="replace", timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        raise UserError(f"{argv[0]} did not run, or did not end. macOS may be asking for a permission.") from None
    if done.returncode:
        raise UserError(f"{argv[0]} failed: {done.stderr.strip()}")
    return done.stdout


class MacOS:
    def __init__(self) -> None:
        if not call("CGPreflightScreenCaptureAccess"):  # a screenshot would silently show only the wallpaper
            raise _lacks("Screen Recording")
        self.screen, self.keyboard, self.pointer = Screen(), Keyboard(), Pointer()

    def processes(self) -> list[terminals.Process]:
        return terminals.from_ps(_run("/bin/ps", "-axww", "-o", "pid=,ppid=,tty=,command="))

    def is_anything_held(self) -> bool:
        is_key_down = any(call("CGEventSourceKeyState", _HID_STATE, code) for code in _ANSWERING_KEYS)
        return is_key_down or any(call("CGEventSourceButtonState", _HID_STATE, each[0]) for each in _BUTTONS.values())

    def frozen(self) -> AbstractContextManager[None]:
        return contextlib.nullcontext()


def windows_in(listed: Sequence[Mapping[str, Any]], screen: Point) -> list[Window]:
    windows = []
    for each in reversed(listed):
        box = Box(*(round(each["kCGWindowBounds"][side]) for side in ("X", "Y", "Width", "Height")))
        owner, title, pid = each.get("kCGWindowOwnerName", ""), each.get("kCGWindowName", ""), each["kCGWindowOwnerPID"]
        # The Dock has a clear window over the whole screen, and the pointer is a window too.
        is_pointer = (owner, title) == ("Window Server", "Cursor")
        if each["kCGWindowAlpha"] and not is_pointer and not (owner == "Dock" and box[2:] == screen):
            layer = each["kCGWindowLayer"]
            role = "menu" if layer == _MENU_LAYER else "tooltip" if layer else "main" if title else "dialog"
            windows.append(Window(each["kCGWindowNumber"], app_name(owner), title, pid, pid, box, role))
    return windows


class Screen:
    def size(self) -> Point:
        """In points, as events and windows are. A screenshot may have more pixels."""
        bounds = call("CGDisplayBounds", call("CGMainDisplayID"))
        return round(bounds.width), round(bounds.height)

    def capture(self) -> Image.Image:
        with tempfile.TemporaryDirectory() as folder:
            _run("/usr/sbin/screencapture", "-x", "-m", "-t", "png", str(file := Path(folder, "screen.png")))
            with Image.open(file) as image:
                return image.copy()

    def windows(self) -> list[Window]:
        return windows_in(window_list(), self.size())

    def window_at(self, point: Point) -> Window | None:
        return next((each for each in reversed(self.windows()) if each.box and each.box.contains(point)), None)

    def focused(self) -> Window | None:
        return next((each for each in reversed(self.windows()) if each.is_lasting), None)

    def activate(self, window: Window) -> None:
        if not call("AXIsProcessTrusted"):  # events would be dropped silently
            raise _lacks("Accessibility")
        _run("/usr/bin/osascript", "-e", _ACTIVATE, "--", str(window.pid), window.title)


class Keyboard:
    def in_use(self, has_menu: bool) -> AbstractContextManager[None]:
        return contextlib.nullcontext()

    def stroke(self, chord: Chord, window: Window) -> Callable[[], None]:
        is_text = len(chord.key) == 1 and not chord.modifiers
        if not is_text and chord.key not in _CODES:
            raise UserError(f"A US keyboard has no key {chord.key}. Name the key without shift, and add shift+.")
        units = chord.key.encode("utf-16-le")

        def press() -> None:
            for is_down in (True, False):
                event = call("CGEventCreateKeyboardEvent", None, _CODES.get(chord.key.lower(), 0), is_down)
                call("CGEventSetFlags", event, sum(_FLAGS[each] for each in chord.modifiers))
                if is_text:
                    call("CGEventKeyboardSetUnicodeString", event, len(units) // 2, units)
                call("CGEventPostToPid", window.pid, event)  # so it reaches no other program
                call("CFRelease", event)

        return press


class Pointer:
    def __init__(self) -> None:
        self._point = (0, 0)  # the system's idea of it lags behind the events

    def position(self) -> Point:
        location = call("CGEventGetLocation", event := call("CGEventCreate", None))
        call("CFRelease", event)
        return round(location.x), round(location.y)

    def move(self, point: Point, held: str | None = None) -> None:
        number, _, _, dragged = _BUTTONS[held or "left"]
        self._point = point
        _post(call("CGEventCreateMouseEvent", None, dragged if held else _MOUSE_MOVED, CGPoint(*point), number))

    def button(self, name: str, is_down: bool, click: int = 1) -> None:
        number, down, up, _ = _BUTTONS[name]
        event = call("CGEventCreateMouseEvent", None, down if is_down else up, CGPoint(*self._point), number)
        call("CGEventSetIntegerValueField", event, _CLICK_STATE, click)
        _post(event)

    def scroll(self, direction: str) -> None:
        _post(call("CGEventCreateScrollWheelEvent2", None, _LINES, 2, *_WHEEL[direction], 0))


def _post(event: int) -> None:
    call("CGEventPost", _HID_TAP, event)
    call("CFRelease", event)
