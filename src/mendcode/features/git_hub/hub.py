"""The Git page: a row of tabs, the open one, and its hints."""

import asyncio
import importlib
import time
from collections.abc import Sequence
from typing import Any

from mendcode.api.client.dialogs import Page
from mendcode.api.client.page import Click, LivePage
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.hints import hints
from mendcode.api.ui.rows import BLANK, Row, Span, cells, hang, line, pad, paragraphs, spread, under
from mendcode.api.ui.slots import Room
from mendcode.features.git_hub.contract import Head
from mendcode.features.git_hub.tab import Tab
from mendcode.system.errors import UserError

TABS = {"changes": "ChangesTab", "commit": "CommitTab", "worktrees": "WorktreesTab"}  # each in NAME/tab.py
_EVENTS = ("tool.finished", "turn.finished")
_POLL_SECONDS = 2.0  # for edits made elsewhere
_REST = 4  # times as long as a refresh took, so that a huge repository does not keep a core busy
_NO_REPOSITORY = "This folder is not in a git repository. `git init` makes one."
_KEYS = [("tab, 1 2 3", "another tab"), ("esc, q", "close")]


class Hub(LivePage):
    def __init__(self, terminal: Terminal, name: str, arguments: str = "") -> None:
        super().__init__()
        self.terminal, self.name = terminal, name
        self.head: Head | None = None  # known before any tab is refreshed
        self._tabs = {name: self._made(name, arguments)}
        self._problems: dict[str, str] = {}  # for each tab that was refreshed, why it cannot be shown
        self._refreshing = asyncio.Lock()

    async def call(self, method: str, /, **params: Any) -> Any:
        """A method that takes a `Place`, for this chat's."""
        return await self.terminal.chat.call(method, **params)

    async def show(self, name: str, path: str = "") -> None:
        if name not in self._tabs:
            self._tabs[name] = self._made(name, "")
        self.name = name
        await self.refresh()
        if path and (tab := self._ready):
            await tab.turn_to(path)

    async def leave(self) -> None:
        for each in list(self._tabs.values()):
            if not await each.may_close():
                return
        self.close()

    async def refresh(self) -> None:
        """The branch and the open tab. Call it after changing something."""
        async with self._refreshing:
            name, tab = self.name, self._tabs[self.name]
            try:
                self.head = head = await self.call("git.head")
                if tab.needs_repository and not head["isRepository"]:
                    raise UserError(head["problem"] or _NO_REPOSITORY)
                await tab.refresh()
                self._problems[name] = ""
            except UserError as error:
                self._problems[name] = str(error)
        self.terminal.screen.redraw()

    async def follow(self) -> None:
        while True:
            change, started = self.terminal.chat.next_change(*_EVENTS), time.monotonic()
            try:
                await self.refresh()
                await asyncio.sleep(took := time.monotonic() - started)
                await asyncio.wait([change], timeout=max(_POLL_SECONDS, took * _REST))
            finally:
                change.cancel()

    async def converse(self) -> None:
        await self.refresh()
        if problem := self._problems[self.name]:
            raise UserError(problem)
        await self._tabs[self.name].converse()

    def draw(self, room: Room) -> Sequence[Row]:
        height, tab = max(0, room.height - 2), self._ready
        if tab:
            body = list(tab.draw(room._replace(height=height)))
        else:
            text = self._problems.get(self.name, "Reading…")
            body = [BLANK, *hang(Span("  "), paragraphs(text, room.width - 4, "muted"))]
        last = ("?", "keys · esc close") if tab else ("esc", "close")
        foot = pad([Span(" "), *hints([*(tab.hints() if tab else ()), last], room.width - 2)], room.width)
        return [self._top(room.width), *[*body, *[BLANK] * height][:height], under("on:surface", foot)]

    async def key(self, name: str) -> None:
        names = list(TABS)
        if self.name not in self._problems and name not in ("escape", "q"):  # typed before the tab could be read
            await self.refresh()
        if (tab := self._ready) and await tab.key(name):
            return
        if name in ("tab", "shift+tab"):
            await self.show(names[(names.index(self.name) + (1 if name == "tab" else -1)) % len(names)])
        elif name in ("1", "2", "3"):
            await self.show(names[int(name) - 1])
        elif name == "?":
            await self.terminal.screen.show(Page(f"Keys of {self.name.title()}", self._key_rows))
        elif name in ("escape", "q"):
            await self.leave()

    async def click(self, click: Click) -> None:
        if click.action and click.action[0] == "git-tab":
            await self.show(click.action[1])
        elif click.y and (tab := self._ready):
            await tab.click(click._replace(y=click.y - 1))

    def wheel(self, x: int, y: int, lines: int) -> None:
        if tab := self._ready:
            tab.wheel(x, y - 1, lines)

    @property
    def _ready(self) -> Tab | None:
        return self._tabs[self.name] if self._problems.get(self.name) == "" else None

    def _made(self, name: str, arguments: str) -> Tab:
        tab: Tab = getattr(importlib.import_module(f"{__package__}.{name}.tab"), TABS[name])(self, arguments)
        return tab

    def _top(self, width: int) -> Row:
        tabs = [
            Span(f" {name.title()} ", "accent bold on:raised" if name == self.name else "muted", ("git-tab", name))
            for name in TABS
        ]
        state: list[Span] = []
        if (head := self.head) and head["isRepository"]:
            state += [Span(f"{head['operation']} in progress  ", "yellow bold")] * bool(head["operation"])
            state += [line(head["branch"] or f"detached at {head['commit'][:7]}", "cyan")]
            state += [Span(" · no commit yet", "muted")] * (not head["commit"])
        return under("on:surface", spread([Span(" ◆ ", "accent"), *tabs], [*state, Span(" ")], width))

    def _key_rows(self, room: Room) -> list[Row]:
        pairs = [*self._tabs[self.name].keys(), *_KEYS]
        column = max(cells(key) for key, _ in pairs) + 3
        described = (
            hang(Span(key.ljust(column), "accent"), paragraphs(does, room.width - column)) for key, does in pairs
        )
        return [BLANK, *(row for rows in described for row in rows)]
