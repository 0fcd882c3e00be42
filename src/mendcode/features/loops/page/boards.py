"""Loops as boards. Nothing here asks the daemon."""

import time
from collections.abc import Sequence
from functools import partial

from mendcode.api.ui import verdicts
from mendcode.api.ui.board import GAP, Board, Gauge, Item, Passage, State, Step, facts, gauges, section, signed, spend
from mendcode.api.ui.slots import Hints
from mendcode.api.ui.words import ago, duration
from mendcode.features.loops.contract import ENDED, LIVE, RESUMABLE, UNITS, Details, Run, Summary
from mendcode.system.budgets import used_up
from mendcode.system.text import exact, one_line

LIMITS = ("runs", *UNITS)
LOOPS = {
    "idle": State("○", "idle", "blue"),
    "running": State("●", "running", "accent"),
    "waiting": State("?", "needs you", "yellow"),
    "paused": State("■", "paused", "yellow"),
    "interrupted": State("■", "interrupted", "yellow"),
    "completed": State("✓", "completed", "green"),
    "exhausted": State("!", "out of runs", "red"),
    "cancelled": State("■", "cancelled", "muted"),
}
_RUNS = {
    "running": LOOPS["running"],
    "done": State("✓", "done", "green"),
    "failed": State("✗", "failed", "red"),
    "stopped": State("■", "stopped", "muted"),
}
_AHEAD = State("○", "to come", "muted")
_NO_LOOP = "This project has no loop. n creates one: an objective that runs on a schedule, or until a goal is verified."
_ASKS = "Its run asks you something. o opens the loop's session, where you answer."


def of_loops(loops: Sequence[Summary], now: float) -> Board:
    live = sum(each["status"] in LIVE for each in loops)
    return Board(
        "Loops",
        aside=f"{live} active" * bool(live),
        heading="In this project",
        items=[_loop_item(each, now) for each in loops],
        empty=_NO_LOOP,
        offers=[("n", "new")],
        is_live=any(_is_moving(each, now) for each in loops),
    )


def of_loop(loop: Details, now: float) -> Board:
    items = [_run_item(each, loop, now) for each in reversed(loop["runs"])]
    return Board(
        "Loop",
        one_line(loop["objective"], 200),
        LOOPS[loop["status"]],
        loop["id"],
        facts(*_terms(loop), f"until {_goal(loop)}" * bool(_goal(loop))),
        _steps(loop, now),
        _gauges(loop),
        _notices(loop),
        "Runs" + f" ({loop['runsLeftOut']:,} left out)" * bool(loop["runsLeftOut"]),
        items,
        items[0].key if items else "",
        "It has not run yet." + " w runs it now." * (loop["status"] == "idle"),
        [(each["at"] / 1000, each["text"]) for each in loop["log"]],
        [*_controls(loop), ("i", "about")],
        _is_moving(loop, now),
    )


def about(loop: Details) -> list[Passage]:
    worktree = loop["worktree"]
    return [
        Passage(loop["objective"], "bold"),
        Passage(facts(loop["id"], *_terms(loop), f"created {ago(loop['createdAt'] / 1000)}"), "muted"),
        *([GAP, *notices] if (notices := _notices(loop)) else ()),
        *section("Goal", loop["until"]),
        *section("Checks", "\n".join(f"$ {exact(each)}" for each in loop["checks"]), "code"),
        *section("Criteria", "\n".join(f"• {each}" for each in loop["criteria"])),
        *section("Model and permission mode", facts(loop["model"], loop["permissionMode"])),
        *section("Folder", loop["directory"]),
        *section("Worktree", f"{worktree['path']}, on {worktree['branch']}" if worktree else ""),
        *section("Session", loop["session"]),
    ]


def amounts(loop: Summary) -> tuple[dict[str, float], dict[str, float]]:
    """Its limits and what it has spent, with its runs among them."""
    runs = {"runs": loop["maxRuns"]} if loop["maxRuns"] else {}
    return {**loop["budget"], **runs}, {**loop["spent"], "runs": loop["runCount"]}


def is_short(loop: Summary) -> bool:
    """It has stopped, and a part of its budget is used up."""
    return loop["status"] in ("paused", "exhausted", "completed") and bool(used_up(*amounts(loop)))


def doing(loop: Summary, now: float) -> str:
    if loop["status"] != "idle":
        return loop["phase"] if loop["status"] == "running" and loop["phase"] else LOOPS[loop["status"]].word
    if loop["isQueued"] or (loop["nextAt"] and loop["nextAt"] / 1000 <= now):
        return "about to run"
    if not loop["nextAt"]:
        return "runs when asked"
    if (seconds := loop["nextAt"] / 1000 - now) < 3600:
        return f"next in {duration(seconds)}"
    return time.strftime("next %b %d, %H:%M", time.localtime(loop["nextAt"] / 1000))


def _is_moving(loop: Summary, now: float) -> bool:
    is_due = loop["isQueued"] or bool(loop["nextAt"] and loop["nextAt"] / 1000 - now < 3600)
    return loop["status"] in ("running", "waiting") or (loop["status"] == "idle" and is_due)


def _terms(loop: Summary) -> list[str]:
    return [loop["cadence"], "report only" if loop["isReportOnly"] else "in a worktree"]


def _goal(loop: Details) -> str:
    return loop["until"] or ", ".join([*(f"{each} passes" for each in loop["checks"]), *loop["criteria"]])


def _gauges(loop: Summary) -> list[Gauge]:
    return gauges(LIMITS, *amounts(loop), is_unpriced=loop["isUnpriced"])


def _notices(loop: Summary) -> list[Passage]:
    state = LOOPS[loop["status"]]
    text = loop["reason"] or _ASKS * (loop["status"] == "waiting")
    return [signed(state, text, state.colour)] * bool(text)


def _steps(loop: Details, now: float) -> list[Step]:
    """Those of the present run, or else when the next one is."""
    state = LOOPS[loop["status"]]
    if loop["status"] == "idle":
        return [Step(doing(loop, now), state, is_current=True)]
    if loop["status"] not in LIVE or not loop["phase"]:
        return []
    unused = ["committing"] * loop["isReportOnly"] + ["verifying"] * (not _goal(loop))
    names = [each for each in ("preparing", "working", "committing", "verifying") if each not in unused]
    at = names.index(loop["phase"]) if loop["phase"] in names else len(names) - 1
    states = [*[_RUNS["done"]] * at, state, *[_AHEAD] * len(names)]
    return [Step(name, states[index], index == at) for index, name in enumerate(names)]


def _controls(loop: Summary) -> Hints:
    status = loop["status"]
    possible = [
        ("o", "answer", status == "waiting"),
        ("b", "raise the budget", is_short(loop) and status != "completed"),
        ("r", "resume", status in RESUMABLE and not is_short(loop)),
        ("w", "run now", status == "idle"),
        ("p", "pause", status in LIVE),
        ("b", "budget", status in (*LIVE, *RESUMABLE) and not is_short(loop)),
        ("x", "remove" if status in ENDED else "cancel", True),
    ]
    return [(key, does) for key, does, applies in possible if applies]


def _loop_item(loop: Summary, now: float) -> Item:
    label, offers = one_line(loop["objective"], 200), [("enter", "open"), *_controls(loop)]
    figures = [spend(0, loop["spent"].get("usd", 0))[1], doing(loop, now)]
    return Item(loop["id"], label, LOOPS[loop["status"]], "", figures, partial(_summary, loop), offers)


def _summary(loop: Summary) -> list[Passage]:
    return [
        Passage(one_line(loop["objective"], 400), "bold"),
        Passage(facts(loop["id"], LOOPS[loop["status"]].word, *_terms(loop)), "muted"),
        *([GAP, *notices] if (notices := _notices(loop)) else ()),
        *section("Spent", facts(*(each.text for each in _gauges(loop)))),
        *section("Latest report", loop["latest"]),
    ]


def _run_item(run: Run, loop: Summary, now: float) -> Item:
    is_running = run["state"] == "running"
    took = duration(max(0, now - run["startedAt"] / 1000) if is_running else run["seconds"], is_precise=not is_running)
    figures = [*spend(run["tokens"], run["usd"]), took]
    # A tick would say that the goal was reached.
    has_missed = run["state"] == "done" and run["verdict"] and run["verdict"]["outcome"] != "verified"
    state = State("○", "goal not reached", "blue") if has_missed else _RUNS[run["state"]]
    state = LOOPS["waiting"] if is_running and loop["status"] == "waiting" else state
    first_line = (run["problem"] or run["report"]).strip().partition("\n")[0].lstrip("# ")
    label = f"{run['number']}  {one_line(first_line, 120) or state.word}"
    describe = partial(_run, run, state, figures)
    offers = [("enter", "session")] * bool(run["session"])
    columns = [*figures, ago(run["startedAt"] / 1000)]
    return Item(str(run["number"]), label, state, "", columns, describe, offers, work_in=run["session"] * is_running)


def _run(run: Run, state: State, figures: Sequence[str]) -> list[Passage]:
    started = time.strftime("%b %d, %H:%M:%S", time.localtime(run["startedAt"] / 1000))
    problem = "" if run["verdict"] and run["verdict"]["summary"] == run["problem"] else run["problem"]
    return [
        Passage(f"Run {run['number']}", "bold"),
        Passage(facts(state.word, started, "on request" * (run["cause"] == "request"), *figures), "muted"),
        *[GAP, Passage(problem, "red" if run["state"] == "failed" else "yellow")] * bool(problem),
        *[GAP, Passage(run["report"], kind="markdown")] * bool(run["report"]),
        *([GAP, *verdicts.passages(run["verdict"])] if run["verdict"] else ()),
        *section("Commit", run["commit"][:12]),
        *section("It was told", run["note"]),
    ]
