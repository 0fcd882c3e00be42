"""Keeping a traceback in the data directory."""

import contextlib
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from mendcode.system import privacy
from mendcode.system.files import create_private
from mendcode.system.text import printable

_MAX_BYTES = 1 << 20


def keep(data: Path, name: str, error: BaseException, mask: Callable[[str], str]) -> tuple[str, str]:
    """The traceback without keys, and a sentence that says where it is kept."""
    text = printable(mask("".join(traceback.format_exception(error))))
    path = data / "logs" / name
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        kept = privacy.bare_traceback(error) if privacy.is_wanted(data) else text
        mode = "w" if path.exists() and path.stat().st_size > _MAX_BYTES else "a"
        with open(path, mode, encoding="utf-8", errors="replace", opener=create_private) as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}\n{kept}\n")
        return text, f"The details are in {path}."
    return text, f"They could not be written to {path}."
