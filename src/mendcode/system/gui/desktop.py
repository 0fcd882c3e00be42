"""What a system's driver provides. Points are in the screen's coordinates. Any method may raise `UserError`."""

import signal
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from PIL import Image

from mendcode.system.gui.keys import Chord
from mendcode.system.gui.terminals import Process
from mendcode.system.gui.window import Point, Window


class Screen(Protocol):
    def size(self) -> Point: ...

    def capture(self) -> Image.Image: ...

    def windows(self) -> list[Window]:
        """From the back to the front."""

    def window_at(self, point: Point) -> Window | None: ...

    def focused(self) -> Window | None: ...

    def activate(self, window: Window) -> None:
        """Ask for it to be raised and focused."""


class Keyboard(Protocol):
    def in_use(self, has_menu: bool) -> AbstractContextManager[None]:
        """Surrounds a step. With `has_menu`, the window's own menu may have taken the keyboard."""

    def stroke(self, chord: Chord, window: Window) -> Callable[[], None]:
        """Prepare a function that presses the keys and releases them again."""


class Pointer(Protocol):
    def position(self) -> Point: ...

    def move(self, point: Point, held: str | None = None) -> None: ...

    def button(self, name: str, is_down: bool, click: int = 1) -> None:
        """`click` is 2 in the second half of a double click."""

    def scroll(self, direction: str) -> None: ...


class Desktop(Protocol):
    @property
    def screen(self) -> Screen: ...

    @property
    def keyboard(self) -> Keyboard: ...

    @property
    def pointer(self) -> Pointer: ...

    def processes(self) -> list[Process]: ...

    def is_anything_held(self) -> bool:
        """A key or a button."""

    def frozen(self) -> AbstractContextManager[None]:
        """No other program changes the focus or the windows meanwhile, if the system can see to that."""


def open_desktop(display: str) -> Desktop:
    """Of what `display_of` gave."""
    if display:
        from mendcode.system.gui.x11 import X11

        return X11(display)
    from mendcode.system.gui.macos import MacOS

    return MacOS()


def on_termination(handler: Callable[[], None]) -> None:
    """In place of ending at once, which could leave a button down."""
    signal.signal(signal.SIGTERM, lambda *_: handler())
