"""What all sessions of a daemon share."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import Workspace
from mendcode.loader.catalog import Catalog
from mendcode.loader.features import Loader
from mendcode.loader.settings import load_settings
from mendcode.loader.tiers import resolve_features
from mendcode.store import Store
from mendcode.system.data_directory import DataDirectory
from mendcode.system.paths import project_root
from mendcode.system.secrets import Secrets
from mendcode.system.watchdog import Watchdog

if TYPE_CHECKING:
    from mendcode.system.http import Http


class Services:
    def __init__(self, data: DataDirectory, catalog: Catalog, secrets: Secrets) -> None:
        self.data = data
        self.secrets = secrets
        self.loader = Loader(catalog)
        self.store = Store(data.database)
        self.watchdog = Watchdog(data.processes)

    @cached_property
    def http(self) -> Http:
        from mendcode.system.http import Http

        return Http()

    def workspace(
        self,
        directory: Path,
        environment: Mapping[str, str],
        flags: Mapping[str, Any],
        options: Mapping[str, Any] | None = None,
    ) -> tuple[Workspace, list[str]]:
        """Read the settings as they are now. Returns their warnings too."""
        catalog, project = self.loader.catalog, project_root(directory, environment.get("HOME"))
        settings = load_settings(catalog, self.data.root, project, environment, flags, options)
        for name in settings.credential_names:
            self.secrets.add(environment.get(name, ""))
        on = frozenset(name for name, state in resolve_features(catalog, settings.values).items() if state.on)
        workspace = Workspace(
            directory, project, self.data.root, settings.values, on, environment, settings.credential_names
        )
        return workspace, settings.warnings

    async def close(self) -> None:
        if "http" in vars(self):
            await self.http.close()
        self.watchdog.close()
        self.store.close()
