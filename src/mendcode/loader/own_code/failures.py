"""Which extensions have raised. It is a file, so that the daemon and every terminal switch the same ones off.

An entry names a module, and so one version: an edit is tried afresh.
"""

import contextlib
import json
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType

from mendcode.loader.homes import OWN_PREFIX
from mendcode.loader.own_code import importing
from mendcode.loader.own_code.sources import Source
from mendcode.system import fault_log, privacy
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited, replace_file
from mendcode.system.lock import exclusive
from mendcode.system.text import one_line

FILE = "extensions.failed"
_KEPT = 500  # more than are ever loaded together
_PUBLIC_NAMES = {"Workbench": "Terminal", "Scope": "Context", "Site": "Place", "Invocation": "CommandLine"}
_unsaved: dict[str, str] = {}  # on a full disk, at least this process switches it off


class Failed(UserError):
    """An extension raised, and has been switched off."""


def read(data: Path) -> dict[str, str]:
    """By module, what went wrong."""
    with contextlib.suppress(OSError, UserError, ValueError, AttributeError):
        return {name: str(text) for name, text in json.loads(read_limited(data / FILE, 1 << 20)).items()} | _unsaved
    return dict(_unsaved)


def forget(data: Path) -> None:
    _unsaved.clear()
    (data / FILE).unlink(missing_ok=True)


def record(data: Path, name: str, source: Source, error: BaseException, mask: Callable[[str], str]) -> Failed:
    fault_log.keep(data, "extensions.log", error, mask)
    problem = described(source, error, mask, is_bare=privacy.is_wanted(data))
    try:
        with exclusive(data / "settings.lock"):
            known = [*read(data).items(), (source.module, problem)][-_KEPT:]
            replace_file(data / FILE, json.dumps(dict(known)).encode(), 0o600)
    except (OSError, UserError):
        _unsaved[source.module] = problem
    return Failed(warning(name, problem))


def warning(name: str, problem: str) -> str:
    return f"The extension {name} is switched off. {problem} Edit it, or retry it in /extensions."


def described(source: Source, error: BaseException, mask: Callable[[str], str], *, is_bare: bool = False) -> str:
    """Its own innermost line, and the error. A bare one has no message, which may quote a conversation."""
    lines = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).startswith(source.module)
    ]
    text = "" if is_bare and lines else str(error)
    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_relative_to(source.path):
        lines, text = [(error.filename, error.lineno or 1)], error.msg
    file, line = lines[-1] if lines else (str(source.path), 0)
    if isinstance(error, AttributeError) and error.name and (kind := _PUBLIC_NAMES.get(type(error.obj).__name__)):
        text = f"{kind} has no `{error.name}`"
    what = one_line(mask(text.replace(source.module, source.path.stem)), 300).rstrip(".")
    if not isinstance(error, UserError) or not what:
        what = f"{type(error).__name__}: {what}".removesuffix(": ")
    return f"{file}{f':{line}' * bool(line)}: {what}{'.' * (not what.endswith('?'))}"


def culprit(error: BaseException) -> Source | None:
    return innermost(traceback.walk_tb(error.__traceback__))


def innermost(frames: Iterable[tuple[FrameType, int]]) -> Source | None:
    """The last extension or view that the frames pass through."""
    modules = [str(frame.f_globals.get("__name__")) for frame, _ in frames]
    found = (importing.offered(module) for module in reversed(modules) if module.startswith(OWN_PREFIX))
    return next((each[0] for each in found if each), None)
