"""A plan as a client gets it."""

import difflib
import os

from mendcode.api.daemon import Context, UserError
from mendcode.features.undo.contract import File, Left
from mendcode.features.undo.plan import Plan
from mendcode.features.undo.store import Store
from mendcode.features.undo.versions import ABSENT, Change, look

_MOST_DIFFS, _DIFF_FILE_BYTES, _DIFF_LINES = 40, 256 << 10, 400
_COMPARED_LINES = 5000  # difflib is quadratic


def shown(context: Context, path: bytes) -> str:
    """On one line, with an escape for each byte or character that cannot be shown."""
    name = path.removeprefix(os.path.join(os.fsencode(context.workspace.directory), b""))
    text = name.decode(errors="backslashreplace")
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def left(context: Context, reasons: dict[bytes, str]) -> list[Left]:
    return [{"path": shown(context, path), "reason": reason} for path, reason in sorted(reasons.items())]


def files(context: Context, store: Store, plan: Plan, *, with_diffs: bool) -> list[File]:
    listed: list[File] = []
    diffs = 0
    for path, move in sorted(plan.moves.items()):
        _, before, after, _ = move
        name = shown(context, path) + "/" * ((before if after == ABSENT else after).kind == "folder")
        file: File = {
            "path": name,
            "action": "delete" if after == ABSENT else "recreate" if before == ABSENT else "restore",
        }
        if after.kind == "link":
            file["detail"] = f"a link to {shown(context, after.digest)}"
        elif file["action"] == "restore" and before.kind != after.kind:
            file["detail"] = f"in place of a {before.kind}"
        elif file["action"] == "restore" and before.mode != after.mode:
            file["detail"] = f"mode {before.mode:o} to {after.mode:o}"
        if with_diffs and diffs < _MOST_DIFFS and (diff := _diff(store, name, move)):
            file["diff"], diffs = context.secrets.mask(diff), diffs + 1
        listed.append(file)
    return listed


def _diff(store: Store, name: str, move: Change) -> str:
    if not {move.before.kind, move.after.kind} <= {"file", "absent"}:
        return ""
    now, old = look(move.path, _DIFF_FILE_BYTES)
    try:
        new = store.content(move.after)
    except UserError:
        return ""
    if not now.is_captured or len(new) > _DIFF_FILE_BYTES or b"\0" in old + new:
        return ""
    sides = [each.decode("utf-8-sig", "replace").removesuffix("\n").split("\n") if each else [] for each in (old, new)]
    if max(map(len, sides)) > _COMPARED_LINES:
        return ""
    names = ["/dev/null" if version == ABSENT else name for version in (move.before, move.after)]
    lines = list(difflib.unified_diff(sides[0], sides[1], names[0], names[1], lineterm=""))
    return "".join(f"{line}\n" for line in lines[:_DIFF_LINES])
