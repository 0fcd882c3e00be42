"""The boards of workflows and loops, drawn from what the daemon sends, at sizes that a window could have."""

import time

import pytest

from mendcode.api.client.board_panes import Panes
from mendcode.api.ui.look import Look
from mendcode.api.ui.rows import text_of, width_of
from mendcode.api.ui.slots import Room
from mendcode.features.loops.page import boards as loops
from mendcode.features.script_workflows.page import boards as workflows

NOW = time.time()
HOSTILE = "[red]a[/] \x1b[2J\x1b]0;t\x07b\r\n日本語\tc\u202e" + "w" * 300
SPEND = {"budget": {"agents": 20, "tokens": 500_000, "usd": 5, "minutes": 30}, "isUnpriced": False}
SPEND["spent"] = {"agents": 6, "tokens": 420_000, "usd": 0.12, "minutes": 2.3}


def call(number, state="done", **facts):
    blank = {"kind": "agent", "label": f"Review file {number}", "phase": "Review", "session": "s", "model": "chat/m"}
    blank |= {"worktree": "", "tokens": 1200, "usd": 0.01, "startedAt": NOW * 1000, "seconds": 4.2, "outcome": "Fine."}
    return blank | {"number": number, "state": state, **facts}


def run(**facts):
    phases = [("Survey", "past"), ("Review", "current"), ("Verify", "ahead"), ("Report", "ahead")]
    blank = {"id": "0a1b2c3d", "status": "running", "name": "review", "session": "s", "file": "review.js", "reason": ""}
    blank |= {"phase": "Review", "startedAt": NOW * 1000, "description": "Reviews each file", "callsLeftOut": 0}
    blank |= {"phases": [{"name": name, "state": state} for name, state in phases], "questions": [], "worktrees": []}
    blank |= {"calls": [call(1, phase="Survey"), call(2), call(3, "running"), call(4, "queued")], "integration": ""}
    blank |= {"log": [{"at": NOW * 1000, "text": "Found 3 files"}], "verdict": None, "hasContract": False}
    return blank | SPEND | {"result": None} | facts


def verdict(text):
    check = {"command": text, "ok": False, "state": "failed", "exitCode": 1, "output": text, "seconds": 1}
    criterion = {"text": text, "isMet": False, "evidence": text}
    return {"outcome": "rejected", "summary": text, "checks": [check], "criteria": [criterion], "auditor": ""}


def loop(text="Look for TODOs", **facts):
    one = {"cause": "request", "note": text, "state": "done", "session": "s", "startedAt": NOW * 1000, "seconds": 3}
    one |= {"tokens": 900, "usd": 0.2, "report": text, "problem": "", "commit": "", "verdict": verdict(text)}
    blank = {"id": "0a1b2c3d", "status": "running", "reason": "", "objective": text, "cadence": "every 10m"}
    blank |= {"nextAt": None, "isQueued": False, "phase": "working", "runCount": 2, "maxRuns": 5, "latest": text}
    blank |= {"isReportOnly": True, "until": text, "checks": [], "criteria": [], "runsLeftOut": 0}
    blank |= {"runs": [one | {"number": 1}, one | {"number": 2}], "log": [{"at": NOW * 1000, "text": text}]}
    return blank | SPEND | facts


def drawn(panes, width=80, height=23):
    return "\n".join(text_of(row).rstrip() for row in panes.draw(Room(width, height, Look())))


@pytest.mark.parametrize("size", [(16, 1), (40, 9), (59, 19), (80, 23), (100, 12), (200, 50)])
def test_any_text_stays_text_within_any_window(size):
    text = HOSTILE
    question = {"id": "q", "kind": "question", "text": text, "detail": text, "options": []}
    wild = run(
        name=text, description=text, reason=text, questions=[question] * 2, verdict=verdict(text), result={text: text},
        phases=[{"name": text, "state": "current"}] * 30, log=[{"at": 0, "text": text}] * 3,
        calls=[call(1, "failed", label=text, phase=text, model=text, outcome=text, worktree=text)],
    )  # fmt: skip
    boards = [workflows.of_run(wild, NOW), workflows.of_runs([wild]), workflows.of_runs([])]
    boards += [loops.of_loop(loop(text, reason=text), NOW), loops.of_loops([loop(text)], NOW)]
    for panes in map(Panes, boards):
        for key in [each.key for each in panes.board.items if each.state] or [""]:
            panes.choose(key)
            for panes.zoom in ("", "item", "log"):
                rows = panes.draw(Room(*size, Look()))
                assert len(rows) == size[1] and max(map(width_of, rows)) <= size[0]
                assert not set("".join(map(text_of, rows))) & set("\x1b\x07\r\n\t")
    assert "[red]a[/] b" in drawn(Panes(boards[0]))


def test_phases_and_meters_give_way_to_a_narrow_window():
    panes = Panes(workflows.of_run(run(), NOW))
    wide, narrow = drawn(panes, 120), drawn(panes, 40, 15)
    assert "✓ Survey ── ● Review ── ○ Verify ── ○ Report" in wide and "━━━━━─ 420k of 500k tokens" in wide
    assert "✓ ● Review ○ ○" in narrow and "$0.12 of $5.00 · 2m 18s of 30 min" in narrow
    many = [{"name": f"Step {number}", "state": "current" if number == 7 else "past"} for number in range(1, 31)]
    assert "● Step 7  7 of 30" in drawn(Panes(workflows.of_run(run(phases=many), NOW)), 40)


def test_the_choice_follows_the_work_until_the_user_chooses():
    def working_at(at):
        states = {300: "failed", at: "running", at + 1: "running"}
        calls = [call(n, states.get(n, "done" if n < at else "queued"), phase=f"Part {n // 100}") for n in range(1000)]
        return workflows.of_run(run(calls=calls), NOW)

    panes = Panes(working_at(500))
    assert all(each in drawn(panes) for each in ("❯ ● Review file 500", "● Review file 501", "501 of 1,000"))
    panes.show(working_at(600))
    panes.move("up")  # over the heading of its phase
    panes.show(working_at(700))
    assert "❯ ✓ Review file 599" in drawn(panes)
    assert panes.find_trouble() and "❯ ✗ Review file 300" in drawn(panes) and "1 failed · 100 of 100" in drawn(panes)
    panes.move("home")
    assert "Part 0" in drawn(panes) and "❯ ✓ Review file 0" in drawn(panes)


def test_no_room_is_kept_for_figures_or_lines_of_log_that_are_not_there():
    bare = {"kind": "merge", "session": "", "tokens": 0, "usd": 0}
    calls = [call(1), call(2, label="parser, lexer, printer", **bare), call(3, label="", **bare)]
    text = drawn(Panes(workflows.of_run(run(status="completed", calls=calls, result=[*range(15)]), NOW)), 100, 27)
    assert "merge: parser, lexer, printer" in text and "✓ merge  " in text
    assert "  14\n" in text and "↓ more" not in text and text.endswith("Found 3 files")


def test_the_log_stays_at_its_end_unless_it_was_scrolled():
    def logged(count):
        return workflows.of_run(run(log=[{"at": 0, "text": f"line {number}."} for number in range(count)]), NOW)

    panes = Panes(logged(50))
    panes.switch_zoom("log")
    assert "line 49." in drawn(panes)
    panes.show(logged(60))
    assert "line 59." in drawn(panes)
    panes.scroll.key("home")
    assert "line 0." in drawn(panes)
    panes.show(logged(70))
    assert "line 0." in drawn(panes)


def test_a_run_that_missed_its_goal_has_no_tick_and_an_idle_loop_says_when():
    assert "✓ 2" not in (shown := drawn(Panes(loops.of_loop(loop(), NOW)))) and "goal not reached" in shown
    idle = loop(status="idle", phase="", nextAt=(NOW + 90.5) * 1000)
    assert "next in 1m 30s" in drawn(Panes(loops.of_loops([idle], NOW)))
