"""From a request's parameters to the directory, caller and settings that it means."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import Engine
from mendcode.daemon.inbox import Caller
from mendcode.daemon.services import Services
from mendcode.daemon.session import Session
from mendcode.loader.schema import check_flags
from mendcode.protocol.events import patched
from mendcode.system.errors import UsageError
from mendcode.system.paths import as_variable, project_root, working_directory

if TYPE_CHECKING:
    from mendcode.system.http import Http
    from mendcode.system.worker import Worker


class Site:
    """The kernel's side of `api.daemon.Place`. Making one changes nothing in the session."""

    def __init__(self, services: Services, params: Mapping[str, Any], session: Session | None) -> None:
        self._services = services
        self.secrets = services.secrets
        self.limits = services.limits
        self.caller = caller_of(params, session.caller if session else None)
        given = params.get("options", {})
        cleared = {key: None for key, value in given.items() if value is None}
        self.options: dict[str, Any] = check_flags(services.loader.catalog.schema, given) | cleared
        directory = session.directory if session else directory_of(params)
        options = patched(session.options if session else {}, self.options)
        self.workspace, self.warnings = services.workspace(directory, self.caller, options)

    @property
    def http(self) -> Http:
        return self._services.http

    def worker(self, module: str, *arguments: str) -> Worker:
        return self._services.worker(module, arguments, self.workspace.directory, self.caller)

    def engine(self) -> tuple[str, Engine]:
        """The engine that a turn here would use, and its feature."""
        return self._services.loader.find("engines", self.workspace.settings["engine"], self.workspace.features)


def directory_of(params: Mapping[str, Any]) -> Path:
    if not os.path.isabs(params.get("cwd", "")):
        raise UsageError("`cwd` must be given, as an absolute path.")
    return working_directory(params["cwd"])


def caller_of(params: Mapping[str, Any], last: Caller | None = None) -> Caller:
    last = last or Caller(os.environ, {})
    environment, umask = params.get("environment", last.environment), params.get("umask", last.umask)
    if any("=" in name or "\0" in name + value for name, value in environment.items()):
        raise UsageError("`environment` has a name with = in it, or a NUL character.")
    environment = {as_variable(name): value for name, value in environment.items()}
    flags = {key: value for key, value in params.get("flags", {}).items() if value is not None}
    return Caller(environment, flags, params.get("headless", False), umask & 0o777)


def project_of(params: Mapping[str, Any]) -> Path:
    return project_root(directory_of(params), caller_of(params).environment.get("HOME"))
