"""What the Commit tab borrows from Changes: each file's counts, and the chosen one's diff."""

import asyncio

from mendcode.api.client import UserError
from mendcode.api.ui.rows import Row, Span
from mendcode.features.git_hub.changes.file_list import size_of
from mendcode.features.git_hub.changes.framing import framed
from mendcode.features.git_hub.changes.pane import Pane
from mendcode.features.git_hub.changes.review import Review
from mendcode.features.git_hub.changes.shapes import File
from mendcode.features.git_hub.hub import Hub

_CONTEXT = 3


class Preview:
    def __init__(self, hub: Hub) -> None:
        self._review, self._terminal = Review(hub, "tree", ""), hub.terminal
        self._files: dict[str, File] = {}
        self._problem = ""
        self._loaded = "", ""  # the path and the stamp
        self._loading: asyncio.Task[None] | None = None
        self.pane = Pane(has_cursor=False)
        self.corner: tuple[int, int] | None = None  # where it was last drawn

    async def refresh(self) -> None:
        await self._review.load()
        files = self._review.files  # there, an unstaged rename is one file
        self._files = {each["oldPath"]: each for each in files} | {each["path"]: each for each in files}

    def size_of(self, path: str) -> list[Span]:
        return size_of(file) if (file := self._files.get(path)) else []

    def draw(self, path: str, is_partial: bool, width: int, height: int) -> list[Row]:
        """The diff is fetched only once it has room, and the keys never wait for it."""
        if not (file := self._files.get(path)):
            return []
        if self._loaded != (file["path"], file["stamp"]) and (not self._loading or self._loading.done()):
            self._loading = asyncio.create_task(self._load(file))
        remark = Span("  unstaged lines shown too ", "yellow") if is_partial else Span(" ")
        return framed(self.pane, file, remark, self._problem, width, height)

    async def _load(self, file: File) -> None:
        self._loaded = file["path"], file["stamp"]
        try:
            document, self._problem = await self._review.document(file, _CONTEXT), ""
        except UserError as error:
            document, self._problem = None, str(error)
        self.pane.show(document)
        self._terminal.screen.redraw()
