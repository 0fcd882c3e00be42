"""An outside agent packs its own context. The event for it also serves whichever engine comes next."""

from mendcode.api.daemon.engines import Turn
from mendcode.api.daemon.hooks import CompactionRequest
from mendcode.api.daemon.outside.program import Program
from mendcode.api.daemon.outside.retelling import events_since, retold
from mendcode.api.daemon.outside.signals import Compacted
from mendcode.protocol.blobs import blob_name
from mendcode.protocol.events import SIZED, compaction_text, context_tokens
from mendcode.system.text import scrub

_TAIL_BYTES, _BYTES_WITHOUT_SUMMARY = 12_000, 60_000


class Compaction:
    def __init__(self, turn: Turn, program: Program) -> None:
        self._turn, self._log, self._program = turn, turn.context.log, program
        self.request = CompactionRequest("auto")

    async def announce(self) -> None:
        self._log.broadcast(
            {"type": "context.compacting", "reason": self.request.reason, "before": await self._size(), "text": ""}
        )

    async def store(self, compacted: Compacted) -> None:
        summary, log = self._turn.context.mask(scrub(compacted.summary)).strip(), self._log
        room = _TAIL_BYTES if summary else _BYTES_WITHOUT_SUMMARY
        events = await events_since(log, 0, room)
        # An earlier summary is part of this one.
        latest = retold([each for each in events if not summary or each["type"] != "context.compacted"], log, room)
        message = f"The conversation so far was packed.\n\n{summary}\n\nIts latest part:\n{latest}".encode()
        before, after = compacted.before or await self._size(), compacted.after or len(message) // 4
        event = {
            "type": "context.compacted",
            "engine": self._program.name,
            "reason": self.request.reason,
            "method": "model" if summary else "engine",
            "before": before,
            "after": after,
            "keptFrom": max((each["seq"] for each in events), default=0) + 1,
            "summary": summary or f"{self._program.label} does not show its summary.",
            "kept": {},
            "text": compaction_text(before, after),
            "blobs": {"message": blob_name(message)},
        }
        await self._turn.after_compaction(log.append(event, [message]))

    async def _size(self) -> int:
        async for event in self._log.newest(*SIZED):
            if tokens := context_tokens(event):
                return tokens
        return 0
