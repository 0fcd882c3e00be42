"""A loop as the command line prints it."""

import textwrap
from collections.abc import Sequence

from mendcode.features.loops.contract import UNITS, Details, Run, Summary
from mendcode.features.loops.durations import spelled
from mendcode.system import budgets
from mendcode.system.clock import local_time
from mendcode.system.text import one_line

_RUNS_SHOWN, _LINES_SHOWN = 5, 8
NONE_YET = 'No loops here. Create one: mendcode loop create "Report new TODO comments" --every 1h'


def table(loops: Sequence[Summary], *, with_directory: bool) -> str:
    rows = [
        [each["id"], each["status"], each["cadence"], _runs(each), *[each["directory"]] * with_directory]
        for each in loops
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row, loop in zip(rows, loops, strict=True):
        lines.append("  ".join([*map(str.ljust, row, widths), one_line(loop["objective"], 60)]))
        lines += [f"    {one_line(each, 200)}" for each in (loop["latest"], loop["reason"] or _next(loop)) if each]
    return "\n".join(lines)


def state(loop: Summary) -> str:
    said = {"exhausted": "has ended", "waiting": f"waits for your answer: mendcode --session {loop['session']}"}
    status = said.get(loop["status"], f"is {loop['phase'] or loop['status']}")
    return " ".join(filter(None, [f"The loop {loop['id']} {status}.", loop["reason"] or _next(loop)]))


def created(loop: Summary) -> str:
    does = "only reports" if loop["isReportOnly"] else "works on a branch of its own"
    lines = [f"Created the loop {loop['id']}. It runs {loop['cadence']}, and {does}."]
    if loop["trigger"]["kind"] == "manual":
        return f"{lines[0]}\n`mendcode loop run {loop['id']}` wakes it."
    lines.append(_next(loop) if loop["trigger"]["kind"] == "daily" else "The first run begins now.")
    if not loop["budget"] and not loop["maxRuns"]:
        lines.append(f"It has no budget. `mendcode loop budget {loop['id']} --tokens 2m` would give it one.")
    return "\n".join([*lines, f"`mendcode loop show {loop['id']}` prints its reports."])


def spend(loop: Summary) -> str:
    amounts = [budgets.described(unit, loop["spent"][unit], loop["budget"].get(unit)) for unit in UNITS]
    return ", ".join([_runs(loop), *amounts]) + " (some prices are unknown)" * loop["isUnpriced"]


def in_full(loop: Details) -> str:
    tree = loop["worktree"]
    place = f"on the branch {tree['branch']}, in {tree['path']}" if tree else "in a worktree, which holds nothing now"
    facts = [
        ("Objective", loop["objective"]),
        ("Runs", f"{loop['cadence']}, with {loop['model']} in mode {loop['permissionMode']}"),
        ("Works", f"read-only, in {loop['directory']}" if loop["isReportOnly"] else place),
        *(("Until", each) for each in (loop["until"], *loop["criteria"]) if each),
        *(("Check", each) for each in loop["checks"]),
        ("Spent", spend(loop)),
    ]
    head = "\n".join([state(loop), *(f"{name:<11}{text}".replace("\n", f"\n{'':11}") for name, text in facts)])
    log = "\n".join(f"{local_time(each['at'] / 1000)}  {each['text']}" for each in loop["log"][-_LINES_SHOWN:])
    return "\n\n".join([head, *map(run_in_full, loop["runs"][-_RUNS_SHOWN:]), log])


def run_in_full(run: Run) -> str:
    facts = [run["state"], local_time(run["startedAt"] / 1000), spelled(run["seconds"]), f"{run['tokens']:,} tokens"]
    facts += [f"commit {run['commit'][:10]}"] * bool(run["commit"]) + [f"session {run['session']}"] * bool(
        run["session"]
    )
    note, verdict = run["note"] and f"Woken with: {one_line(run['note'], 200)}", run["verdict"]
    parts = dict.fromkeys([note, run["report"], verdict["summary"] if verdict else "", run["problem"]])
    body = textwrap.indent("\n".join(filter(None, parts)), "    ")
    return f"Run {run['number']}: {', '.join(facts)}\n{body}".rstrip()


def _runs(loop: Summary) -> str:
    return budgets.described("runs", loop["runCount"], loop["maxRuns"])


def _next(loop: Summary) -> str:
    if loop["isQueued"]:
        return "A run is queued."
    return f"Its next run is at {local_time(loop['nextAt'] / 1000)}." if loop["nextAt"] else ""
