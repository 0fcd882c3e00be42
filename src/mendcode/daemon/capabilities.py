"""What a feature can do with or without a session: the kernel's side of `api.daemon.Place`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mendcode.api.daemon import Child, Workspace
from mendcode.api.daemon.place import Closable, SessionFacts
from mendcode.daemon.feed import Feed
from mendcode.daemon.hidden import Hidden
from mendcode.daemon.inbox import Caller
from mendcode.daemon.loaders import code_in_use, loader_of
from mendcode.daemon.permissions import may_read_unasked
from mendcode.daemon.rules import Rules
from mendcode.daemon.services import Services
from mendcode.loader.features import Loader
from mendcode.loader.tiers import resolve_features
from mendcode.protocol.events import Event
from mendcode.store.sessions import SessionRecord
from mendcode.store.shelves import Shelves
from mendcode.system.secrets import Mask

if TYPE_CHECKING:
    from mendcode.daemon.archive import Archive
    from mendcode.daemon.doors import Door
    from mendcode.daemon.user_settings import UserSettings
    from mendcode.system.http import Http
    from mendcode.system.worker import Worker

C = TypeVar("C", bound=Closable)


def facts_of(record: SessionRecord) -> SessionFacts:
    where = record.id, record.title, Path(record.cwd), record.updated / 1000
    return SessionFacts(*where, record.child_of, record.options, record.marks, last_seq=record.last_seq)


class Shelf:
    def __init__(self, shelves: Shelves, owner: str, name: str) -> None:
        self._shelves, self._where = shelves, (owner, name)

    def list(self) -> list[dict[str, Any]]:
        return self._shelves.entries(*self._where)

    def values(self) -> Iterator[dict[str, Any]]:
        return self._shelves.values(*self._where)

    def add(self, value: Mapping[str, Any], keep: int | None = None) -> str:
        return self._shelves.add(*self._where, value, keep)

    def remove(self, record: str | None = None) -> int:
        return self._shelves.remove(*self._where, record)


class Capabilities:
    """A subclass says where, and for whom."""

    def __init__(self, services: Services, feature: str, hidden: Hidden) -> None:
        self._services, self._feature, self._hidden = services, feature, hidden
        self.secrets = services.secrets
        self.limits = services.limits

    @property
    def workspace(self) -> Workspace:
        raise NotImplementedError

    @property
    def caller(self) -> Caller:
        raise NotImplementedError

    @property
    def loader(self) -> Loader:
        return loader_of(self.workspace)

    @property
    def http(self) -> Http:
        return self._services.http

    @property
    def mask(self) -> Mask:
        return self._hidden.mask()

    @property
    def archive(self) -> Archive:
        from mendcode.daemon.archive import Archive

        return Archive(self._services.sessions, self.caller.environment.get("HOME"))

    @property
    def door(self) -> Door:
        from mendcode.daemon.doors import Door

        return Door(self._services.doors(), self._feature, self)

    def may_read(self, path: Path) -> bool:
        return may_read_unasked(path, self.workspace, Rules(self.workspace))

    def has_tool(self, name: str) -> bool:
        return bool(self.loader.owner("tools", name)) or self.loader.is_sourced(name)

    @property
    def settings_schema(self) -> Mapping[str, Any]:
        return self.loader.catalog.schema

    def shareable(self, values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        from mendcode.loader.shareable import shareable

        own = next(layer["values"] for layer in self.user_settings.layers() if layer["name"] == "user")
        return shareable(self.loader.catalog, values, own)

    def is_available(self, feature: str) -> bool | None:
        state = resolve_features(self.loader.catalog, self.workspace.settings).get(feature)
        return None if state is None else state.on or state.is_available

    async def reload_settings(self) -> None:
        await self._services.reload_settings()

    @property
    def user_settings(self) -> UserSettings:
        from mendcode.daemon.user_settings import UserSettings

        return UserSettings(self._services, self.loader.catalog, self.workspace, self.caller)

    def variables(self) -> dict[str, str]:
        given = {**self.workspace.environment, **self._hidden.variables()}
        return {name: value for name, value in given.items() if name not in self.workspace.withheld}

    def spawn(
        self,
        argv: Sequence[str],
        on_output: Callable[[bytes], None],
        *,
        directory: Path | None = None,
        variables: Mapping[str, str | None] | None = None,
        takes_input: bool = False,
        pass_fds: Sequence[int] = (),
        on_errors: Callable[[bytes], None] | None = None,
    ) -> Child:
        directory = directory or self.workspace.directory
        given = self.variables() | {"PWD": str(directory), **(variables or {})}
        return Child(
            self._services.watchdog,
            argv,
            directory,
            {name: value for name, value in given.items() if value is not None},
            on_output,
            takes_input=takes_input,
            pass_fds=pass_fds,
            on_errors=on_errors,
            umask=self.workspace.umask,
        )

    def worker(self, module: str, *arguments: str) -> Worker:
        return self._services.workers.get(module, arguments, self._features_later())

    def shared(self, kind: Callable[[], C]) -> C:
        return self._services.workers.shared(
            (self._feature, self.loader.package(self._feature)), kind, self._features_later()
        )

    def _features_later(self) -> Callable[[], Collection[tuple[str, str]]]:
        """It holds on to no session."""
        services, directory, caller = self._services, self.workspace.directory, self.caller
        return lambda: code_in_use(services.workspace(directory, caller)[0])

    def shelf(self, name: str, owner: str) -> Shelf:
        # The space keeps the shelf methods from naming it.
        return Shelf(self._services.store.shelves, owner, f"{self._feature} {name}")

    def sessions(self, since: float) -> list[SessionFacts]:
        return [*map(facts_of, self._services.store.sessions.changed_since(int(since * 1000)))]

    async def once(self, name: str, what: Mapping[str, Any], act: Callable[[], Awaitable[Any]]) -> Any:
        return await self._services.receipts.once(name, self._feature, dict(what), act)

    async def events_of(self, session: str, types: Sequence[str], after: int = 0) -> list[Event]:
        store = self._services.store
        return await Feed(store, store.sessions.find(session), self.secrets).read(after, types=types)
