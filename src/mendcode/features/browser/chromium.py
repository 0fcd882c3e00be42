"""Finding the system's Chromium, and what it is started with."""

import os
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


def launch_options(workspace: Workspace) -> dict[str, Any]:
    environment = workspace.environment
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom Chromium refuses to use its sandbox
    return {
        "program": find(workspace),
        "variables": {name: environment[name] for name in _KEPT_VARIABLES if name in environment},
        "sandbox": workspace.settings["browser"]["sandbox"] and not is_root,
    }
