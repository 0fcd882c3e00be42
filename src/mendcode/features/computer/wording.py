"""A call in words: one line for its card, all of it for its approval, and its windows for the model."""

import json
import socket

from mendcode.features.computer.arguments import ComputerArguments, Step
from mendcode.features.computer.seen import Scale, Sighting
from mendcode.system.gui.window import Box, Point, Window
from mendcode.system.text import one_line

_CLICKS = {1: "click", 2: "double-click", 3: "triple-click"}


def summary(arguments: ComputerArguments) -> str:
    if not arguments.window:
        return "screenshot of the desktop"
    return f"{arguments.window}: {'; '.join(_step(step, None) for step in arguments.steps) or 'screenshot'}"


def detail(arguments: ComputerArguments, app: str | None, sighting: Sighting | None, display: str) -> str:
    """Every client shows it, and a remote one may be far from this desktop."""
    if not app:
        return f"Show the model the whole desktop (on {desktop(display)}), and the titles of its windows."
    which = f"{app}'s window {titled(sighting.window)}" if sighting else f"{app}'s topmost window"
    box = sighting and sighting.window.box and sighting.scale.in_picture(sighting.window.box)
    steps = [*(_step(step, box) for step in arguments.steps), "show the model that window"]
    # Without numbers, which a terminal gives to the answers below them.
    return "\n".join([f"Bring {which} to the front (on {desktop(display)}), then:", *(f"• {text}" for text in steps)])


def desktop(display: str) -> str:
    return f"{socket.gethostname()}, display {display}" if display else socket.gethostname()


def titled(window: Window) -> str:
    return _quoted(one_line(window.title, 100))


def listed(name: str, window: Window, scale: Scale) -> str:
    place = "minimised or on another workspace"
    if window.box:
        box = scale.in_picture(window.box)
        place = f"at {box.left},{box.top}, {box.width}x{box.height}"
    return f"{name} {titled(window)} {place}" + f"; takes no input, because {window.danger}" * bool(window.danger)


def _step(step: Step, box: Box | None) -> str:
    places = " to ".join(_place(point, box) for point in step.points)
    button = f"{step.button}-" if step.button not in (None, "left") else ""
    times = f" {step.count} times" if (step.count or 1) > 1 else ""
    match step.action:
        case "click":
            return f"{button}{_CLICKS[step.count or 1]} at {places}"
        case "move":
            return f"point at {places}"
        case "drag":
            return f"{button}drag from {places}"
        case "scroll":
            return f"scroll {step.direction}{times} at {places}"
        case "type":
            return f"type {_quoted(step.text or '')}" + " (\\n presses Enter)" * bool(box and "\n" in (step.text or ""))
        case "key":
            return f"press {step.key}{times}"
        case "wait":
            return f"wait {step.seconds:g} s"


def _place(point: Point, box: Box | None) -> str:
    """Pixels of a picture that only the model has seen say little to a person."""
    x, y = point
    if not box:
        return f"{x},{y}"
    if not box.contains(point):
        return f"{x},{y} (beside the window, if its menu or dialog is there)"
    return f"{x},{y} ({(x - box.left) / box.width:.0%} across, {(y - box.top) / box.height:.0%} down)"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
