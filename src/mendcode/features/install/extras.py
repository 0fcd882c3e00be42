"""`mendcode extra`. It installs the packages that an extra names, and never asks an index for mendcode itself."""

import contextlib
import importlib.metadata
import re
import sys
from pathlib import Path

import mendcode
from mendcode.api.client import CommandLine, UserError
from mendcode.features.install.origin import find_origin
from mendcode.system.detach import own_python
from mendcode.system.errors import UsageError
from mendcode.system.installer.layout import Installation
from mendcode.system.installer.programs import run
from mendcode.system.installer.source import CONSTRAINTS
from mendcode.system.paths import find_program

_FOR_DEVELOPERS = ("dev", "interop")
_NEXT = "`mendcode extra add NAME` installs one. `mendcode docs install` says what for."
_OF_AN_EXTRA = re.compile(r"""(.+?)(?:; *| and )extra == ['"](.+)['"]""")


def listing(command: CommandLine) -> int:
    rows, lines = [], []
    for name, wanted in _extras().items():
        packages, is_installed = [*map(_package, wanted)], all(map(_is_installed, wanted))
        rows.append({"name": name, "packages": packages, "installed": is_installed})
        lines.append(f"{name:<10}{'installed' if is_installed else 'not installed':<15}{', '.join(packages)}")
    command.report(rows, "\n".join([*lines, "", _NEXT]))
    return 0


def add(command: CommandLine) -> int:
    name, wanted = _chosen(command)
    command.tell(f"Installing {', '.join(map(_package, wanted))} into {sys.prefix}")
    folders = (Path(sys.prefix), Path(mendcode.__file__).parents[2])  # of the installer's copy, and of a checkout
    folder = next((each for each in folders if (each / CONSTRAINTS).is_file()), None)
    _change(command, name, ["install", *(["--constraint", CONSTRAINTS] if folder else []), *wanted], folder)
    command.report({"name": name, "installed": True}, f"The extra {name} is installed. Nothing needs a restart.")
    return 0


def remove(command: CommandLine) -> int:
    name, wanted = _chosen(command)
    outcome = "is removed" if any(map(_is_installed, wanted)) else "was not installed"
    _change(command, name, ["uninstall", *map(_package, wanted)], None)
    command.report({"name": name, "installed": False}, f"The extra {name} {outcome}.")
    return 0


def _change(command: CommandLine, name: str, words: list[str], folder: Path | None) -> None:
    is_wanted, installation = words[0] == "install", Installation.running()
    if not find_origin().is_by_uv:
        argv = [*own_python("pip"), "--disable-pip-version-check", "--no-input", *words]
        argv += [] if is_wanted else ["--yes"]
    elif uv := find_program("uv", command.environment):
        argv = [uv, "pip", *words, "--python", sys.executable, *["--compile-bytecode"] * is_wanted]
    else:
        raise UserError("This mendcode was installed by uv, which is not on PATH. Put it there, and run this again.")
    with installation.locked() if installation else contextlib.nullcontext():
        run(argv, command.environment, folder or Path(sys.prefix), f"Could not {words[0]} the extra {name}")
        if installation:
            choices = installation.choices()
            kept = {*choices.extras.split(",")} - {"", name} | ({name} if is_wanted else set())
            installation.remember(choices._replace(extras=",".join(sorted(kept))))


def _chosen(command: CommandLine) -> tuple[str, list[str]]:
    if (name := command.options.name.lower()) not in (extras := _extras()):
        raise UsageError(f"There is no extra {command.options.name!r}. There are: {', '.join(extras)}.")
    return name, extras[name]


def _extras() -> dict[str, list[str]]:
    extras: dict[str, list[str]] = {}
    for line in importlib.metadata.requires("mendcode") or ():
        if (found := _OF_AN_EXTRA.fullmatch(line)) and found[2] not in _FOR_DEVELOPERS:
            extras.setdefault(found[2], []).append(found[1])
    return extras


def _package(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def _is_installed(requirement: str) -> bool:
    return any(True for _ in importlib.metadata.distributions(name=_package(requirement)))
