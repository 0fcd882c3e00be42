"""The directory that holds a user's sessions and settings."""

import os
from collections.abc import Mapping
from pathlib import Path

from mendcode.system.errors import UserError, explain
from mendcode.system.paths import real

APPLICATION_ID = int.from_bytes(b"mcPy")
_SQLITE_MAGIC = b"SQLite format 3\0"
_PICK_ANOTHER = "Pick another data directory with --dir or MENDCODE_V2_DIR."


class DataDirectory:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.database = root / "mendcode.db"
        self.vault = root / "vault.db"
        self.lock = root / "daemon.lock"
        self.processes = root / "processes"
        self.logs = root / "logs"
        self.scratch = root / "scratch"

    @classmethod
    def choose(cls, option: str | None, environment: Mapping[str, str]) -> "DataDirectory":
        return cls(real(os.path.expanduser(option or environment.get("MENDCODE_V2_DIR") or "~/.mendcode-v2")))

    def check_ours(self) -> None:
        """Refuse a directory that another program keeps its data in. Only reads.

        Never call it with the database open: closing any descriptor of a file drops the process's SQLite locks.
        """
        if _application_id(self.database) == APPLICATION_ID or not self.root.exists():
            return
        if not self.root.is_dir():
            raise UserError(f"{self.root} is not a directory. {_PICK_ANOTHER}")
        for entry in sorted(self.root.iterdir()):
            # The original MendCode uses the same directory name, and calls its daemon mendd.
            if entry.name.startswith("mendd.") or _application_id(entry) not in (None, APPLICATION_ID):
                raise UserError(
                    f"{self.root} holds another program's data ({entry.name}), so nothing in it was touched. "
                    + _PICK_ANOTHER
                )

    def prepare(self) -> None:
        try:
            str(self.root).encode()
            self.check_ours()
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except UnicodeEncodeError:
            raise UserError(f"The name of {str(self.root)!a} is not valid UTF-8. {_PICK_ANOTHER}") from None
        except OSError as error:
            raise UserError(f"Cannot use the data directory. {explain(error)}. {_PICK_ANOTHER}") from None


def _application_id(path: Path) -> int | None:
    """The id in an SQLite file's header; None for any other file."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            header = file.read(72)
    except OSError:
        return None
    return int.from_bytes(header[68:]) if len(header) == 72 and header.startswith(_SQLITE_MAGIC) else None
