import os
import pty

from support.exchange import Reply, call
from support.product import eventually


def ids(found):
    return [session["id"] for session in found]


def test_list_show_and_export(product, server):
    product.write("notes.md", "```\nfenced\n```\n")
    server.script(call("read", path="notes.md"), "It is *fenced*.")
    first, second = (
        product.run("# first <b>\nsecond line")["session"],
        product.run("other", "--cwd", product.home)["session"],
    )
    listed = product.json("session", "list")
    assert ids(listed) == [second, first] and ids(product.json("session", "list", "--here")) == [first]
    assert (listed[1]["title"], listed[1]["cwd"], listed[1]["model"]) == ("# first <b>", str(product.project), "chat/m")
    assert ids(product.json("session", "list", "--limit", "1")) == [second]

    shown = product.cli("session", "show", first[:6].upper()).stdout
    assert "> second line" in shown and "→ read notes.md" in shown and "It is *fenced*." in shown
    product.cli("session", "export", first, "--output", "out.md")
    exported = product.read("out.md").decode()
    assert exported.startswith("# \\# first \\<b\\>\n") and "````text\nread notes.md\n\n1\t```\n" in exported
    assert product.cli("session", "export", first, "--output", "/dev/stdout").stdout == exported
    assert "There is no session" in product.cli("session", "show", "absent", status=1).stderr

    product.cli("session", "send", first, "again")
    assert ids(product.json("session", "list")) == [first, second]


def test_a_fork_shares_history_goes_its_own_way_and_outlives_its_parent(product, server):
    server.script(call("read", path="."))
    parent = product.run("shared start")["session"]
    fork = product.json("session", "fork", parent)
    assert fork["parent"] == parent
    product.cli("session", "send", parent, "parent only")
    product.cli("session", "send", fork["id"], "fork only")
    assert "shared start" in server.requests[-1].text and "parent only" not in server.requests[-1].text
    assert server.requests[-1].extends(server.requests[1])

    before = product.events(fork["id"])
    product.cli("session", "delete", parent)
    assert product.events(fork["id"]) == before
    assert ids(product.json("session", "search", "shared")) == [fork["id"]]
    assert product.json("session", "search", "parent") == []
    assert b"parent only" not in (product.data / "mendcode.db").read_bytes()


def test_a_fork_in_the_middle_of_a_turn_is_closed_and_keeps_the_model_of_that_time(product, server):
    server.script(call("read", path="."))
    parent = product.run()["session"]
    product.run("later", "--continue", "--model", "messages/m")
    at = next(event["seq"] for event in product.events(parent) if event["type"] == "assistant.message")
    fork = product.json("session", "fork", parent, "--at", at)
    assert (fork["model"], product.events(fork["id"])[-1]["status"]) == ("chat/m", "interrupted")
    product.cli("session", "send", fork["id"], "go on")
    assert "Interrupted" in server.requests[-1].results[0]
    assert product.json("session", "fork", parent, "--model", "gemini/m")["model"] == "gemini/m"
    assert "between 0 and" in product.cli("session", "fork", parent, "--at", "999", status=2).stderr


def test_search_takes_any_text_as_plain_words(product, server):
    server.script(call("shell", command="echo ZeroDivisionError"), "Un Café très chaud, 数据库连接失败")
    session = product.run("fix parse_config in c++", "-d")["session"]
    product.run("unrelated")
    product.daemon()
    for query in ("parse_config", "c++", "CAFE tres", "zerodiv", "连接", '"fix" (in) *'):
        assert ids(product.json("session", "search", query)) == [session], query
    for query in ('"', "fix OR unrelated", "text:fix", "NEAR(", "接连"):
        assert product.json("session", "search", query) == [], query
    assert "Café" in product.json("session", "search", "cafe")[0]["snippet"]


def test_an_async_message_runs_on_in_a_daemon_that_then_leaves(product, server):
    session = product.run()["session"]
    server.script(Reply("Later.", hold=(gate := server.gate())))
    assert product.json("session", "send", session, "more", "--async")["session"] == session
    assert product.json("session", "list")[0]["state"] == "running"
    gate.set()
    eventually(lambda: not (product.data / "daemon.sock").exists())
    assert "Later." in product.cli("session", "show", session).stdout


def test_delete_asks_on_a_terminal_and_stops_a_running_turn(product, server):
    server.script(Reply("x", hold=server.gate()))
    running = product.start("run", "go")
    eventually(lambda: server.requests)
    [session] = ids(product.json("session", "list"))
    leader, follower = pty.openpty()
    for answer, status in ((b"\n", 1), (b"y\n", 0)):
        os.write(leader, answer)
        assert "[y/N]" in product.cli("session", "delete", session, stdin=follower, status=status).stderr
    os.close(leader), os.close(follower)
    assert running.wait() == 130 and product.json("session", "list") == []


def test_a_session_whose_directory_is_gone_says_so(product):
    (product.root / "gone").mkdir()
    session = product.run("go", "--cwd", product.root / "gone")["session"]
    (product.root / "gone").rmdir()
    assert "no longer exists" in product.cli("session", "send", session, "more", status=1).stderr
