"""What a client that came through a door may say and see. A method's `access` decides whether it may call at all."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon.doors import Pass
from mendcode.daemon.inbox import Caller
from mendcode.protocol.methods import FEATURE_FLAGS
from mendcode.protocol.rpc import RpcError
from mendcode.store.sessions import SessionRecord
from mendcode.system.errors import NotFoundError
from mendcode.system.mentioned import without_lines
from mendcode.system.paths import main_checkout, project_root, real, with_home

if TYPE_CHECKING:
    from mendcode.api.daemon import Workspace
    from mendcode.daemon.sessions import Sessions
    from mendcode.protocol.events import Event

_CHOICES = frozenset({"engine", "model", "effort", "fast", "permissionMode"})


class Guest:
    def __init__(self, sessions: Sessions, entry: Pass, hosts: Sequence[Caller], directory: Path) -> None:
        """`hosts` have opened the door, in `directory`. The list grows, and its last counts."""
        self._sessions, self._hosts = sessions, hosts
        self.holder, self.access, self.project = entry
        self.directory = self.project or directory

    def covers(self, directory: Path) -> bool:
        if not self.project or directory.is_relative_to(self.project):
            return True
        checkout = project_root(directory, self._hosts[-1].environment.get("HOME"))
        return (main_checkout(checkout) / directory.relative_to(checkout)).is_relative_to(self.project)

    def sees(self, record: SessionRecord) -> bool:
        if self.covers(Path(record.cwd)):
            return True
        return record.child_of is not None and self.sees(self._sessions.records.find(record.child_of))

    def check_place(self, params: Mapping[str, Any]) -> None:
        """Before any settings are read for it. The parameters have their declared types."""
        if own := {"environment", "umask"} & params.keys():
            raise _forbidden(f"give `{min(own)}`")
        for choices in (params.get("options", {}), params.get("flags", {})):
            if others := choices.keys() - _CHOICES:
                raise _forbidden(f"set `{min(others)}`")
            self._check_mode(choices.get("permissionMode"))
        for name in filter(None, (params.get("session"), params.get("childOf"))):
            if not self.sees(self._sessions.records.find(name)):
                raise NotFoundError(f"There is no session {name[:64]!r}. `mendcode session list` shows them.")

    def check_answer(self, request: Event, answer: Mapping[str, Any]) -> None:
        if self.access != "admin" and answer.get("choice") == "always":
            raise _forbidden("save a permission rule", "Allow it for the session instead.")
        if self.access != "admin" and request.get("settings") and answer.get("choice") != "deny":
            raise _forbidden("change the settings")
        self._check_mode(request.get("modes", {}).get(answer.get("text")))

    def _check_mode(self, mode: str | None) -> None:
        if mode == "full" and self.access != "admin":
            raise _forbidden("choose the permission mode full")

    def as_host(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Checked parameters, with what a local client would have sent of its own."""
        session = self._sessions.named_in(params)
        if "cwd" in params and not (session and params["cwd"] == str(session.directory)):
            self._check_directory(params["cwd"])
        host = self._hosts[-1]
        last = session.caller if session else host
        flags = {key: each.flags[key] for each in (last, host) for key in FEATURE_FLAGS if key in each.flags}
        # A session's own terminal knows best which PATH and keys it needs. What an earlier host lent it is outdated.
        is_lent = last.environment is os.environ or any(last.environment == each.environment for each in self._hosts)
        caller = host if is_lent else last
        own = {"environment": dict(caller.environment), "umask": caller.umask}
        return {**params, **own, "flags": flags | params.get("flags", {})}

    def _check_directory(self, name: str) -> None:
        """The agent reads its project unasked, so whoever chooses the folder chooses what can be read."""
        directory = real(name) if os.path.isabs(name) and "\0" not in name else None
        if self.project:
            if not (directory and self.covers(directory)):
                raise _forbidden(f"work outside {self.project}", "Its token is for that project.")
        elif self.access != "admin" and not (
            directory == self.directory or (directory and self._sessions.records.newest(str(directory), 1))
        ):
            raise _forbidden("work in a folder that has no session yet", "Start one there on the daemon's machine.")


def closed_mentions(names: Sequence[str], workspace: Workspace) -> str:
    """A warning, if a guest's `@name` leads outside the project. It is the same whatever is there, or is not."""
    project, home = workspace.project, workspace.environment.get("HOME")
    for name in (*names, *map(without_lines, names)):
        written = workspace.directory / with_home(name, home)
        # Each step counts, since the way out and back in would show which folders there are links.
        last, *steps = (Path(os.path.normpath(step)) for step in (written, *written.parents))
        if not (
            all(step.is_relative_to(project) or step in project.parents for step in steps)
            and last.is_relative_to(project)
            and workspace.resolve(name).is_relative_to(project)
        ):
            return f"@{names[-1]} was not attached: a remote client's mentions reach only the project's files."
    return ""


def _forbidden(what: str, advice: str = "Do that on the daemon's own machine.") -> RpcError:
    return RpcError("forbidden", f"A remote client may not {what}. {advice}")
