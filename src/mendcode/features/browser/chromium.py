"""Finding the system's Chromium, and what it is started with."""

import os
import shutil
from typing import Any

from mendcode.api.daemon import UserError, Workspace
from mendcode.system import extras

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "brave-browser")
_PLACES = (
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
# Even without a window, Chromium hands a mailto: link to the desktop's mail program. No flag turns that off.
_OPENERS = ("xdg-email", "xdg-open")
_KEPT_VARIABLES = ("PATH", "HOME", "LANG", "TZ", "TMPDIR", "TEMP", "SYSTEMROOT", "LOCALAPPDATA", "USERPROFILE")


def find(workspace: Workspace) -> str:
    """Raises `UserError` when it or Playwright is missing."""
    extras.require("browser", "playwright", "The browser")
    chosen = workspace.settings["browser"].get("program")
    for name in [os.path.expanduser(chosen)] if chosen else [*_NAMES, *filter(os.path.isabs, _PLACES)]:
        if found := name if os.path.isabs(name) and os.path.isfile(name) else workspace.program(name):
            return found
    if chosen:
        raise UserError(f"`browser.program` names {chosen}, which was not found. Correct it, or remove it.")
    raise UserError("No Chromium was found. Install Chromium or Chrome, or name one in the setting `browser.program`.")


def launch_options(workspace: Workspace, folder: str) -> dict[str, Any]:
    """`folder` is empty, and lasts as long as the browser."""
    environment = workspace.environment
    variables = {name: environment[name] for name in _KEPT_VARIABLES if name in environment}
    # Or it would leave crash reports and caches beside those of the user's own Chromium.
    variables |= {"XDG_CONFIG_HOME": folder, "XDG_CACHE_HOME": folder}
    if refusing := shutil.which("false", path=os.defpath):
        for name in _OPENERS:
            os.symlink(refusing, os.path.join(folder, name))
        variables["PATH"] = os.pathsep.join([folder, variables.get("PATH") or os.defpath])
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom Chromium refuses to use its sandbox
    return {
        "program": find(workspace),
        "variables": variables,
        "folder": folder,
        "sandbox": workspace.settings["browser"]["sandbox"] and not is_root,
    }
