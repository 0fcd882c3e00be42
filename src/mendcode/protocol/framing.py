"""One JSON-RPC message a line."""

import json
from typing import Any, NamedTuple

MAX_LINE_BYTES = 32 << 20


class Encoded(NamedTuple):
    """A result that is JSON text already."""

    text: str


def encode(message: dict[str, Any]) -> bytes:
    """Nothing that any reader could take for a line end is left unescaped, and an environment's odd bytes survive."""
    if not isinstance(result := message.get("result"), Encoded):
        return json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n"
    text = result.text
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return f'{{"jsonrpc":"2.0","id":{json.dumps(message["id"])},"result":{text}}}\n'.encode()


class LineSplitter:
    """Splits bytes on LF alone. A line over the limit yields None, once, and is skipped without being kept."""

    def __init__(self, limit: int = MAX_LINE_BYTES) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> list[bytes | None]:
        lines: list[bytes | None] = []
        for index, piece in enumerate(data.split(b"\n")):
            if index:
                if self._partial.strip():
                    lines.append(bytes(self._partial))
                self._partial.clear()
                self._skipping = False
            if self._skipping:
                continue
            if len(self._partial) + len(piece) > self._limit:
                lines.append(None)
                self._partial.clear()
                self._skipping = True
            else:
                self._partial += piece
        return lines
