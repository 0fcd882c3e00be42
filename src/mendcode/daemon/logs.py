"""The daemon's log: small, private, and without keys."""

import logging
import os
import sys
from pathlib import Path

from mendcode.system.files import create_private
from mendcode.system.secrets import Secrets
from mendcode.system.text import printable

_ROTATE_BYTES = 1 << 20


class _Masking(logging.Formatter):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return printable(self._secrets.mask(super().format(record)))


class _LogFile(logging.Handler):
    """Exists only once something went wrong, and keeps one older file."""

    def __init__(self, path: Path) -> None:
        super().__init__(logging.WARNING)
        self._path = path

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(self._path, "a", encoding="utf-8", errors="replace", opener=create_private) as file:
                size = file.tell() + file.write(self.format(record) + "\n")
            if size > _ROTATE_BYTES:
                os.replace(self._path, f"{self._path}.1")
        except OSError:
            pass  # a full disk is reported by the store, in words meant for the user


def start_logging(folder: Path, secrets: Secrets, *, verbose: bool) -> None:
    handlers: list[logging.Handler] = [_LogFile(folder / "daemon.log")]
    if verbose:
        handlers.append(logging.StreamHandler(sys.stderr))
    for handler in handlers:
        handler.setFormatter(_Masking(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("mendcode").setLevel(logging.DEBUG if verbose else logging.WARNING)
