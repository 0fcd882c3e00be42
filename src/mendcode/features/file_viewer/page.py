"""The viewer on the full screen: its keys, and what its view is given."""

import asyncio
from collections.abc import Sequence

from mendcode.api.client.page import Click, LivePage
from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import CLOSE, FILE_COLUMNS, FileView, Hints, Room, View
from mendcode.features.file_viewer.reader import Reader
from mendcode.features.file_viewer.spoken import converse
from mendcode.system.errors import UserError
from mendcode.system.text import counted

_LOOK_SECONDS = 0.5
_CHARACTERS_A_SECOND = 1 << 20  # a large file that keeps changing is read less often
_MAX_QUERY = 200
_LINES = {"up": -1, "k": -1, "down": 1, "j": 1}
_PAGES = {"pageup": -1, "b": -1, "pagedown": 1, " ": 1, "ctrl+u": -0.5, "ctrl+d": 0.5}
_FIELDS = {"/": "/", "ctrl+f": "/", ":": ":", "ctrl+g": ":"}


class FilePage(LivePage):
    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.reader, self._terminal = reader, reader.terminal
        self._message = ""  # until the next key
        self._problem = ""  # why the file cannot be read now
        self._field = self._typed = ""  # `/` or `:` while its text is being typed
        self._before = (0, 0), 0, 0  # the top, the line and the origin when a search began
        self._drawn: tuple[tuple[FileView, Room, View], Sequence[Row]] | None = None

    def note_opened(self, message: str) -> None:
        self._message, self._problem, self._field, self._typed = message, "", "", ""

    def draw(self, room: Room) -> Sequence[Row]:
        document, content = self.reader.document, self.reader.content
        digits = len(str(document.last)) if content["kind"] == "text" else 0
        rows = self.reader.view.rows(room.width - digits - FILE_COLUMNS, room.height - 2)
        changes = [counted(len(document.changes), "change")] * bool(document.changes)
        data = FileView(
            content["name"], [*changes, *content["notes"]], self._problem, rows, digits, document.last,
            content["has_more"], self._field + self._typed, self._status(), self._hints(), self.has_keys,
        )  # fmt: skip
        inputs = data, room, view = data, room, self._terminal.view("file.viewer")
        if not self._drawn or self._drawn[0] != inputs:
            self._drawn = inputs, view(data, room)
        return self._drawn[1]

    async def key(self, name: str) -> None:
        self._message = ""
        await (self._type(name) if self._field else self._command(name))

    async def paste(self, text: str) -> None:
        if not self._field:
            await self.key("/")
        await self._edit(self._typed + text.strip("\r\n").partition("\n")[0].partition("\r")[0])

    async def click(self, click: Click) -> None:
        rows, self._message = self._drawn[0][0].rows if self._drawn else (), ""
        if click.action == CLOSE:
            self.close()
        elif 0 < click.y <= len(rows) and not click.is_double:
            self.reader.view.line = rows[click.y - 1].line
            if self.reader.document.is_folder:
                await self.reader.enter(self.reader.view.line)

    def wheel(self, x: int, y: int, lines: int) -> None:
        self.reader.view.scroll(lines)

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS + len(self.reader.document.text) / _CHARACTERS_A_SECOND)
            if not any(each.on for each in self._terminal.settings.features() if each.id == "file_viewer"):
                self.close()
                return
            has_changed, problem = False, ""
            try:
                with self._terminal.unasked():
                    has_changed = await self.reader.refresh()
            except UserError as error:  # what was read stays, and the file may come back
                problem = "deleted" if error.kind == "not_found" else str(error)
            if has_changed or problem != self._problem:
                self._problem = problem
                self._terminal.screen.redraw()

    async def converse(self) -> None:
        await converse(self.reader, self._message)

    async def _command(self, name: str) -> None:
        reader, view = self.reader, self.reader.view
        match name:
            case _ if name in _LINES and reader.document.is_folder:
                view.go_to(view.line + _LINES[name])
            case _ if name in _LINES or name in _PAGES:
                view.scroll(_LINES.get(name) or round(_PAGES[name] * max(1, view.height - 2)))
            case _ if name in _FIELDS:
                self._field, self._before = _FIELDS[name], (view.top, view.line, view.origin())
            case "home" | "g":
                await reader.go_to(1)
            case "end" | "G":
                view.to_end()
            case "enter" if reader.document.is_folder:
                await reader.enter(view.line)
            case "enter" if reader.content["has_more"] and not view.matches.query:
                await reader.go_to(reader.document.last + 1)
            case "n" | "N" | "enter":
                self._message = reader.next_match(-1 if name == "N" else 1)
            case "]" | "[":
                self._message = reader.next_change(1 if name == "]" else -1)
            case "backspace":
                self._message = reader.back()
            case "-":
                await reader.open(f"{reader.content['path']}/..")
            case "y":
                line = f":{view.line}" * bool(view.line and reader.content["kind"] == "text")
                await self._terminal.screen.copy(reader.content["name"] + line, "the path")
            case "escape" if view.matches.query:
                await reader.search("", 0)
            case _:
                await super().key(name)

    async def _type(self, name: str) -> None:
        field, typed = self._field, self._typed
        if name == "enter":
            self._field = self._typed = ""
            if field == ":" and typed:
                self._message = await self.reader.go_to(int(typed))
        elif name == "escape" or (name == "backspace" and not typed):
            await self._edit("")
            self._field = ""
        elif name in ("up", "down") and field == "/":
            self.reader.next_match(1 if name == "down" else -1)
        elif name in ("backspace", "ctrl+u", "ctrl+w"):
            await self._edit(typed[:-1] if name == "backspace" else "")
        elif len(name) == 1:
            await self._edit(typed + name)

    async def _edit(self, text: str) -> None:
        if self._field == ":":
            self._typed = "".join(filter(str.isdecimal, text))[:10]
            return
        self._typed, view = text[:_MAX_QUERY], self.reader.view
        top, view.line, origin = self._before
        view.top = view.document.piece_at(min(top[0], len(view.document.text))), top[1]  # it may have been read again
        await self.reader.search(self._typed, origin)

    def _status(self) -> str:
        query = self.reader.view.matches.query
        if self._field:
            return self.reader.tally() * (self._field == "/")
        return self._message or (query and f"{query}: {self.reader.tally()}")

    def _hints(self) -> Hints:
        reader = self.reader
        if self._field:
            return [("enter", "done" if self._field == "/" else "go to line"), ("esc", "cancel")]
        if not self.has_keys:
            return [(self.focus_key, "to the viewer")]
        is_searched, is_text = bool(reader.view.matches.query), reader.content["kind"] == "text"
        offered = {
            ("enter", "open"): reader.document.is_folder,
            ("n N", "match"): is_searched,
            ("enter", "next part"): reader.content["has_more"] and not is_searched,
            (self.focus_key, "prompt"): True,
            ("/", "search"): not is_searched and reader.content["kind"] != "other",
            ("] [", "change"): bool(reader.document.changes),
            (":", "line"): is_text,
            ("backspace", "back"): bool(reader.earlier),
            ("-", "folder"): not reader.document.is_folder,
            ("y", "copy path"): True,
            ("esc", "clear" if is_searched else "close"): True,
        }
        return [hint for hint, applies in offered.items() if applies]
