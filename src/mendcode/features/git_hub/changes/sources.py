"""Where the old side of a diff comes from."""

import base64
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from mendcode.api.daemon import Context, UserError
from mendcode.features.git_hub.changes.shapes import File, Listing, State
from mendcode.features.undo.contract import Original, Originals
from mendcode.system import git
from mendcode.system.git_status import ABSENT, LINK
from mendcode.system.text import one_line

MAX_BYTES = 4 << 20  # of each side of a diff
PLAIN, EXECUTABLE = "100644", "100755"


class Source(Protocol):
    is_git: bool

    async def listing(self) -> Listing:
        """The files that may differ. Stamps and counts are added later."""

    async def contents(self, files: Sequence[File]) -> dict[str, bytes]:
        """The old ones, by id, except those that are gone or too large."""

    def converts(self, file: File) -> bool:
        """Whether its CRLF would be stored as LF. This and the following block."""

    def conversion(self, file: File) -> str:
        """The filter or encoding by which what is stored differs from the file."""

    def checked_out(self, file: File, old: bytes) -> bytes:
        """The old content as it stood in the file."""


def changed_file(path: str, state: State, old_id: str, old_mode: str) -> File:
    old_id = "" if old_mode == ABSENT else old_id
    return File(
        path=git.spelled(path), state=state, oldPath="", oldId=old_id, oldMode=old_mode, mode="", isStaged=False,
        note="", stamp="",
    )  # fmt: skip


def git_mode(mode: int) -> str:
    return LINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else PLAIN


class SnapshotSource:
    """The undo feature's snapshots, which need no repository."""

    is_git = False

    def __init__(self, context: Context, *, last_turn: bool) -> None:
        self._context, self._last_turn, self._root = context, last_turn, context.workspace.project
        self.modes: dict[str, int] = {}  # the exact old permissions, by path
        if "undo" not in context.workspace.features:
            raise UserError("This needs undo's snapshots, and undo is off · /tier undo on")

    async def listing(self) -> Listing:
        found = await self._originals([])
        turn = f"before “{one_line(found['message'], 60)}”" if found["message"] else "before that turn"
        files = [self._file(each) for each in found["files"]]
        return Listing(against=turn if self._last_turn else "before this session changed them", files=files, more=0)

    async def contents(self, files: Sequence[File]) -> dict[str, bytes]:
        names = [git.unspelled(each["oldPath"] or each["path"]) for each in files if each["oldId"]]
        found = (await self._originals([git.spelled(str(self._root / name)) for name in names]))["files"]
        self.modes = {self._file(each)["path"]: each["mode"] for each in found if "content" in each}
        decoded = {each["id"]: base64.b64decode(each["content"]) for each in found if "content" in each}
        return {name: content for name, content in decoded.items() if len(content) <= MAX_BYTES}

    def converts(self, file: File) -> bool:
        return False

    def conversion(self, file: File) -> str:
        return ""

    def checked_out(self, file: File, old: bytes) -> bytes:
        return old

    async def _originals(self, paths: list[str]) -> Originals:
        found: Originals = await self._context.call("undo.originals", lastTurn=self._last_turn, contents=paths)
        return found

    def _file(self, original: Original) -> File:
        path = Path(git.unspelled(original["path"]))
        name = (path.relative_to(self._root) if path.is_relative_to(self._root) else path).as_posix()
        mode = {"absent": ABSENT, "link": LINK}.get(original["kind"]) or git_mode(original["mode"])
        file = changed_file(name, "added" if mode == ABSENT else "modified", original["id"], mode)
        if reason := original.get("reason"):
            file["note"] = f"What it held before was not kept: {reason}."
        return file
