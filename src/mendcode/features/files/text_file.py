"""A file's bytes as text to search, and changes put back without disturbing any other byte."""

import codecs
import itertools
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from mendcode.api.daemon import UserError


class Splice(NamedTuple):
    """Replace `text[start:end]`."""

    start: int
    end: int
    new: str


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")


class TextFile:
    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        self._bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        # No guessing of encodings: bytes that are not UTF-8 ride along as surrogates and come back unchanged.
        self._raw = data[len(self._bom) :].decode("utf-8", "surrogateescape")
        self._is_utf8 = len(self._raw.encode("utf-8", "ignore")) == len(data) - len(self._bom)
        self.text = with_line_feeds(self._raw)
        carriage_returns = len(self._raw) - len(self.text)
        self.usual_ending = "\r\n" if carriage_returns * 2 > self.text.count("\n") else "\n"
        self._is_mixed = 0 < carriage_returns < self.text.count("\n")

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The file's new bytes. Splices are in order, and their new text has line feeds only."""
        endings = [line.endswith("\r") for line in self._raw.split("\n")[:-1]]
        added_before = [0, *itertools.accumulate(endings)]
        pieces, copied, line, position = [], 0, 0, 0
        for start, end, new in splices:
            self._check_encodable(new)
            first = line + self.text.count("\n", position, start)
            line, position = first + self.text.count("\n", start, end), end
            pieces.append(self._raw[copied : start + added_before[first]])
            pieces.append(self._with_endings(new, self.text[start:end], endings[first : line + 1]))
            copied = end + added_before[line]
        return self._bom + "".join([*pieces, self._raw[copied:]]).encode("utf-8", "surrogateescape")

    def rewritten(self, content: str) -> bytes:
        """New content with the old file's BOM and line endings. Content that has CRLF of its own keeps it."""
        content = content.removeprefix("\ufeff") if self._bom else content
        if "\r\n" not in content:
            return self.spliced([Splice(0, len(self.text), content)])
        self._check_encodable(content)
        return self._bom + content.encode()

    def _with_endings(self, new: str, old: str, endings: list[bool]) -> str:
        if not self._is_mixed:
            return new.replace("\n", self.usual_ending)
        # A line that stays keeps its own ending. Any other takes that of the old line in its place.
        own: dict[str, deque[bool]] = defaultdict(deque)
        for text, has_return in zip(old.split("\n")[:-1], endings, strict=False):
            own[text].append(has_return)
        *lines, last = new.split("\n")
        nearby = endings or [self.usual_ending == "\r\n"]
        chosen = (
            own[text].popleft() if own[text] else nearby[min(at, len(nearby) - 1)] for at, text in enumerate(lines)
        )
        return "".join(text + ("\r\n" if crlf else "\n") for text, crlf in zip(lines, chosen, strict=True)) + last

    def _check_encodable(self, new: str) -> None:
        if not self._is_utf8 and not new.encode("utf-8", "ignore").isascii():
            raise UserError(
                f"{self._name} is not UTF-8, so non-ASCII text would be written in the wrong encoding. "
                "Keep the new text to ASCII, leaving out lines that show \ufffd, or convert the file with iconv first."
            )
