"""The default microphone, through an installed program that prints mono 16-bit little-endian samples at 16 kHz."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from mendcode.system.child import Child
from mendcode.system.paths import find_program
from mendcode.system.text import one_line
from mendcode.system.watchdog import Watchdog

_PIPEWIRE = "--rate=16000 --channels=1 --format=s16 -"
_SOX = "-t raw -r 16000 -c 1 -e signed-integer -b 16 -L -"
_FFMPEG = "ffmpeg -nostdin -loglevel error -f {} -i {} -ac 1 -ar 16000 -f s16le -flush_packets 1 -"
# A sound server comes before ALSA, since it knows which microphone the user chose.
_ON_LINUX = (
    "parecord --raw --rate=16000 --channels=1 --format=s16le --latency-msec=50 --client-name=mendcode",
    f"pw-record --raw {_PIPEWIRE}",
    f"pw-record {_PIPEWIRE}",  # older versions refuse --raw, and need none
    "arecord -q -t raw -f S16_LE -r 16000 -c 1",
    f"sox -q --buffer 2048 -d {_SOX}",
    _FFMPEG.format("alsa", "default"),
)
_ELSEWHERE = {
    "darwin": (f"sox -q --buffer 2048 -d {_SOX}", _FFMPEG.format("avfoundation", ":default")),
    "win32": (f"sox -q -t waveaudio default {_SOX}",),
}
_COMMANDS = [line.split() for line in _ELSEWHERE.get(sys.platform, _ON_LINUX)]
PROGRAMS = tuple(dict.fromkeys(command[0] for command in _COMMANDS))
_COMPLAINT_BYTES = 2000


def recorders(environment: Mapping[str, str], only: str | None = None) -> list[list[str]]:
    """The commands of those that are installed, the best first."""
    found = ((find_program(name, environment), rest) for name, *rest in _COMMANDS if only in (None, name))
    return [[path, *rest] for path, rest in found if path]


async def listen(argv: Sequence[str], environment: Mapping[str, str], on_sound: Callable[[bytes], None]) -> str:
    """Until it is cancelled, or this process is killed. If the program ends by itself, returns why."""
    watchdog, said = Watchdog(), bytearray()

    def complained(data: bytes) -> None:
        said.extend(data[: _COMPLAINT_BYTES - len(said)])

    try:
        child = Child(watchdog, argv, Path(os.sep), environment, on_sound, on_errors=complained)
        try:
            status = await child.wait()
        finally:
            await child.stop()
    except OSError as error:
        return error.strerror or str(error)
    finally:
        watchdog.close()
    lines = said.decode(errors="replace").strip().splitlines()
    return one_line(lines[0], 160).rstrip(".") if lines else f"it ended with status {status}"
