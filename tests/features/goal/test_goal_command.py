"""/goal in the terminal."""

import re
from contextlib import closing

import pytest

from mendcode.features.goal.arguments import parse
from mendcode.system.errors import UsageError
from support.exchange import Reply
from support.goals import wrote
from support.window import READY, Window


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("", ("status", "", [], [], {})),
        ("Pause", ("pause", "", [], [], {})),
        ("resume --turns +5", ("resume", "", [], [], {"turns": "+5"})),
        ("clear the cache", ("set", "clear the cache", [], [], {})),
        ("don't  break\nit --usd=$2", ("set", "don't  break\nit", [], [], {"usd": "$2"})),
        ("--check make add --verbose --check 'a b'", ("set", "add --verbose", ["make", "a b"], [], {})),
        (r'fix `black --check` --criterion "say \"hi\""', ("set", "fix `black --check`", [], ['say "hi"'], {})),
        (r'lint --check "grep \d --check x"', ("set", "lint", [r"grep \d --check x"], [], {})),
    ],
)
def test_what_is_typed(typed, parsed):
    assert parse(typed) == parsed


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("fix it --check pytest -q", "put quotes around"),
        ("fix it --check 'pytest -q", "--check takes one value"),
        ("fix it --turns --usd 2", "--turns takes one value"),
        ("fix it --chek pytest", "Did you mean --check?"),
        ("resume --check true", "cannot be changed"),
        ("--check true", "given with an objective"),
        ("pause --turns 2", "A limit goes with"),
        ("budget +10", "Name the limit"),
        ("stop", "takes pause, resume"),
    ],
)
def test_what_is_mistyped(typed, said):
    with pytest.raises(UsageError, match=said):
        parse(typed)


def test_a_goal_is_set_shown_stopped_and_completed_in_the_terminal(product, server):
    server.script("Looking.", Reply("Thinking it over.", hold=server.gate()), wrote("yes"), "There.")
    check = "grep -q yes a.txt || { test -e slow && sleep 60; }"
    with closing(Window(product, "-d", size=(100, 30))) as window:
        window.shows(READY).send("/goal").shows("There is no goal")
        window.send(f'/goal Make [b]a.txt say yes --check "{check}" --turns 5')
        window.shows(
            "Thinking it over", "Goal Make [b]a.txt say yes", "◆ Make [b]a", "2 of 5 turns", "failed with exit code 1"
        )
        window.press("escape").shows("Paused: You stopped it.", "/goal resume", without="esc stop")
        window.send("/goal").shows("objective", "Paused. You stopped it.", check).press("escape")
        window.shows(READY, without="objective")
        product.write("slow", "")
        window.send("/goal resume").shows("Running the checks", "Working toward the goal", "esc stop")
        window.press("escape").shows("Paused: You stopped it.", without="Working toward")
        (product.project / "slow").unlink()
        window.send("/goal resume").shows("The goal is complete. 1 check passed.", without="Goal Make")


@pytest.mark.interop
def test_an_unwatched_terminal_rings_once_at_the_end_and_a_fork_shows_the_goal_paused(product, server):
    def rings():
        return re.sub(rb"\x1b\][^\x07]*\x07", b"", window.output).count(b"\x07")

    server.script(Reply("One.", hold=(gate := server.gate())), "Two.", "Three.", Reply("Four.", hold=server.gate()))
    with closing(Window(product, size=(100, 30))) as window:
        window.shows(READY).send("/goal Make it pass --check false --turns 3").shows("One.")
        window.press("\x1b[O", "typed").shows("❯ typed")
        gate.set()
        window.shows("Out of budget: ", "/goal resume --turns +3").until(rings)
        window.press("ctrl+u").send("/goal resume --turns +3").shows("Four.")
        assert rings() == 1
        [session] = product.json("session", "list")
        fork = product.json("session", "fork", session["id"])["id"]
        window.send(f"/sessions {fork}").shows("Paused: Nothing has worked on it")
