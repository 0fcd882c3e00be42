"""A slash command named in a manifest is `async (Terminal, arguments: str) -> None`.

Raise `UserError` to show a message.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from mendcode.api.client.dialogs import Input, Page, Picked, Picker, Report
from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import Bar, Level, View
from mendcode.protocol.events import DRAFTED, Event

if TYPE_CHECKING:
    from mendcode.api.client.own_code import OwnCode
    from mendcode.api.client.page import LivePage
    from mendcode.protocol.methods import GuestAccess
    from mendcode.system.machines import SignIn

Attachment = tuple[str, bytes]
PROMPT_HISTORY = "prompt-history"  # the shelf of what was typed: each `kind` and `text`


class Word(NamedTuple):
    """An argument that the slash menu offers."""

    text: str
    help: str = ""
    needs_more: bool = False


class Command(NamedTuple):
    name: str
    help: str
    group: str
    aliases: tuple[str, ...]
    hint: str  # its arguments
    is_listed: bool
    is_pinned: bool
    off: str  # how to switch it on; nothing when it is on
    is_prompt: bool = False  # a custom command or a skill, which the daemon expands


class Feature(NamedTuple):
    id: str
    label: str
    on: bool
    reason: str
    is_kernel: bool
    switch: str  # the setting that switches it, if it has one
    segment: str  # its name in /footer, if it has one
    is_available: bool = False  # off, but it runs when the user asks for it by name


class Binding(NamedTuple):
    action: str  # a name, or a slash command
    keys: tuple[str, ...]
    help: str


class Indicator(NamedTuple):
    """Something that goes on in this terminal, outside any turn. While a bar is `live`, nothing may hide it."""

    bar: Bar
    cancel: Callable[[], None] | None = None  # Esc calls it, in place of stopping the turn


class Remote(NamedTuple):
    """The other machine that a terminal is attached to. The chat's directory and the paths in events are its."""

    sign_in: "SignIn"
    access: "GuestAccess"
    local_directory: Path  # where the terminal was started

    @property
    def name(self) -> str:
        return self.sign_in.name.rpartition("/")[2]

    @property
    def is_read_only(self) -> bool:
        return self.access == "read-only"


class Daemon(Protocol):
    async def call(self, method: str, /, **params: Any) -> Any:
        """Waits for a connection, and makes one again if it has to."""

    async def restart(self) -> None: ...


class Activity(Protocol):
    """What is going on in a session now. The screen is drawn again whenever it changes."""

    @property
    def started(self) -> float | None:
        """When the running turn did."""

    @property
    def text(self) -> str:
        """Of the answer that is streaming."""

    @property
    def calls(self) -> Mapping[str, Event]:
        """The `tool.started` of each that is running."""

    @property
    def requests(self) -> Sequence[Event]: ...

    @property
    def queued(self) -> Sequence[Event]: ...

    @property
    def background(self) -> Sequence[Mapping[str, Any]]: ...

    @property
    def children(self) -> Sequence[Mapping[str, Any]]:
        """Those at work."""

    @property
    def tokens(self) -> int:
        """In the model's context."""


class Chat(Protocol):
    """The open session. A new chat has no session until something is put in it."""

    @property
    def state(self) -> Activity: ...

    @property
    def id(self) -> str | None: ...

    @property
    def title(self) -> str: ...

    @property
    def directory(self) -> Path: ...

    @property
    def child_of(self) -> str | None: ...

    @property
    def is_busy(self) -> bool: ...

    @property
    def is_waiting(self) -> bool:
        """For the user's approval or answer."""

    @property
    def is_visiting(self) -> bool: ...

    @property
    def previous_mode(self) -> str | None:
        """The permission mode before this terminal last changed it."""

    @property
    def setup(self) -> Mapping[str, Any]:
        """What the next turn would run with: the result of `workspace.describe`."""

    def place(self) -> dict[str, Any]:
        """The parameters by which a method finds this chat's directory and settings."""

    async def call(self, method: str, /, **params: Any) -> Any:
        """A method of the daemon's, given this chat's `place` and these."""

    async def open(self, session: str) -> None: ...

    async def new(self) -> None:
        """A new chat in this directory, with this one's model, and the mode last chosen in this terminal."""

    async def visit(self, directory: Path, **options: Any) -> None:
        """A new chat somewhere else. The next `new` comes back."""

    async def require(self) -> str:
        """The session's id, after making one if this is a new chat."""

    async def configure(self, **options: Any) -> None: ...

    async def rename(self, title: str) -> None: ...

    async def move(self, directory: Path) -> None: ...

    async def send(
        self,
        text: str,
        attachments: Sequence[Attachment] = (),
        delivery: Literal["steer", "followUp"] = "followUp",
        *,
        command: str | None = None,
    ) -> None:
        """With a custom `command`, the text is its arguments, and it gets a turn of its own."""

    async def attachments(self, message: Event) -> list[Attachment]: ...

    def events(self, *types: str) -> AsyncIterator[Event]:
        """The stored events of these types, or of all, newest first."""

    async def newest(self, count: int, *types: str) -> list[Event]:
        """Just the newest few events of these types, newest first, in one request."""

    def next_change(self, *types: str) -> asyncio.Future[None]:
        """Done once such an event comes, `setup` changes, or the conversation is rewound or left for another.

        Take it before reading, so that nothing is missed in between.
        """


class Settings(Protocol):
    @property
    def values(self) -> Mapping[str, Any]: ...

    @property
    def schema(self) -> Mapping[str, Any]: ...

    @property
    def file(self) -> Path: ...

    @property
    def area(self) -> str: ...

    @property
    def packages(self) -> Sequence[Path]:
        """The folders of those that are on. A later one wins."""

    def features(self) -> list[Feature]: ...

    def themes(self) -> list[str]: ...

    def layers(self) -> list[dict[str, Any]]:
        """Each layer's `name`, `path` and `values`, with keys masked."""

    def preview(self, values: Mapping[str, Any]) -> None:
        """Draw as if these were set, until the next call."""

    async def save(self, keys: Sequence[str], value: Any) -> None:
        """Set one value in the user's file, or remove it with None. One marked `perArea` is saved for this area."""

    async def reload(self) -> None:
        """Read the files again, here and in the daemon."""

    def next_change(self) -> asyncio.Future[None]:
        """Done once they have been read again, or a preview has begun or ended."""


class Shelf(Protocol):
    """A feature's own records in this project, kept by the daemon."""

    async def list(self, limit: int | None = None) -> list[dict[str, Any]]:
        """Each `id`, `at` and `value`, newest first."""

    async def add(self, value: Mapping[str, Any], keep: int) -> None: ...

    async def remove(self, record: int | None = None) -> None: ...


class Screen(Protocol):
    draft: str  # the unsent text, with its pastes written out
    is_plain: bool  # it reads whole lines, so key bindings and the mouse do nothing

    def notify(self, text: str, level: Level = "info") -> None: ...

    async def pick(self, picker: Picker) -> Picked | None: ...

    async def ask(self, question: Input) -> str | None: ...

    async def show(self, page: Page | Report) -> None: ...

    async def browse(self, page: "LivePage") -> None:
        """Returns when the page is closed."""

    async def show_beside(self, page: "LivePage") -> None:
        """Put a page in the right slot, over any other, and give it the keys. It stays there after this returns.

        A narrow screen gives it all the room. The plain screen returns when `converse` does. A page that
        `is_lasting` goes under the others instead, and takes no keys.
        """

    @property
    def pages_beside(self) -> Sequence["LivePage"]: ...

    def redraw(self) -> None:
        """An open page has something new to draw."""

    def decorate(self, name: str, *sizes: Sequence[Row]) -> None:
        """Stand an ornament to the right of the prompt, over any of another name. With no sizes, take it away.

        The first size that the screen can spare is shown: 18 columns by 8 rows on 80 by 24. It covers nothing, and
        gives way to dialogs. The plain screen shows none.
        """

    def indicate(self, name: str, indicator: Indicator | None) -> None:
        """Keep a bar in view, under any dialog or page too, until None takes it away.

        The plain screen shows none, but its Ctrl+C cancels.
        """

    async def insert(self, text: str) -> None:
        """Add words to the draft at the cursor, once typing pauses. They are not sent, and never make it a command."""

    async def copy(self, text: str, what: str) -> None:
        """Put text on the clipboard, and tell the user how that went."""

    async def find(self, text: str) -> None: ...

    async def hand_over(self, argv: Sequence[str], *, waits: bool = False, **variables: str) -> int:
        """Give the terminal to a program. With `waits`, its output stays until the user has read it."""

    def quit(self) -> None: ...


class Terminal(Protocol):
    @property
    def daemon(self) -> Daemon: ...

    @property
    def chat(self) -> Chat: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def screen(self) -> Screen: ...

    @property
    def environment(self) -> Mapping[str, str]: ...

    @property
    def helper_environment(self) -> Mapping[str, str]:
        """For the desktop's programs, such as a browser: without keys, or the project's folders on PATH."""

    @property
    def remote(self) -> Remote | None: ...

    async def attach(self, sign_in: "SignIn | None") -> None:
        """Go on with another machine, or with None this one. If it cannot be reached, the terminal stays."""

    @property
    def own_code(self) -> "OwnCode": ...

    def shelf(self, name: str) -> Shelf: ...

    def commands(self) -> list[Command]:
        """The custom ones are those last found."""

    async def find_commands(self) -> list[Command]: ...

    def bindings(self) -> list[Binding]: ...

    def view(self, slot: str) -> View: ...

    def warnings(self) -> list[str]:
        """What is wrong with the settings, the theme or the keys."""

    async def run(self, line: str) -> None:
        """Run another slash command, whether or not the tier lists it."""

    async def send(self, text: str) -> None:
        """Send a command's arguments as a message, with the files that they mention and the prompt's images."""

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Work that outlasts its command, which holds up later input. Its `UserError` is shown; quitting cancels it."""

    def unasked(self) -> AbstractContextManager[None]:
        """For calls that the user did not ask for: the block is given up rather than start a stopped daemon."""

    def as_message(self, text: str, *, is_command: bool = False) -> str:
        """The text as it must stand in the prompt to be sent as it was: so not run, unless it was a command."""


async def offer_draft(terminal: Terminal) -> None:
    """Put what waits unsent in the open session into an empty prompt."""
    for event in await terminal.chat.newest(1, DRAFTED, "user.message"):
        if event["type"] == DRAFTED and not terminal.screen.draft:
            terminal.screen.draft = terminal.as_message(event["draft"])


def is_restricted(terminal: Terminal) -> bool:
    """Whether its login may not choose the mode `full`, save a rule or delete a session."""
    return terminal.remote is not None and terminal.remote.access != "admin"


def local_directory(terminal: Terminal) -> Path:
    """Where a path that the user writes for this machine starts."""
    return terminal.remote.local_directory if terminal.remote else terminal.chat.directory


def in_session(terminal: Terminal, session: str) -> dict[str, Any]:
    """Like `chat.place`, for a method that works in a session which need not be the open one."""
    return {key: value for key, value in terminal.chat.place().items() if key != "options"} | {"session": session}
