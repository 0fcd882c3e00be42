"""Runs as plain text."""

import json
from collections.abc import Sequence
from typing import Any

from mendcode.features.script_workflows.contract import UNITS, Available, Call, Details, Question, Summary
from mendcode.system import budgets
from mendcode.system.clock import local_time
from mendcode.system.text import counted, one_line

_MARKS = {"done": "✓", "failed": "✗", "running": "●", "waiting": "?", "queued": "·", "held": "‖"}


def spending(run: Summary, *, with_limits: bool = False) -> str:
    spent, limits = run["spent"], run["budget"] if with_limits else {}
    units = [unit for unit in UNITS if unit in limits or spent.get(unit, 0) >= (0.1 if unit == "minutes" else 1e-8)]
    return ", ".join(budgets.described(unit, spent.get(unit, 0), limits.get(unit)) for unit in units) or "nothing spent"


def value(returned: Any) -> str:
    if isinstance(returned, str):
        return returned
    return "" if returned is None else json.dumps(returned, indent=2, ensure_ascii=False)


def listing(runs: Sequence[Summary]) -> str:
    width = max((len(each["name"]) for each in runs), default=0)
    rows = (
        f"{each['id']}  {each['status']:11}  {each['name']:{width}}  {_started(each)}  {spending(each)}"
        for each in runs
    )
    return "\n".join(rows) or "No workflow has run in this project. `mendcode workflow scripts` lists some to try."


def scripts(found: Sequence[Available]) -> str:
    lines = []
    for each in found:
        lines.append(f"{each['name']} ({each['source']}): {one_line(each['problem'] or each['description'], 300)}")
        lines += [f"    {one_line(name, 60)}=…  {one_line(about, 200)}" for name, about in each["args"].items()]
        lines.append(f"    {each['path']}")
    return "\n".join(lines)


def question(asked: Question) -> str:
    options = f"Answers: {', '.join(asked['options'])}" * bool(asked["options"])
    options += ". `all` allows every command of this run." * (asked["kind"] == "command")
    detail = "\n".join(f"    {line}" for line in asked["detail"].splitlines())
    return "\n".join(filter(None, [asked["text"], detail, options]))


def in_full(run: Details) -> str:
    head = [f"{run['name']} ({run['id']}): {run['status']}. {run['reason']}".rstrip(), run["description"]]
    head += [f"Started {_started(run)}, in the session {run['session']}", f"Spent: {spending(run, with_limits=True)}"]
    phases = [f"[{each['name']}]" if each["state"] == "current" else each["name"] for each in run["phases"]]
    calls = [*map(_call, run["calls"]), f"and {counted(run['callsLeftOut'], 'more call')}" * bool(run["callsLeftOut"])]
    verdict = run["verdict"]
    criteria = (
        [f"{'✓' if c['isMet'] else '✗'} {c['text']}: {c['evidence']}" for c in verdict["criteria"]] if verdict else []
    )
    sections = {
        "": [*head, f"Phases: {' → '.join(phases)}" * bool(phases)],
        "Calls": calls,
        "Log": [each["text"] for each in run["log"]],
        "Questions": [f"{question(each)}\n(--question {each['id']})" for each in run["questions"]],
        "Worktrees": [f"{each['name']}: {each['branch']}, in {each['path']}" for each in run["worktrees"]],
        "Contract": [verdict["summary"], *criteria, verdict["feedback"] * (not criteria)] if verdict else [],
        "Result": [value(run["result"])],
    }
    return "\n\n".join("\n".join(filter(None, [title, *lines])) for title, lines in sections.items() if any(lines))


def _call(call: Call) -> str:
    facts = [call["session"], call["worktree"] and f"in {call['worktree']}", one_line(call["outcome"], 80)]
    return "  ".join(filter(None, [f"{_MARKS[call['state']]} {call['kind']:5} {one_line(call['label'], 60)}", *facts]))


def _started(run: Summary) -> str:
    return local_time(run["startedAt"] / 1000)
