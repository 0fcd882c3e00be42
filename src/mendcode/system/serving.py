"""A worker's own side of `system.worker`: one JSON request a line in, one answer a line out."""

import json
import sys
from collections.abc import Callable, Mapping
from typing import Any

from mendcode.system.errors import UserError


def serve(answer: Callable[[Any], Any], tidy: Callable[[], None] = lambda: None) -> None:
    """`tidy` runs once an answer is sent. Any error but a `UserError` ends the process, whose last words are told."""
    for line in sys.stdin.buffer:
        try:
            _send({"result": answer(json.loads(line))})
        except UserError as error:
            _send({"error": str(error), "kind": error.kind})
        tidy()


def limit_memory(most_bytes: int) -> None:
    """For a worker that parses a stranger's file. Only Linux enforces such a limit."""
    if sys.platform == "linux":
        import resource

        if not 0 <= resource.getrlimit(resource.RLIMIT_DATA)[0] <= most_bytes:
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


def announce(progress: Mapping[str, Any]) -> None:
    """How far the current request is."""
    _send({"progress": progress})


def _send(message: Mapping[str, Any]) -> None:
    sys.stdout.buffer.write(b"\n\x1e" + json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()
