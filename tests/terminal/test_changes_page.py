"""The Git page's Changes tab, in both screens."""

import pytest

from support.committing import PRIVATE_KEY
from support.exchange import Reply, call
from support.product import KEY
from support.repository import Repository
from support.window import KEYS, READY

LONG = "".join(f"line{number} = {number}\n" for number in range(1, 31))
EDITED = LONG.replace("line2 = 2\n", "line2 = 'two'\n").replace("line25 = 25", "line25 = 'late'")


@pytest.fixture
def repository(product):
    made = Repository(product.project, product.home)
    made.commit({"src/a.py": LONG, "README.md": "Hello\n"})
    made.write({"src/a.py": EDITED, "README.md": "Hello \x1b]0;title\x07there\n"})
    return made


def test_a_review_reverts_a_hunk_and_sends_comments_that_outlive_the_page(product, server, window, repository):
    product.configure(permissions={"deny": ["read(vault)"]})
    repository.write({"vault": "hidden words\n", "token": f"{KEY}\n", "z": PRIVATE_KEY})
    only = window(size=(120, 30)).send("/diff").shows("5 files", r"Hello \x1b]0;title\x07there")
    only.press("o").shows("Suggested order").press("O").shows("Source", "1/5", "line2 = 'two'", without="Suggested")
    only.press("v").shows("v unified")
    assert any("line2 = 2" in each and "line2 = 'two'" in each for each in only.lines)
    only.press("c", "rq @READ").shows("esc later").press("escape").shows("v unified", without="rq @READ")
    only.press("c", "ME.md", "enter").shows("✎ rq @README.md")  # none of it is taken for a command
    repository("add", "src")
    only.press("n", "r").shows("Revert this hunk in src/a.py?", "staged copy is taken back").press("enter").shows(
        "v unified"
    )
    assert product.read("src/a.py").decode() == EDITED
    repository("reset", "-q")
    only.press("r", "2").shows("Reverted the hunk", without="'late'")
    assert product.read("src/a.py").decode() == LONG.replace("line2 = 2\n", "line2 = 'two'\n")
    only.click("vault").shows("hidden words").press("c", "Not this", "enter").shows("✎ Not this")
    only.press("right").shows("BEGIN RSA").press("down", "c", "Why", "enter").shows("✎ Why")
    only.press("left").shows("hidden words").press("left", "c", "Nor this", "enter").shows("✎ Nor this").press(
        "ctrl+c"
    ).shows(READY)
    assert product.json("session", "list") == []

    product.write("src/a.py", b"first = 0\n" + product.read("src/a.py"))
    only.send("/changes").shows("S send 4 comments").press("right").shows("✎ rq @README.md")
    only.press("S").shows("as one message").press("enter").shows("◆ Done")
    [request] = server.requests
    assert r"src/a.py:3\n> line2 = 'two'\nrq @README.md" in request.last and r"vault:1\nNot this" in request.last
    assert KEY not in request.text and "there" not in request.last and b"\x1b]0;title" not in only.output
    assert r"z:2\nWhy" in request.last
    only.send("/git").shows("5 files", without="S send")
    only.press("right").shows("first = 0").press("V").shows("line12 = 12", without="Working tree")


@pytest.mark.interop
def test_it_follows_the_agent_and_keeps_an_approval_for_later(product, server, window):
    gate = server.gate()
    write = call("write", path="big.py", content="".join(f"n{each} = 0\n" for each in range(20_000)))
    server.script(Reply("Writing", calls=write.calls, hold=gate), call("shell", command="touch made"))
    only = window().send("go")
    only.shows("Writing").send("/diff").shows("This session has changed no file")
    gate.set()
    only.shows("+20,000", "n0 = 0", "needs your answer").press("G").shows("20000 + n19999 = 0")
    only.press("g").shows("n0 = 0").mouse(65, 40, 10).shows("n19 = 0", without="n0 = 0")
    only.resize(20, 6)
    only.press("?").shows("◆ Keys", without="big.py").write(f"qq{KEYS['enter']}1")
    only.resize(80, 24)
    only.shows("Run this command?")
    assert not (product.project / "made").exists()
    only.answer("down").answer("enter").shows("✓ shell touch made")


def test_the_plain_screen_reads_comments_and_reverts(product, server, window, repository):
    only = window("--plain", size=(120, 120), wait="Type a message")
    for line, then in [
        ("/changes sesion", "Did you mean session?"),
        ("/diff", "2. src/a.py, modified, +2 −2"),
        ("2", "added 2: line2 = 'two'"),
        ("2", "Which line?"),
        ("removed 2", "Comment on src/a.py:2"),
    ]:
        only.write(f"{line}\n")
        only.shows(then)
    only.write("Keep this\n")
    only.until(lambda: only.text.count("Hunk 1 of 2") == 2)
    for line, then in [
        ("1", "Hunk 2 of 2"),
        ("3", "1. Leave it"),
        ("2", "send: send 1 comment"),
        ("send", "Any number"),
    ]:
        only.write(f"{line}\n")
        only.shows(then)
    only.write("1\n")
    only.shows("Turn completed")
    assert b"late" not in product.read("src/a.py") and r"old number)\n> line2 = 2\nKeep this" in server.requests[0].last

    gate = server.gate()
    server.script(Reply("Soon", calls=call("shell", command="touch made").calls, hold=gate))
    only.write("go\n")
    only.until(lambda: len(server.requests) == 2)
    seen = len(only.output)
    only.write("/diff\n")
    only.until(lambda: b"Type a number" in only.output[seen:])
    gate.set()
    only.shows("The agent needs your answer").write("1\n")  # a file's number, which must not approve
    only.shows("Hunk 1 of 1").write("4\n")
    only.until(lambda: only.output[seen:].count(b"Working tree") == 2)
    assert b"Approval needed" not in only.output and not (product.project / "made").exists()
    only.write("\n")
    only.shows("Type a number from 1 to").write("1\n")
    only.until((product.project / "made").exists)
