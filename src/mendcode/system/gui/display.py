"""Which desktop an environment leads to."""

import re
import sys
from collections.abc import Mapping

from mendcode.system.desktop import is_remote
from mendcode.system.errors import UserError
from mendcode.system.text import one_line


def display_of(environment: Mapping[str, str], platform: str = sys.platform) -> str:
    """Such as ":0", or nothing on macOS. Raises `UserError` where there is no desktop that can be driven."""
    if platform == "win32":
        raise UserError("Computer control has no driver for Windows. It works on X11 and macOS.")
    if platform == "darwin":
        if is_remote(environment):
            raise UserError("macOS gives an SSH login no access to the desktop. Start mendcode on the desktop itself.")
        return ""
    if environment.get("WAYLAND_DISPLAY"):
        raise UserError(
            "This is a Wayland session, where one program may not see or operate another. Log in to an X11 session, "
            "or run the application in Xephyr or Xvfb, and start mendcode with that DISPLAY and no WAYLAND_DISPLAY."
        )
    if not (display := environment.get("DISPLAY")):
        raise UserError(
            "There is no desktop: DISPLAY is not set for this client. Start mendcode in an X11 session, or with the "
            "DISPLAY of an Xvfb."
        )
    if not (local := re.fullmatch(r"(?:unix)?(:\d+(?:\.\d+)?)", display)):
        raise UserError(
            f"DISPLAY is {one_line(display, 100)}, which is reached over the network, so mendcode could not tell its "
            "own terminal from the other windows. Start mendcode on that machine, or use a display such as :0."
        )
    return local[1]
