"""One call: bring the window forward, do the steps in it, take the picture, and hand the desktop back."""

import base64
import contextlib
import io
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from PIL import Image

from mendcode.system.errors import UserError
from mendcode.system.gui.desktop import Desktop
from mendcode.system.gui.keys import Chord, parse_chord
from mendcode.system.gui.terminals import judged
from mendcode.system.gui.window import Point, Window

# Providers shrink a larger picture without saying so, and the model's coordinates would then be in that one.
_MAX_LONG_SIDE, _MAX_SHORT_SIDE, _MAX_PIXELS = 1568, 768, 1_150_000
_PATIENCE_SECONDS = 3.0
_DRAWING_SECONDS, _MAX_LOOKS = 0.25, 6
_STEP_SECONDS = 0.1
_KEY_SECONDS = 0.004
_POLL_SECONDS = 0.02
_DRAG_MOVES = 10
_TYPED_AS = {"\n": "enter", "\t": "tab", " ": "space"}
_HELD = "a key or a button is being held down"

Step = Mapping[str, Any]


class Visit:
    def __init__(self, desktop: Desktop, request: Mapping[str, Any]) -> None:
        self._desktop, self._screen, self._pointer = desktop, desktop.screen, desktop.pointer
        self._request = request
        self._seen = Window.read(request["window"]) if request["window"] else None
        self._owed_to = Window.read(request["owedTo"]) if request["owedTo"] else None  # the focus
        self._is_interrupted = False

    def interrupt(self) -> None:
        """It takes effect at the next pause, and nothing is held during one."""
        self._is_interrupted = True

    def run(self) -> dict[str, Any]:
        if not self._request["app"]:
            return self._picture() | {"window": None, "problem": ""}
        target = self._find()
        if any(step["action"] != "wait" for step in self._request["steps"]):
            self._check(target)
        with self._in_front(target):
            problem = self._do_steps(target)
            self._let_it_draw(target)
            picture = self._picture()
        return picture | {"window": target, "problem": problem, "owedTo": self._owed_to}

    def _windows(self) -> list[Window]:
        return judged(self._screen.windows(), self._desktop.processes(), os.environ)

    def _find(self) -> Window:
        app, seen = self._request["app"], self._seen
        for window in reversed(self._windows()):
            if window.identity == seen.identity if seen else window.app == app and window.is_lasting:
                self._seen = seen or window
                return window
        missing = "The window has closed" if seen else f"{app} has no window"
        raise UserError(f"{missing}. A call without arguments lists the windows.")

    def _check(self, window: Window) -> None:
        if window.danger:
            raise UserError(f"The window takes no input, because {window.danger}.")
        if window.is_terminal and self._request["refusesTerminals"]:
            raise UserError("The window has a terminal, whose commands would run outside the sandbox.")

    def _has_menu(self, target: Window) -> bool:
        return any(each.role == "menu" and target.includes(each) for each in self._screen.windows())

    @contextlib.contextmanager
    def _in_front(self, target: Window) -> Iterator[None]:
        # The key that answered the approval would repeat into the window.
        if not self._eventually(lambda: not self._desktop.is_anything_held()):
            raise UserError(f"Nothing was done: {_HELD}.")
        before, position = self._screen.focused(), self._pointer.position()
        if not (before and target.has_owner_of(before)):
            self._owed_to = before
        try:
            if not (target.includes(before) and self._has_menu(target)):
                self._screen.activate(target)
                self._eventually(lambda: target.includes(self._screen.focused()))  # a panel never takes it
            yield
        finally:
            if not self._has_menu(target):  # which would close
                if any(step["points"] for step in self._request["steps"]):
                    self._pointer.move(position)
                self._return_focus(target)

    def _return_focus(self, target: Window) -> None:
        """Unless the user has put it somewhere since."""
        owner, self._owed_to, now = self._owed_to, None, self._screen.focused()
        if owner and (not now or target.has_owner_of(now)):
            self._screen.activate(owner)

    def _let_it_draw(self, target: Window) -> None:
        """Until the window looks the same twice running. One with a film in it never does."""
        left, top, width, height = target.box or (0, 0, *self._screen.size())
        last = None
        for _ in range(_MAX_LOOKS):
            self._pause(_DRAWING_SECONDS)
            if last == (last := self._screen.capture().crop((left, top, left + width, top + height))):
                return

    def _do_steps(self, target: Window) -> str:
        """Returns why it stopped early, if it did."""
        steps = self._request["steps"]
        for number, step in enumerate(steps, 1):
            try:
                self._pause(step.get("seconds", _STEP_SECONDS))
                if step["action"] != "wait":
                    self._check(now := self._find())  # an earlier step may have started mendcode there
                    (self._point if step["points"] else self._press)(now, step)
            except UserError as error:
                return f"Stopped at step {number} of {len(steps)}. {error}"
        return ""

    def _press(self, target: Window, step: Step) -> None:
        if step["action"] == "type":
            chords = [Chord((), _TYPED_AS.get(each, each)) for each in step["text"]]
        else:
            chords = [parse_chord(step["key"])] * step.get("count", 1)
        with self._desktop.keyboard.in_use(self._has_menu(target)):
            for done, chord in enumerate(chords):
                stroke = self._desktop.keyboard.stroke(chord, target)
                has_run_a_command = target.is_terminal and done and chords[done - 1].key == "enter"
                obstacle = self._after_command() if has_run_a_command else ""
                if obstacle := obstacle or self._when_clear(lambda: self._without_focus(target), stroke):
                    raise UserError(f"{done} of {len(chords)} keys were pressed, and then {obstacle}.")
                self._pause(_KEY_SECONDS)

    def _after_command(self) -> str:
        """It may have started mendcode, or a way to it, for which the rest of the text is meant."""
        self._pause(_STEP_SECONDS)
        return _no_input_to(self._find())

    def _without_focus(self, target: Window) -> str:
        return _obstacle(target, self._screen.focused(), "the window did not have the focus")

    def _point(self, target: Window, step: Step) -> None:
        points, button = self._moved_with(target, step["points"]), step.get("button", "left")

        def covered() -> str:
            astray = "the point is outside the window, or another window covers it"
            return next(filter(None, (_obstacle(target, self._screen.window_at(each), astray) for each in points)), "")

        def act() -> None:
            self._pointer.move(points[0])
            for number in range(1, step.get("count", 1) + 1):
                if step["action"] == "scroll":
                    self._pointer.scroll(step["direction"])
                elif step["action"] == "click":
                    self._pointer.button(button, True, number)
                    self._pointer.button(button, False, number)
            if step["action"] == "drag":
                self._pointer.button(button, True)

        if obstacle := self._when_clear(covered, act):
            raise UserError(f"{obstacle[0].upper()}{obstacle[1:]}.")
        if step["action"] == "drag":
            self._finish_drag(points[0], points[1], button)

    def _finish_drag(self, start: Point, end: Point, button: str) -> None:
        """Even when interrupted: letting go half-way would drop the thing where nobody meant it to go."""
        try:
            for move in range(1, _DRAG_MOVES + 1):
                time.sleep(_POLL_SECONDS)
                x, y = (first + (last - first) * move // _DRAG_MOVES for first, last in zip(start, end, strict=True))
                self._pointer.move((x, y), button)
            time.sleep(_POLL_SECONDS)
        finally:
            self._pointer.button(button, False)

    def _moved_with(self, target: Window, points: Sequence[Point]) -> list[Point]:
        then, now = self._seen and self._seen.box, target.box
        if not (then and now and (then.width, then.height) == (now.width, now.height)):
            raise UserError("The window's size has changed since the screenshot that the point refers to.")
        return [(x + now.left - then.left, y + now.top - then.top) for x, y in points]

    def _when_clear(self, find_obstacle: Callable[[], str], act: Callable[[], None]) -> str:
        """Check and act in one instant, so that no input goes astray in between. Returns an obstacle that stayed."""
        obstacle = ""

        def attempt() -> bool:
            nonlocal obstacle
            with self._desktop.frozen():
                if not (obstacle := _HELD if self._desktop.is_anything_held() else find_obstacle()):
                    act()
            return not obstacle

        self._eventually(attempt)
        return obstacle

    def _eventually(self, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._pause(_POLL_SECONDS)
        return True

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self._is_interrupted and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _POLL_SECONDS))
        if self._is_interrupted:
            raise SystemExit("It was interrupted.")

    def _picture(self) -> dict[str, Any]:
        """With the windows as they were just before and just after it, since one may be moving."""
        before, image, size = self._screen.windows(), self._screen.capture(), self._screen.size()
        stacks = [before, self._windows()]
        image = image.convert("RGB").resize(_picture_size(size), Image.Resampling.LANCZOS)
        image.save(encoded := io.BytesIO(), "PNG", compress_level=1)
        return {"picture": base64.b64encode(encoded.getvalue()).decode(), "screen": size, "stacks": stacks}


def _obstacle(target: Window, receiver: Window | None, astray: str) -> str:
    """Its title is read for every event, since typing an address can turn a browser into mendcode's console."""
    if not (receiver and target.includes(receiver)):
        return astray
    return _no_input_to(judged([receiver], (), os.environ)[0])


def _no_input_to(window: Window) -> str:
    return window.danger and f"the window took no more input, because {window.danger}"


def _picture_size(screen: Point) -> Point:
    by_area = math.sqrt(_MAX_PIXELS / math.prod(screen))
    factor = min(1, _MAX_LONG_SIDE / max(screen), _MAX_SHORT_SIDE / min(screen), by_area)
    return round(screen[0] * factor), round(screen[1] * factor)
