"""A scope's list of files, with the lines that each adds and removes."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread

from mendcode.features.git_hub.changes.shapes import File, Listing
from mendcode.features.git_hub.changes.sources import Source
from mendcode.features.git_hub.changes.working import WorkingFile, facts_of, stamp_of
from mendcode.system.git_status import ABSENT

MAX_FILES = 5000
_BATCH = 50  # files whose old contents are in memory at once
_MEASURING_SECONDS = 0.3  # then the list is shown, and later refreshes count the rest


class _Measure(NamedTuple):
    is_same: bool
    is_absent: bool
    is_binary: bool
    counts: list[int] | None
    ids: set[str]  # of a new file's content


_measures: dict[tuple[Path, str, str, bool], _Measure] = {}


async def listed(root: Path, source: Source) -> Listing:
    listing = await source.listing()
    files = sorted(listing["files"], key=lambda each: (each["state"] != "conflicted", each["path"].lower()))
    files, more = files[:MAX_FILES], max(0, len(files) - MAX_FILES)

    def key(file: File) -> tuple[Path, str, str, bool]:
        return root, file["path"], file["stamp"], source.is_git

    def stamp() -> None:
        for file in files:
            file["stamp"] = stamp_of(root, file) + file["note"]
            if file["state"] == "deleted" and facts_of(root, file):  # only from the index, and git now ignores it
                file["state"] = "modified"

    def measure(batch: Sequence[File], contents: Mapping[str, bytes]) -> None:
        for file in batch:
            now = WorkingFile(root, file, source, contents, 0)
            counts = now.comparison.counts() if now.comparison else None
            ids = now.ids() if now.new and not file["oldId"] else set()
            _measures[key(file)] = _Measure(now.is_same, now.mode == ABSENT, now.is_binary, counts, ids)
            if time.monotonic() > deadline:
                break

    await anyio.to_thread.run_sync(stamp)
    if len(_measures) > 4 * MAX_FILES:
        _measures.clear()
    waiting, deadline = [each for each in files if key(each) not in _measures], time.monotonic() + _MEASURING_SECONDS
    for start in range(0, len(waiting), _BATCH):
        batch = waiting[start : start + _BATCH]
        await anyio.to_thread.run_sync(measure, batch, await source.contents(batch))
        if time.monotonic() > deadline:
            break
    measures = {each["path"]: found for each in files if (found := _measures.get(key(each)))}
    return Listing(against=listing["against"], files=_with_moves(_measured(files, measures), measures), more=more)


def _measured(files: Sequence[File], measures: Mapping[str, _Measure]) -> list[File]:
    kept = []
    for file in files:
        if measure := measures.get(file["path"]):
            if measure.is_same and not (file["oldPath"] or file["isStaged"] or file["state"] == "conflicted"):
                continue
            if measure.is_absent and file["state"] == "modified" and not file["note"]:
                file["state"] = "deleted"
            file["isBinary"] = measure.is_binary
            if measure.counts:
                file["counts"] = measure.counts
        kept.append(file)
    return kept


def _with_moves(files: list[File], measures: Mapping[str, _Measure]) -> list[File]:
    """Git knows of a rename only once it is staged. A new file that holds just what a deleted one did is one too."""
    deleted = {each["oldId"]: each for each in files if each["state"] == "deleted" and not each["oldPath"]}
    moved = set()
    for file in files:
        for same in measures[file["path"]].ids & deleted.keys() if file["path"] in measures else ():
            old = deleted.pop(same)
            file |= {"state": "renamed", "oldPath": old["path"], "oldId": same, "oldMode": old["oldMode"]}
            file |= {"counts": [0, 0], "stamp": file["stamp"] + same}
            moved.add(old["path"])
    return [each for each in files if each["path"] not in moved]
