"""One JSON-RPC message a line."""

import json
from typing import Any

MAX_LINE_BYTES = 32 << 20


def encode(message: dict[str, Any]) -> bytes:
    # ASCII only: no reader can mistake U+2028 for a line end, and an environment's odd bytes survive.
    return json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n"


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
