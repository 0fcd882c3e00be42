"""A loaded session: it takes input and runs one turn at a time."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from mendcode.api.daemon import CompactionRequest, Workspace
from mendcode.api.daemon.commands import Prompt
from mendcode.api.daemon.hooks import TurnEnd
from mendcode.daemon.background import Background
from mendcode.daemon.engines import with_choice
from mendcode.daemon.family import Family
from mendcode.daemon.feed import Feed
from mendcode.daemon.grants import Grants
from mendcode.daemon.hooks import Hooks
from mendcode.daemon.inbox import Caller, Inbox, Input
from mendcode.daemon.loaders import loader_of
from mendcode.daemon.requests import Requests
from mendcode.daemon.rules import Rules
from mendcode.daemon.scope import Scope
from mendcode.daemon.services import Services
from mendcode.daemon.standing import StandingWork
from mendcode.daemon.turn_runner import failure, outcome_of
from mendcode.loader.features import Loader
from mendcode.loader.schema import per_area
from mendcode.protocol.events import DRIVES_TURNS, Event, patched, seconds_between
from mendcode.protocol.turns import State, Trigger, advance
from mendcode.store.sessions import SessionRecord, now
from mendcode.system.errors import UserError
from mendcode.system.paths import project_root

if TYPE_CHECKING:
    from mendcode.daemon.sessions import Sessions

MAX_QUEUED = 100


class Session:
    workspace: Workspace  # both are set by `adopt`, before any feature runs
    rules: Rules
    _turn_input: Input

    def __init__(self, sessions: Sessions, services: Services, record: SessionRecord, caller: Caller) -> None:
        self.sessions, self.services = sessions, services
        self.id = record.id
        self._key = record.key
        self.directory = Path(record.cwd)
        self.scratch = services.data.scratch / record.id
        self.options = dict(record.options)
        self.caller = caller
        self.on_change: Callable[[], None] = lambda: sessions.changed(record.id)
        self.state: State = "idle"
        self.hidden = services.hidden(project_root(self.directory, caller.environment.get("HOME")), record.id)
        self.feed = Feed(services.store, record, services.secrets, self.hidden)
        self.inbox = Inbox()
        self.family = Family(self, record.child_of)
        self.standing = StandingWork(services.store, record.key)
        self.background = Background(self.feed, self.on_change, self.standing.settle)
        self.hooks = Hooks(self)
        self.requests = Requests(self.feed, self._advance, self.hooks.after_asking)
        self.grants = Grants(self.feed)
        self.turn_inputs: list[str] = []  # the messages that the running turn has taken
        self.turn_started_at = self._turn_after = 0
        self.turn_compaction: CompactionRequest | None = None  # what the running turn is for, if it has no prompt
        self._turn_tied_to: object = None
        self.turn_command: Prompt | None = None  # whose model and bounds hold for the running turn
        self.turn_ended = asyncio.Event()  # the running turn's
        self.scopes: dict[str, Scope] = {}
        self._packages: dict[str, str] = {}  # whose code made each scope
        self._cancel_scope = anyio.CancelScope()
        self._driver: asyncio.Task[None] | None = None
        self.is_closing = False
        self._cut_off: Event = {}
        self.choices: Counter[str] = Counter()  # how often the user has chosen each option
        self._is_held = False

    @property
    def is_prepared(self) -> bool:
        return hasattr(self, "workspace")

    @property
    def loader(self) -> Loader:
        return loader_of(self.workspace) if self.is_prepared else self.services.loaders.built_in

    @property
    def mode(self) -> str:
        return str(self.workspace.settings["permissionMode"])

    @property
    def activity(self) -> State:
        """Its state, or that of the children who work for it."""
        if self.feed.relayed:
            return "waiting"
        return "running" if self.state == "idle" and self.family.errands else self.state

    def scope(self, feature: str) -> Scope:
        if feature not in self.scopes:
            self.scopes[feature] = Scope(self, feature)
            if self.is_prepared:
                self._packages[feature] = self.loader.package(feature)
        return self.scopes[feature]

    def prepare(self) -> None:
        """Read the settings for the current caller."""
        workspace = self.workspace_for(self.caller)
        if command := self.turn_command:
            workspace = dataclasses.replace(workspace, bounds=workspace.bounds.within(command.bounds))
            if command.model:
                workspace = with_choice(loader_of(workspace), workspace, {"model": command.model})
        self.adopt(self.caller, workspace)

    def workspace_for(self, caller: Caller, directory: Path | None = None) -> Workspace:
        workspace, _ = self.services.workspace(directory or self.directory, caller, self.options)
        return self.family.bounded(workspace, caller, self.options)

    def adopt(self, caller: Caller, workspace: Workspace) -> None:
        self.caller, self.workspace, self.rules = caller, workspace, Rules(workspace)
        self.hidden.move(workspace.project)
        self.family.pass_mode_on(was_chosen=False)

    def refresh(self) -> None:
        """Take up changed settings now, and let through the calls that they allow."""
        if self.is_prepared:  # when idle too, since background work may wake it
            self.prepare()
            self.requests.close_allowed()

    async def close_switched_off(self) -> None:
        edited = {name for name, package in self._packages.items() if package != self.loader.package(name)}
        on = self.workspace.features - edited
        self.scopes = {name: scope for name, scope in self.scopes.items() if name in on}
        self._packages = {name: self.loader.package(name) for name in self.scopes}
        for errand in list(self.family.errands.values()):
            if errand.feature and errand.feature not in on:
                errand.cancel()
        await self.background.cancel(work for work in self.background.tasks if work.feature not in on)

    def configure(self, options: Mapping[str, Any], *, is_chosen: bool = True) -> None:
        """Change the session's own options; None takes one away. A running turn uses them from its next step."""
        options = self.with_area(options)
        if "area" in self.options and (area := options["area"]) != self.options["area"]:
            self.feed.notify("info", f"This session is now in the area {area}, with that area's model and mode.")
        changed = {key: value for key, value in options.items() if self.options.get(key) != value}
        # Replacing the flag is news too, or its sender would go on sending it.
        if (mode := options.get("permissionMode")) and self.caller.flags.get("permissionMode", mode) != mode:
            changed["permissionMode"] = mode
        if changed:
            self.feed.append({"type": "session.configured", "options": changed})
            self.options = patched(self.options, changed)
        if "model" in options and self.turn_command:
            self.turn_command = self.turn_command._replace(model=None)
        flags = {key: value for key, value in self.caller.flags.items() if key not in options}
        ceiling = None if "permissionMode" in options else self.caller.ceiling
        self.caller = self.caller._replace(flags=flags, ceiling=ceiling)
        self.choices = self.choices + Counter(options.keys() if is_chosen else ())
        self.refresh()
        if "permissionMode" in options:
            self.family.pass_mode_on(was_chosen=True)

    def with_area(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """A model or a mode is noted with the area that it was chosen in, and lapses once the session is in another."""
        apart = per_area(self.services.catalog.schema)
        if "area" not in self.options and apart.keys().isdisjoint(options):
            return options
        if self.options.get("area", area := self.services.area(self.directory, self.caller)) != area:
            options = {**dict.fromkeys(apart), **options}
        return {**options, "area": area}

    def busy_with(self, *, apart_from_turn: bool = False) -> str:
        """What keeps it in its directory, as the start of a sentence."""
        if self.state != "idle" and not apart_from_turn:
            return "A turn is"
        if self.family.errands:
            return "A child session is"
        return "Background work is" if self.background.listed() else "Another request is" * self._is_held

    def enter(self, directory: Path) -> None:
        """The last step of a move, which `daemon.moving` has checked."""
        moved = {"cwd": str(directory), "from": str(self.directory), "text": f"Moved to {directory}"}
        self.feed.append({"type": "session.moved", **moved})
        self.feed.subscribers = {each for each in self.feed.subscribers if each.covers(directory)}
        if holding := frozenset(feature for feature, scope in self.scopes.items() if scope.states):
            self.hooks.before_move(holding)
        self.directory = directory
        self.grants.for_turn.clear()
        # What was learned there says nothing about here.
        for scope in self.scopes.values():
            scope.states.clear()
            scope.folds.clear()

    @contextlib.contextmanager
    def at_rest(self) -> Iterator[None]:
        self._refuse_if_held()
        if self.state != "idle":
            raise UserError("A turn is running in this session. Let it end, or stop it, first.")
        self._is_held = True
        try:
            yield
        finally:
            self._is_held = False
            if self.inbox and not self.is_closing:
                self._begin_next()
                self._start_driver()

    def _refuse_if_held(self) -> None:
        if self._is_held:
            raise UserError("This session is busy with another request. Try again in a moment.")

    def rewind(self, to: int, text: str) -> Event:
        if self.state != "idle":
            raise UserError("A turn is running in this session. Let it end, or stop it, first.")
        event = self.feed.rewind(to, text)
        self.family.cancel(spares_users=True, after=to)
        for scope in self.scopes.values():
            scope.folds.clear()
        if self.is_prepared:  # one that is only being read has no features running
            self.hooks.after_rewind()
        return event

    def capture_keys(self, text: str) -> str:
        """What the user wrote, with a marker in place of each key."""
        text, names = self.hidden.capture(text)
        if names:
            kept = f"Kept out of the conversation, encrypted: {', '.join(names)}."
            self.feed.notify("info", f"{kept} This session's commands get the value; the model sees only the name.")
        return text

    def submit(self, item: Input) -> bool:
        """Start a turn, or queue the input behind the running one. Returns whether it was queued."""
        if self.is_closing:
            raise UserError("The session is being closed. Try again.")
        if self.state == "idle" and not (self._is_held and item.source):
            self._refuse_if_held()
            if self.feed.loose_ends():
                self.feed.settle()
            self._begin(item)
            self._start_driver()
            return False
        queued = None
        if not item.source and not item.compaction:
            if len(self.inbox) >= MAX_QUEUED:
                raise UserError(f"{MAX_QUEUED} messages are already waiting. Let the turn end, or interrupt it.")
            delivery = {"delivery": "steer" if item.steers else "followUp"}
            queued = self.feed.append(item.event("input.queued") | delivery, item.blobs)
        self.inbox.add(item, queued)
        return True

    def compact(self, request: CompactionRequest, caller: Caller) -> bool:
        """Returns whether it has to wait for the running turn's next step."""
        if waiting := self.inbox.compaction():
            self.inbox.remove(waiting)
        return self.submit(Input("", caller, compaction=request))

    async def until_idle(self) -> None:
        if self._driver:
            await asyncio.wait([self._driver])

    def drop(self, item: Input) -> None:
        """Take input out of the queue. The user's text stays in the log; a feature's note is kept for later."""
        if not item.compaction:
            self.feed.append(item.event() if item.source else {"type": "input.dropped", "input": item.id})
        self.inbox.remove(item)

    def cancel(self, *, clear_queue: bool) -> bool:
        """The running turn, and work that would start another; without either, the children that the user started."""
        was_driven = self.background.halt(DRIVES_TURNS)
        return self.interrupt(clear_queue=clear_queue) or was_driven or self.family.cancel(spares_users=False)

    def interrupt(self, *, clear_queue: bool, spares_earlier_children: bool = False) -> bool:
        if self.state == "idle":
            return False
        self._advance("interrupt")
        self.family.cancel(spares_users=True, after=self._turn_after if spares_earlier_children else -1)
        self._cancel_scope.cancel()
        for item in self.inbox.waiting() if clear_queue else ():
            self.drop(item)
        return True

    def abandon(self, client: object) -> None:
        """End the work that is tied to a client which has left."""
        if self._turn_tied_to is client:
            self.caller = self.caller._replace(headless=True)  # its background work may still start a turn
            self.interrupt(clear_queue=False)
        for item in self.inbox.waiting():
            if item.tied_to is client:
                self.drop(item)

    async def close(self, why: str = "") -> None:
        """A turn that this cuts off ends with `why`, unless somebody was stopping it already."""
        self._cut_off = {"error": why} if why and self.state != "stopping" else {}
        self.is_closing = self.standing.is_kept = True
        self.hooks.withdraw()
        self.interrupt(clear_queue=False)
        self.family.cancel(spares_users=False)
        await self.until_idle()
        await self.family.until_ended()
        while self.background.tasks:  # work may start more as it ends
            await self.background.cancel(self.background.tasks)
        await self.hooks.before_unload()

    def _advance(self, trigger: Trigger) -> None:
        self.state = advance(self.state, trigger)
        if trigger != "finish":  # the next turn may start at once, and nobody must take the session for idle
            self.on_change()

    def _begin(self, item: Input) -> None:
        purpose = {"compacts": True} if item.compaction else {}
        self._turn_after = self.feed.last_seq
        self.turn_started_at = self.feed.append({"type": "turn.started", **purpose})["at"]
        if not item.compaction:
            self.feed.append(item.event(), item.blobs)
        self.turn_compaction, self._turn_input = item.compaction, item
        # Another session's message runs with this one's flags, as they are by now.
        flags = {**self.caller.flags, **item.caller.flags} if item.source and item.sender else item.caller.flags
        self.caller, self.turn_inputs = item.caller._replace(flags=flags), [item.id]
        self._turn_tied_to = self._turn_tied_to if item.source else item.tied_to
        self.grants.for_turn.clear()
        self._cancel_scope, self.turn_ended = anyio.CancelScope(), asyncio.Event()
        self._advance("start")

    def _begin_next(self) -> None:
        self._begin(following := self.inbox.waiting()[0])
        self.inbox.remove(following)

    def _start_driver(self) -> None:
        """In a context of its own, since another session's tool call may be what starts it."""
        self._driver = asyncio.create_task(self._drive(), context=contextvars.Context())

    async def _drive(self) -> None:
        try:
            while True:
                outcome = await outcome_of(self, self._turn_input, self._cancel_scope)
                self.turn_ended.set()
                self._finish(outcome)
                if not self.inbox:
                    break
                self._begin_next()
        except Exception as error:
            # The log cannot be written, so only screens learn of the end. The next prompt or start closes the turn.
            self.state = "idle"
            end = {"type": "turn.finished", "status": "failed", "usage": {}, "seconds": self._turn_seconds()}
            self.feed.broadcast(end | failure(self.services, error))
            self.inbox = Inbox()
        finally:
            self.on_change()

    def _turn_seconds(self) -> float:
        return seconds_between(self.turn_started_at, now())

    def _finish(self, outcome: Event) -> None:
        self.requests.cancel_all()
        if outcome["status"] != "completed" and (self.caller.headless or self.family.errand):
            # A script, or a parent, takes this end as the last word, so no report may start the model again.
            self.family.cancel(spares_users=True, after=self._turn_after)
        *closing, end = [event for event in self.feed.loose_ends(of_last_turn=True) if event["type"] != "input.dropped"]
        for event in closing:
            self.feed.append(event)
        for item in self.inbox.waiting():
            # After an interrupt or a failure, only the user may start the model again.
            if self.is_closing or ((item.source or item.compaction) and outcome["status"] != "completed"):
                self.drop(item)
        end["seconds"] = self._turn_seconds()
        end |= self._cut_off if outcome["status"] == "interrupted" else {}
        end = self.feed.append(end | outcome | ({"queued": len(self.inbox)} if self.inbox else {}))
        self._advance("finish")
        if not self.is_closing:
            store = self.services.store
            [first] = store.events.page(store.sessions.whole_spans(self._key), limit=1, types=["turn.finished"])
            self.hooks.after_turn(TurnEnd(end["status"], first["seq"] == end["seq"], "compacts" in end))
