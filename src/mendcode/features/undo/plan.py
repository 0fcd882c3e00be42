"""From recorded changes and the files as they are now, to what taking them back would do."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from mendcode.features.undo.versions import ABSENT, MOVED_IN, UNCAPTURED, Change, Version, is_real_folder, look

CHANGED_SINCE = "changed since"
TEMPORARY = b".mendcode-undo.tmp"  # always the same, so that a repeat removes what a crash left


@dataclass
class Plan:
    moves: dict[bytes, Change] = field(default_factory=dict)  # from what is there now to what will be
    conflicts: dict[bytes, str] = field(default_factory=dict)
    uncaptured: dict[bytes, str] = field(default_factory=dict)

    def give_up(self, path: bytes, reason: str) -> None:
        del self.moves[path]
        self.conflicts[path] = reason


def plan_for(changes: Sequence[Change], most_bytes: int, *, force: bool, unfinished: Collection[bytes]) -> Plan:
    """The changes come oldest first. An `unfinished` path may have been removed to make way, just before a crash."""
    plan, by_path = Plan(), defaultdict(list)
    for change in _with_moves_followed(changes):
        by_path[change.path].append(change)
    spellings = {path.lower(): history[-1].after for path, history in by_path.items() if history[-1].after != ABSENT}
    for path, history in sorted(by_path.items()):
        now = look(path, most_bytes)[0]
        if history[-1].after == ABSENT and now == spellings.get(path.lower()):
            now = ABSENT  # only the case of its name changed, and the file system finds it by either
        is_half_done = now == ABSENT and path in unfinished and _is_swap(history[0].before, history[-1].after)
        _plan_path(plan, history, now, force or is_half_done)
    for path, move in sorted(plan.moves.items(), reverse=True):
        if move.before.kind == "folder" != move.after.kind and not _will_be_empty(plan, path):
            plan.give_up(path, "holds files that stay")
    for path, move in sorted(plan.moves.items()):
        folder = plan.moves.get(os.path.dirname(path))
        has_folder = folder.after.kind == "folder" if folder else is_real_folder(os.path.dirname(path))
        if move.after != ABSENT and not has_folder:
            plan.give_up(path, "its folder is gone, or is no longer a folder")
    return plan


def _with_moves_followed(changes: Sequence[Change]) -> Iterator[Change]:
    """What was moved in stays a conflict wherever it went next. A new name for a file that has another is none."""
    has_lost = any(not change.before.is_captured and change.after == ABSENT for change in changes)
    arrivals = {(path, after.inode) for path, _, after, doubt in changes if doubt == MOVED_IN}
    only_copies = {(after.inode, after.digest) for path, _, after, _ in changes if (path, after.inode) in arrivals}
    for change in changes:
        _, before, after, doubt = change
        is_moved = doubt == MOVED_IN or (after.inode != before.inode and (after.inode, after.digest) in only_copies)
        if is_moved and doubt in ("", MOVED_IN):
            change = change._replace(doubt=MOVED_IN * (has_lost or not after.is_linked))
        yield change


def _plan_path(plan: Plan, history: Sequence[Change], now: Version, force: bool) -> None:
    """Step back through the changes for as long as each left the path as the next one found it."""
    path, target, unknown = history[0].path, now, ""
    if now == history[0].before:
        return
    for _, before, after, doubt in reversed(history):
        if target == before:
            continue
        if kinds := [each.kind for each in (before, after, now) if not each.is_captured]:
            unknown = UNCAPTURED[kinds[0]]
        elif force or (target == after and not doubt):
            target = before
        else:
            plan.conflicts[path] = doubt or CHANGED_SINCE
            break
    if unknown and path not in plan.conflicts and target != history[0].before:
        verb = "deleted" if now == ABSENT else "created" if history[0].before == ABSENT else "changed"
        plan.uncaptured[path] = f"{verb}; {unknown}"
    if target != now:
        plan.moves[path] = Change(path, now, target)


def _is_swap(one: Version, other: Version) -> bool:
    return ABSENT not in (one, other) and (one.kind == "folder") != (other.kind == "folder")


def _will_be_empty(plan: Plan, folder: bytes) -> bool:
    try:
        inside = [os.path.join(folder, name) for name in os.listdir(folder) if name != TEMPORARY]
    except OSError:
        return False
    return all(path in plan.moves and plan.moves[path].after == ABSENT for path in inside)
