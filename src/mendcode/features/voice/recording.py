"""Filling a `Sound` from the microphone of the terminal's machine."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from mendcode.features.voice.sound import Sound
from mendcode.system import desktop, microphone
from mendcode.system.errors import UserError
from mendcode.system.paths import find_program

_TICK_SECONDS = 0.1
_TAIL_SECONDS = 0.25  # people press the key during the last syllable, and recorders buffer
_STALL_SECONDS = 10
_OVER_SSH = " Over SSH this is the server's microphone; to use your own, attach with `mendcode --connect`."


def recorders(setting: str | Sequence[str], environment: Mapping[str, str]) -> list[list[str]]:
    """The commands to try, in order. There is at least one."""
    programs = ", ".join(microphone.PROGRAMS)
    if isinstance(setting, str):
        if (name := setting.lower()) not in ("auto", *microphone.PROGRAMS):
            raise UserError(f"`voice.recorder` must be auto, one of {programs}, or a command as a list of words.")
        if found := microphone.recorders(environment, None if name == "auto" else name):
            return found
        if name != "auto":
            raise UserError(f"{name} is not installed. Install it, or change `voice.recorder`.")
        raise UserError(f"No recorder is installed. Install one of {programs}; see /docs voice.{_hint(environment)}")
    name = os.path.expanduser(setting[0]) if setting else ""
    if not (program := name if os.path.isabs(name) else find_program(name, environment)):
        raise UserError(f"`voice.recorder` starts with {name!r}, which is not on PATH. Give the program's whole path.")
    return [[program, *setting[1:]]]


async def record(
    sound: Sound,
    commands: Sequence[Sequence[str]],
    environment: Mapping[str, str],
    finish: asyncio.Event,
    on_tick: Callable[[], None],
) -> str:
    """Until `finish` is set, or the sound is full. If the recorder gives out before that, returns a sentence on why.

    A recorder is often installed although its sound server does not run, so one that gives nothing yields to the next.
    """
    complaints = {}
    for command in commands:
        name = Path(command[0]).name
        complaint = (await _record_with(command, sound, environment, finish, on_tick)).removeprefix(f"{name}: ")
        if sound.seconds or not complaint:
            return complaint and f"The recording was cut short: {name}: {complaint}."
        complaints[name] = complaint
    said = "".join(f"\n{name}: {complaint}" for name, complaint in complaints.items())
    raise UserError(f"The microphone could not be opened. Check it, or set `voice.recorder`.{_hint(environment)}{said}")


async def _record_with(
    command: Sequence[str],
    sound: Sound,
    environment: Mapping[str, str],
    finish: asyncio.Event,
    on_tick: Callable[[], None],
) -> str:
    listening = asyncio.create_task(microphone.listen(command, environment, sound.add))
    seconds, grown = 0.0, time.monotonic()
    try:
        while not (finish.is_set() or sound.is_full):
            if listening.done():
                return listening.result()
            if sound.seconds > seconds:
                seconds, grown = sound.seconds, time.monotonic()
            elif time.monotonic() > grown + _STALL_SECONDS:
                return f"no sound came for {_STALL_SECONDS} seconds"
            on_tick()
            await asyncio.wait([listening], timeout=_TICK_SECONDS)
        await asyncio.wait([listening], timeout=_TAIL_SECONDS)
        return ""
    finally:
        listening.cancel()
        await asyncio.wait([listening])


def _hint(environment: Mapping[str, str]) -> str:
    return _OVER_SSH * desktop.is_remote(environment)
