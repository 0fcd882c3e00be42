import sys
from pathlib import Path
from typing import NotRequired

import anyio
import anyio.to_thread

from mendcode.api.daemon import Place, PlaceMethod, Registry, UserError, Workspace
from mendcode.features.tsm import choice, doctor, programs, targets
from mendcode.features.tsm.choice import Choice
from mendcode.features.tsm.contract import Diagnosis, Opened, Status, Worktree
from mendcode.features.tsm.mux import Window
from mendcode.protocol import methods
from mendcode.system import checkout
from mendcode.system.detach import own_python
from mendcode.system.installation import successor_python
from mendcode.system.text import one_line

_NAME_WIDTH = 60


class Activate(methods.Place):
    mux: NotRequired[str]


class Open(methods.Place):
    target: str
    plain: NotRequired[bool]


class _Openings:
    """One at a time, or two would both start tmux's session."""

    def __init__(self) -> None:
        self.lock = anyio.Lock()

    async def close(self) -> None:
        """The windows are meant to stay."""


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("tsm.status", methods.Place, _status))
    registry.method(PlaceMethod("tsm.setup", methods.Place, _setup, mutates=True))
    registry.method(PlaceMethod("tsm.activate", Activate, _activate, mutates=True))
    registry.method(PlaceMethod("tsm.deactivate", methods.Place, _deactivate, mutates=True))
    registry.method(PlaceMethod("tsm.remove", methods.Place, _remove, mutates=True))
    registry.method(PlaceMethod("tsm.doctor", methods.Place, _doctor))
    registry.method(PlaceMethod("tsm.worktrees", methods.Place, _worktrees))
    registry.method(PlaceMethod("tsm.open", Open, _open, mutates=True))


def _described(place: Place, text: str = "") -> Status:
    chosen = choice.read(place)
    return Status(
        mux=chosen.mux if chosen else None,
        isActive=bool(chosen and chosen.is_active),
        installed=programs.installed(place.workspace),
        text=text or choice.standing(chosen),
    )


async def _status(place: Place, _: methods.Place) -> Status:
    return _described(place)


async def _setup(place: Place, _: methods.Place) -> Status:
    return await _choose(place, programs.likeliest(place.workspace))


async def _activate(place: Place, params: Activate) -> Status:
    if "mux" in params:
        return await _choose(place, params["mux"].lower())
    return await _choose(place, chosen.mux if (chosen := choice.read(place)) else programs.likeliest(place.workspace))


async def _choose(place: Place, name: str) -> Status:
    """What is in the way here, such as no display, need not be in the user's next terminal."""
    mux, obstacle = programs.named(name, place.workspace), ""
    try:
        await anyio.to_thread.run_sync(mux.check)
    except UserError as error:
        obstacle = f" But not from here: {error}"
    choice.write(place, chosen := Choice(name, is_active=True))
    return _described(place, choice.standing(chosen) + obstacle)


async def _deactivate(place: Place, _: methods.Place) -> Status:
    if chosen := choice.read(place):
        choice.write(place, chosen._replace(is_active=False))
    return _described(place)


async def _remove(place: Place, _: methods.Place) -> Status:
    choice.write(place, None)
    return _described(place, "The set-up is forgotten. Worktrees, sessions and open windows are as they were.")


async def _doctor(place: Place, _: methods.Place) -> Diagnosis:
    return await anyio.to_thread.run_sync(doctor.diagnose, place.workspace, choice.read(place))


async def _worktrees(place: Place, _: methods.Place) -> list[Worktree]:
    return [
        Worktree(name=targets.name_of(each), path=str(each.path), isCurrent=each.path == place.workspace.project)
        for each in await anyio.to_thread.run_sync(targets.known, place.workspace)
        if not each.is_missing
    ]


async def _open(place: Place, params: Open) -> Opened:
    name, workspace = choice.active(place), place.workspace
    directory, session = await anyio.to_thread.run_sync(targets.find, params["target"], workspace, place.sessions(0))
    if not directory.is_dir():
        raise UserError(f"The folder {directory} is gone. Restore it, or open another worktree or session.")
    options = [*(["--session", session.id] if session else []), *["--plain"] * params.get("plain", False)]
    mux, window = programs.named(name, workspace), _window(workspace, directory, options)
    async with place.shared(_Openings).lock:
        await anyio.to_thread.run_sync(mux.check)
        lacking = await anyio.to_thread.run_sync(mux.lacking)
        attach = await anyio.to_thread.run_sync(mux.open, window)
    what = f"“{session.title or session.id}”" if session else "a new session"
    return Opened(
        mux=name,
        directory=str(directory),
        session=session.id if session else None,
        attach=attach,
        lacking=lacking,
        text=f"Opened {what} of {window.name} in a new {name} window." + f" To see it: {attach}" * bool(attach),
        warning=doctor.about_lacking(lacking) if lacking else None,
    )


def _window(workspace: Workspace, directory: Path, options: list[str]) -> Window:
    """The data directory is all that it needs to find this daemon."""
    name = checkout.branch(directory, workspace.environment.get("HOME")) or directory.name
    program = own_python("mendcode", successor_python() or sys.executable)
    argv = [*program, "--dir", str(workspace.data), "--cwd", str(directory), *options]
    return Window(one_line(name, _NAME_WIDTH), directory, argv)
