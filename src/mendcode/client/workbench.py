"""One terminal without its screen: the connection, the open chat and the commands. Features see it as `Terminal`."""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from mendcode.api.client import terminal
from mendcode.api.client.terminal import Attachment, Binding, Command
from mendcode.api.ui.slots import View
from mendcode.client import mentions, named_prompts, slash
from mendcode.client.capabilities import Settings, Shelf
from mendcode.client.chat import Chat
from mendcode.client.extending import Extending
from mendcode.client.keymap import Keymap
from mendcode.client.link import Host, Link, unless_stopped
from mendcode.client.preferences import Preferences
from mendcode.client.submissions import Delivery, Submissions
from mendcode.client.surroundings import Surroundings
from mendcode.client.tasks import FooterNotes, start_tasks
from mendcode.protocol.events import Event
from mendcode.system.errors import NotFoundError, UserError, explain

if TYPE_CHECKING:
    from mendcode.api.client.own_code import OwnCode
    from mendcode.system.machines import SignIn

Ending = Literal["quit", "hangup", "terminated"]
_SAVE_SECONDS = 2
_CHANGES_THE_SETUP = ("session.configured", "session.moved", "session.renamed", "context.frozen", "turn.finished")
_GONE = {
    "lost": "The daemon went away. Reconnecting; what was finished is saved.",
    "stopped": "The daemon was stopped. It starts again with your next message.",
}


class Launch(NamedTuple):
    directory: Path
    prompt: str
    session: str | None
    resumes: bool
    umask: int
    is_isolated: bool
    draft: str = ""
    is_continued: bool = False  # the session is the one that was open before signing in again


class Front(terminal.Screen, Protocol):
    """The full screen or the plain mode."""

    def changed(self) -> None: ...

    def received(self, event: Event) -> None: ...

    def alert(self, text: str) -> None: ...

    def withdraw(self, text: str) -> None:
        """A notice that no longer holds."""

    def crashed(self, error: Exception) -> None: ...


class Workbench:
    screen: Front  # set by whichever is started
    prepare_successor: Callable[["SignIn | None"], "Workbench"]  # set by the command; it blocks

    def __init__(self, preferences: Preferences, host: Host, views: Mapping[str, View], launch: Launch) -> None:
        self.preferences, self.views, self.launch = preferences, views, launch
        self.environment = preferences.environment
        self.remote = preferences.remote
        self.successor: Workbench | None = None  # the one to go on with, on another machine
        self.daemon = self._link_to(host)
        self.chat = Chat(self.daemon, preferences, launch.directory, launch.umask)
        self.settings = Settings(preferences, self.daemon, self.chat, lambda text: self.screen.notify(text, "warning"))
        self.prompts = named_prompts.NamedPrompts(self.daemon, self.chat)
        self.submissions = Submissions(self)
        self.surroundings = Surroundings(self)
        self.notes = FooterNotes(self)
        self.keymap = Keymap(preferences)
        self.failure: UserError | None = None  # why the terminal could not open
        self.is_ready = asyncio.Event()
        self.unsaved = ""  # a draft that nothing was there to keep, after a line that says so
        self.copying = asyncio.Lock()
        self._is_about_to_look = False
        self._on_trial: Mapping[str, Any] = {}
        self._asking: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        preferences.listeners.append(lambda: setattr(self, "keymap", Keymap(preferences)))
        self.extending = Extending(self, views)
        self.entry = self.extending.entry

    def _link_to(self, host: Host) -> Link:
        return Link(host, self)

    @property
    def helper_environment(self) -> Mapping[str, str]:
        return self.preferences.helper_environment

    @property
    def own_code(self) -> "OwnCode":
        return self.extending.keeper

    async def start(self) -> None:
        self.chat.on_change = self._chat_changed
        if self.launch.draft:
            self.screen.draft = self.launch.draft
        try:
            await self._open_first()
        except UserError as error:
            self.failure = error
            self.screen.quit()
            return
        gc.freeze()
        gc.enable()
        self.is_ready.set()
        told = self.extending.start()
        for warning in (each for each in self.warnings() if each not in told):
            self.screen.notify(warning, "warning")
        self._tell_of_offers()
        self.spawn(self.surroundings.refresh())
        if not self.screen.is_plain:  # which has no footer
            self.notes.start()
        start_tasks(self)
        if not self.chat.model and not self.screen.draft:  # else sending it asks
            await self._ask_for_model()
        if self.launch.prompt:
            try:
                await self.submit(self.launch.prompt)
            except UserError:
                self.screen.draft = self.launch.prompt
                raise

    def _tell_of_offers(self) -> None:
        for feature, text in self.chat.setup.get("offers", {}).items():
            self.screen.notify(
                f"{text} To use them: {f'/tier {feature} on' if self.preferences.is_trusted else '/trust'}"
            )

    async def attach(self, sign_in: "SignIn | None") -> None:
        self.successor = await asyncio.to_thread(self.prepare_successor, sign_in)
        self.screen.quit()

    def require_control(self) -> None:
        """Raises `UserError` in a terminal that may only look on."""

    async def submit(
        self,
        text: str,
        images: Sequence[Attachment] = (),
        delivery: Delivery = "steer",
        typed: str = "",
        *,
        completes: bool = False,
    ) -> None:
        """`typed` is the text with its pastes folded: an @ or / inside a paste names nothing.

        With `completes`, the text is the start of a command's name, and the menu's first choice is meant.
        """
        await self.submissions.take(text, images, delivery, typed, completes=completes)

    async def send(self, text: str, delivery: Delivery = "followUp", *, command: str | None = None) -> None:
        if not self.chat.model:
            await self._ask_for_model()
        typed, images = self.submissions.in_hand
        mentioned = mentions.attachments(typed or text, self.chat.directory)
        await self.chat.send(text, images, delivery, mentioned, command=command)

    def unasked(self) -> AbstractContextManager[None]:
        return unless_stopped()

    def as_message(self, text: str, *, is_command: bool = False) -> str:
        if is_command:
            return text
        return " " * (text[:1] in ("/", " ", *self.preferences.catalog.terminal["prefixes"])) + text

    async def run(self, line: str) -> None:
        await self.submissions.run(line)

    def shelf(self, name: str) -> terminal.Shelf:
        return Shelf(self.daemon, name, self.chat, lambda: self.surroundings.shelf_changed(name))

    def commands(self) -> list[Command]:
        return slash.commands(self.preferences, self.prompts.known)

    async def find_commands(self) -> list[Command]:
        await self.prompts.refresh()
        return self.commands()

    def bindings(self) -> list[Binding]:
        return self.keymap.bindings

    def view(self, slot: str) -> View:
        return self.views[slot]

    def warnings(self) -> list[str]:
        return [*self.preferences.warnings, *self.keymap.warnings, *self.extending.warnings()]

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run it beside the screen, which is told how it failed."""

        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            error = None if task.cancelled() else task.exception()
            if isinstance(error, UserError | OSError):
                self.screen.notify(explain(error) if isinstance(error, OSError) else str(error), "error")
            elif isinstance(error, Exception):
                self.screen.crashed(error)
            self.screen.changed()

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.sleep(0)  # what was not sent returns to the prompt
        if self.daemon.state != "connected":
            self._leave_unsaved("Not sent, and no daemon was there to keep it")
        elif saving := self.submissions.remember("draft", self.screen.draft):
            await asyncio.wait([saving], timeout=_SAVE_SECONDS)
        self.daemon.close()
        await asyncio.sleep(0)

    def _leave_unsaved(self, why: str) -> None:
        self.unsaved = f"{why}:\n{self.screen.draft}" if self.screen.draft.strip() else ""

    def connected(self, warnings: list[str]) -> None:
        for warning in warnings:
            self.screen.notify(warning, "warning")
        if self.chat.id or self.is_ready.is_set():  # a subscription ends with its connection, during start-up too
            self.spawn(self._catch_up(self.chat.follow_again))
        if self.is_ready.is_set():  # nobody told it of a change meanwhile
            self.notified("settings", {})
        else:  # nor of one since it started
            with suppress(UserError):  # the daemon reports a broken file
                self.preferences.reload()

    def disconnected(self, reason: str) -> None:
        if reason in _GONE:
            self.screen.notify(_GONE[reason], "warning")
        elif " " in reason and self.is_ready.is_set():
            self.screen.notify(reason, "error")
        self.surroundings.activity, self.surroundings.children = {}, {}
        self.screen.changed()

    def notified(self, method: str, params: dict[str, Any]) -> None:
        try:
            if method == "activity":
                self.surroundings.note_activity(params["sessions"], params["children"])
            elif method == "settings":
                self.preferences.reload()
                self.spawn(self._look_around())
            elif method == "resync" and params["session"] == self.chat.id:
                self.spawn(self._catch_up(self.chat.follow_again))
            elif method == "event" and self.chat.receive(params):
                self._react(params)
        except UserError as error:
            self.screen.notify(str(error), "error")
        except Exception as error:  # asyncio would close the connection
            self.screen.crashed(error)

    def _chat_changed(self) -> None:
        self._try_settings()
        self.screen.changed()

    def _try_settings(self) -> None:
        """A question may bring settings, which the screen shows for as long as it is open."""
        wanted = next(iter(self.chat.state.requests), {}).get("settings", {})
        if wanted != self._on_trial:
            self._on_trial = wanted
            self.preferences.preview(wanted)

    def _react(self, event: Event) -> None:
        self._try_settings()
        self.screen.received(event)
        if event["type"] in _CHANGES_THE_SETUP:
            self.spawn(self._look_around())
        if event["type"] == "session.rewound":
            self.spawn(self._catch_up(self.chat.reopen))
        elif event["type"] == "session.deleted":
            self.screen.notify("This session was deleted.", "warning")
            self.chat.id = None
            self.spawn(self.chat.leave_deleted())
        elif event["type"] == "input.dropped" and event["input"] not in self.chat.withdrawn:
            self.screen.notify("A waiting message was not sent. The prompt's history has it.", "warning")
        elif event["type"] == "turn.finished" and "seq" not in event:
            self.screen.notify(event["error"], "error")

    async def _look_around(self) -> None:
        if self._is_about_to_look:
            return
        self._is_about_to_look = True
        await asyncio.sleep(0.1)  # after the frame that shows the event
        self._is_about_to_look = False
        with unless_stopped():
            await self.chat.describe()
            await self.surroundings.refresh()
            await self.extending.notice_changes()

    async def _catch_up(self, follow: Callable[[], Awaitable[None]]) -> None:
        """The session may have been deleted while this terminal was not listening."""
        try:
            await follow()
        except UserError as error:
            if error.kind != "not_found":
                raise
            self._react({"type": "session.deleted"})
        await self.surroundings.refresh()

    async def _open_first(self) -> None:
        session = self.launch.session
        if self.launch.resumes:
            if not (
                latest := await self.daemon.call("session.list", cwd=str(self.chat.directory), limit=1, only="attended")
            ):
                raise NotFoundError(
                    f"There is no session to continue in {self.chat.directory}. Leave out --continue to start one."
                )
            session = latest[0]["id"]
        await (self.chat.open(session, with_flags=True) if session else self.chat.describe())
        if not self.launch.prompt:
            await terminal.offer_draft(self)

    async def _ask_for_model(self) -> None:
        """A model that was named but cannot be used is reported. With none named, a feature may offer to find one."""
        if not self._asking or self._asking.done():  # a message typed early waits for the same answer
            self._asking = self.spawn(self._find_model())
        await asyncio.wait([self._asking])

    async def _find_model(self) -> None:
        await self.chat.describe()
        if self.chat.model:
            return
        if self.preferences.values.get("model") or self.chat.place().get("options", {}).get("model") or self.chat.id:
            self.screen.notify(self.chat.setup["problem"], "error")
            return
        for name, spec in self.preferences.catalog.terminal["slash"].items():
            if spec.get("findsModel"):
                await self.run(f"/{name}")
