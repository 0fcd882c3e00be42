"""Who wrote which file lately. A session that works alone loads nothing more."""

import re
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from mendcode.api.daemon import Context, Registry, ToolResult, hooks

RECENT_SECONDS = 30 * 60
_MOST_SESSIONS, _MOST_FILES_EACH = 32, 250
_REDIRECTS = re.compile(r">(?!&\d|\s*/dev/null)|\btee\b")  # parsing every command would slow each step by a tenth


class Writes:
    """Both levels are in the order of their latest write, so the oldest is the first to go."""

    def __init__(self) -> None:
        self._by_lineage: dict[tuple[str, ...], dict[Path, float]] = {}

    def add(self, lineage: Sequence[str], paths: Collection[Path], now: float) -> None:
        files = self._by_lineage[tuple(lineage)] = self._by_lineage.pop(tuple(lineage), {})
        for path in paths:
            files.pop(path, None)
            files[path] = now
            if len(files) > _MOST_FILES_EACH:
                del files[next(iter(files))]
        if len(self._by_lineage) > _MOST_SESSIONS:
            del self._by_lineage[next(iter(self._by_lineage))]

    def of_others(self, lineage: Sequence[str], now: float) -> Iterator[tuple[Path, str, float]]:
        """Each file, its writer and when. A session answers for its ancestors' and its descendants' work."""
        for theirs, files in self._by_lineage.items():
            if theirs[0] not in lineage and lineage[0] not in theirs:
                yield from ((path, theirs[0], at) for path, at in files.items() if now - at < RECENT_SECONDS)

    async def close(self) -> None:
        self._by_lineage.clear()


def register(registry: Registry) -> None:
    registry.hook(hooks.AFTER_TOOL, _after_tool, order=950)  # after the filters: what they cut needs no advice


async def _after_tool(context: Context, call: hooks.ToolCall, result: ToolResult) -> ToolResult | None:
    writes, now = context.shared(Writes), time.time()
    lineage = [session for session, _ in context.spending.lineage()]
    may_be_known = call.effects.writes or _REDIRECTS.search(call.effects.command or "")
    written = context.written_by(call.effects) or () if may_be_known and not result.is_error else ()
    if written := [path for path in written if path.is_file() or not path.exists()]:  # no folder, no /dev/null
        writes.add(lineage, written, now)
    if not (foreign := list(writes.of_others(lineage, now))):
        return None
    from mendcode.features.one_tree.advice import advised

    return await advised(context, call.effects, result, foreign, written, since=now - RECENT_SECONDS)
