"""What each file held when the model last saw it. Hashes, not times: a touched file has not changed."""

from pathlib import Path

from mendcode.api.daemon import Context
from mendcode.protocol.blobs import blob_name

ABSENT = "absent"
STALE = "stale"  # the model has edited the file, but has not seen somebody else's change to it


class Seen:
    """Results carry it in `details.files`, so it outlasts the daemon."""

    def __init__(self) -> None:
        self._hashes: dict[str, str] = {}
        self._is_loaded = False

    @classmethod
    async def of(cls, context: Context) -> "Seen":
        seen = context.fold(cls)
        if not seen._is_loaded:
            events = [event for event in await context.log.read() if event["type"] == "tool.finished"]
            stored = {path: digest for e in events for path, digest in e.get("details", {}).get("files", {}).items()}
            seen._hashes, seen._is_loaded = stored | seen._hashes, True
        return seen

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
