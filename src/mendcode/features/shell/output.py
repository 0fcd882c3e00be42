"""A command's output as the model should read it: clean, and bounded however much there is."""

import codecs
import contextlib
import copy
import os
import re
from pathlib import Path

from mendcode.api.daemon import Context, UserError
from mendcode.features.shell.contract import Printed, Spill
from mendcode.system import sealed
from mendcode.system.secrets import MaskedStream
from mendcode.system.text import byte_size, printable

HEAD_BYTES = 10 << 10
TAIL_BYTES = 20 << 10
MAX_SPILL_BYTES = 16 << 20
_MAX_OPEN_LINE = 1 << 16
_SAMPLE_BYTES = 4096
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32)])
_MARK_CONTROLS = bytes.maketrans(_CONTROLS, bytes(len(_CONTROLS)))
# Longer than the help texts inside an executable.
_LONG_TEXT = re.compile(b"(?<![^%b])([^%b]{8192,})" % (_CONTROLS, _CONTROLS))
_ORDINARY = bytes([9, 10, *range(32, 127)])


def clean(text: str) -> str:
    """As a terminal would have left it: no escapes, and of a line that was redrawn only its last state."""
    if text.isascii() and not text.encode().translate(None, _ORDINARY):
        return text
    if "\r" not in text:
        return printable(text.replace("\0", "\n"))
    states = (map(printable, reversed(line.split("\r"))) for line in text.replace("\0", "\n").split("\n"))
    return "\n".join(next(filter(None, line), "") for line in states)


def _is_binary(sample: bytes) -> bool:
    """NUL alone is not enough, since it also separates the names that `find -print0` prints."""
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    undecodable = sample.decode(errors="replace").count("\ufffd")
    return controls + undecodable > max(8, len(sample) // 4)


class Output:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._masked = MaskedStream(lambda: context.mask)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._open_line = ""  # raw, since an escape or a redraw may be only half here
        self._binary = 0  # the length of the binary data that is passing
        self._after_binary = b""
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        self._spill: Path | None = None
        self._spilled = 0
        self._is_sealed = False
        self._has_given = False
        self.head_bytes = HEAD_BYTES  # until the next `take`
        self.taken: Printed | None = None  # describes what `take` last gave, if that was the start of the output

    def feed(self, data: bytes) -> str:
        """Returns the lines that the data completed."""
        pieces = [data] if b"\0" not in data else _LONG_TEXT.split(data)
        return "".join(self._feed_piece(piece) for piece in pieces if piece)

    def _feed_piece(self, data: bytes) -> str:
        if b"\0" not in data or not (self._binary or _is_binary(data[data.index(b"\0") :][:_SAMPLE_BYTES])):
            return self._feed_text(self._end_binary() + data)
        # Only the binary stretch is left out: a failure printed before or after it must still be read.
        marked = data.translate(_MARK_CONTROLS)
        start = 0 if self._binary else data.rfind(b"\n", 0, marked.index(b"\0")) + 1
        end = marked.rindex(b"\0") + 1
        self._binary += len(self._after_binary) + end - start
        self._after_binary = data[end:]
        return self._feed_text(data[:start])

    def _end_binary(self) -> bytes:
        if not self._binary:
            return b""
        first_line, newline, _ = self._after_binary.partition(b"\n")
        skipped = 0 if newline and first_line.isascii() else len(first_line)
        text = f"[binary, {self._binary + skipped:,} bytes]\n".encode() + self._after_binary[skipped:]
        self._binary, self._after_binary = 0, b""
        return text

    def _feed_text(self, data: bytes) -> str:
        lines, newline, rest = (self._open_line + self._decoder.decode(data)).rpartition("\n")
        done = clean(lines + newline)
        if len(rest) > _MAX_OPEN_LINE:
            rest = rest[rest.rfind("\r", 0, -_SAMPLE_BYTES) + 1 :]
        if len(rest) > _MAX_OPEN_LINE:
            done, rest = done + clean(rest), ""
        self._open_line = rest
        self._keep((done := self._masked.feed(done)).encode())
        return done

    @property
    def has_spilled(self) -> bool:
        return self._spill is not None

    def latest(self, size: int) -> str:
        """The end of what `take` would give, without taking it."""
        self._feed_text(self._end_binary())
        rest = copy.copy(self._masked)
        rest_text = rest.feed(clean(self._open_line)) + rest.finish()
        kept = bytes(self._tail if self._dropped else self._head + self._tail) + rest_text.encode()
        more = "[Earlier output is left out here; shell_output has it.]\n" if len(kept) > size else ""
        return more + kept[-size:].decode(errors="ignore").rstrip("\n")

    def take(self, *, is_final: bool) -> str:
        """What has come since the last call."""
        self._feed_text(self._end_binary())
        rest = self._masked.feed(clean(self._open_line + self._decoder.decode(b"", is_final)))
        self._keep((rest + (self._masked.finish() if is_final else self._masked.pause())).encode())
        head, tail = self._head.decode(errors="ignore"), self._tail.decode(errors="ignore")
        spill = None
        if not self._dropped:
            text = (self._head + self._tail).decode()
        else:
            limit = f" (its first {byte_size(self._spilled)})" if self._spilled >= MAX_SPILL_BYTES else ""
            how = ", encrypted, so that only the read tool can open it," * self._is_sealed
            where = f" The output{limit} is saved{how} in {self._spill}" if self._spilled else ""
            text = f"{head}\n[{self._dropped:,} bytes left out.{where}]\n{tail}"
            spill = Spill(
                file=str(self._spill),
                bytes=self._spilled,
                isWhole=self._spilled == len(self._head) + self._dropped + len(self._tail),
                tailLength=len(tail.rstrip("\n")),
            )
        self._open_line, self.head_bytes = "", HEAD_BYTES
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        text = text.rstrip("\n")
        is_described = text and not self._has_given and (spill is None or spill["bytes"])
        self.taken = Printed(start=0, end=len(text)) if is_described else None
        if self.taken and spill:
            self.taken["spill"] = spill
        self._has_given |= bool(text)
        return text

    def _keep(self, data: bytes) -> None:
        if not self._spill and len(self._head) + len(self._tail) + len(data) > self.head_bytes + TAIL_BYTES:
            self._save(bytes(self._head + self._tail))
        if self._spill:
            self._save(data)
        room = self.head_bytes - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def _save(self, data: bytes) -> None:
        if self._spilled < MAX_SPILL_BYTES:
            with contextlib.suppress(OSError, UserError):  # on a full disk, the head and tail still reach the model
                self._spill = self._spill or self._context.scratch() / f"output-{os.urandom(4).hex()}.txt"
                self._is_sealed = sealed.append(
                    self._context.workspace.data, self._spill, data := data[: MAX_SPILL_BYTES - self._spilled]
                )
                self._spilled += len(data)
