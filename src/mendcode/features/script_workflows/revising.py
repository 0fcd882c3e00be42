"""What a retry or an edit leaves of a run's journal."""

from collections.abc import Collection
from typing import NamedTuple

from mendcode.api.daemon import Context
from mendcode.features.script_workflows.definition import Definition
from mendcode.features.script_workflows.journal import Journal
from mendcode.features.script_workflows.player import playing
from mendcode.features.script_workflows.run import Run


class Revision(NamedTuple):
    dropped: list[str]  # the keys of calls
    resets: dict[str, str]  # the commit that a worktree goes back to, which takes out the work of edited calls
    divergence: str


async def revision(context: Context, run: Run, stored: Definition, present: Definition) -> Revision:
    """First the calls that the script failed with are dropped, and then those that the present text changes."""

    async def compare(text: Definition, without: Collection[str], gone: Collection[str]) -> tuple[set[str], str]:
        async with playing(context, run, text) as player:
            return await player.compare(without, gone)

    journal = run.journal
    retried = (await compare(stored, {*journal.culprits}, ()))[0] if journal.culprits else set()
    if present.text == stored.text:
        return Revision(sorted(retried), {}, "")
    changed, divergence = await compare(present, (), retried)
    while not (undone := _undone(journal, changed))[0] <= changed | retried:
        changed |= (await compare(present, changed | undone[0], retried))[0]
    return Revision(sorted(retried | changed), undone[1], divergence)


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
