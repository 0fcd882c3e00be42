"""A screen that reads whole lines from the terminal's own editor, and numbers every choice."""

import asyncio
import codecs
import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mendcode import __version__
from mendcode.api.client.dialogs import Input, Page, Picked, Picker, Report
from mendcode.api.client.terminal import Indicator
from mendcode.api.ui.rows import Row, text_of
from mendcode.api.ui.slots import Choice, Compaction, Level, Room
from mendcode.client import crash, desk, requests
from mendcode.client.entries import entries_of, searchable
from mendcode.client.plain import narration
from mendcode.client.type_ahead import TypeAhead
from mendcode.client.workbench import Ending, Workbench
from mendcode.protocol.events import DRIVES_TURNS, Event
from mendcode.system.job_control import terminal_signals
from mendcode.system.text import one_line, printable
from mendcode.system.tty import Tty

if TYPE_CHECKING:
    from mendcode.api.client.page import LivePage

_LISTED, _REPLAYED = 30, 10
_BURST_SECONDS = 0.03
_LINE_BYTES = 4096  # where the kernel's line editor stops taking more


class PlainScreen:
    is_plain = True
    pages_beside = ()

    def __init__(self, workbench: Workbench, tty: Tty) -> None:
        self._workbench, self._tty = workbench, tty
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._answers: list[asyncio.Future[str | None]] = []
        self._ahead = TypeAhead(self._take, self.changed)
        self._draft = self._rest = self._sent = ""
        self._passed_over = ""  # the last draft, while only commands have been typed in its place
        self._indicators: dict[str, Indicator] = {}
        self._pasted: list[str] = []
        self._gathering: asyncio.TimerHandle | None = None
        self._session: str | None = None
        self._asked: Event | None = None
        self._was_compacting = False
        self._children: set[str] = set()
        self._pages = 0  # while one is open, a request waits
        self.ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()

    @property
    def draft(self) -> str:
        return self._draft

    @draft.setter
    def draft(self, text: str) -> None:
        self._draft, self._passed_over = text, ""
        if text:
            self.say(f"Draft: {text}\nPress Enter to send it, or type another message.")

    def say(self, text: str) -> None:
        if text:
            self._tty.write(printable(text) + "\n")
        if self._tty.is_gone:
            self.leave("hangup")

    def leave(self, ending: Ending) -> None:
        self._tty.is_gone |= ending == "hangup"
        if not self.ending.done():
            self.ending.set_result(ending)

    def read(self) -> None:
        if not (data := self._tty.read()):
            self._tty.unwatch()
            self.leave("hangup" if self._tty.is_gone else "quit")
        elif len(data) >= _LINE_BYTES:
            self.notify("The terminal cut that line at 4 KiB, so it was not sent. Put it in a file.", "error")
        else:
            self._rest += self._decode(data)
            if self._gathering:
                self._gathering.cancel()
            self._gathering = asyncio.get_running_loop().call_later(_BURST_SECONDS, self._take_lines)

    def _take_lines(self) -> None:
        """Several at once are a paste, which waits for one more line."""
        *lines, self._rest = self._rest.replace("\\\n", "\r").split("\n")
        text = "\n".join([*self._pasted, *lines]).replace("\r", "\n")
        if len(lines) > 1:
            self._pasted += lines
            self.say(f"Pasted {len(self._pasted)} lines. Add words if you like, and press Enter to send.")
        elif lines:
            was_pasted, self._pasted = self._pasted, []
            self._take(self._workbench.as_message(text.rstrip()) if was_pasted else text)

    def interrupt(self) -> None:
        chat = self._workbench.chat
        if self._pasted:
            self._pasted = []
            self.say("The paste was dropped.")
        elif self._answers:
            self._answers.pop().set_result(None)
        elif cancel := next((each.cancel for each in self._indicators.values() if each.cancel), None):
            cancel()
        elif (remote := self._workbench.remote) and (
            remote.is_read_only or self._workbench.daemon.state != "connected"
        ):
            self.leave("quit")
        elif chat.is_busy or chat.state.requests or chat.state.has_work(DRIVES_TURNS):
            self._workbench.spawn(self._workbench.daemon.call("session.interrupt", session=chat.id))
        elif chat.is_sending:
            self._workbench.spawn(self._workbench.daemon.call("session.withdraw"))
        else:
            self.leave("quit")

    def _take(self, line: str) -> None:
        if self._ahead.holds(line):
            return
        if self._answers:
            self._answers.pop().set_result(line)
            self._ahead.answered()
        elif (event := self._asked) and not line.startswith("/"):
            (number, _, words), options = line.strip().partition(" "), requests.options(self._workbench, event)
            option = {str(each): option for each, option in enumerate(options, 1)}.get(number)
            if option and (option.takes_text or not words):  # else it may be the end of a sentence
                answer = option.answer | ({"text": words} if option.takes_text else {})
                self._workbench.spawn(requests.answer(self._workbench, event, answer))
            elif not options:
                self.say(requests.LOOKING_ON)
            else:
                self.say(f"Type a number from 1 to {len(options)}, or press Ctrl+C to stop the turn.")
        elif text := line if line.strip() else self._draft:
            self._passed_over = self._draft or self._passed_over if line.startswith("/") else ""
            self._draft, self._sent = "", line
            self._workbench.spawn(self._submit(text))

    async def _submit(self, text: str) -> None:
        try:
            await self._workbench.submit(text)
        except BaseException:
            if self._workbench.remote and self._workbench.daemon.state != "connected" and not text.startswith("/"):
                self.draft = text
            raise

    def changed(self) -> None:
        chat = self._workbench.chat
        if chat.id != self._session:
            self._session = chat.id
            if chat.history.entries:
                self.say(f"Session: {chat.title}")
                for entry in chat.history.entries[-_REPLAYED:]:
                    self.say(entry.data.text if isinstance(entry.data, Compaction) else searchable(entry).strip())
            elif not chat.id:
                self.say("New session.")
        if self._ahead.is_holding or self._pages:  # those lines are no answer to a request
            return
        waiting = chat.state.requests[0] if chat.state.requests else None
        if waiting and waiting != self._asked:
            self._tty.forget_typing()  # a line begun before the question is no answer to it
            self.alert("Needs your answer")
            self.say(narration.request(waiting, requests.options(self._workbench, waiting)))
        self._asked = waiting

    def received(self, event: Event) -> None:
        is_echo = event["type"] == "user.message" and event["text"] == self._sent
        is_repeat = event["type"] == "context.compacting" and self._was_compacting
        self._was_compacting = bool(self._workbench.chat.state.compacting)
        if event["type"] == "request.opened" and self._pages:
            self.alert("Needs your answer")
            self.say("The agent needs your answer; close this to see it.")
        if event["type"] == "children.changed":
            known, self._children = self._children, {child["session"] for child in event["items"]}
            for child in (each for each in event["items"] if each["session"] not in known):
                self.say(f"Child {child['role']} is at work: {child['title']}")
        if not (is_echo or is_repeat):
            self.say(narration.narrate(event))
        self.changed()

    def alert(self, text: str) -> None:
        desk.alert(self._workbench, self._tty.write, text, is_watched=True)

    def crashed(self, error: Exception) -> None:
        if not self._workbench.extending.blame(error):
            self.say(f"Something went wrong in the terminal. {crash.record(error, self._workbench.preferences)[1]}")

    def notify(self, text: str, level: Level = "info") -> None:
        self.say(f"{level.title()}: {text}" if level in ("warning", "error") else text)

    def withdraw(self, text: str) -> None:
        """What is printed stays."""

    async def pick(self, picker: Picker) -> Picked | None:
        query = picker.query or ""
        others = {key.removeprefix("ctrl+"): key for key, does in picker.keys.items() if key != "enter" and does}
        meanings = "; ".join(f"{word}: {picker.keys[key]}" for word, key in others.items())
        extra = meanings and f" Or type one of these, after a number only if it acts on one choice. {meanings}."
        while True:
            choices = [
                c for c in picker.choices if all(w in f"{c.label} {c.detail}".lower() for w in query.lower().split())
            ]
            more = await picker.more(query) if picker.more and query else ()
            choices = [*choices, *(c for c in more if c.value not in [each.value for each in choices])]
            self.say("\n".join(filter(None, [picker.title, picker.about, *_numbered(choices, picker.empty)])))
            self.say(f"Type a number, words to search for, or nothing to close.{extra}")
            if not (line := (await self._line() or "").strip()):
                return None
            number, _, word = line.partition(" ")
            if number in [str(each) for each in range(1, len(choices) + 1)] and word in ("", *others):
                return Picked(choices[int(number) - 1].value, others.get(word, "enter"), query)
            if line in others:
                return Picked(None, others[line], query)
            query = line

    async def ask(self, question: Input) -> str | None:
        self._tty.hide_typing(question.is_hidden)
        self.say("\n".join(filter(None, [question.title, question.about, question.text and f"Now: {question.text}"])))
        try:
            line = await self._line()
        finally:
            self._tty.hide_typing(False)
        return question.text if line == "" else line

    async def show(self, page: Page | Report) -> None:
        if isinstance(page, Report):
            lines = [f"{check.subject}, {check.status}: {check.text}" for check in page.checks]
        else:
            lines = [text_of(row) for row in page.draw(Room(200, 0, self._workbench.preferences.look))]
        self.say("\n".join([page.title, *(" ".join(line.split()) for line in lines if line.strip())]))

    async def browse(self, page: "LivePage") -> None:
        self._pages, self._asked = self._pages + 1, None
        try:
            await page.converse()
        finally:
            self._pages -= 1
            self.changed()

    async def show_beside(self, page: "LivePage") -> None:
        await self.browse(page)

    def redraw(self) -> None:
        pass

    def decorate(self, name: str, *sizes: Sequence[Row]) -> None:
        pass

    def indicate(self, name: str, indicator: Indicator | None) -> None:
        if indicator:
            self._indicators[name] = indicator
        else:
            self._indicators.pop(name, None)

    async def insert(self, text: str) -> None:
        earlier = self._draft or self._passed_over
        self.draft = f"{earlier} {text}" if earlier else self._workbench.as_message(text)

    async def find(self, text: str) -> None:
        if not (text := text or await self.ask(Input("Find what?")) or ""):
            return
        texts = [searchable(entry) async for event in self._workbench.chat.events() for entry in entries_of(event)]
        found = [line for each in texts for line in each.split("\n") if text.lower() in line.lower()]
        self.say(
            "\n".join([f"Matches, newest first: {len(found)}", *(one_line(each, 300) for each in found[:_LISTED])])
        )

    async def copy(self, text: str, what: str) -> None:
        await desk.copy(self._workbench, self._tty.write, text, what)

    async def hand_over(self, argv: Sequence[str], *, waits: bool = False, **variables: str) -> int:
        self._tty.unwatch()
        try:
            return await desk.hand_over(self._workbench, self._tty, argv, variables, waits=False)
        finally:
            self._tty.watch(self.read)

    def quit(self) -> None:
        self.leave("quit")

    async def _line(self) -> str | None:
        answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._answers.append(answer)
        self._ahead.asked()
        try:
            return await answer
        finally:
            with contextlib.suppress(ValueError):
                self._answers.remove(answer)


def _numbered(choices: Sequence[Choice], empty: str) -> list[str]:
    facts = (filter(None, [c.label, c.detail, c.note, "current" * c.is_current]) for c in choices[:_LISTED])
    lines = [f"{number}. {one_line(', '.join(each), 300)}" for number, each in enumerate(facts, 1)]
    return [*lines, f"And {len(choices) - _LISTED} more." * (len(choices) > _LISTED)] if lines else [empty]


def run_plain(workbench: Workbench, tty: Tty) -> Ending:
    async def run() -> Ending:
        screen = workbench.screen = PlainScreen(workbench, tty)
        screen.say(f"mendcode {__version__}. Type a message or /help. A backslash at a line's end continues it.")
        if remote := workbench.remote:
            screen.say(f"Attached to {remote.name}{', read-only' * remote.is_read_only}.")
        with terminal_signals(
            SIGHUP=lambda: screen.leave("hangup"), SIGTERM=lambda: screen.leave("terminated"), SIGINT=screen.interrupt
        ):
            workbench.spawn(workbench.start())
            tty.watch(screen.read)
            ending = await screen.ending
            tty.unwatch()
            await workbench.close()
            return ending

    try:
        return asyncio.run(run())
    finally:
        tty.hide_typing(False)
