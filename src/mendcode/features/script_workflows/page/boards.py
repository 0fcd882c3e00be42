"""Runs as boards. Nothing here asks the daemon or reads the clock."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

from mendcode.api.ui import verdicts
from mendcode.api.ui.board import GAP, Board, Item, Passage, State, Step, facts, gauges, section, signed, spend
from mendcode.api.ui.slots import Hints
from mendcode.api.ui.words import ago, duration
from mendcode.features.script_workflows.contract import (
    LIVE,
    RESUMABLE,
    UNITS,
    USED_UP,
    Call,
    Details,
    Question,
    Summary,
)
from mendcode.system.budgets import used_up
from mendcode.system.text import counted, exact

RESULT, VERDICT = "result", "verdict"  # the keys of the items that are not calls
RUNS = {
    "running": State("●", "running", "accent"),
    "waiting": State("?", "needs you", "yellow"),
    "verifying": State("●", "verifying", "accent"),
    "paused": State("■", "paused", "yellow"),
    "interrupted": State("■", "interrupted", "yellow"),
    "completed": State("✓", "completed", "green"),
    "blocked": State("!", "blocked", "red"),
    "failed": State("✗", "failed", "red"),
    "cancelled": State("■", "cancelled", "muted"),
}
_CALLS = {
    "queued": State("○", "queued", "muted"),
    "running": RUNS["running"],
    "waiting": RUNS["waiting"],
    "held": State("■", "held", "muted"),
    "done": State("✓", "done", "green"),
    "failed": RUNS["failed"],
}
_AHEAD, _FINISHED = State("○", "to come", "muted"), ("done", "failed")
_ASKS = {"question": "It asks:", "command": "It asks to run a command.", "apply": "It asks to change your checkout."}
_QUESTION_KINDS = {"ask": "question", "check": "command", "merge": "apply"}
_NO_RUN = "No workflow has run in this project. n starts one: a script that sets agents to work, within a budget."


def of_runs(runs: Sequence[Summary]) -> Board:
    live = sum(each["status"] in LIVE for each in runs)
    return Board(
        "Workflows",
        aside=f"{live} at work" * bool(live),
        heading="In this project",
        items=[_run_item(each) for each in runs],
        empty=_NO_RUN,
        offers=[("n", "new")],
        is_live=bool(live),
    )


def of_run(run: Details, now: float) -> Board:
    items = [*_call_items(run, now), *_endings(run)]
    left_out = f" ({run['callsLeftOut']:,} left out)" * bool(run["callsLeftOut"])
    return Board(
        "Workflow",
        run["name"],
        RUNS[run["status"]],
        run["id"],
        run["description"],
        steps(run),
        gauges(UNITS, run["budget"], run["spent"], is_unpriced=run["isUnpriced"]),
        notices(run),
        f"Calls{left_out}",
        items,
        _focus(run, items),
        "It has made no call yet." if run["status"] in LIVE else "It made no call.",
        [(each["at"] / 1000, each["text"]) for each in run["log"]],
        _offers(run),
        run["status"] in LIVE,
    )


def steps(run: Details) -> list[Step]:
    states = {"past": _CALLS["done"], "ahead": _AHEAD, "current": RUNS[run["status"]]}
    return [Step(each["name"], states[each["state"]], each["state"] == "current") for each in run["phases"]]


def notices(run: Details) -> list[Passage]:
    made = [_asking(each, len(run["questions"]) - 1) for each in run["questions"][:1]] + _reason(run)
    if run["integration"] and run["status"] not in LIVE and not run["questions"]:
        made.append(signed(State("◆", "", "accent"), f"Its merged work is on {run['integration']}, and not applied."))
    return made


def about(run: Details) -> list[Passage]:
    worktrees = "\n".join(f"{each['name']}: {each['path']}, on {each['branch']}" for each in run["worktrees"])
    return [
        *_summary(run),
        *section("Description", run["description"]),
        *section("Worktrees", worktrees),
        *section("Merged, and not applied", run["integration"]),
        *section("Session", run["session"]),
    ]


def _run_item(run: Summary) -> Item:
    state = RUNS[run["status"]]
    note = facts(state.word, run["phase"] * (run["status"] != "completed"))
    figures = [spend(0, run["spent"].get("usd", 0))[1], ago(run["startedAt"] / 1000)]
    offers = [("enter", "open"), *[("a", "answer")] * (run["status"] == "waiting"), *_controls(run)]
    return Item(run["id"], run["name"], state, note, figures, partial(_summary, run), offers)


def _summary(run: Summary) -> list[Passage]:
    spent = gauges(UNITS, run["budget"], run["spent"], is_unpriced=run["isUnpriced"])
    state = RUNS[run["status"]]
    return [
        Passage(run["name"], "bold"),
        Passage(facts(run["id"], state.word, run["phase"], f"started {ago(run['startedAt'] / 1000)}"), "muted"),
        *([GAP, *reason] if (reason := _reason(run)) else ()),
        *section("Spent", facts(*(each.text for each in spent))),
        *section("Script", run["file"] or "A model wrote it."),
    ]


def _reason(run: Summary) -> list[Passage]:
    state = RUNS[run["status"]]
    reason = run["reason"] + " b raises it." * (is_short(run) and run["reason"].startswith(USED_UP))
    return [signed(state, reason, state.colour)] * bool(reason)


def _asking(question: Question, further: int) -> Passage:
    text = _ASKS[question["kind"]] + f" {question['text']}" * (question["kind"] == "question")
    return signed(RUNS["waiting"], text + f" (and {counted(further, 'more question')})" * bool(further), "yellow bold")


def _controls(run: Summary) -> Hints:
    status = run["status"]
    possible = [
        ("b", "raise the budget", is_short(run)),
        ("r", "resume", status in RESUMABLE and not is_short(run)),
        ("p", "pause", status in LIVE),
        ("b", "budget", status in (*LIVE, *RESUMABLE) and not is_short(run)),
        ("x", "cancel" if is_open(run) else "remove", True),
    ]
    return [(key, does) for key, does, applies in possible if applies]


def is_short(run: Summary) -> bool:
    """It is paused, and a part of its budget is used up."""
    return run["status"] == "paused" and bool(used_up(run["budget"], run["spent"]))


def is_open(run: Summary) -> bool:
    """It has not ended, so it can be cancelled."""
    return run["status"] in (*LIVE, "paused", "interrupted")


def _offers(run: Details) -> Hints:
    first = [("a", "answer")] if run["questions"] else [("a", "apply")] * bool(run["integration"])
    can_verify = run["hasContract"] and run["status"] in ("completed", "blocked")
    return [*first, *[("v", "verify")] * can_verify, *_controls(run), ("i", "about")]


def _call_items(run: Details, now: float) -> Iterator[Item]:
    by_phase: dict[str, list[Call]] = {}
    for call in run["calls"]:
        by_phase.setdefault(call["phase"], []).append(call)
    for phase, calls in by_phase.items():
        if phase:
            failed, ended = (sum(each["state"] in states for each in calls) for states in (("failed",), _FINISHED))
            counts = facts(f"{failed:,} failed" * bool(failed), f"{ended:,} of {len(calls):,}")
            yield Item("", phase, None, "" if run["callsLeftOut"] else counts)
        for call in calls:
            figures = [*spend(call["tokens"], call["usd"]), _took(call, now)]
            question = question_of(run, str(call["number"])) if call["state"] == "waiting" else None
            offers = [("enter", "session")] if call["session"] else []
            label = call["label"] if call["kind"] == "agent" else _labelled(call)
            describe = partial(_call, call, figures, question)
            item = Item(str(call["number"]), label, _CALLS[call["state"]], "", figures, describe, offers)
            is_at_work = call["state"] in ("running", "waiting")
            yield item._replace(prompt_in=call["session"], work_in=call["session"] * is_at_work)


def _labelled(call: Call) -> str:
    return f"$ {call['label']}" if call["kind"] == "check" else ": ".join(filter(None, [call["kind"], call["label"]]))


def _took(call: Call, now: float) -> str:
    if call["state"] in _FINISHED:
        return duration(call["seconds"], is_precise=True)
    return duration(max(0, now - call["startedAt"] / 1000)) if call["startedAt"] and call["state"] == "running" else ""


def _call(call: Call, figures: Sequence[str], question: Question | None) -> list[Passage]:
    state, is_agent = _CALLS[call["state"]], call["kind"] == "agent"
    made = [
        Passage(exact(call["label"]) if call["kind"] == "check" else call["label"] or call["kind"], "bold"),
        Passage(facts(f"{call['kind']} {call['number']}", state.word, call["model"], *figures), "muted"),
        *[Passage(f"in the worktree {call['worktree']}", "muted")] * bool(call["worktree"]),
    ]
    if call["state"] == "waiting" and is_agent:
        made += [GAP, Passage("Enter opens its session, where you answer.", "yellow")]
    elif question:
        made += [GAP, Passage("Press a to answer.", "yellow"), *_asked(question, call["label"])]
    if call["outcome"]:
        is_error = call["state"] == "failed" and call["kind"] != "check"
        made += [GAP, Passage(call["outcome"].rstrip(), "red" * is_error, "prose" if is_agent else "code")]
    return made


def _asked(question: Question, label: str) -> list[Passage]:
    is_prose = question["kind"] == "question"
    detail = question["detail"]
    return [
        *[GAP, Passage(question["text"])] * (question["text"] != label),
        *[GAP, Passage(detail, kind="prose" if is_prose else "code")] * bool(detail),
        *section("Answers", facts(*question["options"]) * is_prose),
    ]


def question_of(run: Details, number: str) -> Question | None:
    """The one that a waiting call has asked, if that can be told."""
    call = next((each for each in run["calls"] if str(each["number"]) == number), None)
    if not call or call["state"] != "waiting":
        return None
    fitting = [each for each in run["questions"] if each["kind"] == _QUESTION_KINDS.get(call["kind"])]
    start = call["label"].rstrip("…")
    said = (each["text"] if call["kind"] == "ask" else each["detail"] for each in fitting)
    named = [each for each, text in zip(fitting, said, strict=True) if " ".join(text.split()).startswith(start)]
    return named[0] if len(named) == 1 else fitting[0] if len(fitting) == 1 else None


def _endings(run: Details) -> list[Item]:
    items = []
    if verdict := run["verdict"]:
        offers = [("enter", "auditor")] * bool(verdict["auditor"])
        state = verdicts.OUTCOMES[verdict["outcome"]]
        items.append(Item(VERDICT, "Verdict", state, state.word, (), partial(verdicts.passages, verdict), offers))
    if run["result"] is not None:
        describe = partial(_result, run["result"])
        items.append(Item(RESULT, "Result", State("◆", "returned", "accent"), "", (), describe, [("c", "copy")]))
    return [Item("", "Outcome", None), *items] if items and any(each["phase"] for each in run["calls"]) else items


def _result(value: object) -> list[Passage]:
    if isinstance(value, str):
        return [Passage(value)]
    return [Passage(json.dumps(value, indent=2, ensure_ascii=False), kind="code")]


def _focus(run: Details, items: Sequence[Item]) -> str:
    """Where the work is, or how it ended."""
    if run["status"] == "blocked" and run["verdict"]:
        return VERDICT
    states = {"failed": ["failed"]}.get(run["status"], ["waiting", "running", "held"])
    calls = run["calls"][:: -1 if run["status"] == "failed" else 1]
    found = (str(each["number"]) for state in states for each in calls if each["state"] == state)
    return next(found, items[-1].key if items else "")
