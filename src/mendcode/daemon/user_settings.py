"""The kernel's side of `api.daemon.workspace.UserSettings`."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from mendcode.api.daemon import Workspace
from mendcode.daemon.inbox import Caller
from mendcode.daemon.services import Services
from mendcode.loader import packages, schema
from mendcode.loader.catalog import Catalog
from mendcode.loader.settings import user_file
from mendcode.system import package_records
from mendcode.system.config_file import write_settings
from mendcode.system.errors import UserError
from mendcode.system.lock import exclusive


class UserSettings:
    def __init__(self, services: Services, catalog: Catalog, workspace: Workspace, caller: Caller) -> None:
        self._services, self._catalog, self._workspace, self._caller = services, catalog, workspace, caller

    def checked(self, keys: Sequence[str], value: Any) -> Any:
        unknown: list[str] = []
        nested = functools.reduce(lambda inner, key: {key: inner}, reversed(keys), value)
        result = schema.check(nested, self._catalog.schema, "", unknown)
        if unknown:
            raise UserError(unknown[0].replace(", and is ignored", ""))
        return functools.reduce(lambda outer, _: next(iter(outer.values()), None) if outer else None, keys, result)

    def layers(self) -> list[dict[str, Any]]:
        settings = self._services.settings(self._workspace.project, self._caller, None, self._workspace.directory)
        return [layer._asdict() for layer in settings.layers]

    def usual_keys(self) -> dict[str, list[str]]:
        actions = self._catalog.schema["properties"]["keys"]["actions"]
        commands = {f"/{name}": spec for name, spec in self._catalog.terminal["slash"].items()}
        return {name: spec.get("keys", []) for name, spec in (actions | commands).items()}

    def save(self, changes: Mapping[tuple[str, ...], Any]) -> None:
        for keys, value in changes.items():  # a bad value in the file would stop every command
            self.checked(keys, value)
        with exclusive(self._workspace.data / "settings.lock"):
            write_settings(user_file(self._workspace.data), changes)

    def outrank_packages(self, keys: Sequence[str]) -> list[str]:
        return packages.give_way(self._catalog, [tuple(each.values()) for each in self.layers()], keys)

    def hand_back(self, keys: Sequence[str], names: Collection[str]) -> None:
        for folder in (folder for folder in self._workspace.packages if folder.name in names):
            package_records.cede(folder, keys, is_ceded=False)
