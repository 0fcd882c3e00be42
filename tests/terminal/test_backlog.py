"""/backlog, `mendcode backlog` and the model's tool."""

import pytest

from support.exchange import call
from support.product import KEY
from support.repository import Repository


@pytest.fixture
def backlog(product, request):
    product.configure(tier="full")
    client = request.getfixturevalue("client")

    def ask(action, *, cwd=product.project, is_refused=False, **params):
        params |= {"cwd": str(cwd), "environment": product.environment}
        return (
            str(client.refusal(f"backlog.{action}", **params))
            if is_refused
            else client.call(f"backlog.{action}", **params)
        )

    return ask


def texts(listing):
    return {item["number"]: item["text"] for item in listing["items"]}


def test_numbers_last_worktrees_share_and_the_model_only_reads(product, server, client, backlog):
    repository = Repository(product.project, product.home)
    repository.commit({"a.txt": "a"})
    repository("worktree", "add", "-q", worktree := product.root / "side")
    assert product.cli("backlog", "add", "Fix", "the\n\x1b[31mlogin").stdout == "Added #1 Fix the login\n"
    assert not backlog("add", text="Fix the login", cwd=worktree)["changed"]
    backlog("add", text=f"Rotate {KEY}, as the password is swordfish9", cwd=worktree)
    backlog("add", text="Third")
    assert not backlog("list", cwd=product.home)["items"]

    backlog("remove", numbers=[3])
    assert backlog("add", text="Ask about violet-otter-42")["items"][0]["number"] == 4
    assert "#3 was removed" in backlog("done", numbers=[1, 3], is_refused=True)
    assert "edited elsewhere" in backlog("edit", number=1, text="Mine", was="Older", is_refused=True)
    assert "at most 500" in backlog("add", text="word " * 101, is_refused=True)
    assert "needs some text" in backlog("edit", number=1, text=" \x07", is_refused=True)
    assert "'one' is not an item's number" in product.cli("backlog", "done", "one", status=2).stderr
    assert product.json("backlog", "done", "#1")["changed"]
    assert KEY not in product.stored() and "swordfish" not in product.stored()

    product.configure(keyStore="file")
    client.call("env.set", **product.place, values={"CODE_WORD": "violet-otter-42"})
    server.script(call("backlog"), call("backlog", include_done=True), call("backlog", add="More"))
    product.prompt(client, options={"permissionMode": "plan"})
    client.until("turn.finished")
    pending, everything, refused = server.requests[-1].results
    assert "[ ] #4 Ask about ‹" in pending and "#1" not in pending and "[x] #1 Fix the login" in everything
    assert "add" in refused and "backlog" not in server.requests[0].tools

    assert texts(backlog("clear")) == {1: "Fix the login"}
    for number in range(198):
        backlog("add", text=f"Item {number}")
    assert "full at 200" in backlog("add", text="One more", is_refused=True)
    product.kill_daemon()
    assert [*texts(product.json("backlog", cwd=worktree))] == [2, *range(4, 203)]
    assert "mendcode tier backlog on" in product.cli("backlog", "--tier", "balanced", status=1).stderr


def test_the_list_changes_items_and_puts_one_in_the_prompt(server, backlog, window):
    only = window().send("/backlog add !touch [b]it").shows("Added #1 !touch [b]it")
    only.send("/backlog Write docs").shows("❯ Add “Write docs”").press("enter").shows("2 open", "❯ #1").press("down")
    only.shows("❯ #2").press("ctrl+e").shows("Edit #2").send(" today").shows("❯ #2 Write docs today")
    backlog("add", text="From another terminal")
    only.press("tab").shows("2 open, 1 done", "❯ #2").press("up").shows("❯ #3")
    backlog("remove", numbers=[3])
    only.press("ctrl+d").shows("Remove this item?").press("2").shows("#3 was removed", "❯ #1").press("enter")
    only.shows("!touch [b]it", without="1 open")
    assert not server.requests and texts(backlog("list")) == {1: "!touch [b]it", 2: "Write docs today"}
    only.press("enter").shows("◆ Done")
    assert "!touch [b]it" in server.requests[0].last


def test_in_the_plain_mode_a_row_is_not_an_items_number(backlog, window):
    for text in ("Gone", "Kept"):
        backlog("add", text=text)
    only = window("--plain", size=(160, 80), wait="Type a message")
    steps = {"/backlog remove 1": "Removed #1", "/backlog edit 2": "Now: Kept", "Reworded": "Edited #2"}
    steps |= {"/backlog": "1. #2 Reworded", "1 tab": "0 open, 1 done", "1": "Draft: Reworded"}
    for line, shown in steps.items():
        only.write(f"{line}\n")
        only.shows(shown)
