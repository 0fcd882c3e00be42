"""A live page for long work. A feature says what the board holds and what its own keys do."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence

from mendcode.api.client.board_panes import Panes
from mendcode.api.client.dialogs import Page, Picker
from mendcode.api.client.glimpse import Glimpse
from mendcode.api.client.page import Click, LivePage
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui import board_rows
from mendcode.api.ui.board import GAP, Board, Item, Passage, facts, spoken
from mendcode.api.ui.rows import BLANK, Row, Span, hang, paragraphs
from mendcode.api.ui.sheet import foot
from mendcode.api.ui.slots import Choice, Hints, Room
from mendcode.system.errors import UserError
from mendcode.system.text import one_line

_LIVE_SECONDS, _IDLE_SECONDS = 0.5, 2.0
_SCROLLING = {" ": " ", "backspace": "pageup", "J": "down", "K": "up"}
_ZOOMS = {"z": "item", "l": "log"}
_COMMON_KEYS = {
    "↑ ↓, k j": "choose; PgUp and PgDn by a page, g and G the first and the last",
    "tab": "choose the next one that has failed or waits",
    "space, J K": "scroll the chosen one's text by a page, or by a line",
    "z, l": "give that text, or the log, the whole page",
    "c": "copy that text",
    "esc, q": "go back; the work goes on",
}
_PLAIN_CHOICES = 30  # what the plain mode lists


class BoardPage(LivePage):
    keys: Mapping[str, str] = {}  # those that `act` takes, each with what it does
    opens_boards = False  # Enter opens an item's own board, rather than its session

    def __init__(self, terminal: Terminal, board: Board) -> None:
        super().__init__()
        self.terminal, self._panes = terminal, Panes(board)
        self._has_left = self._is_covered = False
        self._is_below = False  # another board's, to which Esc returns
        self._acting = asyncio.Lock()  # a key may come while the last action is still finishing
        self._reading = asyncio.Lock()  # or an older board could replace a newer one
        self._problem = ""
        self._glimpse: Glimpse | None = None  # of the session that was last looked into
        self._has_moved = asyncio.Event()  # the user has chosen another item

    async def read(self) -> Board:
        raise NotImplementedError

    async def act(self, key: str, item: Item | None) -> None:
        """The board is read again afterwards, unless this closes the page."""
        raise NotImplementedError

    async def descend(self, page: "BoardPage") -> None:
        """Show another board until it is closed. If it is left for a session, so is this one."""
        self._is_covered = page._is_below = True
        try:
            await self.terminal.screen.browse(page)
        finally:
            self._is_covered = False
        if page._has_left:
            self.leave()

    def leave(self) -> None:
        """For the conversation."""
        self._has_left = True
        self.close()

    async def open_session(self, session: str) -> None:
        await self.terminal.chat.open(session)
        self.leave()

    async def explain(self, title: str, passages: Sequence[Passage]) -> None:
        if self.terminal.screen.is_plain:  # whose pages lose the indentation
            self.terminal.screen.notify(spoken(passages))
        else:
            await self.terminal.screen.show(Page(title, lambda room: [BLANK, *board_rows.passages(passages, room)]))

    async def follow(self) -> None:
        while True:
            self._has_moved.clear()
            if not self._is_covered:
                await self._refresh_unasked()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LIVE_SECONDS if self._panes.board.is_live else _IDLE_SECONDS):
                    await self._has_moved.wait()

    def draw(self, room: Room) -> Sequence[Row]:
        problem = hang(Span(" "), paragraphs(self._problem, room.width - 2, "red"))[:2] if self._problem else []
        rows = self._panes.draw(room._replace(height=max(1, room.height - 1 - len(problem))))
        return [*rows, *problem, foot(self._hints(), room.width)]

    async def key(self, name: str) -> None:
        panes, screen = self._panes, self.terminal.screen
        if name in self.keys:
            await self._act(name, panes.chosen)
        elif name in _ZOOMS:
            if not (panes.board.log if name == "l" else panes.chosen):
                raise UserError("There is nothing to show yet.")
            panes.switch_zoom(_ZOOMS[name])
        elif name in ("escape", "q") and panes.zoom:
            panes.zoom = ""
        elif name in ("escape", "q"):
            self.close()
        elif name == "?":
            await screen.show(Page("Keys", self._key_rows))
        elif name == "c" and (text := self._log() if panes.zoom == "log" else spoken(panes.described())):
            await screen.copy(text, "the text")
        elif name == "tab" and not panes.find_trouble():
            screen.notify("Nothing has failed or waits.")
        elif name in _SCROLLING or panes.zoom:
            panes.scroll.key(_SCROLLING.get(name, name))
        else:
            panes.move(name)
            self._note_move()

    async def click(self, click: Click) -> None:
        if click.action and click.action[0] == board_rows.CHOOSE:
            self._panes.choose(click.action[1])
            self._note_move()
            if click.is_double:
                await self.key("enter")

    def wheel(self, x: int, y: int, lines: int) -> None:
        self._panes.wheel(x, y, lines)
        self._note_move()

    async def converse(self) -> None:
        screen = self.terminal.screen
        while not self.closed.is_set():
            board = self._panes.board
            if not (picked := await screen.pick(picker := self._picker())):
                return
            try:
                if picked.key == "l":
                    screen.notify(self._log())
                elif picked.key == "enter" and self.opens_boards:
                    await self._act("enter", picked.value)
                elif picked.key == "enter":
                    screen.notify(spoken([*picked.value.describe(), *await self._look_into(picked.value)]))
                elif picked.key == "u":
                    await self._refresh()
                elif picked.value or picked.key in dict(board.offers):
                    await self._act("enter" if picked.key == "t" else picked.key, picked.value)
                else:
                    raise UserError(f"Say which one, as in: 1 {picked.key}" if picker.choices else board.empty)
            except UserError as error:
                screen.notify(str(error), "error")

    async def _act(self, key: str, item: Item | None) -> None:
        async with self._acting:
            if not self.closed.is_set():
                await self.act(key, item)
            if not self.closed.is_set():
                await self._refresh()

    async def _refresh(self) -> None:
        async with self._reading:
            self._panes.show(await self.read())
            if item := self._panes.chosen:
                self._panes.add_to(item.key, await self._look_into(item))
        self._problem = ""

    async def _look_into(self, item: Item) -> list[Passage]:
        if not (session := item.work_in or item.prompt_in):
            return []
        if not self._glimpse or self._glimpse.session != session:
            self._glimpse = Glimpse(self.terminal.daemon, session)
        try:
            work = await self._glimpse.work() if item.work_in else []
            return work + await self._glimpse.prompt() if item.prompt_in else work
        except UserError as error:
            if error.kind != "not_found":
                raise
            return [GAP, Passage("Its session has been deleted.", "muted")]

    def _note_move(self) -> None:
        """So that the chosen item's session is looked into at once."""
        item, last = self._panes.chosen, self._glimpse.session if self._glimpse else ""
        if item and (item.work_in or item.prompt_in) not in ("", last):
            self._has_moved.set()

    async def _refresh_unasked(self) -> None:
        problem = "The daemon is stopped, so this is out of date."
        with self.terminal.unasked():
            try:
                await self._refresh()
                problem = ""
            except UserError as error:
                problem = str(error)
        self._problem = problem
        self.terminal.screen.redraw()

    def _log(self) -> str:
        return "\n".join(f"{board_rows.clock(at)} {text}" for at, text in self._panes.board.log)

    def _picker(self) -> Picker:
        board = self._panes.board
        items = [each for each in board.items if each.state]
        offers = [*(offer for each in items for offer in each.offers), *board.offers]
        keys = {key: does for key, does in offers if key in self.keys and key != "enter"}
        keys |= {"t": "open its session"} if items and not self.opens_boards else {}
        keys |= ({"l": "log"} if board.log else {}) | {"u": "look again"}
        if len(items) > _PLAIN_CHOICES:  # the others are found by searching
            at = next((at for at, each in enumerate(items) if each.key == board.focus), 0)
            first = max(0, min(at, len(items) - _PLAIN_CHOICES))
            items = [*items[first:], *items[:first]]
        choices = [Choice(each.label, each, _in_words(each)) for each in items]
        about = [
            board.about,
            ", ".join(f"{one_line(each.name, 60)}: {each.state.word}" for each in board.steps),
            facts(*(each.text for each in board.gauges)),
            spoken(board.notices),
        ]
        title = facts(f"{board.kind} {board.name}".strip(), board.state.word if board.state else "", board.aside)
        return Picker(title, choices, "\n".join(filter(None, about)), keys=keys, empty=board.empty)

    def _hints(self) -> Hints:
        panes, board, chosen = self._panes, self._panes.board, self._panes.chosen
        if panes.zoom:
            return [("↑↓", "scroll"), ("c", "copy"), ("esc", "back")]
        more = [("space", "more")] * bool(chosen and panes.scroll.has_more) + [("l", "log")] * bool(board.log)
        urgent = bool(board.notices)  # then the board's first offer is what to do about them
        own = [*board.offers[:urgent], *(chosen.offers if chosen else ()), *board.offers[urgent:]]
        return [*own, *more, ("?", f"keys · esc {'back' if self._is_below else 'close'}")]

    def _key_rows(self, room: Room) -> list[Row]:
        rows = []
        for keys in (self.keys, _COMMON_KEYS):
            rows.append(BLANK)
            for key, does in keys.items():
                rows += hang(Span(f"{key:<12}", "accent"), paragraphs(does, room.width - 12))
        return rows


def _in_words(item: Item) -> str:
    """With the state, which the page shows as a sign, unless the rest says it."""
    word, rest = item.state.word if item.state else "", facts(item.note, *item.figures)
    return rest if word in rest else facts(word, rest)
