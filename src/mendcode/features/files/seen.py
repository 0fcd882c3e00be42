"""What each file held when the model last saw it. Hashes, not times: a touched file has not changed."""

from pathlib import Path

from mendcode.api.daemon import Context
from mendcode.api.daemon.hooks import Keepsake
from mendcode.protocol.blobs import blob_name

ABSENT = "absent"
STALE = "stale"  # the model has edited the file, but has not seen somebody else's change to it


class Seen:
    """Results carry it in `details.files`, so it outlasts the daemon."""

    def __init__(self) -> None:
        self._hashes: dict[str, str] = {}
        self._is_loaded = False
        self._program: tuple[str, Seen] | None = None

    @classmethod
    async def of(cls, context: Context) -> "Seen":
        """A program starts with what the model has seen. What it reads and writes then is known to it alone."""
        seen = context.fold(cls)
        if not seen._is_loaded:
            events = [each for each in await context.log.read(types=["tool.finished"]) if "within" not in each]
            stored = {path: digest for e in events for path, digest in e.get("details", {}).get("files", {}).items()}
            seen._hashes, seen._is_loaded = stored | seen._hashes, True
        return seen._of_program(outer) if (outer := context.outer_call) else seen

    def _of_program(self, call: str) -> "Seen":
        if not self._program or self._program[0] != call:
            self._program = call, Seen()
            self._program[1]._hashes = dict(self._hashes)
        return self._program[1]

    def knows(self, path: Path) -> bool:
        return str(path) in self._hashes

    def has_changed(self, path: Path, data: bytes | None) -> bool:
        known = self._hashes.get(str(path))
        return data is not None and known is not None and known != blob_name(data)

    def note(self, path: Path, data: bytes | None, *, is_stale: bool = False) -> dict[str, str]:
        """Returns the entry for `details.files`."""
        entry = {str(path): STALE if is_stale else ABSENT if data is None else blob_name(data)}
        self._hashes |= entry
        return entry


class _Changed:
    def __init__(self) -> None:
        self.is_gone: dict[str, bool] = {}  # by path, the latest change last
        self.read_to = 0


async def changed_files(context: Context) -> list[Keepsake]:
    changed = context.fold(_Changed)
    for event in await context.log.read(changed.read_to, types=["tool.finished"]):
        changed.read_to, details = event["seq"], event.get("details", {})
        for path, digest in details.get("files", {}).items() if "diff" in details else ():
            changed.is_gone.pop(path, None)
            changed.is_gone[path] = digest == ABSENT
    names = {context.workspace.shown(Path(path)): is_gone for path, is_gone in reversed(changed.is_gone.items())}
    return [Keepsake("Changed files", {name: name + " (deleted)" * is_gone for name, is_gone in names.items()})]
