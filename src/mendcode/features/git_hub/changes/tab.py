"""The Changes tab: the scopes, the files and one file's diff."""

import os
from collections.abc import Sequence
from pathlib import PurePath

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.page import Click
from mendcode.api.ui.rows import BLANK, Row, Span, hang, line, pad, paragraphs, spread, width_of
from mendcode.api.ui.slots import Hints, Room
from mendcode.features.git_hub.changes import plain
from mendcode.features.git_hub.changes.file_list import FileList, counts
from mendcode.features.git_hub.changes.framing import framed
from mendcode.features.git_hub.changes.pane import Pane
from mendcode.features.git_hub.changes.review import SCOPES, Review
from mendcode.features.git_hub.changes.shapes import File
from mendcode.features.git_hub.hub import Hub
from mendcode.features.git_hub.tab import Tab
from mendcode.system import git
from mendcode.system.errors import UsageError, UserError, suggestion
from mendcode.system.text import counted

_LIST_FROM = 90  # columns
_HEAD_ROWS = 3  # above the diff: the scopes, a rule and the file's name
_CONTEXTS = (3, 12, 50)
_FAR = 10**9
_STEPS = {"j": 1, "down": 1, "k": -1, "up": -1}
_ENDS = {"g": -_FAR, "home": -_FAR, "G": _FAR, "end": _FAR}
_PAGES = {"pagedown": 1.0, " ": 1.0, "pageup": -1.0, "b": -1.0, "ctrl+d": 0.5, "ctrl+u": -0.5}
_FILES = {"right": 1, "l": 1, "left": -1, "h": -1}
_HUNKS = {"n": 1, "]": 1, "p": -1, "N": -1, "[": -1}
_KEYS = [
    ("↑ ↓, k j", "move by a line; PgUp, PgDn and space by a page; g and G to the ends"),
    ("← →, h l", "the previous or next file"),
    ("n p, ] [", "the next or previous hunk, on into other files"),
    ("f", "find a file"),
    ("s", "the next scope: working tree, this session, last turn, branch"),
    ("v", "unified or side by side"),
    ("x", "more lines around each change"),
    ("c, enter", "comment on the line, or edit its comment; C for the left one of two; on a heading, the file"),
    ("S", "list the comments, and send them to the agent as one message"),
    ("r", "revert the hunk, after asking"),
    ("V", "close this page, and open the file in the viewer at this line"),
]


class ChangesTab(Tab):
    needs_repository = False

    def __init__(self, hub: Hub, arguments: str) -> None:
        super().__init__(hub, arguments)
        word, _, rest = arguments.partition(" ")
        scope = next((each for each in SCOPES if each == word.lower()), None)
        if word and not scope:
            hint = suggestion(word.lower(), list(SCOPES))
            raise UsageError(f"/changes takes tree, session, turn, branch [BASE] or nothing.{hint}")
        base, self._wanted = (rest.strip(), "") if scope == "branch" else ("", rest.strip())  # the file to start on
        self._review = Review(hub, scope or "tree", base)
        self._pane, self._list = Pane(), FileList()
        self._is_scope_chosen, self._offers_order = bool(scope), self._review.offers_order
        self._path, self._index = "", 0  # of the selected file
        self._context, self._list_width = _CONTEXTS[0], 0
        self._problem = ""  # why that file cannot be shown

    async def refresh(self) -> None:
        review, head = self._review, self.hub.head
        if not self._is_scope_chosen and head and not head["isRepository"] and not head["problem"]:
            review.scope = "session" if self.terminal.chat.id else "tree"
        self._is_scope_chosen = True
        await review.comments.load()
        await review.load()
        if head and (wanted := self._wanted):
            path, self._wanted = PurePath(os.path.normpath(self.terminal.chat.directory / git.unspelled(wanted))), ""
            root = git.unspelled(head["root"])
            self._path = git.spelled((path.relative_to(root) if path.is_relative_to(root) else path).as_posix())
            if all(each["path"] != self._path for each in review.files):
                self.screen.notify(f"{self._path} is not among these changes.", "warning")
        await self._arrange()

    async def turn_to(self, path: str) -> None:
        if self._review.scope != "tree":
            await self._show_scope("tree")
        files = self._review.files
        if not (found := [f for f in files if f["path"] == path] or [f for f in files if f["oldPath"] == path]):
            raise UserError(f"{path} is not among the changes that are listed here.")
        await self._select_path(found[0]["path"])

    async def converse(self) -> None:
        await plain.converse(self._review, self.screen)

    def hints(self) -> Hints:
        waiting = len(self._review.comments.all)
        send = [("S", f"send {counted(waiting, 'comment')}")] * bool(waiting)
        if not self._review.files:
            return [*send, ("s", "scope"), ("tab", "next tab")]
        view = ("v", "unified" if self._pane.is_split else "side by side")
        usual = [("←→", "file"), ("c", "comment"), ("r", "revert"), ("n", "hunk"), ("s", "scope"), view]
        return [*send, *usual, ("V", "open"), *[("o", "order")] * self._offers_order, ("f", "find file")]

    def keys(self) -> Hints:
        ordering = [
            ("o", "preview the suggested order: source, tests, configuration, docs, generated"),
            ("O", "apply it, or go back"),
        ]
        return _KEYS + ordering * self._offers_order

    async def key(self, name: str) -> bool:
        review, pane = self._review, self._pane
        if name in _STEPS:
            pane.step(_STEPS[name])
        elif name in _ENDS:
            pane.move(_ENDS[name])
        elif name in _PAGES:
            pane.scroll(int(_PAGES[name] * max(2, pane.height - 2)))
        elif name == "s":
            await self._show_scope([*SCOPES, *SCOPES][list(SCOPES).index(review.scope) + 1])
        elif name == "S":
            if not review.comments.all:
                raise UserError("There is no comment to send. Press c on a line to write one.")
            if await review.send([pane.placed(each) for each in review.comments.all]):
                self.hub.close()
        else:
            return bool(review.files) and await self._file_key(name)
        return True

    async def click(self, click: Click) -> None:
        kind, value = click.action or ("", "")
        if kind == "scope":
            await self._show_scope(value)
        elif kind == "file":
            await self._select_path(value)
        elif click.x > self._list_width and self._pane.click(click.y - _HEAD_ROWS) and click.is_double:
            await self.key("c")

    def wheel(self, x: int, y: int, lines: int) -> None:
        (self._list if x < self._list_width else self._pane).scroll(lines)

    async def may_close(self) -> bool:
        if waiting := len(self._review.comments.all):
            self.screen.notify(f"{counted(waiting, 'comment')} kept, not sent. S in /changes sends them.")
        return True

    def draw(self, room: Room) -> Sequence[Row]:
        review, (width, height, _) = self._review, room
        side = self._list_width = min(44, max(28, width // 4)) if width >= _LIST_FROM and review.files else 0
        rule = Span(f"{'─' * side}┬{'─' * (width - side - 1)}" if side else "─" * width, "border")
        top = [self._scopes(width), (rule,)]
        if not (file := self._file):
            return [*top, BLANK, *hang(Span("  "), paragraphs(review.absence, width - 4, "muted"))]
        self._pane.place(review.comments.on((self._pane.document.file if self._pane.document else file)["path"]))
        place = Span(f"  {self._index + 1}/{len(review.files)} ", "muted")
        right = framed(self._pane, file, place, self._problem, width - side - bool(side), height - len(top))
        if not side:
            return [*top, *right]
        left = [*self._list.draw(self._path, review.comments.all, side, len(right)), *[BLANK] * len(right)]
        return [*top, *((*pad(a, side), Span("│", "border"), *b) for a, b in zip(left, right, strict=False))]

    @property
    def _file(self) -> File | None:
        files = self._review.files
        return files[min(self._index, len(files) - 1)] if files else None

    async def _file_key(self, name: str) -> bool:
        review, pane = self._review, self._pane
        if name in _FILES:
            await self._select((self._index + _FILES[name]) % len(review.files))
        elif name in _HUNKS:
            step = _HUNKS[name]
            if not pane.go_to_hunk(pane.entry.hunk + step) and 0 <= self._index + step < len(review.files):
                await self._select(self._index + step)
                pane.go_to_hunk(pane.entries[-1].hunk if step < 0 and pane.entries else 0)
        elif name in ("f", "/"):
            choices = review.choices(is_ordered=review.is_ordered)
            if picked := await self.screen.pick(Picker("Changed files", choices, start=self._path)):
                await self._select_path(picked.value)
        elif name == "v":
            pane.wants_split = not (pane.is_split or pane.wants_split)
        elif name == "x":
            self._context = [*_CONTEXTS, *_CONTEXTS][_CONTEXTS.index(self._context) + 1]
            await self._select(self._index)
        elif name in ("o", "O"):
            await self._order(asks=name == "o")
        elif name in ("c", "C", "enter") and pane.document:
            pane.place(review.comments.on(self._path))
            await review.comment(pane.comment(is_left=name == "C"))
        elif name == "V" and (file := self._file):
            await self._open(file)
        elif name == "r" and pane.document:
            try:
                await review.revert(pane.document, pane.entry.hunk)
            finally:
                await self.hub.refresh()
        else:
            return False
        return True

    async def _open(self, file: File) -> None:
        assert self.hub.head
        if file["state"] == "deleted":
            raise UserError(f"{file['path']} is deleted, so there is nothing to open.")
        path = PurePath(self.hub.head["root"], git.unspelled(file["path"]))
        await self.terminal.run(f"/open {git.spelled(path.as_posix())}:{self._pane.line_number()}")
        await self.hub.leave()  # the viewer is beside the conversation, which this page covers

    async def _order(self, *, asks: bool) -> None:
        review = self._review
        if not self._offers_order:
            raise UserError("The suggested order is off · /tier review_order on")
        if asks:
            about, keys = "Judged by the files' names alone.", {"enter": "apply", "O": "apply"}
            picker = Picker("Suggested order", review.choices(is_ordered=True), about, query=None, keys=keys)
            if not await self.screen.pick(picker):
                return
        review.set_order(asks or not review.is_ordered)
        self._path, self._index = "", 0
        await self._arrange()

    async def _show_scope(self, name: str) -> None:
        self._review.scope = next(each for each in SCOPES if each == name)
        self._review.files, self._review.absence = [], "Reading…"
        self._pane.show(None)
        await self.hub.refresh()

    async def _arrange(self) -> None:
        self._list.show(self._review.files, is_grouped=self._review.is_ordered)
        await self._select_path(self._path)

    async def _select_path(self, path: str) -> None:
        """If it has gone, the file that took its place."""
        await self._select(next((at for at, f in enumerate(self._review.files) if f["path"] == path), self._index))

    async def _select(self, index: int) -> None:
        self._index = max(0, min(index, len(self._review.files) - 1))
        if not (file := self._file):
            self._pane.show(None)
            return
        self._path, shown = file["path"], self._pane.document
        wanted = (self._review.scope, file["path"], file["stamp"], self._context)
        if shown and (shown.file["path"], shown.file["stamp"], shown.context) == wanted[1:]:
            shown.file = file
            return
        try:
            document, problem = await self._review.document(file, self._context), ""
        except UserError as error:
            document, problem = None, str(error)
        if (now := self._file) and (self._review.scope, now["path"], now["stamp"], self._context) == wanted:
            self._problem = problem
            self._pane.show(document)

    def _scopes(self, width: int) -> Row:
        review = self._review
        sums = [sum(each.get("counts", (0, 0))[side] for each in review.files) for side in (0, 1)]
        more = f" of {len(review.files) + review.listing['more']:,}" * bool(review.listing["more"])
        total = [Span(counted(len(review.files), "file") + more), *counts(*sums), Span(" ")] if review.files else []
        if any("isBinary" not in each for each in review.files):
            total.append(Span("so far ", "muted"))
        scopes = [
            Span(f" {label} ", "bold on:raised" if name == review.scope else "muted", ("scope", name))
            for name, label in SCOPES.items()
        ]
        if width_of([*scopes, *total]) + 2 > width:
            scopes = [Span(f" {SCOPES[review.scope]} ", "bold on:raised", ("key", "s"))]
        against = line(f"against {review.listing['against']} · ", "muted")
        fits = total and width_of([*scopes, against, *total]) + 3 <= width
        return spread([Span(" "), *scopes], [against, *total] if fits else total, width)
