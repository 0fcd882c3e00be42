"""A command's output as the model should read it: clean, and bounded however much there is."""

import codecs
import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from mendcode.system.files import create_private
from mendcode.system.text import byte_size, printable

HEAD_BYTES = 10 << 10
TAIL_BYTES = 20 << 10
MAX_SPILL_BYTES = 16 << 20
_MAX_OPEN_LINE = 1 << 16
_SAMPLE_BYTES = 4096
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_ORDINARY = bytes([9, 10, *range(32, 127)])


def clean(text: str) -> str:
    """As a terminal would have left it: no escapes, and of a line that was redrawn only its last state."""
    if text.isascii() and not text.encode().translate(None, _ORDINARY):
        return text
    if "\r" not in text:
        return printable(text.replace("\0", "\n"))
    states = (map(printable, reversed(line.split("\r"))) for line in text.replace("\0", "\n").split("\n"))
    return "\n".join(next(filter(None, line), "") for line in states)


class Output:
    def __init__(self, spill_path: Callable[[], Path]) -> None:
        self._spill_path = spill_path
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._open_line = ""  # raw, since an escape or a redraw may be only half here
        self._sample = b""
        self._received = 0
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        self._spill: Path | None = None
        self._spilled = 0

    def feed(self, data: bytes) -> str:
        """Returns the lines that the data completed."""
        self._received += len(data)
        self._sample += data[: _SAMPLE_BYTES - len(self._sample)]
        lines, newline, rest = (self._open_line + self._decoder.decode(data)).rpartition("\n")
        done = clean(lines + newline)
        if len(rest) > _MAX_OPEN_LINE:
            rest = rest[rest.rfind("\r", 0, -_SAMPLE_BYTES) + 1 :]
        if len(rest) > _MAX_OPEN_LINE:
            done, rest = done + clean(rest), ""
        self._open_line = rest
        self._keep(done.encode())
        return done

    def take(self, *, is_final: bool) -> str:
        """What has come since the last call."""
        self._keep(clean(self._open_line + self._decoder.decode(b"", is_final)).encode())
        head, tail = self._head.decode(errors="ignore"), self._tail.decode(errors="ignore")
        if self._is_binary():
            text = f"[The output is binary, {self._received:,} bytes.]"
        elif not self._dropped:
            text = (self._head + self._tail).decode()
        else:
            limit = f" (its first {byte_size(self._spilled)})" if self._spilled >= MAX_SPILL_BYTES else ""
            where = f" The output{limit} is saved in {self._spill}" if self._spilled else ""
            text = f"{head}\n[{self._dropped:,} bytes left out.{where}]\n{tail}"
        self._open_line, self._sample, self._received = "", b"", 0
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        return text.rstrip("\n")

    def _is_binary(self) -> bool:
        odd = len(_NOT_TEXT.findall(self._sample.decode(errors="replace")))
        return b"\0" in self._sample and odd * 4 > len(self._sample)

    def _keep(self, data: bytes) -> None:
        if not self._spill and len(self._head) + len(self._tail) + len(data) > HEAD_BYTES + TAIL_BYTES:
            self._save(bytes(self._head + self._tail))
        if self._spill:
            self._save(data)
        room = HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def _save(self, data: bytes) -> None:
        if self._spilled < MAX_SPILL_BYTES:
            with contextlib.suppress(OSError):  # on a full disk, the head and tail still reach the model
                self._spill = self._spill or self._spill_path()
                with open(self._spill, "ab", opener=create_private) as file:
                    self._spilled += file.write(data[: MAX_SPILL_BYTES - self._spilled])
