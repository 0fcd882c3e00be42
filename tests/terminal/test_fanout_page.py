import pytest

from mendcode.features.fanout.arguments import parse
from mendcode.system.errors import UsageError
from support.contest import Contest
from support.exchange import Reply, call
from support.window import READY


def test_what_is_typed_after_the_command():
    assert parse("a/x, b/y --check 'echo \"a b\"' don't  stop\nnow") == (
        ["a/x", "b/y"],
        'echo "a b"',
        "don't  stop\nnow",
    )
    assert parse('a/x,b/y fix it --check "make test"') == (["a/x", "b/y"], "make test", "fix it")
    assert parse("--check=make a/x,b/y run black --check src") == (["a/x", "b/y"], "make", "run black --check src")
    for prompt in ("Hello, world", "src/a.py is slow", "src/a.py, and more"):
        assert parse(prompt) == ([], None, prompt)
    for mistake in ('a/x,b/y --check "open', "a/x,b/y --chek make go"):
        with pytest.raises(UsageError, match="Write it as"):
            parse(mistake)


@pytest.mark.interop
def test_the_page_follows_compares_and_applies(product, server, window):
    contest = Contest(product)
    contest.script("one", call("write", path="c.txt", content="first\n" * 40 + "last [b]line\n"), "Wrote **it**.")
    contest.script("two", call("write", path="d.txt", content="other\n"))
    contest.script("three", Reply("Thinking", hold=server.gate()))
    screen = window().send('/fanout chat/one,chat/two,chat/three --check "head -c 3 c.txt" write a file')
    screen.shows("check passed", "check failed (exit 1)", "cost unknown", "+41 −0", "Wrote it.", "+ other", "● three")
    assert any("chat/one" in line and "chat/two" in line for line in screen.lines)
    screen.press("G").shows("last [b]line").press("g", "2", "c").shows("No such file").press("escape")
    screen.press("right").shows("chat/three", "working", without="chat/one").press("s").shows("stopped")
    screen.resize(40, 10)
    screen.press("1").shows("chat/one", "check passed", without="chat/two")
    screen.resize(80, 24)

    screen.press("a").shows("Apply chat/one (#1)?", "+ first").press("enter", "escape").shows("chat/two")
    assert not (product.project / "c.txt").exists()
    screen.press("a").shows("Apply chat/one (#1)?").press("y")
    screen.shows("Remove the worktrees?", "The unmerged work of 1").press("y", "escape").shows("applied", "chat/two")
    assert product.read("c.txt").endswith(b"line\n") and len(contest.git("worktree", "list").splitlines()) == 4
    screen.press("2", "x").shows("all but #2").press("o").shows("Removed 2 worktrees")
    assert "fanout-two" in contest.git("worktree", "list") and "fanout-one" not in contest.git("branch")
    screen.press("q").shows(READY).send("/fanout").shows("A new fan-out").press("enter").shows("+ other")
    screen.press("2", "t").shows("‹ parent", "write d.txt")


def test_the_dialogs_and_the_plain_mode(product, window):
    contest = Contest(product)
    contest.script("two", call("write", path="c.py", content="if x:\n    indented\n"))
    screen = window("--plain", wait="mendcode", size=(160, 90))

    def answer(question, line):
        screen.shows(question).write(f"{line}\n")

    screen.write("/fanout\n")
    answer("Model 1", "chat/one,chat/two")
    answer("as typed", "1")
    answer("Go on with these 2", "1")
    answer("What should they do?", "write it")
    answer("such as pytest -q", "")
    screen.shows("has started", "one is done.")
    answer("two is done.", "/fanout")
    answer("A new fan-out", "1")
    answer("1 file, +2 −0", "2")
    answer("+    indented", "2 a")
    answer("Apply chat/two (#2)?", "2")
    screen.shows("Applied the work of chat/two")
    assert product.read("c.py") == b"if x:\n    indented\n"
