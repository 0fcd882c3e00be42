"""The kernel's side of `api.daemon.archive`."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import anyio.lowlevel
import anyio.to_thread

from mendcode.api.daemon.archive import Dated
from mendcode.api.daemon.place import SessionFacts
from mendcode.daemon.hidden import Hidden
from mendcode.daemon.sessions import Sessions
from mendcode.store.database import StoreError
from mendcode.system.errors import UserError
from mendcode.system.paths import project_root
from mendcode.system.secrets import Mask

_SLICE_SECONDS = 0.008


class Archive:
    def __init__(self, sessions: Sessions, home: str | None) -> None:
        self._sessions, self._home = sessions, home
        self._store = sessions.services.store

    def mask(self, directory: Path) -> Mask:
        return self._hidden(directory).mask()

    def _hidden(self, directory: Path) -> Hidden:
        return self._sessions.services.hidden(project_root(directory, self._home))

    def marked(self, name: str, value: str) -> list[SessionFacts]:
        return [*map(self._sessions.facts, self._store.sessions.marked(name, value))]

    async def create(self, directory: Path, entries: Sequence[Dated]) -> str:
        waiting = deque(await _masked(self._hidden(directory), entries))
        key = self._store.sessions.draft(str(directory), waiting[0].event["at"])
        try:
            while waiting:
                self._store.events.append_past(key, _one_slice(waiting))
                await anyio.lowlevel.checkpoint()
            return self._store.sessions.publish(key)
        except BaseException:
            with contextlib.suppress(StoreError):  # then the next start does it
                self._store.sessions.mark_deleted(key)
            raise

    async def extend(
        self, session: str, last_seq: int, entries: Sequence[Dated], rewind: tuple[int, str] | None = None
    ) -> None:
        with self._sessions.using(session) as loaded:
            masked = await _masked(loaded.hidden, entries)
            with loaded.at_rest():
                record = self._store.sessions.find(loaded.id)
                if record.last_seq != last_seq:
                    raise UserError("Its session changed meanwhile. Try again.")
                if rewind:
                    loaded.rewind(*rewind)
                for event in self._store.events.append_past(record.key, masked):
                    loaded.feed.broadcast(event)
                    loaded.feed.last_seq = event["seq"]


async def _masked(hidden: Hidden, entries: Sequence[Dated]) -> list[Dated]:
    mask = hidden.mask()

    def masked(entry: Dated) -> Dated:
        event = hidden.masked(entry.event)
        if "blocks" in event:  # unlike ours, that model saw the keys, and may have repeated them
            words = ({name: each[name] for name in ("text", "arguments") if name in each} for each in event["blocks"])
            event["blocks"] = [each | mask.deep(said) for each, said in zip(event["blocks"], words, strict=True)]
        return Dated(event, entry.blobs)

    return await anyio.to_thread.run_sync(lambda: [*map(masked, entries)])


def _one_slice(waiting: deque[Dated]) -> Iterator[Dated]:
    """As many as are taken before the event loop is due for its turn."""
    due = time.monotonic() + _SLICE_SECONDS
    yield waiting.popleft()
    while waiting and time.monotonic() < due:
        yield waiting.popleft()
