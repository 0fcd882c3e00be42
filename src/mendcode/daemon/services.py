"""What all sessions of a daemon share."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import anyio.to_thread

from mendcode.api.daemon import Workspace
from mendcode.daemon.grants import KINDS, SavedRules
from mendcode.daemon.hidden import Hidden
from mendcode.daemon.inbox import Caller
from mendcode.daemon.limits import Limits
from mendcode.daemon.loaders import LoadedWorkspace, Loaders
from mendcode.daemon.receipts import Receipts
from mendcode.daemon.rules import Rules
from mendcode.daemon.workers import Workers
from mendcode.loader.catalog import Catalog
from mendcode.loader.settings import Settings, area_at, load_settings, merged
from mendcode.loader.tiers import advice_of, resolve_features
from mendcode.store import Store
from mendcode.store.vault import Vault
from mendcode.system import privacy
from mendcode.system.data_directory import DataDirectory
from mendcode.system.errors import UserError
from mendcode.system.paths import project_root, spellings
from mendcode.system.secrets import Secrets
from mendcode.system.watchdog import Watchdog

if TYPE_CHECKING:
    from mendcode.daemon.doors import Doors
    from mendcode.daemon.sessions import Sessions
    from mendcode.system.http import Http

T = TypeVar("T")


class Services:
    sessions: Sessions  # which sets it, being made from these
    reload_settings: Callable[[], Awaitable[None]]  # the server sets these two
    doors: Callable[[], Doors]

    def __init__(self, data: DataDirectory, catalog: Catalog, secrets: Secrets) -> None:
        self.data = data
        self.secrets = secrets
        self.catalog = catalog  # without extensions
        self.loaders = Loaders(self, catalog)
        self.store = Store(data.database)
        self.limits = Limits(self.store)
        self.vault = Vault(data.root, data.vault)
        self._readers = 0
        self._switching = anyio.Lock()
        self.receipts = Receipts(self.store.receipts)
        self.watchdog = Watchdog(data.processes)
        self.workers = Workers(self.watchdog)

    @cached_property
    def http(self) -> Http:
        from mendcode.system.http import Http

        return Http()

    def hidden(self, project: Path | None, session: str | None = None) -> Hidden:
        return Hidden(self.vault, self.secrets, project, session)

    def settings(
        self, project: Path, caller: Caller, options: Mapping[str, Any] | None = None, directory: Path | None = None
    ) -> Settings:
        settings = load_settings(
            self.catalog, self.data.root, project, caller.environment, caller.flags, options, directory
        )
        for name in settings.credential_names:
            self.secrets.add(caller.environment.get(name, ""))
        saved, written = SavedRules(self.store.shelves, project).listed(), settings.values["permissions"]
        rules = {kind: [*written[kind], *(each["rule"] for each in saved if each["kind"] == kind)] for kind in KINDS}
        return settings._replace(values=settings.values | {"permissions": rules})

    def workspace(
        self, directory: Path, caller: Caller, options: Mapping[str, Any] | None = None
    ) -> tuple[Workspace, list[str]]:
        """Read the settings as they are now. Returns their warnings too."""
        environment = caller.environment
        project = project_root(directory, environment.get("HOME"))
        while True:  # an extension that cannot load is not in the catalog the next time
            settings = self.settings(project, caller, options, directory)
            catalog, loader = settings.catalog, self.loaders.of(settings.catalog)
            states = resolve_features(catalog, settings.values)
            on = frozenset(name for name, state in states.items() if state.on)
            if self.loaders.load_extensions(loader, on):
                break
        workspace = LoadedWorkspace(
            loader=loader,
            directory=directory,
            project=project,
            data=self.data.root,
            settings=settings.values,
            features=on,
            environment=environment,
            umask=caller.umask,
            withheld=settings.withheld,
            own_settings=merged(catalog, [layer for layer in settings.layers if layer.name != "project"]),
            base_settings=merged(catalog, [each for each in settings.layers if each.name not in ("session", "flags")]),
            settings_files=tuple(dict.fromkeys(layer.path for layer in settings.layers if layer.path)),
            is_trusted=settings.is_trusted,
            area=settings.area,
            packages=settings.packages,
            set_aside=settings.set_aside,
            advice=advice_of(catalog, states),
            brings=catalog.brings,
            readable=tuple(
                folder
                for name in catalog.offered("readable")
                for folder in (self.data.root / name, *(p for each in settings.packages for p in spellings(each, name)))
            ),
        )
        idle_rules = Rules(workspace).without_tool([name.lower() for name in catalog.offered("tools")])
        return workspace, settings.warnings + [
            f"The rule {rule} names no tool, so it never applies." for rule in idle_rules if not loader.is_sourced(rule)
        ]

    def area(self, directory: Path, caller: Caller) -> str:
        return area_at(self.catalog, self.data.root, directory, caller.environment)

    async def slow_read(self, read: Callable[[], T]) -> T:
        """On a thread, unless a reader would lock the writer out; then waiting is better than failing."""
        self._readers += 1
        try:
            return await anyio.to_thread.run_sync(read) if self.store.database.allows_readers else read()
        finally:
            self._readers -= 1

    async def switch_privacy(self, *, on: bool) -> None:
        from mendcode.store.privacy import switch

        async def slowly(work: Callable[[], None]) -> None:
            await self.slow_read(work)
            while self._readers:  # the file cannot be swapped under a search
                await anyio.sleep(0.005)

        async with self._switching:
            await switch(self.data, self.store.database, slowly, on=on)

    async def finish_privacy_switch(self) -> list[str]:
        """One that a crash cut short. Returns warnings: sessions must open even if it cannot be finished."""
        if (state := privacy.state_of(self.data.root)) in ("encrypting", "decrypting"):
            try:
                await self.switch_privacy(on=state == "encrypting")
            except (UserError, OSError) as error:
                return [f"Privacy was left half switched, and {state} failed. {error} See `mendcode privacy status`."]
        return []

    async def close(self) -> None:
        await self.receipts.settle()
        await self._switching.acquire()
        if "http" in vars(self):
            await self.http.close()
        await self.workers.close()
        self.watchdog.close()
        self.store.close()
