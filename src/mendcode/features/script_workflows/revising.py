"""What a retry or an edit leaves of a run's journal."""

from collections.abc import Collection
from typing import NamedTuple

from mendcode.api.daemon import Context
from mendcode.features.script_workflows.definition import Definition
from mendcode.features.script_workflows.journal import Journal
from mendcode.features.script_workflows.player import Comparison, playing
from mendcode.features.script_workflows.run import Run


class Revision(NamedTuple):
    dropped: list[str]  # the keys of calls
    origins: dict[str, str]  # the new ones of calls that are kept
    resets: dict[str, str]  # the commit that a worktree goes back to, which takes out the work of edited calls
    divergence: str


async def revision(context: Context, run: Run, stored: Definition, present: Definition) -> Revision:
    """First the calls that the script failed with are dropped, and then those that the present text changes."""

    async def compare(text: Definition, without: Collection[str], gone: Collection[str]) -> Comparison:
        async with playing(context, run, text) as player:
            return await player.compare(without, gone)

    journal = run.journal
    retry = await compare(stored, {*journal.culprits}, ()) if journal.culprits else Comparison(set(), {}, "")
    if present.text == stored.text:
        return Revision(sorted(retry.dropped), retry.origins, {}, "")
    first = edit = await compare(present, (), retry.dropped)
    while True:
        spoiled, resets = _undone(journal, edit.dropped)
        if spoiled <= (dropped := retry.dropped | edit.dropped):
            return Revision(sorted(dropped), edit.origins, resets, first.divergence)
        edit = await compare(present, edit.dropped | spoiled, retry.dropped)


def _undone(journal: Journal, changed: Collection[str]) -> tuple[set[str], dict[str, str]]:
    """The calls that have seen what changed ones wrote in a worktree, and where each worktree was before that."""
    keys, resets = set[str](), dict[str, str]()
    for key, entry in journal.begun.items():
        used = [entry.facts.get("worktree"), *entry.facts.get("sources", ())]
        if entry.is_scripts and (key in changed or not resets.keys().isdisjoint(used)):
            keys.add(key)
            if "from" in entry.facts:
                resets.setdefault(entry.facts["worktree"], entry.facts["from"])
    return keys, resets
