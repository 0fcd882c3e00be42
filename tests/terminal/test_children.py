from support.crew import Crew, task, together
from support.exchange import Reply, call
from support.window import READY


def test_a_child_is_a_live_card_that_asks_opens_and_is_cancelled(product, server, window):
    product.configure(sidebar=True, modelRoles={"subagent": "chat/cheap"})
    crew, gate = Crew(server), server.gate()
    crew.script("top", together(task("a", description="Map [b]it[/b]", agent="explore"), task("b", description="Fix")))
    crew.script("a", Reply("Reading the parser", hold=gate))
    crew.script("b", call("shell", command="touch made"), "Fixed it.")
    only = window(size=(110, 30)).send("<top>")
    only.shows("○ explore Map [b]it[/b]", "│ Reading the parser", "From the child general · Fix", "? Fix", "● Map")
    assert "waiting for you" not in only.text
    only.answer("1").shows("✓ general Fix", "│ Fixed it.", "Waiting for 1 child session")

    only.click("explore Map").shows("‹ parent · Map", "chat/cheap", "Reading the parser", without="Fixed it.")
    only.click("‹ parent").shows("○ explore Map", "chat/m")
    only.send("/tasks").shows("Tasks", "completed", "working").press("Map", "ctrl+x").shows("Cancelled.")
    only.press("escape").shows("✗ explore Map", "interrupted", "top is done.", without="enter open")
    only.send("/tasks").shows("enter open").press("Fix", "enter").shows("‹ parent · Fix")
    only.send("/new").shows("New session", "chat/m")


def test_a_background_child_asks_while_its_parent_is_idle(product, server, window):
    crew, gate = Crew(server), server.gate()
    crew.script("top", task("a", description="Later", background=True), "Started.")
    crew.script("a", Reply("Hm", call("shell", command="touch made").calls, hold=gate))
    only = window().send("<top>").shows("Later  in the background", "◆ Done", "○ general Later")
    gate.set()
    only.shows("From the child general · Later", "stop the child").answer("escape").shows("✗ general Later", "Ask any")
    assert len(crew.requests["top"]) == 2 and not (product.project / "made").exists()


def test_a_review_opens_its_child_and_hands_its_answer_back(server, window):
    server.script("One **fault** here.")
    only = window().send("/review main").shows("‹ parent · /review main", "One fault here.", "◆ Done")
    only.send("/tasks back").shows("✓ review /review main", without="‹ parent")
    only.send("/tasks").shows("enter open").press("ctrl+y").shows("❯ One **fault** here.")


def test_quitting_finishes_a_child_and_its_wake_up_but_not_one_that_asks(product, server, window):
    crew, gate = Crew(server), server.gate()
    crew.script("top", together(task("a", background=True), task("b", background=True)), "Started.", "Noted.")
    crew.script("a", call("shell", command="touch made"))
    crew.script("b", Reply("Late.", hold=gate))
    only = window().send("<top>").shows("From the child", "◆ Done").press("ctrl+d", "ctrl+d").shows("Finishing 2 turns")
    gate.set()
    assert only.ended() == 0
    parent = next(each["id"] for each in product.json("session", "list") if "childOf" not in each)
    assert "Noted." in product.cli("session", "show", parent).stdout and not (product.project / "made").exists()


def test_the_prompt_says_how_to_leave_a_child_and_leaving_does_not_stop_it(server, window):
    gate = server.gate()
    server.script(Reply("One fault", hold=gate))
    only = window().send("/review main").shows("‹ parent", "One fault", "← back to the parent")
    only.press("x", "left", "y").shows("‹ parent", "❯ yx").press("ctrl+c", "left").shows(READY, without="‹ parent")
    gate.set()
    only.shows("✓ review").click("open ›").shows("◆ Done", "of this child session · esc back to the parent")
    only.press("escape").shows("✓ review", "@ files", without="‹ parent")
