"""A recording in memory, and whether anyone speaks in it. Given silence, speech models invent a sentence."""

import bisect
import itertools
import math
import operator
import struct

from mendcode.features.voice.contract import BYTES_A_SECOND, SAMPLE_RATE

_FRAME = struct.Struct(f"<{SAMPLE_RATE // 40}h")  # 25 ms
_SYLLABLE_FRAMES = 5  # a key's click is shorter
_QUIETEST_SPEECH = 60  # 55 dB under full scale
_ABOVE_THE_ROOM = 2  # 6 dB
_BLOCKS = "▁▂▃▄▅▆▇█"
_STEPS = [_QUIETEST_SPEECH * 2.4**step for step in range(len(_BLOCKS) - 1)]
_METER_CELLS, _FRAMES_A_CELL = 8, 5


class Sound:
    def __init__(self, max_seconds: int) -> None:
        self.max_seconds = max_seconds
        self._data = bytearray()
        self._levels: list[float] = []  # of each whole frame

    @property
    def samples(self) -> bytes:
        return bytes(self._data[: len(self._levels) * _FRAME.size])

    @property
    def seconds(self) -> float:
        return len(self._levels) * _FRAME.size / BYTES_A_SECOND

    @property
    def is_full(self) -> bool:
        return self.seconds >= self.max_seconds

    @property
    def has_speech(self) -> bool:
        """Whether something stands out from the room's noise for as long as a syllable."""
        if not self._levels:
            return False
        room = sorted(self._levels)[len(self._levels) // 10]
        loud = max(_QUIETEST_SPEECH, _ABOVE_THE_ROOM * room)
        runs = itertools.groupby(self._levels, lambda level: level > loud)
        return any(is_loud and len(list(run)) >= _SYLLABLE_FRAMES for is_loud, run in runs)

    @property
    def meter(self) -> str:
        """The last second, in decibels from the quietest speech up to full scale."""
        count = _METER_CELLS * _FRAMES_A_CELL
        levels = ([0.0] * count + self._levels[-count:])[-count:]
        means = (sum(levels[at : at + _FRAMES_A_CELL]) / _FRAMES_A_CELL for at in range(0, count, _FRAMES_A_CELL))
        return "".join(_BLOCKS[bisect.bisect(_STEPS, mean)] for mean in means)

    def add(self, data: bytes) -> None:
        self._data += data[: self.max_seconds * BYTES_A_SECOND - len(self._data)]
        for frame in range(len(self._levels), len(self._data) // _FRAME.size):
            self._levels.append(_level(_FRAME.unpack_from(self._data, frame * _FRAME.size)))


def _level(samples: tuple[int, ...]) -> float:
    """The standard deviation, since a cheap microphone's samples are not centred on zero."""
    mean = sum(samples) / len(samples)
    return math.sqrt(max(0, sum(map(operator.mul, samples, samples)) / len(samples) - mean * mean))
