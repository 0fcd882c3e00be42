"""The protocol's frames, addresses and positions, without I/O."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mendcode.api.daemon import UserError
from mendcode.system.text import one_line, to_json

MAX_MESSAGE_BYTES = 32 << 20
_MAX_HEADER_BYTES = 4096
_LENGTH = re.compile(rb"(?im)^content-length:[ \t]*(\d{1,12})[ \t]*\r?$")
_NAMED_LINES = 5


def framed(message: dict[str, Any]) -> bytes:
    body = to_json({"jsonrpc": "2.0", **message})
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Frames:
    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, data: bytes) -> Iterator[dict[str, Any]]:
        """The messages that are now whole. Raises `ValueError` at anything else."""
        self._held += data
        while (end := self._held.find(b"\r\n\r\n", 0, _MAX_HEADER_BYTES)) >= 0:
            if not (length := _LENGTH.search(bytes(self._held[:end]))):
                raise ValueError("a header without Content-Length")
            if (size := int(length[1])) > MAX_MESSAGE_BYTES:
                raise ValueError("a message of over 32 MiB")
            if len(self._held) < (stop := end + 4 + size):
                return
            message = json.loads(self._held[end + 4 : stop].decode(errors="replace"))
            del self._held[:stop]
            if not isinstance(message, dict):
                raise ValueError("a message that is not an object")
            yield message
        if len(self._held) >= _MAX_HEADER_BYTES:
            raise ValueError("text without a header")


def path_of(uri: str) -> Path | None:
    """None for what is not a file, such as a class in an archive. Servers escape URIs differently: compare paths."""
    parts = urlsplit(uri)
    if parts.scheme != "file":
        return None
    host = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
    # Python before 3.12 finds a Windows drive only by a plain colon.
    return Path(url2pathname(host + re.sub(r"(?i)^(/[a-z])%3a", r"\1:", parts.path)))


def document_text(data: bytes) -> str:
    """The protocol also ends a line at a lone carriage return. `read` does not, and the model counts as that does."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", " ")


def position_of(text: str, line: int, symbol: str) -> dict[str, int]:
    """Of a name on a line counted from 1. For `a.b` that is where `b` is. Columns count UTF-16 units."""
    if not (parts := re.findall(r"[\w$]+", symbol.partition("(")[0])):
        raise UserError("`symbol` must be a name as it is written on that line.")
    name, lines = parts[-1], text.split("\n")
    alone, whole = (
        re.compile(r"(?<!\w)" + r"[.:>?-]+".join(map(re.escape, each)) + r"(?!\w)") for each in ([name], parts)
    )
    there = lines[line - 1] if line <= len(lines) else ""
    if found := whole.search(there) or alone.search(there):
        return {"line": line - 1, "character": len(there[: found.end() - len(name)].encode("utf-16-le")) // 2}
    others = sorted((at for at, each in enumerate(lines, 1) if alone.search(each)), key=lambda at: abs(at - line))
    nearest = ", ".join(map(str, sorted(others[:_NAMED_LINES])))
    hint = f"The nearest lines that have it: {nearest}." if others else "It is nowhere in the file."
    raise UserError(f"{one_line(name, 80)} is not on line {line}. {hint}")
