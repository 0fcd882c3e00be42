"""The daemon's log: small, private, and without keys."""

import logging
import os
import sys

from mendcode.system import privacy
from mendcode.system.data_directory import DataDirectory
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

    def __init__(self, data: DataDirectory) -> None:
        super().__init__(logging.WARNING)
        self._data, self._path = data.root, data.logs / "daemon.log"

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if privacy.is_wanted(self._data):  # only where it happened, since any message may quote a conversation
                error = record.exc_info[1] if record.exc_info else None
                where = f"{record.module}.py:{record.lineno}\n{privacy.bare_traceback(error) if error else ''}"
                record = logging.makeLogRecord(
                    {"name": record.name, "levelname": record.levelname, "msg": where.strip()}
                )
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(self._path, "a", encoding="utf-8", errors="replace", opener=create_private) as file:
                size = file.tell() + file.write(self.format(record) + "\n")
            if size > _ROTATE_BYTES:
                os.replace(self._path, f"{self._path}.1")
        except OSError:
            pass  # a full disk is reported by the store, in words meant for the user


def start_logging(data: DataDirectory, secrets: Secrets, *, verbose: bool) -> None:
    handlers: list[logging.Handler] = [_LogFile(data)]
    if verbose:
        handlers.append(logging.StreamHandler(sys.stderr))
    for handler in handlers:
        handler.setFormatter(_Masking(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("mendcode").setLevel(logging.DEBUG if verbose else logging.WARNING)
