"""How this copy was installed, when the installer did not do it, and so which commands change it.

The commands name the source that it really came from. By its name alone, a package index could supply a stranger's.
"""

import importlib.metadata
import json
import shlex
import sys
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any, NamedTuple

import mendcode
from mendcode.system.installation import IS_WINDOWS

_UNKNOWN_SOURCE = "PATH-OF-THE-NEW-WHEEL"


class Origin(NamedTuple):
    method: str  # pip, pipx, uv or checkout
    description: str
    upgrade: str
    uninstall: str
    is_by_uv: bool = False  # which a checkout's environment can be too


def find_origin() -> Origin:
    prefix, direct, installer = Path(sys.prefix), dict[str, Any](), ""
    for distribution in importlib.metadata.distributions(name="mendcode"):
        direct = json.loads(distribution.read_text("direct_url.json") or "{}")
        installer = (distribution.read_text("INSTALLER") or "").strip()
        break
    source, python = _source(direct), quoted(sys.executable)
    if (prefix / "pipx_metadata.json").exists():
        method, install, remove = "pipx", "pipx install --force", f"pipx uninstall {quoted(prefix.name)}"
    elif (prefix / "uv-receipt.toml").exists():
        method, install, remove = "uv", "uv tool install --reinstall --compile-bytecode", "uv tool uninstall mendcode"
    elif installer == "uv":  # its environments have no pip
        install = f"uv pip install --python {python} --reinstall-package mendcode --compile-bytecode"
        method, remove = "uv", f"uv pip uninstall --python {python} mendcode"
    else:
        method, install = "pip", f"{python} -m pip install --force-reinstall"
        remove = f"{python} -m pip uninstall mendcode"
    if direct.get("dir_info", {}).get("editable") or not installer:
        checkout = str(Path(mendcode.__file__).parents[2])
        return Origin("checkout", f"runs from the checkout {checkout}", pull(checkout), remove, installer == "uv")
    command = f"{install} {quoted(source or _UNKNOWN_SOURCE)}"
    if "dir_info" in direct and Path(source, ".git").exists():
        command = f"{pull(source)} && {command}"
    elif "archive_info" in direct:  # that file holds the version that runs now
        command = f"{install} {_UNKNOWN_SOURCE}"
    description = f"was installed by {method}" + f" from {source}" * bool(source)
    return Origin(method, description, command, remove, installer == "uv")


def _source(direct: dict[str, Any]) -> str:
    """From direct_url.json, which pip and uv write for whatever did not come from an index."""
    url = str(direct.get("url", ""))
    if vcs := direct.get("vcs_info"):
        return f"{vcs['vcs']}+{url}" + (f"@{vcs['requested_revision']}" if "requested_revision" in vcs else "")
    return urllib.request.url2pathname(urllib.parse.urlsplit(url).path) if url.startswith("file:") else url


def pull(checkout: str) -> str:
    return f"git -C {quoted(checkout)} pull"


def reinstall(checkout: str) -> str:
    """For a checkout that the installer installed."""
    script = quoted(str(Path(checkout, "install.ps1" if IS_WINDOWS else "install.sh")))
    return f"{pull(checkout)}; & {script}" if IS_WINDOWS else f"{pull(checkout)} && sh {script}"


def quoted(word: str) -> str:
    return (f'"{word}"' if " " in word else word) if IS_WINDOWS else shlex.quote(word)
