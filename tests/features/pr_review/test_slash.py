"""/pr, in a real terminal."""

import contextlib

import pytest

from support.exchange import Reply
from support.product import eventually
from support.reviewing import IN_CENTS, SHOP, finding, found, shop
from support.window import READY, Window


@pytest.fixture
def window(product):
    opened = []
    yield lambda: opened.append(Window(product, size=(120, 40))) or opened[-1].shows(READY)
    for each in opened:
        each.close()
    assert not (product.data / "logs" / "terminal.log").exists()


def test_asking_opts_in_and_off_ends_it_but_leaves_comments(product, reviewers, window, without_graph):
    shop(product)
    reviewers.finder = found(finding())
    screen = window()
    screen.send("/pr review --base main").shows("1 finding in 1 changed file", "cart.py:5 The total is now in cents")
    assert product.saved()["experimental"] == {"pr_review": True} and "json" not in screen.text
    screen.send("/pr findings").shows("v verifier").press("v").shows("That is confirmed")
    screen.send("/pr findings").shows("v verifier").press("q").shows(
        "1 finding in 1 changed file", without="v verifier"
    )

    reviewers.finder = Reply("Let me see.", hold=product.server.gate())
    screen.send("/pr review --base main --full")
    eventually(lambda: screen.read() or len(reviewers.requests("finder")) == 2)
    screen.send("/pr status").shows("topic against main: 0 of 1 part read, 1 finding verified.")
    screen.send("/pr findings").shows("This is an earlier review. topic against main: 0 of 1").press("q").shows(READY)
    screen.send("/pr off").shows("reviews and watches are off", "Not reviewed: prices.py")
    screen.send("/pr review 7").shows("/pr on switches it on")
    screen.send("/pr comments 7").shows("Done.")
    assert "Gather the feedback" in product.server.requests[-1].last
    assert "`mendcode pr findings` prints them" in product.server.requests[-1].text


def test_quitting_finishes_the_review(product, reviewers, window, without_graph):
    shop(product)
    reviewers.finder = Reply(found(finding()), hold=(gate := product.server.gate()))
    screen = window().send("/pr review --base main").shows("Reviewing topic")
    screen.send("/quit").shows("Finishing 1 turn")
    gate.set()
    screen.ended()
    assert product.json("pr", "findings")["status"] == "findings"


@pytest.mark.interop
def test_the_watch_outlives_the_terminal_and_publishes_once_allowed(product, github, reviewers, window, without_graph):
    github.start(SHOP)
    product.configure(prPollSeconds=0.05)
    reviewers.finder = found(finding())
    screen = window()
    screen.send("/pr watch-repo").shows("Nothing is published until")
    screen.send("/pr publish on").shows("Reviews of github.com/o/r publish")
    screen.send("/quit").ended()

    pull = github.open(IN_CENTS)
    eventually(lambda: pull.reviews)
    screen = window()
    screen.send("/pr off").shows("reviews and watches are off")
    eventually(lambda: not product.json("daemon", "status")["keepAlive"]["standing"])


def test_your_own_command_of_that_name_stays_and_the_plain_screen_tells_the_result(product, reviewers, without_graph):
    shop(product)
    (product.data / "commands").mkdir()
    (product.data / "commands" / "pr.md").write_text("Open a pull request my way.")
    with contextlib.closing(Window(product, "--plain")) as screen:
        screen.shows("Type a message").write("/pr\n")
        screen.shows("Turn completed")
        assert "my way" in product.server.requests[0].last
        screen.write("/experimental pr_review on\n")
        screen.until(lambda: "experimental" in product.saved())
        screen.write("/pr review --base main\n")
        screen.shows("No findings in 1 changed file")


def test_files_left_out_for_one_reason_share_a_line(product, reviewers, window, without_graph):
    shop(product).commit({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    reviewers.finder = "Looks good to me!"
    screen = window().send("/pr review --base main").shows("Not reviewed: a.py, b.py, prices.py, since")
    assert screen.text.count("answer was unusable") == 1


def test_what_a_review_spends_counts_under_the_project(product, reviewers, without_graph, client):
    shop(product)
    product.cli("pr", "review", "--base", "main")
    assert [each["project"] for each in client.call("usage.report")["projects"]] == [str(product.project)]
