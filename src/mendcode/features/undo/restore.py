"""Carrying out a plan. Each path is checked again just before it is touched."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from functools import partial

from mendcode.features.undo.plan import CHANGED_SINCE, TEMPORARY, Plan
from mendcode.features.undo.store import Owner, Store
from mendcode.features.undo.versions import ABSENT, Version, is_real_folder, look
from mendcode.system.errors import UserError, is_disk_full
from mendcode.system.files import write_in_place, write_successor


def save_present(store: Store, owner: Owner, plan: Plan, most_bytes: int) -> None:
    """Store all that the plan will replace, so that a redo can bring it back."""
    with store.transaction():
        for path, move in list(plan.moves.items()):
            version, content = look(path, most_bytes)
            if move.before in (version, ABSENT):
                store.keep(move.before, content)
            else:
                plan.give_up(path, CHANGED_SINCE)
        # What an attempt that crashed had removed is on record already.
        begun = {change.path for change in store.changes(owner.key)}
        store.add(owner, [move for move in plan.moves.values() if move.before != ABSENT or move.path not in begun])
    store.sync()


def restore(store: Store, plan: Plan, most_bytes: int) -> None:
    """A path that fails becomes a conflict, and the rest go on. A full disk leaves it unfinished, as a crash does."""

    def attempt(path: bytes, expected: Version, target: Version, act: Callable[[], None]) -> None:
        try:
            now = look(path, most_bytes)[0]
            if now == target:  # through another of its names
                return
            if now != expected or not is_real_folder(os.path.dirname(path)):
                raise UserError(CHANGED_SINCE)
            with _writable(os.path.dirname(path)):
                act()
        except (OSError, UserError) as error:
            if is_disk_full(error):
                raise UserError(
                    f"The disk is full, so {os.fsdecode(path)} could not be put back. "
                    "Nothing is lost: free some space, and do the same again to finish."
                ) from None
            plan.give_up(path, f"failed: {error.strerror}" if isinstance(error, OSError) else str(error))

    cleared = set()
    for path, before, after, _ in sorted(plan.moves.values(), key=lambda move: move.path, reverse=True):
        if before != ABSENT and (after == ABSENT or (before.kind == "folder") != (after.kind == "folder")):
            attempt(path, before, ABSENT, partial(_remove, path, before))
            cleared.add(path)
    for path, before, after, _ in sorted(plan.moves.values(), key=lambda move: move.path):
        if after != ABSENT:
            present = ABSENT if path in cleared else before
            attempt(path, present, after, partial(_put, store, path, present, after))


def _remove(path: bytes, version: Version) -> None:
    if version.kind == "folder":
        with contextlib.suppress(OSError):
            os.unlink(os.path.join(path, TEMPORARY))
        os.rmdir(path)
    else:
        os.unlink(path)


def _put(store: Store, path: bytes, present: Version, target: Version) -> None:
    content = store.content(target)
    if target.kind == "folder":
        if present == ABSENT:
            os.mkdir(path, target.mode)
        os.chmod(path, target.mode)
    elif target.is_linked and present.is_linked and target.inode == present.inode:  # so all its names go back
        with _writable(path):
            write_in_place(path, content)
        os.chmod(path, target.mode)
    else:
        _replace(path, target, content)


def _replace(path: bytes, target: Version, content: bytes) -> None:
    temporary = os.path.join(os.path.dirname(path), TEMPORARY)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(temporary)
    try:
        if target.kind == "link":
            os.symlink(target.digest, temporary)
        else:
            write_successor(temporary, path, content, target.mode)
        os.replace(temporary, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


@contextlib.contextmanager
def _writable(path: bytes) -> Iterator[None]:
    if os.access(path, os.W_OK):
        yield
        return
    mode = stat.S_IMODE(os.lstat(path).st_mode)
    os.chmod(path, mode | stat.S_IWUSR)
    try:
        yield
    finally:
        os.chmod(path, mode)
