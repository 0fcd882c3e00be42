"""From characters to the keys that give them, in whatever layout the user has."""

import contextlib
import time
from collections.abc import Callable, Iterator
from ctypes import byref, c_int, c_uint, c_ulong

from mendcode.system.errors import UserError
from mendcode.system.gui.keys import FUNCTION_KEYS, Chord
from mendcode.system.gui.window import Window
from mendcode.system.gui.xlib import Connection

_KEYSYMS = {"backspace": 0xFF08, "tab": 0xFF09, "enter": 0xFF0D, "escape": 0xFF1B, "delete": 0xFFFF, "space": 0x20}
_KEYSYMS |= {name: 0xFF50 + at for at, name in enumerate(("home", "left", "up", "right", "down", "pageup", "pagedown"))}
_KEYSYMS |= {"end": 0xFF57, "shift": 0xFFE1, "ctrl": 0xFFE3, "alt": 0xFFE9}
_KEYSYMS |= {name: 0xFFBE + at for at, name in enumerate(FUNCTION_KEYS)}
_UNICODE = 0x1000000
_MASKS = {"shift": 1, "ctrl": 4, "alt": 8}
_CAPS_LOCK, _GROUP, _CORE_KEYBOARD, _ASYNC, _ALREADY_GRABBED = 2, 0x6000, 0x100, 1, 1
# On the root: the unused key codes that were given a character, each followed by that, the longest unused first.
_BORROWED = "_MENDCODE_BORROWED_KEYS"
_READING_SECONDS = 0.5


class Keyboard:
    """A character that the layout lacks is put on an unused key code, and stays there.

    A program looks a key up only when it gets round to the event, so taking the character away again would garble
    the text in a busy one.
    """

    def __init__(self, x: Connection) -> None:
        self._x = x
        self._keys: dict[int, tuple[int, bool]] = {}  # by keysym: the key code, and whether it takes shift
        self._spare: dict[int, int] = {}  # by key code: its keysym, or 0
        self._pressed_at: dict[int, float] = {}

    @contextlib.contextmanager
    def in_use(self, has_menu: bool) -> Iterator[None]:
        x = self._x
        if not has_menu and self._is_grabbed():
            raise UserError("Another program has taken the keyboard, such as a screen lock or an open menu.")
        state = x.pointer()[2]
        self._read_layout(state & _GROUP)
        x.call("XkbLockModifiers", _CORE_KEYBOARD, _CAPS_LOCK, 0)
        try:
            yield
        finally:
            x.call("XkbLockModifiers", _CORE_KEYBOARD, state & _CAPS_LOCK, _CAPS_LOCK)
            x.sync()

    def stroke(self, chord: Chord, window: Window) -> Callable[[], None]:
        code, is_shifted = self._key(chord.key)
        held = {*chord.modifiers, *["shift"] * is_shifted}
        # Not every claim shows: GNOME makes its own through XInput, and the server itself switches consoles.
        if "cmd" in held or {"ctrl", "alt"} <= held or self._is_taken(code, held):
            raise UserError(f"{chord} is a shortcut of the desktop's, and would not go to the window.")
        codes = [*(self._key(each)[0] for each in sorted(held)), code]

        def press() -> None:
            # They leave in one write, so not even a kill leaves one of them down.
            for each, is_down in [*((each, True) for each in codes), *((each, False) for each in reversed(codes))]:
                self._x.call("XTestFakeKeyEvent", each, is_down, 0)
            self._pressed_at[code] = time.monotonic()

        return press

    def _is_grabbed(self) -> bool:
        """Keys then go to the program with the grab, whichever window has the focus."""
        x = self._x
        with x.alone():
            x.call("XGetInputFocus", byref(focus := c_ulong()), byref(c_int()))
            status = x.call("XGrabKeyboard", focus.value if focus.value > 1 else x.root, False, _ASYNC, _ASYNC, 0)
            x.call("XUngrabKeyboard", 0)
        return bool(status == _ALREADY_GRABBED)

    def _is_taken(self, code: int, held: set[str]) -> bool:
        """The server refuses a second claim to a shortcut."""
        x, mask, before = self._x, sum(_MASKS[each] for each in held), self._x.errors
        x.call("XGrabKey", code, mask, x.root, False, _ASYNC, _ASYNC)
        x.call("XUngrabKey", code, mask, x.root)
        x.sync()
        return x.errors > before

    def _read_layout(self, group: int) -> None:
        if self._keys:  # Xlib's copy of the layout lacks what was borrowed since
            return
        x = self._x
        x.call("XDisplayKeycodes", byref(first := c_int()), byref(last := c_int()))
        codes = range(first.value, last.value + 1)
        plain, shifted = ({code: self._keysym(code, group | shift) for code in codes} for shift in (0, _MASKS["shift"]))
        for is_shifted, level in ((False, plain), (True, shifted)):
            for code, keysym in level.items():
                self._keys.setdefault(keysym, (code, is_shifted))
        # Toolkits take the lowest code for no key at all.
        self._spare = {code: 0 for code in codes[1:] if not (plain[code] or shifted[code])}
        noted = x.numbers(x.root, _BORROWED)
        self._spare |= {code: sym for code, sym in zip(noted[::2], noted[1::2], strict=False) if plain.get(code) == sym}

    def _keysym(self, code: int, state: int) -> int:
        self._x.call("XkbLookupKeySym", code, state, byref(c_uint()), byref(keysym := c_ulong()))
        return keysym.value

    def _key(self, name: str) -> tuple[int, bool]:
        keysym = _KEYSYMS.get(name) or (ord(name) if ord(name) < 0x100 else _UNICODE + ord(name))
        if keysym not in self._keys:
            self._borrow(keysym)
        code, is_shifted = self._keys[keysym]
        if code in self._spare:
            self._spare[code] = self._spare.pop(code)
            noted = [number for pair in self._spare.items() if pair[1] for number in pair]
            self._x.set_numbers(self._x.root, _BORROWED, noted)
        return code, is_shifted

    def _borrow(self, keysym: int) -> None:
        if not self._spare:
            raise UserError("The keyboard's layout lacks a character, and has no unused key to put it on.")
        code, former = next(iter(self._spare.items()))
        if code in self._pressed_at:
            time.sleep(max(0, self._pressed_at[code] + _READING_SECONDS - time.monotonic()))
        self._x.call("XChangeKeyboardMapping", code, 2, (c_ulong * 2)(keysym, keysym), 1)
        self._keys.pop(former, None)
        self._keys[keysym], self._spare[code] = (code, False), keysym
