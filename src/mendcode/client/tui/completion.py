"""What the prompt offers as it is typed: commands, their words, files, and what features can name."""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Sequence
from typing import Literal

from mendcode.api.client.terminal import Command, Word
from mendcode.api.ui.slots import Bar, Choice, SlashMenu
from mendcode.client import mentions, slash
from mendcode.client.tui.editor import Editor
from mendcode.client.workbench import Workbench
from mendcode.system.checkout import list_files
from mendcode.system.errors import UserError

_MENTION = re.compile(r'(?:\A|\s)@(?:"([^"\n]*)|([^\s"]*))\Z')
_NAME = re.compile(r"(?:\A|\s)([/$][\w:-]*)\Z")
_MENTIONS = 30
_FILES_FIRST = 5
_PAUSE_SECONDS = 0.04  # so that a burst of keys asks once
_INDEX_SECONDS = 10  # an older index is still used while a new one is made
_ALL = "All"


class Completion:
    def __init__(self, workbench: Workbench, editor: Editor) -> None:
        self._workbench, self._editor = workbench, editor
        self.kind: Literal["commands", "words", "mentions", "names"] | None = None
        self.choices: list[Choice] = []
        self.selected = 0
        self._typed, self._start, self._tab = "", 0, _ALL
        self._has_moved = False
        self._seen: tuple[str, int] | None = None
        self._index: mentions.FileIndex | None = None
        self._indexed = (workbench.chat.directory, -float("inf"))
        self._others: list[Choice] = []  # what features offer
        self._asking: asyncio.Task[None] | None = None
        self._listing: asyncio.Task[None] | None = None  # of the custom commands, each time that they are wanted
        self._discovering: asyncio.Task[None] | None = None
        self._awaited: tuple[tuple[str, list[str]], list[Word]] | None = None  # whose words they are, and the words

    @property
    def is_undecided(self) -> bool:
        """A command's name is half typed, and a custom one that fits better may be on its way."""
        if self.kind != "commands" or self._has_moved or not self._typed or not self._listing or self._listing.done():
            return False
        return not slash.named(self._typed, self._workbench.commands())

    def update(self) -> None:
        editor = self._editor
        if (editor.text, editor.cursor) == self._seen:
            return
        was_open, self._seen = self.kind, (editor.text, editor.cursor)
        self.kind, self.choices, self.selected, self._has_moved = None, [], 0, False
        before = editor.text[max(0, editor.cursor - 300) : editor.cursor]
        if not self._workbench.remote and (match := _MENTION.search(before)):  # the files are not on this machine
            self._typed = match[1] or match[2] or ""
            self._start = editor.cursor - len(match[0].lstrip())
            self._ask_features()
            self._offer_files(is_new=was_open != "mentions")
        elif not self._offer_named():
            self._listing = self._awaited = None
        elif not self._listing:
            self._listing = self._workbench.spawn(self._list_prompts(may_start=False))

    def _offer_named(self) -> bool:
        """Whether the text is such that custom commands matter."""
        editor = self._editor
        before = editor.text[max(0, editor.cursor - 300) : editor.cursor]
        if before == editor.text and re.fullmatch(r"/[\w?:-]*", before):
            self._typed, self._start = before[1:].lower(), 0
            self._offer_commands()
        elif (match := _NAME.search(before)) and not (editor.text.startswith((" ", "!", "/")) and match[1][0] == "/"):
            self._typed, self._start = match[1].lower(), editor.cursor - len(match[1])
            self._offer_names()
        elif before == editor.text and "\n" not in before and (parts := slash.split(before)):
            *earlier, self._typed = before.lower().split(" ")[1:] or [""]
            self._start = len(before) - len(self._typed)
            self._offer_words(parts[0], [word for word in earlier if word])
        else:
            return False
        return True

    async def _list_prompts(self, *, may_start: bool) -> None:
        await self._workbench.is_ready.wait()  # until then the daemon counts as stopped, and is not asked
        prompts, before = self._workbench.prompts, self._workbench.prompts.known
        with self._workbench.unasked(), contextlib.suppress(UserError):  # the built-ins are still offered
            await prompts.refresh(may_start=may_start)
        is_browsing = re.fullmatch(r"/[\w:-]*", self._editor.text)
        if not may_start and is_browsing and (not self._discovering or self._discovering.done()):
            self._discovering = self._workbench.spawn(self._list_prompts(may_start=True))
        if prompts.known != before and self._listing and self.kind != "mentions" and not self._has_moved:
            self._offer_named()

    def close(self) -> None:
        """Until the text changes."""
        self.kind, self.choices, self._seen = None, [], (self._editor.text, self._editor.cursor)
        self._listing = self._awaited = None

    def steer(self, name: str) -> bool:
        """Whether the key moved within the menu."""
        if name in ("up", "down", "ctrl+p", "ctrl+n") and self.choices:
            step = -1 if name in ("up", "ctrl+p") else 1
            self.selected, self._has_moved = (self.selected + step) % len(self.choices), True
        elif name in ("left", "right") and (tabs := self._tabs()):
            self.show_tab(tabs[(tabs.index(self._tab) + (-1 if name == "left" else 1)) % len(tabs)])
        else:
            return False
        return True

    def choose(self, index: int) -> None:
        self.selected, self._has_moved = index, True

    def show_tab(self, tab: str) -> None:
        self._tab, self.selected = tab, 0
        self._offer_commands()

    def accept(self, *, to_run: bool) -> bool:
        """Write the highlighted choice. Returns whether the prompt should now be sent."""
        if not self.choices or (to_run and self.kind == "words" and not self._typed and not self._has_moved):
            return to_run
        value = self.choices[self.selected].value
        if self.kind == "names":
            if (
                to_run and not self._has_moved and (self._typed in (value, "/") or self._typed[0] == "$")
            ):  # as in `echo $d`
                return True
            text, is_whole = f"{value} ", False
        elif isinstance(value, Command):
            if value.off:
                self._workbench.screen.notify(f"/{value.name} is off · {value.off}", "warning")
                if to_run:  # to make way for the command that switches it on
                    self._editor.replace(self._start, self._editor.cursor, "")
                return False
            text, is_whole = f"/{value.name} ", value.name == self._typed or not value.hint.startswith("<")
        elif isinstance(value, Word):
            text, is_whole = f"{value.text} ", not value.needs_more
        elif value == self._typed and to_run:
            return True
        else:
            text, is_whole = mentions.written(value), False
            text = text.removesuffix('"') if value.endswith("/") and not to_run else f"{text} "
        self._editor.replace(self._start, self._editor.cursor, text)
        return to_run and is_whole

    def view(self) -> tuple[str, SlashMenu | Bar]:
        if self.kind == "mentions":
            is_asking = self._asking and not self._asking.done()
            text = "Listing files…" if not self._index else "Looking further…" if is_asking else "No file matches."
            return "bar", Bar("mentions", text, choices=self.choices, selected=self.selected)
        if self.kind == "names":
            return "bar", Bar("mentions", choices=self.choices, selected=self.selected)
        is_browsing = self.kind == "commands" and not self._typed
        return "slash.menu", SlashMenu(self.choices, self.selected, self._tabs(), self._tab, is_browsing)

    def _tabs(self) -> list[str]:
        if self.kind != "commands" or self._typed or self._workbench.preferences.look.menu_layout != "tabs":
            return []
        return [_ALL, *dict.fromkeys(command.group for command in self._workbench.commands() if command.is_listed)]

    def _offer_commands(self) -> None:
        self.kind = "commands"
        self._tab = self._tab if self._tab in self._tabs() else _ALL
        found = slash.matching(self._typed, self._workbench.commands())
        self.choices = [_choice(command) for command in found if self._tab in (_ALL, command.group)]
        self.kind = "commands" if self.choices else None

    def _offer_words(self, name: str, earlier: list[str]) -> None:
        catalog = self._workbench.preferences.catalog
        if not (command := slash.named(name, self._workbench.commands())) or command.off:
            return
        prompts = {each["name"]: each for each in self._workbench.prompts.known}
        spec = prompts.get(command.name, {}) if command.is_prompt else catalog.terminal["slash"][command.name]
        if "wordsFrom" in spec:
            words = self._words_from(spec["wordsFrom"], earlier)
        else:
            words = [] if earlier else [Word(*pair) for pair in spec.get("words", {}).items()]
        self.choices = [Choice(w.text, w, w.help) for w in slash.ranked(self._typed, {w.text: w for w in words})]
        self.kind = "words" if self.choices else None

    def _words_from(self, entry: str, earlier: list[str]) -> Sequence[Word]:
        """Words that have to be waited for are asked for once, and offered when they come."""
        if not self._awaited or self._awaited[0] != (entry, earlier):
            words = self._workbench.entry(entry)(self._workbench, earlier)
            if isinstance(words, Sequence):
                self._awaited = None
                return words
            self._awaited = (entry, earlier), []
            self._workbench.spawn(self._await_words(words, self._awaited[1]))
        return self._awaited[1]

    async def _await_words(self, coming: Awaitable[Sequence[Word]], words: list[Word]) -> None:
        await self._workbench.is_ready.wait()
        with self._workbench.unasked(), contextlib.suppress(UserError):  # the command itself will say what is wrong
            words += await coming
        if self._awaited and self._awaited[1] is words and not self.kind:
            self._offer_named()

    def _offer_names(self) -> None:
        usable = {command.name for command in self._workbench.commands() if command.is_prompt and command.is_listed}
        prompts = self._workbench.prompts.anywhere
        names = {f"/{name}": each for name, each in prompts.items() if name in usable}
        names |= {each["mention"]: each for each in prompts.values() if each["mention"]}
        fitting = [name for name in names if name.startswith(self._typed)]
        self.choices = [Choice(name, name, names[name]["description"]) for name in fitting]
        self.kind = "names" if self.choices else None

    def _offer_files(self, *, is_new: bool) -> None:
        directory = self._workbench.chat.directory
        if directory != self._indexed[0]:
            self._index = None
        if directory != self._indexed[0] or (is_new and time.monotonic() > self._indexed[1] + _INDEX_SECONDS):
            self._indexed = (directory, float("inf"))
            self._workbench.spawn(self._make_index())
        self.kind = "mentions"
        paths = self._index.search(self._typed, _MENTIONS) if self._index else []
        files = [Choice(path, path) for path in paths]
        close = sum(self._typed.lower() in path.lower() for path in paths[:_FILES_FIRST])
        self.choices = [*files[:close], *self._others, *files[close:]] if self._index else []

    def _ask_features(self) -> None:
        """What they offered stays while it still fits, so that the list does not flicker."""
        self._others = [each for each in self._others if self._typed and self._typed.lower() in each.label.lower()]
        if self._asking:
            self._asking.cancel()
        self._asking = self._workbench.spawn(self._add_others(self._typed))

    async def _add_others(self, typed: str) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        preferences, found = self._workbench.preferences, []
        for source in preferences.catalog.terminal["mentions"].values():
            if preferences.states[source["feature"]].on:
                with contextlib.suppress(UserError):  # files are still offered
                    found += await self._workbench.entry(source["entry"])(self._workbench, typed)
        self._others = found
        if self.kind == "mentions" and not self._has_moved:
            self._offer_files(is_new=False)

    async def _make_index(self) -> None:
        directory, environment = self._indexed[0], self._workbench.environment
        index = await asyncio.to_thread(lambda: mentions.FileIndex(list_files(directory, environment)))
        if directory == self._indexed[0]:
            self._index, self._indexed = index, (directory, time.monotonic())
            if self.kind == "mentions" and not self._has_moved:
                self._offer_files(is_new=False)


def _choice(command: Command) -> Choice:
    if command.off:
        return Choice(f"/{command.name}", command, f"off · {command.off}", is_muted=True)
    note = " ".join([command.hint * command.is_prompt, *(f"/{alias}" for alias in command.aliases)]).strip()
    return Choice(f"/{command.name}", command, command.help, note, "Pinned" if command.is_pinned else command.group)
