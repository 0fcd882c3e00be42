"""Comments on lines. They are on a shelf from the moment they are written, so closing anything loses none."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mendcode.api.client.terminal import Terminal
from mendcode.system.errors import UserError
from mendcode.system.text import counted

_SHELF, _MOST = "review-comments", 200
_QUOTED = 200  # characters of a line


class Comment(NamedTuple):
    path: str
    line: int  # 0 for the whole file
    is_removed: bool  # then the number is the old file's
    quote: str
    mark: int = 0  # finds the line again, which the quote cannot once a secret in it is masked
    text: str = ""
    id: int = 0

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


def quote_of(text: str) -> str:
    """A long line is left out, since half a key would not be masked."""
    return text.strip() if len(text.strip()) <= _QUOTED else ""


def mark_of(text: str) -> int:
    return zlib.crc32(text.strip().encode()) & 0xFFFFF


class Comments:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._shelf = terminal, terminal.shelf(_SHELF)
        self.all: list[Comment] = []
        self._is_sending = False

    def on(self, path: str) -> list[Comment]:
        return [each for each in self.all if each.path == path]

    async def load(self) -> None:
        self.all = sorted(Comment(**record["value"])._replace(id=record["id"]) for record in await self._shelf.list())

    def check_room(self) -> None:
        if len(self.all) >= _MOST:
            raise UserError(f"{_MOST} comments are waiting, which is the most. Send them first, with S.")

    async def save(self, comment: Comment) -> None:
        """It replaces the one with its id. Without text, it only removes that."""
        if comment.text:
            await self._shelf.add(comment._asdict(), _MOST + 1)
        if comment.id:
            await self._shelf.remove(comment.id)
        await self.load()

    async def send(self, comments: Sequence[Comment]) -> None:
        if self._is_sending:
            raise UserError("The comments are being sent.")
        chat, self._is_sending = self._terminal.chat, True
        try:
            await chat.require()
            paths = sorted({each.path for each in comments})
            files = await chat.call("git.session.quotable", paths=paths)
            await chat.send(_message(comments, files))
            for each in comments:
                await self._shelf.remove(each.id)
            await self.load()
        finally:
            self._is_sending = False


def _message(comments: Sequence[Comment], files: Mapping[str, Any]) -> str:
    parts = [f"I reviewed the changes and left {counted(len(comments), 'comment')}. Please address each."]
    for each in comments:
        file = files[each.path]
        place = each._replace(path=file["name"]).place + " (a removed line, by its old number)" * each.is_removed
        quote = f"> {each.quote}\n" if each.quote and file["mayQuote"] else ""
        parts.append(f"{place}\n{quote}{each.text}")
    return "\n\n".join(parts)
