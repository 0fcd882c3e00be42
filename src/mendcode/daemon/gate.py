"""The one check on real paths, for file tools and for the files that a command names."""

import functools
import os
import re
from collections.abc import Collection
from pathlib import Path

from mendcode.api.daemon import Workspace
from mendcode.daemon.decisions import ONLY_READS, Concern, Decision, Firmness
from mendcode.daemon.rules import Rules
from mendcode.system.paths import real
from mendcode.system.secret_files import is_secret_file, is_secret_name

# Writing these makes code run later, or changes what is allowed.
_PROTECTED_NAMES = {".git", ".mendcode", "mendcode.json", "mendcode.jsonc"}
_SECRET_DATA = re.compile(r"(?i)/(?:keys(?:/|$)|credentials|.*\.(?:db|sqlite3?)(?:[-.][\w.-]+)?$)")


def is_secret(path: Path, workspace: Workspace) -> bool:
    text, data = path.as_posix(), f"{workspace.data.as_posix()}/"
    if text.startswith(data) and _SECRET_DATA.match(text, len(data) - 1):
        # A project below the data directory is still an ordinary project.
        return workspace.data not in workspace.project.parents or not path.is_relative_to(workspace.project)
    return is_secret_file(path)


class Gate:
    def __init__(self, workspace: Workspace, rules: Rules, scratch: Path) -> None:
        self.workspace, self.rules, self._scratch = workspace, rules, scratch

    def stopped(self, effect: str, path: Path) -> Concern | None:
        """By a deny or an ask rule."""
        if rule := self.rules.deny.covering_path(effect, path):
            return Concern(Decision("deny", f"the rule {rule} denies it"))
        if rule := self.rules.ask.covering_path(effect, path):
            return Concern.asking(f"the rule {rule} asks first", Firmness.ALWAYS)
        return None

    def secret(self, path: Path, kinds: Collection[str] = ("read",), link_name: str = "") -> Concern | None:
        if not (is_secret(path, self.workspace) or is_secret_name(link_name)) or path.is_relative_to(self._scratch):
            return None
        if rule := self.rules.allow.naming_secret(kinds, path):
            return Concern.allowed_by(rule)
        return Concern.asking(f"it uses {self.workspace.shown(path)}, which may hold secrets", Firmness.SECRET)

    def read(self, path: Path, kinds: Collection[str] = ("read",), link_name: str = "") -> Concern:
        """`kinds` are the effects and tools whose allow rules count."""
        return self.secret(path, kinds, link_name) or self.look(path, kinds)

    def look(self, path: Path, kinds: Collection[str] = ("read",)) -> Concern:
        is_near = path.is_relative_to(self.workspace.project) or path.is_relative_to(self._scratch)
        if is_near or any(map(path.is_relative_to, self.workspace.readable_places)):
            return Concern(Decision("allow", ONLY_READS))
        for kind in ("read", "write"):
            if kind in kinds and (rule := self.rules.allow.covering_path(kind, path)):
                return Concern.allowed_by(rule)
        if os.path.isdir(path):
            offer = self._offer("read", path, "/**")
        else:
            offer = self._offer("read", path.parent, "/**") or self._offer("read", path)
        return Concern.asking(f"it reads {path}, outside the project", offer=offer)

    def write(self, path: Path, least_mode: str) -> Concern:
        """From `least_mode` on, a write in the project needs no rule."""
        shown = self.workspace.shown(path)
        if self._is_protected(path):
            return Concern.asking(f"it writes {shown}, which controls git or mendcode", Firmness.ALWAYS)
        # Such a file is usually ignored, so it may be the only copy.
        secret = self.secret(path, ("read", "write")) if os.path.isfile(path) else None
        if secret and secret.decision.verdict == "ask":
            return secret
        if rule := self.rules.allow.covering_path("write", path):
            return Concern.allowed_by(rule)
        offer = self._offer("write", path)
        if not path.is_relative_to(self.workspace.project):
            return Concern.asking(f"it writes {path}, outside the project", offer=offer)
        decision = Decision("ask", f"it writes {shown}", least_mode, (offer,) if offer else ())
        return Concern(decision, passing_reason="it writes only in the project")

    def _offer(self, effect: str, path: Path, ending: str = "") -> str | None:
        """None where a rule would cover the home directory or more, or could not spell the path."""
        project, home = self.workspace.project, real(self.workspace.environment.get("HOME") or "/")
        text = f"./{path.relative_to(project).as_posix()}" if path.is_relative_to(project) else path.as_posix()
        is_wide = home.is_relative_to(path) or project.is_relative_to(path) or (ending and len(path.parts) < 3)
        is_unusual = re.search(r"[*?\[\]{}]|\s$|^/(?:proc|dev)/", text) or not text.isprintable()
        return None if is_wide or is_unusual else f"{effect}({text}{ending})"

    def _is_protected(self, path: Path) -> bool:
        project = self.workspace.project
        inert = next(filter(path.is_relative_to, (project / name for name in self.workspace.brings.inert)), None)
        names = (path.relative_to(inert or project) if path.is_relative_to(project) else path).parts
        targets = [each for each in self._protected if not inert or each.is_relative_to(inert)]
        return any(name.lower() in _PROTECTED_NAMES for name in names) or any(map(path.is_relative_to, targets))

    @functools.cached_property
    def _protected(self) -> list[Path]:
        workspace, project = self.workspace, self.workspace.project
        # Any of them may be a link to an innocent-looking file, as with a dotfiles repository.
        brought = (project / name for name in (*_PROTECTED_NAMES, *workspace.brings.more))
        own = workspace.data.glob("*.[jJ][sS][oO][nN]")
        targets = [real(each) for each in (*workspace.settings_files, *own, *brought)]
        # A project below the data directory is still an ordinary project.
        return targets if workspace.data in project.parents else [*targets, workspace.data]
