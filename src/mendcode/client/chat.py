"""The session that a terminal has open, or the new chat that will become one with its first message."""

import asyncio
import base64
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from mendcode.api.client.terminal import Attachment, Daemon
from mendcode.client.changes import Changes
from mendcode.client.history import History
from mendcode.client.link import unless_stopped
from mendcode.client.preferences import Preferences
from mendcode.client.session_state import SessionState, reduce
from mendcode.protocol.events import SIZED, Event, context_tokens, patched
from mendcode.system.errors import UserError
from mendcode.system.text import one_line

_KEPT_OPTIONS = ("engine", "model", "effort", "fast")
_MODE = "permissionMode"
_SCAN_EVENTS = 200
_SIZES_LOOKED_AT = 3  # an answer that was interrupted has no size


class Chat:
    id: str | None
    state: SessionState

    def __init__(self, daemon: Daemon, preferences: Preferences, directory: Path, umask: int) -> None:
        self._daemon, self._preferences, self._umask = daemon, preferences, umask
        self._docked: set[str] = set()
        self._follow_docks()
        self._switching = asyncio.Lock()  # also keeps two quick messages from starting a session each
        self.directory = directory
        self.setup: Mapping[str, Any] = {}
        self.on_change: Callable[[], None] = lambda: None
        # What a new session starts with. `--permission-mode` stays a flag, so that it ends with this terminal.
        self._options = {key: preferences.flags.pop(key) for key in _KEPT_OPTIONS if key in preferences.flags}
        self._visited_from: tuple[Path, dict[str, Any], dict[str, Any]] | None = None  # with its options and flags
        self.previous_mode: str | None = None
        self.withdrawn: set[str] = set()  # waiting messages that this terminal is taking back
        self._changes = Changes()
        self._area = preferences.area  # the one that the options were chosen in
        preferences.listeners += [self._follow_area, self._follow_docks]
        self._show(None, SessionState())

    @property
    def is_visiting(self) -> bool:
        return self._visited_from is not None

    @property
    def title(self) -> str:
        return self.state.title

    @property
    def child_of(self) -> str | None:
        return self.state.child_of

    @property
    def is_busy(self) -> bool:
        return self.state.started is not None

    @property
    def is_waiting(self) -> bool:
        return bool(self.state.requests)

    @property
    def is_sending(self) -> bool:
        """Or otherwise waiting for the daemon. A hook may hold a prompt for long."""
        return self._switching.locked()

    @property
    def mode(self) -> str:
        return str(self.setup.get("permissionMode") or self._preferences.values["permissionMode"])

    @property
    def model(self) -> str:
        chosen = self._options.get("model") or self._preferences.values.get("model")
        return str((self.setup.get("model") if self.setup else chosen) or "")

    def place(self) -> dict[str, Any]:
        flags = {key: value for key, value in self._preferences.flags.items() if key != "plain"}
        where = {"session": self.id} if self.id else {"options": self._options}
        caller = {"environment": dict(self._preferences.environment), "umask": self._umask, "flags": flags}
        return {"cwd": str(self.directory), **caller, **where}

    async def call(self, method: str, /, **params: Any) -> Any:
        return await self._daemon.call(method, **self.place(), **params)

    async def describe(self) -> None:
        asked = self.place()
        setup = await self._daemon.call("workspace.describe", **asked)
        if asked == self.place():
            if setup != self.setup:
                self._changes.announce()
            self.setup = setup
            self.on_change()

    async def open(self, session: str, *, with_flags: bool = False) -> None:
        async with self._switching:
            if with_flags and self._options:
                await self._configure(session, self._options)
            if session != self.id:
                left = self.directory
                await self._open(session)
                if self.directory != left:
                    origin, options = self._end_visit()
                    if _MODE in options and self._preferences.area_at(origin) == self._area:
                        self._options[_MODE] = options[_MODE]
        await self.describe()

    async def reopen(self) -> None:
        """Read the conversation afresh, after it was rewound."""
        async with self._switching:
            if session := self.id:
                await self._unfollow(session)  # or a live event would overtake those that are sent again
                await self._open(session)

    async def follow_again(self) -> None:
        """After the subscription has ended, with its connection or because this terminal fell behind."""
        async with self._switching:
            with unless_stopped():
                await self._follow()

    async def leave_deleted(self) -> None:
        """For a new chat, unless the user was already on the way to another session."""
        async with self._switching:
            if self.id:
                return
        await self.new()

    async def new(self) -> None:
        directory, options = self._end_visit()
        await self._begin(directory, {key: value for key, value in options.items() if (key, value) != (_MODE, "full")})

    async def visit(self, directory: Path, **options: Any) -> None:
        flags = self._preferences.flags
        self._visited_from = self._visited_from or (self.directory, self._options, dict(flags))
        if _MODE in options:
            flags.pop(_MODE, None)
        await self._begin(directory, options)

    def _end_visit(self) -> tuple[Path, dict[str, Any]]:
        if not self._visited_from:
            return self.directory, self._options
        (directory, options, self._preferences.flags), self._visited_from = self._visited_from, None
        self._options.pop(_MODE, None)
        return directory, options

    async def _begin(self, directory: Path, options: dict[str, Any]) -> None:
        async with self._switching:
            self._enter(directory)
            left, self._options = self.id, options
            self._show(None, SessionState())
            if left:
                await self._unfollow(left)
        await self.describe()

    async def require(self) -> str:
        async with self._switching:
            if not self.id:
                wanted = {key: value for key, value in self.place().items() if key != "flags"}
                wanted |= {"title": self.title} if self.title else {"reuseEmpty": True}
                created = await self._daemon.call("session.create", **wanted, clientRequestId=os.urandom(8).hex())
                await self._open(created["id"])
            return str(self.id)

    async def configure(self, **options: Any) -> None:
        async with self._switching:
            if options.get(_MODE, self.mode) != self.mode:
                self.previous_mode = self.mode
            if self.id and options:
                await self._configure(self.id, options)
            self._adopt(options)
            if "model" in options:  # its name says whose it is
                self._options.pop("engine", None)
            self._options = patched(self._options, options)
        await self.describe()

    async def rename(self, title: str) -> None:
        if self.id:
            await self._daemon.call("session.rename", session=self.id, title=title)
        self.state = self.state._replace(title=one_line(title, 200))
        self.on_change()

    async def move(self, directory: Path) -> None:
        async with self._switching:
            if self.id:
                await self._daemon.call("session.move", session=self.id, cwd=str(directory))
            self._enter(directory)
        await self.describe()

    async def send(
        self,
        text: str,
        attachments: Sequence[Attachment] = (),
        delivery: Literal["steer", "followUp"] = "followUp",
        mentioned: Sequence[Attachment] = (),
        *,
        command: str | None = None,
    ) -> None:
        files = [
            {"name": name, "data": base64.b64encode(data).decode(), "isMention": index >= len(attachments)}
            for index, (name, data) in enumerate([*attachments, *mentioned])
        ]
        async with self._switching:
            named = {"title": self.title} if self.title and not self.id else {}
            said = (
                {"name": command, "arguments": text, "hasMentions": True}
                if command
                else {"text": text, "delivery": delivery}
            )
            accepted = await self._daemon.call(
                "commands.execute" if command else "session.prompt", **self.place(), **named, **said,
                attachments=files, clientRequestId=os.urandom(8).hex(),
            )  # fmt: skip
            if "childOf" in accepted:
                await self._open(accepted["session"])
            elif not self.id:
                started = time.time() if accepted["input"] else None  # so Ctrl+C stops it before its first event comes
                self._show(accepted["session"], SessionState(title=accepted["title"], started=started))
                await self._follow()
            elif accepted["title"] != self.title:  # the first message names a session that a command began
                self.state = self.state._replace(title=accepted["title"])
                self.on_change()
        if "childOf" in accepted:
            await self.describe()

    def receive(self, event: Event) -> bool:
        """Whether the event was news for this chat."""
        if event["session"] != self.id or event.get("seq", self.state.last_seq + 1) <= self.state.last_seq:
            return False
        self.state = reduce(self.state, event)
        if "seq" in event:
            self.history.add(event)
        self._changes.announce(event["type"])
        if event["type"] in self._docked:
            self.latest[event["type"]] = event
        elif event["type"] == "session.configured":
            self._adopt(event["options"])
        elif event["type"] == "session.moved":
            self._enter(Path(event["cwd"]))
        return True

    async def attachments(self, message: Event) -> list[Attachment]:
        return [
            (each["name"], base64.b64decode((await self._daemon.call("blob.read", blob=each["blob"]))["data"]))
            for each in message.get("attachments", ())
        ]

    async def events(self, *types: str, limit: int = _SCAN_EVENTS) -> AsyncIterator[Event]:
        params: dict[str, Any] = {"session": self.id, "limit": limit, **({"types": list(types)} if types else {})}
        while params["session"] and (page := (await self._daemon.call("session.events", **params))["events"]):
            for event in reversed(page):
                yield event
            params["before"] = page[0]["seq"]

    async def newest(self, count: int, *types: str) -> list[Event]:
        if not self.id:
            return []
        page = await self._daemon.call("session.events", session=self.id, limit=count, types=list(types))
        return list(reversed(page["events"]))

    def next_change(self, *types: str) -> asyncio.Future[None]:
        return self._changes.next(types)

    async def _follow(self) -> None:
        """From where this terminal has got to. The daemon sends again what is still streaming or running."""
        if self.id:
            own = tuple(each for each in self.state.requests if "from" not in each)
            self.state = self.state._replace(text="", reasoning="", calls={}, background=(), compacting=None)
            self.state = self.state._replace(children=(), requests=own)
            await self._daemon.call("session.subscribe", session=self.id, after=self.state.last_seq)
            self.on_change()

    async def _unfollow(self, session: str) -> None:
        try:
            await self._daemon.call("session.unsubscribe", session=session)
        except UserError as error:
            if error.kind != "not_found":
                raise

    async def _configure(self, session: str, options: Mapping[str, Any]) -> None:
        environment = dict(self._preferences.environment)
        await self._daemon.call("session.configure", session=session, options=options, environment=environment)

    async def _open(self, session: str) -> None:
        info, left = await self._daemon.call("session.get", session=session), self.id
        started = info["turnStartedAt"] and info["turnStartedAt"] / 1000
        state = SessionState(info["lastSeq"], info["title"], started, child_of=info.get("childOf"))
        history = History(self._daemon, info["id"], info["lastSeq"], self._docked)
        await history.load_older()
        self._enter(Path(info["cwd"]))
        # A child's model is not the user's choice.
        if info.get("area", self._area) == self._area and not state.child_of:
            self._options = patched(self._options, {key: info.get(key) for key in _KEPT_OPTIONS})
        self._show(info["id"], state._replace(requests=tuple(info["requests"]), queued=tuple(info["queued"])), history)
        if left and left != self.id:
            await self._unfollow(left)
        await self._follow()
        for kind in self._docked:
            for event in await self.newest(1, kind):
                self.latest.setdefault(kind, event)
        sizes = map(context_tokens, await self.newest(_SIZES_LOOKED_AT, *SIZED))
        self.state = self.state._replace(tokens=self.state.tokens or next(filter(None, sizes), 0))

    def _show(self, session: str | None, state: SessionState, history: History | None = None) -> None:
        self.id, self.state = session, state
        self.history = history or History(self._daemon, session, 0, self._docked)
        self.latest: dict[str, Event] = {}  # the newest event of each type that a dock shows
        self._changes.announce()
        self.on_change()

    def _enter(self, directory: Path) -> None:
        if directory != self.directory:
            self._preferences.reload(directory)
            self.directory = directory

    def _follow_docks(self) -> None:
        docks = self._preferences.catalog.terminal["docks"].values()
        self._docked |= {dock["event"] for dock in docks if "event" in dock}

    def _follow_area(self) -> None:
        """A model or a mode that was chosen in one area is not taken along to another."""
        if self._preferences.area != self._area:
            self._area, self.previous_mode = self._preferences.area, None
            self._options = patched(self._options, dict.fromkeys(self._preferences.per_area))

    def _adopt(self, options: Mapping[str, Any]) -> None:
        """A session's mode goes on to the next new one only if it was chosen here, or it ends a plan begun here."""
        self._options = patched(self._options, {key: options[key] for key in _KEPT_OPTIONS if key in options})
        if _MODE in options:
            if (flagged := self._preferences.flags.pop(_MODE, None)) not in (None, "full"):
                self._options[_MODE] = flagged
            elif self._options.get(_MODE) == "plan":
                self._options = patched(self._options, {_MODE: None if options[_MODE] == "full" else options[_MODE]})
            self.setup = self.setup and {**self.setup, _MODE: options[_MODE]}
