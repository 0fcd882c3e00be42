"""The servers as one place sees them: which may run there, what they offer, and asking them."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import time
import weakref
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import Context, Place, UserError, Workspace
from mendcode.features.mcp import config, names
from mendcode.features.mcp.entries import Entry
from mendcode.features.mcp.known import Known, Listing
from mendcode.features.mcp.launch import Launch, launch_of
from mendcode.features.mcp.untrusted import kept_apart
from mendcode.features.mcp.wire import NEEDS_LOGIN, NOT_DELIVERED, failure
from mendcode.system import trust
from mendcode.system.paths import main_checkout
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.api.daemon.place import Shelf
    from mendcode.features.mcp.pool import Pool, Server
    from mendcode.features.mcp.run import Run

_FRESH_SECONDS = 24 * 3600
_UNASKED_RETRY_SECONDS = 300
_configs: weakref.WeakKeyDictionary[Workspace, config.Config] = weakref.WeakKeyDictionary()


def config_of(workspace: Workspace) -> config.Config:
    if workspace not in _configs:
        data, project = workspace.data, workspace.project
        reading = functools.partial(
            config.read, data, project, environment=workspace.environment, packages=workspace.packages
        )
        read = reading(is_trusted=workspace.is_trusted)
        # A command may have changed the files since the workspace's trust was checked.
        brings_any = read.is_trusted and any(entry.is_from_project for entry in read.entries)
        if brings_any and trust.state_of(data, project, workspace.brings) != "trusted":
            read = reading(is_trusted=False)
        _configs[workspace] = read
    return _configs[workspace]


def choices_in(place: Place, project: Path) -> Shelf:
    """Each server's `name`, and whether the user made it `active` there."""
    return place.shelf("active", str(main_checkout(project)))


class Servers:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.config = config_of(place.workspace)
        self._settings = place.workspace.settings["mcp"]
        self._choices = choices_in(place, place.workspace.project)

    @property
    def pool(self) -> Pool:
        from mendcode.features.mcp.pool import Pool

        return self.place.shared(Pool)

    def active(self) -> list[Entry]:
        """The choice made in /mcps for this project, else the setting, else the entry's own word."""
        if not (entries := [entry for entry in self.config.entries if self.config.may_run(entry)]):
            return []
        chosen = {each["value"]["name"]: each["value"]["active"] for each in self._choices.list()}
        listed = self._settings.get("activeServers")
        wanted = {names.slug(name).lower() for name in listed or ()}

        def by_default(entry: Entry) -> bool:
            return entry.is_enabled if listed is None else names.slug(entry.name).lower() in wanted

        return [entry for entry in entries if chosen.get(entry.name, by_default(entry))]

    def choose(self, entry: Entry, *, is_active: bool) -> None:
        self.forget_choice(entry.name)
        if (entry in self.active()) != is_active:
            self._choices.add({"name": entry.name, "active": is_active})

    def forget_choice(self, name: str) -> None:
        for each in self._choices.list():
            if each["value"]["name"] == name:
                self._choices.remove(each["id"])

    def require_trust(self, entry: Entry) -> None:
        if not self.config.may_run(entry):
            raise UserError(
                f"The MCP server {entry.name} comes with this project, which is not trusted. "
                "The user can trust it with /trust or `mendcode trust`."
            )

    def require_active(self, entry: Entry) -> None:
        self.require_trust(entry)
        if entry not in self.active():
            raise UserError(f"The MCP server {entry.name} is not active. The user can switch it on in /mcps.")

    def launch(self, entry: Entry) -> Launch:
        self.require_trust(entry)
        workspace = self.place.workspace
        try:
            launch = launch_of(entry, workspace.project, self.place.variables(), workspace.withheld)
            launch = launch if self.config.is_trusted else kept_apart(launch, workspace.project)
        except UserError as error:
            raise self.explained(entry, error) from None
        for secret in launch.secrets:
            self.place.secrets.add(secret)
        return launch

    def known(self, entry: Entry) -> Listing | None:
        """Without starting anything."""
        try:
            return self.place.shared(Known).get(self.place, entry.name, self.launch(entry))
        except UserError:
            return None

    def server(self, entry: Entry) -> Server:
        launch = self.launch(entry)
        return self.pool.server(entry.name, launch, self.place.shared(Known).keeper(self.place, entry.name, launch))

    async def started(self, entry: Entry) -> Listing:
        """What it offers now."""
        async with self._running(entry):
            if not (listing := self.known(entry)):
                raise UserError("it was stopped")
            return listing

    async def listings(self, entries: Iterable[Entry], *, is_asked: bool = True) -> list[tuple[Entry, Listing | str]]:
        """Each server's, or why there is none. Those that are not known, or not lately, are started side by side."""

        async def one(entry: Entry) -> tuple[Entry, Listing | str]:
            known = self.known(entry)
            if known and (not is_asked or time.time() < known["at"] + _FRESH_SECONDS):
                return entry, known
            try:
                server = self.server(entry)
                if not is_asked and server.error and time.monotonic() < server.failed_at + _UNASKED_RETRY_SECONDS:
                    raise self.explained(entry, server.error)
                return entry, await self.started(entry)
            except UserError as error:
                return entry, str(error)

        return await asyncio.gather(*map(one, entries))

    async def request(self, entry: Entry, method: str, params: Mapping[str, Any], caller: Context | None = None) -> Any:
        """The `caller` is shown the progress, and asked the server's questions."""
        seconds = entry.call_seconds or self._settings["callSeconds"]
        for is_last in (False, True):
            async with self._running(entry) as run:
                try:
                    return await run.request(method, params, seconds, caller)
                except UserError as error:
                    if error.kind == NEEDS_LOGIN:
                        run.end(error)
                    elif error.kind == NOT_DELIVERED:  # other open calls may have run, so they are not repeated
                        run.end(UserError("it forgot the session"))
                    if is_last or error.kind != NOT_DELIVERED:
                        raise
        raise AssertionError

    def explained(self, entry: Entry, error: UserError) -> UserError:
        if error.kind == NEEDS_LOGIN:
            name = names.slug(entry.name)
            how = f"The user must run `mendcode mcp login {name}{error}`, or use /mcps."
            return failure(error.kind, f"The MCP server {entry.name} needs a login. {how}")
        text = one_line(self.place.secrets.mask(str(error)), 1500).rstrip(".")
        return failure(error.kind, f"The MCP server {entry.name} failed: {text}.")

    @contextlib.asynccontextmanager
    async def _running(self, entry: Entry) -> AsyncIterator[Run]:
        server, seconds = self.server(entry), entry.start_seconds or self._settings["startSeconds"]
        try:
            async with server.running(self.place, entry, seconds) as run:
                yield run
        except UserError as error:
            raise self.explained(entry, error) from None
