import pytest

from support.exchange import call
from support.window import READY, Window


@pytest.fixture
def window(product):
    opened = []
    yield lambda *arguments: opened.append(Window(product, "-d", *arguments)) or opened[-1]
    for each in opened:
        each.close()
    assert not (product.data / "logs" / "terminal.log").exists()


def test_undo_redo_tree_and_retry(product, server, window):
    product.write("f", "zero\n")
    server.script(call("shell", command="echo one > f"), "First", call("shell", command="echo two > f"), "Second")
    only = window().shows(READY).send("make one").shows("First", READY).send("make two").shows("Second", READY)
    only.send("/undo").shows("Undo “make two”", "restore  f", "Files only", "Conversation only").press("4")
    only.shows("c copy", "two").press("escape").shows("Files only").press("1")
    only.shows("Undid “make two”: 1 file", "❯ make two", without="Second")
    assert product.read("f") == b"one\n"
    only.press("ctrl+u").send("/redo").shows("Second", "Redid")

    server.script(call("shell", command="cat f > seen"), "Third")
    only.send("/retry").shows("The last attempt changed files", "Can be put back: f").press("1").shows("Third", READY)
    assert product.read("seen") == b"one\n"

    product.write("f", "mine\n")
    only.send("/tree").shows("Branches").click("│ make one").shows("Rewind to here").press("2")
    only.shows("and 1 later turn", "conflict  f", "Override").press("4").shows("Undid", without="First")
    assert product.read("f") == b"zero\n" and not (product.project / "seen").exists()


def test_the_plain_mode_lists_the_files(product, server, window):
    server.script(call("shell", command="echo one > f"), "First")
    only = window("--plain").shows("Type a message")
    only.press("make one\n").shows("Turn completed").press("/undo\n").shows("delete       f", "2. Files only")
    only.press("1\n").shows("Undid “make one”", "Draft: make one")
    assert not (product.project / "f").exists()
