"""From a request's parameters to the directory, caller and settings that it means."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mendcode.api.daemon import Engine, Workspace
from mendcode.daemon.capabilities import Capabilities
from mendcode.daemon.engines import engine_for, with_choice
from mendcode.daemon.inbox import Caller
from mendcode.daemon.loaders import loader_of
from mendcode.daemon.services import Services
from mendcode.daemon.session import Session
from mendcode.loader.schema import check_flags
from mendcode.protocol.events import patched
from mendcode.system.errors import UsageError
from mendcode.system.paths import as_variable, project_root, working_directory


class Site(Capabilities):
    """Where a request is made. Making one changes nothing in the session."""

    def __init__(self, services: Services, params: Mapping[str, Any], session: Session | None) -> None:
        self._caller = caller_of(params, session.caller if session else None)
        given = params.get("options", {})
        cleared = {key: None for key, value in given.items() if value is None}
        self.options: dict[str, Any] = check_flags(services.catalog.schema, given) | cleared
        directory = session.directory if session else directory_of(params)
        if session and not {"engine", "model"}.isdisjoint(self.options):
            self.options |= _engine_and_model(services, session, self.caller, self.options)
        chosen = session.with_area(self.options) if session and self.options else self.options
        options = patched(session.options if session else {}, chosen)
        self._workspace, self.warnings = services.workspace(directory, self.caller, options)
        if session:
            self._workspace = session.family.bounded(self._workspace, self.caller, options)
        super().__init__(services, "", services.hidden(self.workspace.project, session.id if session else None))

    @property
    def workspace(self) -> Workspace:
        return self._workspace

    @property
    def caller(self) -> Caller:
        return self._caller

    def of(self, feature: str) -> Site:
        """As that feature gets it."""
        site = copy.copy(self)
        site._feature = feature
        return site

    def engine(self) -> tuple[str, Engine]:
        """The engine that a turn here would use, and its feature."""
        return engine_for(self.loader, self.workspace)


def _engine_and_model(services: Services, session: Session, caller: Caller, given: Mapping[str, Any]) -> dict[str, Any]:
    """A session's two options must agree, whichever is changed."""
    workspace = services.workspace(session.directory, caller, session.options)[0]
    settings = with_choice(loader_of(workspace), workspace, given).settings
    if settings["engine"] == workspace.settings["engine"] == services.catalog.defaults["engine"]:
        return {}
    return {"engine": settings["engine"], "model": settings.get("model")}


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
