"""Approvals, questions and plans."""

from support.exchange import Reply, call
from support.window import READY


def test_an_answer_in_one_terminal_closes_it_in_all_and_both_ring(product, server, window):
    product.install("notify-send", 'echo "$@" > "$HOME/notice"')
    first = window("--process", "solo", env={"TERM_PROGRAM": "iTerm.app"}).send("hello").shows("◆ Done")
    second = window("--continue", wait="◆ Done", env={"DBUS_SESSION_BUS_ADDRESS": "none"})
    server.script(call("shell", command="touch made"))
    first.send("go")
    for each in (first, second):
        each.shows("Run this command?", "$ touch made")
    assert b"\a\x1b]9;mendcode: Needs your approval" in first.output
    second.until(lambda: (product.home / "notice").exists() and "touch made" in (product.home / "notice").read_text())
    second.answer("1")
    first.shows("✓ shell touch made", READY)
    assert (product.project / "made").exists()


def test_once_turn_and_session_last_as_long_as_they_say(product, server, window):
    again = call("shell", command="echo x >> count")

    def has_run(count):
        only.until(lambda: (product.project / "count").exists() and len(product.read("count")) == 2 * count)

    server.script(again, again, again, "Turn one", again, "Turn two", again, "Turn three")
    only = window().send("one").shows("Run this command?").answer("1")
    has_run(1)
    only.shows("✓ shell", "Run this command?").answer("2").shows("Turn one", READY)
    has_run(3)
    only.send("two").shows("Run this command?").answer("3").shows("Turn two", READY).send("three").shows("Turn three")
    has_run(5)


def test_a_change_shows_its_diff_and_a_denial_carries_the_reason(product, server, window):
    product.write("a.py", "one = 1\ntwo = 3\n")
    server.script(call("read", path="a.py"), call("edit", path="a.py", old_string="3", new_string="2"))
    only = window("--permission-mode", "ask").send("go").shows("Make this change?", "2 - two = 3", "2 + two = 2")
    only.shows("Allow this file for the session")
    only.answer("4", "three is right", "enter").shows("not run", "◆ Done")
    assert "three is right" in server.requests[-1].results[-1] and b"3" in product.read("a.py")


def test_a_long_command_can_be_read_to_its_end(server, window):
    server.script(call("shell", command="\n".join([*["echo fine"] * 30, "rm the-last-line"])))
    only = window().send("go").shows("more lines · PgUp, PgDn", without="│   rm the-last-line")
    only.press("pagedown", "pagedown").shows("│   rm the-last-line").press("escape").shows("■ Stopped")


def test_questions_take_a_choice_or_words(server, window):
    asks = [("question", {"question": f"Which {thing}?", "options": ["Red", "Blue"]}) for thing in ("hat", "coat")]
    server.script(*(Reply(calls=[ask]) for ask in asks))
    only = window().send("go").shows("Which hat?", "2  Blue").answer("2").shows("│ Which coat?")
    only.answer("green, please", "enter").shows("│ Blue", "│ green, please", "◆ Done")
    assert server.requests[-1].results == ["The user answered: Blue", "The user answered: green, please"]


def test_a_plan_is_revised_approved_and_then_carried_out(product, server, window):
    write = call("write", path="a.txt", content="a")
    plans = [call("submit_plan", plan=f"# Plan {name}\n\n1. Write **a file**") for name in "AB"]
    server.script(write, *plans, write)
    only = window(size=(80, 40)).send("/plan add a file").shows("Go ahead with this plan?", "1. Write a file")
    assert not (product.project / "a.txt").exists() and only.lines[-1].startswith("  plan")
    only.answer("shorter", "enter").shows("Not approved: shorter", "│ Plan B").answer("1").shows("◆ Done")
    assert product.read("a.txt") == b"a"
    only.until(lambda: only.lines[-1].startswith("  smart"))
    only.send("/export out.md").shows("Wrote")
    assert b"1. Write **a file**" in product.read("out.md")


def test_a_session_in_the_background_says_when_it_needs_an_answer(server, window):
    gate = server.gate()
    server.script(Reply("On it", call("shell", command="touch made").calls, hold=gate))
    only = window().send("the long job").shows("On it").send("/bg").shows("1 working", "New session")
    gate.set()
    only.shows("1 waiting for you").send("/sessions").shows("needs you").press("enter").shows("Run this command?")


def test_an_approval_names_the_directory_and_says_when_a_diff_is_cut(product, server, window):
    product.write("src/keep", "")
    product.configure(permissionMode="ask", permissions={"allow": ["shell(cd *)"]})
    large = call("write", path="a.txt", content="a long enough line\n" * 20_000)
    server.script(call("shell", command="cd src"), call("shell", command="rm ./*"), large)
    only = window().send("go").shows("│ in src", "$ rm ./*").answer("4", "enter")
    only.shows("Make this change?", "its middle is left out")


def test_an_answer_being_written_survives_another_terminals(server, window):
    server.script(call("question", question="Why?"))
    first = window("--process", "solo").send("go").shows("The agent asks")
    second = window("--continue", wait="The agent asks").answer("my careful answer").shows("careful answer")
    first.answer("2")
    second.shows("◆ Done", "│ ❯ my careful answer")


def test_enter_after_the_editor_does_not_accept_what_came_meanwhile(product, server, window):
    gate = server.gate()
    server.script(Reply("On it", call("shell", command="touch made").calls, hold=gate))
    product.install("edit", 'echo editing; read line; sleep 0.5; echo "run nothing" > "$1"')
    only = window(env={"EDITOR": "edit"}).send("go").shows("On it").press("ctrl+g").shows("editing")
    gate.set()
    only.until(lambda: "waiting" in product.json("daemon", "status")["activity"].values())
    only.write("\n")
    only.shows("Run this command?").answer("enter", "3").shows("run nothing3")
    assert not (product.project / "made").exists()


def test_a_stopped_call_keeps_the_heading_that_it_was_shown_with(product, server, window):
    gate = server.gate()
    server.pages["/slow"] = lambda _headers: gate.wait() and None
    fetch = call("webfetch", mode=None, url=f"{server.url}/slow")  # its first argument is not its heading
    server.script(fetch, fetch)
    only = (
        window().send("go").shows("Allow once").press("escape").shows(f"⊘ webfetch {server.url}/slow  not run", READY)
    )
    only.send("again").shows("Allow once").answer("1").until(lambda: "/slow" in server.gets)
    only.press("escape").shows(f"✗ webfetch {server.url}/slow", "may have partly run")


def test_escape_at_an_approval_says_that_nothing_ran(server, window):
    server.script(Reply(calls=[("shell", {"command": f"touch {name}"}) for name in "ab"]))
    only = window().send("go").shows("Allow this command for the turn").press("escape")
    only.shows("⊘ shell touch a  not run", "⊘ shell touch b  not run", READY).send("so?").shows("◆ Done")
    assert server.requests[-1].results == ["Not run: the turn was stopped while it waited for approval."] * 2
