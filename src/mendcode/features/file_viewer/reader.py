"""The open file and the ways of moving in it, which both screens share."""

import asyncio
from bisect import bisect_left, bisect_right

from mendcode.api.client.terminal import Terminal
from mendcode.features.file_viewer.contract import Content
from mendcode.features.file_viewer.document import Document, Matches
from mendcode.features.file_viewer.viewport import Viewport

_LINES_BEFORE = 100  # of a part that is read for one of its lines
_REMEMBERED = 10


class Reader:
    view: Viewport  # set by `open`

    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.earlier: list[Viewport] = []

    @property
    def document(self) -> Document:
        return self.view.document

    @property
    def content(self) -> Content:
        return self.view.document.content

    async def open(self, path: str, line: int = 0) -> str:
        """Like every move, it returns what there is to tell the user."""
        document = await self._read(path)
        assert document
        if hasattr(self, "view") and self.content["path"] != document.content["path"]:
            self.earlier = [*self.earlier[1 - _REMEMBERED :], self.view]
        self.view = Viewport(document)
        return await self.go_to(line or 1) if line or document.is_folder else ""

    async def enter(self, line: int) -> str:
        """Open what a folder lists there."""
        return await self.open(f"{self.content['path'].rstrip('/')}/{self.document.line(line)}")

    def back(self) -> str:
        if not self.earlier:
            return "Nothing was open before this"
        self.view = self.earlier.pop()
        return ""

    async def go_to(self, line: int) -> str:
        line, document = max(1, line), self.document
        if line < document.first or (line > document.last and self.content["has_more"]):
            first = line - _LINES_BEFORE if line > document.last + _LINES_BEFORE else line
            part = await self._read(self.content["path"], first=max(1, first))
            if part and part.last < line and part.content["has_more"]:  # the lines before it fill a part
                part = await self._read(self.content["path"], first=line)
            self.view = Viewport(part or document)
        self.view.go_to(line)
        return f"The last line is {self.document.last:,}" * (line > self.document.last)

    async def refresh(self) -> bool:
        """Whether the file had changed. The same lines stay in view."""
        old, content = self.view, self.content
        if not (document := await self._read(content["path"], first=content["first"], unless=content["stamp"])):
            return False
        matches = await asyncio.to_thread(Matches, old.matches.query, document.text)
        if self.view is not old or matches.query != old.matches.query:  # the user has moved on meanwhile
            return False
        self.view = Viewport(document)
        self.view.show_match(matches, old.match if old.match in matches.starts else None)
        line = old.document.line_at(old.top[0])
        offset = document.start_of(line) + old.top[0] - old.document.start_of(line)
        self.view.take_over(old, document.piece_at(min(offset, len(document.text))))
        return True

    async def search(self, query: str, origin: int) -> None:
        view = self.view
        matches = await asyncio.to_thread(Matches, query, view.document.text)
        starts = matches.starts
        view.show_match(matches, starts[bisect_left(starts, origin) % len(starts)] if starts else None)

    def next_match(self, direction: int) -> str:
        view, matches = self.view, self.view.matches
        if not matches.starts:
            return "No match" if matches.query else "Search with / first"
        index = _next(matches.starts, view.origin(), direction)
        view.show_match(matches, matches.starts[index])
        return ""

    def next_change(self, direction: int) -> str:
        if not (starts := [self.document.start_of(change[1]) for change in self.document.changes]):
            return "No changes since the last commit"
        index = _next(starts, self.view.origin(), direction)
        self.view.go_to(self.document.changes[index][1])
        return f"Change {index + 1:,} of {len(starts):,}"

    def tally(self) -> str:
        matches, match = self.view.matches, self.view.match
        if match is None:
            return f"{len(matches.starts):,} found" if matches.starts else "no match" * bool(matches.query)
        return f"{bisect_left(matches.starts, match) + 1:,} of {len(matches.starts):,}"

    async def _read(self, path: str, **more: object) -> Document | None:
        terminal = self.terminal
        content = await terminal.chat.call("viewer.read", path=path, **more)
        return await asyncio.to_thread(Document, content) if content else None


def _next(starts: list[int], origin: int, direction: int) -> int:
    """Past either end it goes round."""
    return (bisect_right(starts, origin) if direction > 0 else bisect_left(starts, origin) - 1) % len(starts)
