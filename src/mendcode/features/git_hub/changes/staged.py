"""The index's copy of a hunk that is being reverted. Left there, it would still be committed."""

import hashlib
import os
from bisect import bisect_right
from typing import NamedTuple

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.git_hub.changes.comparing import Comparison, Edit
from mendcode.features.git_hub.changes.shapes import File, Staged
from mendcode.features.git_hub.changes.sources import MAX_BYTES
from mendcode.features.git_hub.changes.working import WorkingFile
from mendcode.system import git, git_status
from mendcode.system.git_status import ABSENT, Entry
from mendcode.system.git_write import Git


class Plan(NamedTuple):
    staged: Staged
    mode: str = ABSENT  # of the index's new entry, if the staged copy goes
    id: str = ""
    content: bytes | None = None  # unless git has it already


def planned(workspace: Workspace, file: File, working: WorkingFile, hunk: int) -> Plan:
    """It blocks."""
    where, path = (workspace.project, workspace.environment), git.unspelled(file["path"])
    try:
        entries = git_status.status(*where).entries if git.is_repository(workspace.project) else []
    except UserError:  # a session's changes can be reverted where git cannot be used
        return Plan("stays" if file["isStaged"] else "no")
    if not (entry := next((e for e in entries if e.path == path and e.staged != "." and not e.is_conflicted), None)):
        return Plan("no")
    mode = git.read(["ls-files", "-z", "--stage", "--", path], *where)[:6].decode() if entry.staged != "D" else ABSENT
    head, index = _content(entry.head_mode, entry.head_id, workspace), _content(mode, entry.index_id, workspace)
    if head is None or index is None:
        return Plan("stays")
    if (mode, index) in ((file["oldMode"], working.old), (entry.head_mode, head)):
        return Plan("no")
    if working.comparison and working.reverts_lines:
        return (
            Plan("stays") if mode == ABSENT else _lines(working.comparison, hunk, working.old, head, index, entry, mode)
        )
    is_like_file = entry.unstaged == "." and (mode == ABSENT) == (working.mode == ABSENT)
    if is_like_file and (entry.head_mode, head) == (file["oldMode"], working.old):
        return Plan("goes", entry.head_mode, entry.head_id if file["oldId"] else "0" * len(entry.index_id))
    return Plan("stays")


async def carry_out(plan: Plan, file: File, repository: Git) -> None:
    if plan.content is not None:
        await repository.run("hash-object", "-w", "--no-filters", "--stdin", given=plan.content)
    row = f"{plan.mode} {plan.id}\t{git.unspelled(file['path'])}\0"  # mode 0 takes the path out
    await repository.run("update-index", "-z", "--index-info", given=os.fsencode(row))


def _content(mode: str, name: str, workspace: Workspace) -> bytes | None:
    """None if it is too large, or not on this machine."""
    if mode == ABSENT:
        return b""
    where = workspace.project, workspace.environment
    if git_status.sizes([name], *where).get(name, MAX_BYTES + 1) > MAX_BYTES:
        return None
    [content] = git.blobs([bytes.fromhex(name)], *where)
    return content


def _is_part(edit: Edit, whole: Edit) -> bool:
    """As when lines were staged, and then their neighbours changed. The user sees all that would be lost."""
    is_inside = whole.start <= edit.start and edit.end <= whole.end
    return is_inside and edit.text[-1:] in "\n" and f"\n{edit.text}" in f"\n{whole.text}"


def _lines(shown: Comparison, hunk: int, old: bytes, head: bytes, index: bytes, entry: Entry, mode: str) -> Plan:
    """Each version is taken as edits of the diff's old side. Those that the last commit has too are not staged."""
    indexed, reverted, (start, end) = Comparison(old, index, 0, converts=False), shown.edits(hunk), shown.reach(hunk)
    staged = indexed.edits() - Comparison(old, head, 0, converts=False).edits()
    ordered, going = sorted(reverted), staged & reverted
    for edit in staged - reverted:
        if (at := bisect_right(ordered, edit.start, key=lambda each: each.start)) and _is_part(edit, ordered[at - 1]):
            going.add(edit)
    # Among lines that repeat, the same edit can be found at another place.
    alike = {(edit.end - edit.start, edit.text) for edit in reverted}
    for edit in staged - going - shown.edits():
        if (edit.start <= end and edit.end >= start) or (edit.end - edit.start, edit.text) in alike:
            return Plan("stays")
    if not going:
        return Plan("no")
    content = indexed.without_edits(going)
    kind = "sha256" if len(entry.index_id) == 64 else "sha1"
    name = hashlib.new(kind, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
    return Plan("goes", mode, name, content)
