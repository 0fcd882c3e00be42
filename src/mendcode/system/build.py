"""Which code is on disk, so that a daemon and its clients can tell when they differ."""

import os
import sys
import time
import zlib
from collections.abc import Iterator

import mendcode
from mendcode.system.errors import UserError

_BURST_SECONDS = 0.05


def build_id() -> str:
    """The version and a fingerprint of the package's files: it changes on any upgrade, or any edit of a checkout."""
    package = os.path.dirname(mendcode.__file__)
    # An installer rewrites every file, so the top ones tell. Listing them all takes 5 ms.
    is_installed = os.path.basename(os.path.dirname(package)) == "site-packages"
    listing = "\n".join(sorted(_file_stamps(package, is_deep=not is_installed)))
    return f"{mendcode.__version__}+{zlib.crc32(os.fsencode(listing)):08x}"


def _file_stamps(folder: str, *, is_deep: bool = True) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith((".py", ".json")):
                yield f"{entry.name} {entry.stat().st_mtime_ns}"
            elif is_deep and entry.name != "__pycache__" and entry.is_dir():
                yield from _file_stamps(entry.path)


def refuse_imports_after_upgrade(running: str) -> None:
    """Features load lazily; a long-lived process must not mix a newer version's files with its own."""

    class Guard:
        checked_until = 0.0  # a feature's modules come in one burst, and a check may list every file

        @classmethod
        def find_spec(cls, name: str, *_: object) -> None:
            if name.startswith("mendcode.") and time.monotonic() > cls.checked_until:
                if build_id() != running:
                    raise UserError("mendcode was upgraded while its daemon ran. Run `mendcode daemon restart`.")
                cls.checked_until = time.monotonic() + _BURST_SECONDS

    sys.meta_path.insert(0, Guard)
