"""A run as clients see it."""

from typing import cast

from mendcode.features.script_workflows.contract import Call, Details, Glance, Line, Phase, Progress, Summary, Worktree
from mendcode.features.script_workflows.journal import INTEGRATION, Entry
from mendcode.features.script_workflows.run import Run
from mendcode.system.text import one_line

_MOST_CALLS, _MOST_LINES = 300, 200
_CUT_OFF = "Its daemon stopped. Resume it, or start a daemon."


def summary(run: Run) -> Summary:
    facts = {key: value for key, value in run.state.items() if key in Summary.__required_keys__} | {
        "status": run.status
    }
    if runner := run.runner:
        facts |= {"spent": runner.bench.meter.spent(), "isUnpriced": runner.bench.meter.is_unpriced}
    return cast(Summary, facts | ({"reason": _CUT_OFF} if run.status == "interrupted" else {}))


def progress(run: Run, after: int) -> Progress:
    notes = run.journal.notes
    lines = [
        Line(at=each.at, text=f"Phase: {each.text}" if each.kind == "phase" else each.text) for each in notes[after:]
    ]
    return Progress(**summary(run), lines=lines, seen=len(notes), questions=run.state["questions"])


def glance(run: Run) -> Glance:
    state = run.state
    asked = (f"Run {each['detail']}?" if each["kind"] == "command" else each["text"] for each in state["questions"])
    return Glance(
        id=run.id,
        name=state["name"],
        status=run.status,
        phase=state["phase"],
        step=state["phases"].index(state["phase"]) + 1 if state["phase"] in state["phases"] else 0,
        steps=len(state["phases"]),
        question=one_line(next(asked, ""), 200),
    )


def details(run: Run) -> Details:
    journal, state = run.journal, run.state
    calls = [*enumerate((each for each in journal.calls.values() if each.kind != "memo"), 1)]
    ranked = sorted(calls, key=lambda pair: _rank(*pair))
    work = journal.worktrees.get(INTEGRATION)
    return Details(
        **summary(run),
        description=state["description"],
        phases=_phases(run),
        calls=[_call(run, number, entry) for number, entry in sorted(ranked[:_MOST_CALLS], key=lambda pair: pair[0])],
        callsLeftOut=max(len(calls) - _MOST_CALLS, 0),
        log=[Line(at=each.at, text=each.text) for each in journal.notes if each.kind != "phase"][-_MOST_LINES:],
        questions=state["questions"],
        worktrees=[Worktree(name=name, path=each.path, branch=each.branch) for name, each in journal.worktrees.items()],
        integration=work.branch if work and journal.has_unapplied else "",
        verdict=journal.verdict,
        hasContract=state["hasContract"],
        result=journal.value_returned(),
    )


def _rank(number: int, entry: Entry) -> tuple[int, int]:
    """Those at work first, then the latest that have failed, the latest that are done, and those yet to start."""
    return (1 + entry.result.is_ok, -number) if entry.result else (0 if entry.facts else 3, number)


def _phases(run: Run) -> list[Phase]:
    reached = dict.fromkeys(each.text for each in run.journal.notes if each.kind == "phase")
    current = run.state["phase"] if run.journal.returned is None else None
    return [
        Phase(name=name, state="current" if name == current else "past" if name in reached else "ahead")
        for name in [*dict.fromkeys([*run.state["phases"], *reached])][:_MOST_CALLS]
    ]


def _call(run: Run, number: int, entry: Entry) -> Call:
    facts, result, bench = entry.facts, entry.result, run.runner.bench if run.runner else None
    state: str = bench.states.get(entry.key, "held") if bench else "held"
    state = "waiting" if bench and not result and bench.waits_for_user(entry) else state
    spent = bench.meter.read(facts["session"]) if bench and "session" in facts and not result else None
    return cast(
        Call,
        {
            "number": number,
            "kind": entry.kind,
            "label": entry.label,
            "phase": entry.phase,
            "state": ("done" if result.is_ok else "failed") if result else state,
            **{name: facts.get(name, "") for name in ("session", "model", "worktree")},
            "tokens": spent.tokens if spent else facts.get("tokens", 0),
            "usd": spent.dollars if spent else facts.get("usd", 0),
            "startedAt": facts.get("at", 0),
            "seconds": max(result.at - facts.get("at", result.at), 0) / 1000 if result else 0,
            "outcome": result.outcome if result else "",
        },
    )
