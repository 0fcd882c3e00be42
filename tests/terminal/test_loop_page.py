import pytest

from support.auditing import ruling
from support.exchange import Reply, call
from support.looping import Watched
from support.repository import Repository
from support.window import READY


def test_a_loop_is_created_run_paused_opened_and_removed(product, server, window):
    gate = server.gate()
    server.script("One **TODO** in [red]a.py", Reply("Half", hold=gate), "Second report", "Third report")
    screen = window().send("/loop create Don't miss TODOs --every 30m --runs 2")
    screen.shows("Don't miss TODOs", "every 30m · report only", "next in 29m", "1 of 2 runs", "One TODO in [red]a.py")
    screen.press("w").shows("● working").until(lambda: len(server.requests) == 2)
    screen.press("p").shows("■ paused", "r resume")
    gate.set()
    screen.press("r").shows("✓ completed", "2 of 2 runs", "Second report")
    screen.press("b").shows("The loop then goes on.").press("enter").shows("Limit on runs").send("+2")
    screen.shows("○ idle", "2 of 4 runs").press("G", "enter").shows("‹ parent", "One TODO")
    screen.send("/loops").shows("1 active", "Latest report").press("x").shows("Cancel loop").press("2")
    screen.shows("x remove").press("x").shows("Remove loop").press("2").shows("This project has no loop")
    screen.press("escape").shows(READY, without="‹ parent")
    assert not [each for each in product.json("session", "list") if each["title"].startswith("Loop:")]


@pytest.mark.interop
def test_the_guided_dialog_asks_again_after_a_mistake(product, server, window):
    Repository(product.project, product.home).commit({"a.txt": "a\n"})
    server.script(call("write", path="done.txt", content="yes\n"), "Wrote it.", ruling(True))
    screen = window(size=(120, 32)).send("/loops").shows("This project has no loop").press("n")
    screen.shows("What is the loop to do?").send("Write done.txt").shows("When does it run?").press("1")
    screen.shows("How often?").send("soon").shows("This takes a length of time", "not 'soon'").press("escape").shows(
        "When does it run?"
    ).press("4")
    screen.shows("When does it end?").press("2").shows("Which command?").send("cat done.txt")
    screen.shows("May it change files?").press("2").shows("When does it pause?").press("2")
    screen.shows("How many tokens?").send("1m").shows("on request · in a worktree · until cat done.txt passes")
    screen.shows("0 of 1M tokens").press("w").shows("✓ completed", "✓ $ cat done.txt", "Commit")
    screen.press("i").shows("mendcode/loop-").press("escape").shows("✓ completed").press("escape").shows("Loops")
    assert not (product.project / "done.txt").exists()


@pytest.mark.interop
def test_a_run_that_asks_is_answered_in_the_loops_session(product, server, window):
    Repository(product.project, product.home).commit({"a.txt": "a\n"})
    server.script(call("shell", command="touch b.txt"), "Touched.")
    screen = window().send("/loops create Touch it --every 1h --worktree").shows("? needs you", "o answer")
    screen.shows("? 1  needs you", "? touch b.txt")
    screen.press("o").shows("touch b.txt").answer("1").shows(READY)
    screen.send("/loops").shows("Touched.")


@pytest.mark.interop
def test_the_plain_mode_and_the_typed_commands(product, server, window):
    product.daemon()
    first, second = Watched(product, "Watch the tides"), Watched(product, "Count the stars")
    server.script("Low tide.")
    screen = window("--plain", wait="mendcode", size=(200, 120))

    def answer(question, line):
        screen.shows(question).write(f"{line}\n")

    screen.write("/loops check the deploy\n")
    answer("For a new one: /loops create", "/loop 5m check the deploy")
    answer("/loops create check the deploy --every 5m", "/loops run new commit")
    answer("There is no loop new. /loops lists them. A note follows the id", "/loops create Look --every never")
    answer("--every takes a length of time", f"/loops run {first.id[:6]} it's  noon")
    assert first.reaches("idle", runCount=1)["runs"][0]["note"] == "it's  noon"
    answer(f"Loop {first.id}:", "/loops pause")
    answer("1. Count the stars", "1")
    answer(f"Loop {second.id}: paused.", f"/loops budget {second.id} --runs 3")
    answer("0 of 3 runs", "/loops")
    answer("2. Watch the tides, idle", "r")
    answer("Say which one", "1 r")
    answer("1. Count the stars, idle", "2")
    answer("1. 1 Low tide.", "1")
    answer("It was told", "1 t")
    screen.shows("Session:")
    assert second.show()["maxRuns"] == 3


@pytest.mark.interop
def test_a_loop_is_resumed_with_a_new_limit_and_shown(product, window):
    product.daemon()
    loop = Watched(product, "Watch the tides")
    screen = window().send("/loops pause ").shows(f"Loop {loop.id}: paused.")
    screen.send("/loops resume --runs 4").shows("runs when asked")
    screen.send(f"/loops show {loop.id[:5]}").shows("○ idle", "0 of 4 runs")
