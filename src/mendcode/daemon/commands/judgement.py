"""Applies the rules to what a command line was found to do."""

import os
from collections.abc import Iterator
from pathlib import Path

from mendcode.daemon.commands.analysis import analyse, search
from mendcode.daemon.commands.findings import Access, Findings, Part
from mendcode.daemon.commands.folders import may_show, notable_paths, real_roots
from mendcode.daemon.commands.offers import exact_pattern, wildcard_pattern
from mendcode.daemon.commands.options import Objection, Tree, brief
from mendcode.daemon.commands.syntax import Budget
from mendcode.daemon.decisions import JOB_INPUT, ONLY_READS, Concern, Decision, Firmness
from mendcode.daemon.gate import Gate
from mendcode.daemon.rules import RuleList

_WALK_SECONDS = 0.25


def command_concerns(command: str, directory: Path, gate: Gate) -> Iterator[Concern]:
    workspace, rules = gate.workspace, gate.rules
    if prefix := JOB_INPUT.match(command):
        findings = search(command[prefix.end() :], directory, workspace, "a background job may run its input")
    else:
        findings = analyse(command, directory, workspace)
    if rule := _stopping_rule(rules.deny, command, findings):
        yield Concern(Decision("deny", f"the rule {rule} denies it"))
    for access in findings.accesses:
        yield from filter(None, [gate.stopped("write" if access.kind in ("write", "change") else "read", access.path)])
    if workspace.settings["permissionMode"] == "full":
        return
    for hazard in findings.hazards:
        reason = ", and ".join(filter(None, [hazard.reason, workspace.advice.get(hazard.loss)]))
        yield Concern.asking(reason, Firmness.CATASTROPHIC if hazard.is_catastrophic else Firmness.ALWAYS)
    if rule := _stopping_rule(rules.ask, command, findings):
        yield Concern.asking(f"the rule {rule} asks first", Firmness.ALWAYS)
    yield from map(Concern.asking, findings.doubts)
    yield from _part_concerns(findings.parts, rules.allow)
    yield from filter(None, (_access_concern(access, gate) for access in findings.accesses))
    budget, seen = Budget(_WALK_SECONDS), set[str]()
    for part, tree, start in findings.trees:
        if (key := repr((tree, start))) not in seen:
            seen.add(key)
            yield from _tree_concerns(part, tree, start, gate, budget)


def _stopping_rule(rules: RuleList, command: str, findings: Findings) -> str | None:
    found = (
        # A rule may be written for a whole line, as `curl * | sh` is.
        rules.matching_line(command.strip()),
        *(rules.matching(text) for part in findings.parts for text in (part.text, part.inner_text) if text),
        *(rules.covering_words(part.words, anywhere=not part.is_inert) for part in findings.parts),
        *(rules.covering_words(part.inner_words, anywhere=False) for part in findings.parts),
        *map(rules.covering_text, findings.loose_texts),
    )
    return next(filter(None, found), None)


def _part_concerns(parts: list[Part], allow: RuleList) -> Iterator[Concern]:
    covering = [_covering_rule(part, allow) for part in parts]
    yield from (Concern.allowed_by(rule) for rule in covering if rule)
    needy = [part for part, rule in zip(parts, covering, strict=True) if part.objection and not rule]
    yield from (Concern.asking(part.objection or "", offer=_offer(part)) for part in needy)
    # Read-only commands pass in every mode as the companions of one that a rule covers.
    if not needy and not any(covering):
        offers = [offer for part in sorted(parts, key=lambda part: part.words[:1] == ["cd"]) if (offer := _offer(part))]
        decision = Decision("ask", "it runs a command", "smart", tuple(offers[:1]))
        yield Concern(decision, passing_reason=ONLY_READS)


def _covering_rule(part: Part, allow: RuleList) -> str | None:
    texts = [text for text in (part.text, part.inner_text) if text]
    exact = (allow.spelling_out(text) for text in texts if part.is_literal)
    wide = (allow.matching(text) for text in texts if part.takes_wildcard)
    return next(filter(None, [*exact, *wide]), None)


def _offer(part: Part) -> str | None:
    text = part.inner_text or part.text
    pattern = wildcard_pattern(text) if part.takes_wildcard else None
    pattern = pattern or (exact_pattern(text) if part.is_literal else None)
    return pattern and f"shell({pattern})"


def _access_concern(access: Access, gate: Gate) -> Concern | None:
    kind, path, name = access
    if kind == "name":
        return gate.secret(path, link_name=name) if os.path.isfile(path) else None
    if kind == "change":  # in the project, whatever lets the command run also lets it write
        concern = gate.write(path, "edits")
        return concern if concern.decision.mode == "full" else None
    if kind == "write":
        return gate.write(path, "full")
    return gate.read(path, link_name=name) if kind == "read" else gate.look(path)


def _tree_concerns(part: Part, tree: Tree, start: Path, gate: Gate, budget: Budget) -> Iterator[Concern]:
    """A walk finds more files than the command reads, so even a deny rule only makes it ask."""
    rules, workspace = gate.rules, gate.workspace
    names = [*rules.deny.read_names(), *rules.ask.read_names()]
    said = f"`{brief(part.text)}` may read"
    try:
        for path in notable_paths(tree, start, workspace.project, names, budget):
            if rule := rules.deny.covering_path("read", path) or rules.ask.covering_path("read", path):
                yield Concern.asking(f"{said} {workspace.shown(path)}, which {rule} guards", Firmness.ALWAYS)
                return
            if (concern := gate.read(path)).decision.verdict == "ask":
                if concern.firmness != Firmness.SECRET:
                    why, matters = "outside the project", not _is_below_a_root(path, tree, start)
                else:
                    why = "which may hold secrets"
                    matters = not path.is_relative_to(workspace.project) or may_show(tree, path)
                if matters:
                    yield Concern.asking(f"{said} {workspace.shown(path)}, {why}", concern.firmness)
                    if not names and concern.firmness == Firmness.SECRET:
                        return
    except Objection as objection:
        yield Concern.asking(str(objection), Firmness.ALWAYS if names else Firmness.ORDINARY)


def _is_below_a_root(path: Path, tree: Tree, start: Path) -> bool:
    """The roots are checked as arguments."""
    return any(path.is_relative_to(root) for _, root in real_roots(tree, start))
