"""Each place has the built-in features and its own extensions, so each workspace has its own loader."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import Workspace, hooks
from mendcode.daemon.engines import EngineChange
from mendcode.loader.catalog import Catalog
from mendcode.loader.features import Loader
from mendcode.loader.homes import OWN_PREFIX
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.services import Services
    from mendcode.loader.own_code.guards import Guard


@dataclass(frozen=True, eq=False)
class LoadedWorkspace(Workspace):
    loader: Loader = field(kw_only=True, repr=False)


def loader_of(workspace: Workspace) -> Loader:
    assert isinstance(workspace, LoadedWorkspace)
    return workspace.loader


def code_in_use(workspace: Workspace) -> set[tuple[str, str]]:
    """Each feature that is on, with its package. An edited extension has another, and so counts as switched off."""
    loader = loader_of(workspace)
    return {(feature, loader.package(feature)) for feature in workspace.features}


class Loaders:
    def __init__(self, services: Services, catalog: Catalog) -> None:
        self._services = services
        self.built_in = Loader(catalog)
        self._extended = functools.lru_cache(maxsize=16)(self._make)
        self._reloads: set[asyncio.Task[None]] = set()

    def of(self, catalog: Catalog) -> Loader:
        if catalog is self.built_in.catalog:
            return self.built_in
        (loader := self._extended(catalog)).failed.clear()  # they are in the catalog again, so they were retried
        return loader

    def _make(self, catalog: Catalog) -> Loader:
        def guard(feature: str) -> Guard:
            from mendcode.loader.own_code.guards import Guard

            return Guard(functools.partial(self._fail, loader, feature), hooks.ChangeRefused, EngineChange)

        return (loader := Loader(catalog, self.built_in.loaded, guard))

    @staticmethod
    def load_extensions(loader: Loader, on: frozenset[str]) -> bool:
        """Ahead of any turn, which one that cannot load would spoil. Returns whether all could."""
        for feature in loader.catalog.running:
            if feature in on and loader.has_daemon_half(feature):
                with contextlib.suppress(UserError):
                    loader.load(feature)
        return not loader.failed

    def after_delete(self) -> list[tuple[str, Any]]:
        """Of the features that have a folder. A built-in's runs on or off, but no extension is imported for this."""
        data, loader = self._services.data.root, self.built_in
        keepers = [feature for feature in loader.catalog.features if (data / feature).is_dir()]
        own = {feature: each for (feature, package), each in loader.loaded.items() if package.startswith(OWN_PREFIX)}
        return loader.hooks(hooks.AFTER_DELETE, keepers) + [
            (feature, handler)
            for feature, registry in own.items()
            for _, handler in registry.hooks.get(hooks.AFTER_DELETE.name, ())
            if (data / feature).is_dir()
        ]

    def blame(self, loader: Loader, error: Exception) -> Exception:
        """For an engine or a provider, which no guard surrounds."""
        if loader.catalog.running and not isinstance(error, UserError):
            from mendcode.loader.own_code.failures import culprit

            source = culprit(error)
            for feature, each in loader.catalog.running.items():
                if source and source.module == each.module:
                    return self._fail(loader, feature, error)
        return error

    def _fail(self, loader: Loader, feature: str, error: BaseException) -> UserError:
        from mendcode.loader.own_code import failures

        services, source = self._services, loader.catalog.running[feature].source
        assert source
        loader.failed.add(feature)
        failed = failures.record(services.data.root, feature, source, error, services.secrets.mask)
        self._reloads.add(task := asyncio.ensure_future(services.reload_settings()))
        task.add_done_callback(self._reloads.discard)
        return failed
