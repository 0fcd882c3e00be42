"""Whether a call runs, asks or is refused, from its declared effects alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from mendcode.api.daemon import Effects, Workspace
from mendcode.daemon.rules import Rules
from mendcode.system.paths import real

# Writing these makes code run later, or changes what is allowed.
_SENSITIVE_NAMES = {".git", ".mendcode", "mendcode.json", "mendcode.jsonc"}
MODES = ("plan", "ask", "edits", "smart", "full")  # from the strictest
_SEVERITY = {"allow": 0, "ask": 1, "deny": 2}


class Decision(NamedTuple):
    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""
    mode: str | None = None  # the least permission mode in which the call would run unasked

    @property
    def severity(self) -> tuple[int, bool]:
        return _SEVERITY[self.verdict], self.mode != "edits"


def strictest(*decisions: Decision) -> Decision:
    return max(decisions, key=lambda decision: decision.severity, default=Decision("allow"))


def decide(tool: str, effects: Effects, workspace: Workspace, rules: Rules, scratch: Path) -> Decision:
    mode = workspace.settings["permissionMode"]
    if rule := rules.deny.covering(tool, effects):
        return Decision("deny", f"the rule {rule} denies it")
    if mode == "plan" and (effects.writes or effects.command is not None):
        needed = "edits" if effects.command is None else "full"
        return Decision("deny", "plan mode allows no writes or commands", needed)
    if mode == "full":
        return Decision("allow")
    if rule := rules.ask.covering(tool, effects):
        return Decision("ask", f"the rule {rule} asks first", "full")
    for path in effects.writes:
        if _is_sensitive(path, workspace):
            return Decision("ask", f"it writes {workspace.shown(path)}, which controls git or mendcode", "full")
    if rules.allow.covering_tool(tool, effects):
        return Decision("allow")
    return strictest(*_concerns(effects, workspace, rules, scratch))


def _concerns(effects: Effects, workspace: Workspace, rules: Rules, scratch: Path) -> Iterator[Decision]:
    project = workspace.project
    for path in effects.writes:
        if rules.allow.covering_path("write", path):
            continue
        if not path.is_relative_to(project):
            yield Decision("ask", f"it writes {path}, outside the project", "full")
        elif workspace.settings["permissionMode"] == "ask":
            yield Decision("ask", f"it writes {workspace.shown(path)}", "edits")
    for path in effects.reads:
        is_near = path.is_relative_to(project) or path.is_relative_to(scratch)
        is_allowed = rules.allow.covering_path("read", path) or (
            path in effects.writes and rules.allow.covering_path("write", path)
        )
        if not is_near and not is_allowed:
            yield Decision("ask", f"it reads {path}, outside the project", "full")
    if effects.command is not None and not rules.allow.covering_command(effects.command):
        why = ", and allow rules cover none with pipes, redirects or expansions" * rules.allow.nearly_covers(
            effects.command
        )
        yield Decision("ask", f"it runs a command{why}", "full")
    if effects.url:
        yield Decision("ask", "it uses the network", "full")


def _is_sensitive(path: Path, workspace: Workspace) -> bool:
    project = workspace.project
    names = {name.lower() for name in (path.relative_to(project) if path.is_relative_to(project) else path).parts}
    # Any of them may be a link to an innocent-looking file, as with a dotfiles repository.
    targets = [real(each) for each in (*workspace.settings_files, *(project / name for name in _SENSITIVE_NAMES))]
    if workspace.data not in project.parents:  # a project below the data directory is still an ordinary project
        targets.append(workspace.data)
    return bool(names & _SENSITIVE_NAMES) or any(path.is_relative_to(target) for target in targets)
