"""The windows that the model has been shown, to which its names and coordinates refer."""

from collections.abc import Iterable
from typing import NamedTuple

from mendcode.system.gui.window import Box, Point, Window


class Scale(NamedTuple):
    screen: Point
    picture: Point

    def on_screen(self, point: Point) -> Point:
        """The middle of what that pixel of the picture covers."""
        x, y = (int((at + 0.5) * real / shown) for at, real, shown in zip(point, *self, strict=True))
        return x, y

    def in_picture(self, box: Box) -> Box:
        across, down = (shown / real for real, shown in zip(*self, strict=True))
        return Box(round(box.left * across), round(box.top * down), round(box.width * across), round(box.height * down))


class Sighting(NamedTuple):
    display: str
    window: Window
    scale: Scale


class Seen:
    def __init__(self) -> None:
        # A name is never given to a second window, so a stale one cannot aim input at a stranger.
        self._by_name: dict[str, Sighting] = {}

    def find(self, name: str, display: str) -> Sighting | None:
        sighting = self._by_name.get(name.lower())
        return sighting if sighting and sighting.display == display else None

    def name(self, window: Window, display: str) -> str | None:
        known = (name for name, each in self._by_name.items() if each.window.identity == window.identity)
        return next((name for name in known if self._by_name[name].display == display), None)

    def note(self, windows: Iterable[Window], display: str, scale: Scale) -> None:
        for window in windows:
            number = 1 + sum(each.window.app == window.app for each in self._by_name.values())
            name = self.name(window, display) or f"{window.app}#{number}"
            self._by_name[name] = Sighting(display, window, scale)
