"""Shortening a result, with the whole output in a file."""

import os
from pathlib import Path

from mendcode.features.output_filters.commands import Plan
from mendcode.features.output_filters.shrinking import Source, shrink
from mendcode.features.shell.contract import Printed, Spill
from mendcode.system import privacy, sealed
from mendcode.system.files import open_regular


def shortened(data: Path, scratch: Path, plan: Plan, shown: str, printed: Printed) -> str | None:
    if spill := printed.get("spill"):
        return shrink(plan, shown, _spilled(data, spill, shown))
    path = scratch / f"output-{os.urandom(4).hex()}.txt"
    if (text := shrink(plan, shown, Source(shown, str(path), privacy.is_wanted(data)))) is not None:
        sealed.append(data, path, f"{shown}\n".encode())  # the shell tool has masked it
    return text


def _spilled(data: Path, spill: Spill, shown: str) -> Source:
    with open_regular(Path(spill["file"])) as file:
        is_sealed = file.read(len(sealed.MARK)) == sealed.MARK
        file.seek(0)
        content = b"".join(sealed.contents(data, file)) if is_sealed else file.read(spill["bytes"])
    text = content[: spill["bytes"]].decode(errors="replace").rstrip("\n")
    is_whole = spill["isWhole"] and len(content) >= spill["bytes"]
    return Source(text, spill["file"], is_sealed, is_whole, shown[len(shown) - spill["tailLength"] :])
