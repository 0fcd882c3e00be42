"""Whether a call runs, asks or is refused, from its declared effects alone."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from mendcode.api.daemon import Effects, Workspace
from mendcode.daemon.decisions import JOB_INPUT, MODES, Concern, Decision, Firmness, strictest
from mendcode.daemon.gate import Gate, is_secret
from mendcode.daemon.rules import Rules
from mendcode.system import addresses

__all__ = ["MODES", "Decision", "decide", "may_read_unasked", "reasons_to_ask", "strictest", "written_by"]


def decide(tool: str, effects: Effects, workspace: Workspace, rules: Rules, scratch: Path) -> Decision:
    mode = workspace.settings["permissionMode"]
    if rule := rules.deny.covering(tool, effects):
        return Decision("deny", f"the rule {rule} denies it")
    if not workspace.bounds.admits(tool):
        return Decision("deny", f"this agent does not have the tool {tool}")
    if workspace.bounds.is_read_only and effects.is_change and not _only_reads(effects, workspace):
        does = "runs only commands that are known to just read" if effects.command else "changes nothing"
        return Decision("deny", f"this agent is read-only, and {does}")
    is_beyond = any(_is_out_of_bounds(path, workspace) for path in effects.reads if not path.is_relative_to(scratch))
    if is_beyond or (effects.target and not effects.url and workspace.bounds.is_confined):
        return Decision("deny", "this agent reads only the project's files, apart from secrets and .git")
    if mode == "full" and (effects.command is None or not any(rule.effect for rule in rules.deny.rules)):
        return Decision("allow", "full mode allows it")
    concerns = list(_concerns(tool, effects, workspace, rules, scratch))
    if denied := next((each.decision for each in concerns if each.decision.verdict == "deny"), None):
        return denied
    if mode == "full":
        return Decision("allow", "full mode allows it")
    concerns = [_relieved(concern, tool, effects, rules) for concern in concerns]
    if mode == "plan" and effects.is_change:
        needed = strictest(*(each.decision for each in concerns)).mode or "ask"
        refused = "no tool that is not marked read-only" if effects.may_write else "no writes or commands"
        refused = "only looking" if effects.target else refused
        return Decision("deny", f"plan mode allows {refused}", needed)
    concerns.sort(key=lambda concern: -concern.firmness)  # of several reasons to ask, the first is shown
    return strictest(*(concern.in_mode(mode) for concern in concerns))


def reasons_to_ask(tool: str, effects: Effects, workspace: Workspace, rules: Rules, scratch: Path) -> set[str]:
    """All of them, where `decide` gives the firmest."""
    concerns = (_relieved(each, tool, effects, rules) for each in _concerns(tool, effects, workspace, rules, scratch))
    decisions = (concern.in_mode(workspace.settings["permissionMode"]) for concern in concerns)
    return {decision.reason for decision in decisions if decision.verdict != "allow"}


def written_by(effects: Effects, workspace: Workspace) -> set[Path] | None:
    if effects.may_write:
        return None
    if effects.command is None:
        return set(effects.writes)
    from mendcode.daemon.commands.analysis import analyse

    findings = analyse(effects.command, Path(effects.directory or workspace.directory), workspace)
    if findings.doubts or any(part.objection for part in findings.parts):
        return None
    paths = {*effects.writes, *(access.path for access in findings.accesses if access.kind == "write")}
    return None if any(path.is_file() and path.stat().st_nlink > 1 for path in paths) else paths


def _only_reads(effects: Effects, workspace: Workspace) -> bool:
    """`git diff` counts even before trust. Whether it may then run is for the permission mode to say."""
    return written_by(effects, dataclasses.replace(workspace, is_trusted=True)) == set()


def _is_out_of_bounds(path: Path, workspace: Workspace) -> bool:
    """A checkout's .git/config can hold a token."""
    if not workspace.bounds.is_confined:
        return False
    if not path.is_relative_to(workspace.project) or is_secret(path, workspace):
        return True
    return ".git" in (name.lower() for name in path.relative_to(workspace.project).parts)


def may_read_unasked(path: Path, workspace: Workspace, rules: Rules) -> bool:
    """For a real path that was found inside a folder, or named in a prompt. Where it lies is the caller's to check."""
    if rules.deny.covering_path("read", path) or _is_out_of_bounds(path, workspace):
        return False
    if workspace.settings["permissionMode"] == "full":
        return True
    if rules.ask.covering_path("read", path):
        return False
    return not is_secret(path, workspace) or bool(rules.allow.naming_secret(("read",), path))


def _concerns(tool: str, effects: Effects, workspace: Workspace, rules: Rules, scratch: Path) -> Iterator[Concern]:
    gate = Gate(workspace, rules, scratch)
    if rule := rules.ask.covering(tool, effects):
        yield Concern.asking(f"the rule {rule} asks first", Firmness.ALWAYS)
    for path in effects.writes:
        yield gate.write(path, "edits")
    for path in effects.reads:
        yield gate.read(path, ("read", tool.lower(), "write") if path in effects.writes else ("read", tool.lower()))
    if effects.command is not None:
        from mendcode.daemon.commands.judgement import command_concerns  # loads the parser

        yield from command_concerns(effects.command, Path(effects.directory or workspace.directory), gate)
    if effects.service:
        does = "may make changes" if effects.may_write else "gets what is sent"
        yield Concern.asking(f"an outside server {does}", offer=effects.service)
    if (target := effects.target) and not effects.url:
        yield Concern.asking(target.concern, offer=None if "*" in target.name else f"{tool}({target.name})")
    if effects.url:
        host = urlsplit(effects.url).hostname or ""
        reason = target.concern if target else "it uses the network"
        reason = f"{host} is a private or loopback address" if effects.is_private else reason
        kind = "private" if effects.is_private and not addresses.is_private(host) else "domain"
        yield Concern.asking(reason, offer=f"{tool}({kind}:{host})" if host and "*" not in host else None)


def _relieved(concern: Concern, tool: str, effects: Effects, rules: Rules) -> Concern:
    """What remains of a concern, given the rules for the whole call and the sandbox."""
    decision, command = concern.decision, effects.command
    if decision.verdict != "ask" or concern.firmness >= Firmness.ALWAYS:
        return concern
    is_ordinary = concern.firmness == Firmness.ORDINARY
    if not (command and JOB_INPUT.match(command)):
        rule = rules.allow.spelling_out(command) if command else None
        if rule := rule or (rules.allow.covering_tool(tool, effects) if is_ordinary else None):
            return Concern.allowed_by(rule)
    if is_ordinary and effects.is_confined and command is not None and decision.mode == "full":
        return Concern(decision._replace(mode="smart"), passing_reason="it runs in the sandbox")
    return concern
