"""The files that the conversation's turns have changed, by commands too, for a compaction to carry."""

import os
from pathlib import Path

from mendcode.api.daemon import Context
from mendcode.api.daemon.hooks import Keepsake
from mendcode.features.undo.tracker import tracking
from mendcode.features.undo.turns import TYPES, turns_in
from mendcode.features.undo.versions import ABSENT
from mendcode.system.text import scrub

_NOT_WORK = {"folder", "ignored"}


async def changed_files(context: Context) -> Keepsake:
    turns = turns_in(await context.log.read(types=TYPES))
    async with tracking(context.workspace) as tracker:

        def newest_first() -> dict[str, str]:
            tracker.scan_for_others()
            items: dict[str, str] = {}
            for turn in reversed(turns):
                changes = (
                    tracker.store.changes(turn.key)
                    if tracker.store.records("key = ? AND NOT is_undone", turn.key)
                    else []
                )
                own = [
                    each for each in changes if not each.doubt and not {each.before.kind, each.after.kind} & _NOT_WORK
                ]
                for path, after in {each.path: each.after for each in own}.items():
                    name = scrub(context.workspace.shown(Path(os.fsdecode(path))))
                    items.setdefault(name, name + " (deleted)" * (after == ABSENT))
            return items

        return Keepsake("Changed files", await tracker.run(newest_first))
