"""Pins, settling, links, titles and summaries: by method, command line, tool and terminal."""

import pytest

from support.exchange import Reply, call, error
from support.product import KEY, eventually

PULL = "https://github.com/acme/shop/pull/12"


@pytest.fixture
def said(product, client):
    def say(text, **params):
        session = product.prompt(client, text, **params)
        client.until("turn.finished")
        return session

    return say


def current(client):
    return [each["title"] for each in client.call("session.list", only="current")]


def test_marks_and_what_refuses_them(product, server, client, said):
    def refused(method, session, **params):
        return str(client.refusal(f"meta.{method}", session=session, **params))

    ants, bees = said("ants"), said("bees")
    assert product.json("session", "pin", ants[:6])["pinned"]
    said("more", session=bees)
    assert current(client) == ["ants", "bees"] and not client.call("meta.pin", session=ants, pinned=True)["changed"]
    assert product.cli("session", "settle", ants).stdout == "Settled “ants”.\n" and current(client) == ["bees"]
    assert client.call("meta.settle", session=ants, settled=False)["pinned"] and current(client) == ["ants", "bees"]

    gitlab = "https://git.example/a/b/-/merge_requests/7"
    for written, kept in {"#3": "#3", gitlab[8:]: gitlab, f"https://me:hunter22@{PULL[8:]}/files?w=1": PULL}.items():
        assert client.call("meta.link", session=ants, pullRequest=written)["pullRequest"] == kept
    for written in ("", "0", "javascript:alert(1)//a/pull/1", f"{PULL}\x1b[2J", "https://github.com/acme/shop"):
        assert "Give its number" in refused("link", ants, pullRequest=written)
    assert "holds a secret" in refused("link", ants, pullRequest=f"https://git.example/{KEY}/pull/1")
    assert client.call("session.get", session=ants)["pullRequest"] == PULL and "hunter22" not in product.stored()

    child = client.call("session.create", cwd=str(product.project), childOf=bees)["id"]
    assert f"settle that: {bees}" in refused("settle", child, settled=True)
    assert "no messages" in refused("summary", child)
    server.script(Reply("Slow", hold=(gate := server.gate())))
    product.prompt(client, "again", session=bees)
    assert "A turn is running" in refused("settle", bees, settled=True)
    gate.set()
    client.until("turn.finished")
    server.script(call("shell", command="sleep 600", background=True))
    said("serve", session=bees, flags={"permissionMode": "full"})
    assert "sleep 600" in refused("settle", bees, settled=True)

    (gone := product.root / "gone").mkdir()
    homeless = client.call("session.create", cwd=str(gone), title="homeless")["id"]
    gone.rmdir()
    assert client.call("meta.settle", session=homeless, settled=True)["settled"]


def test_the_agent_keeps_house_and_a_model_retells(product, server, client, said):
    product.configure(autoTitle=False)
    chores = [("rename", "Mine\nnow"), ("link", PULL), ("pin", "another"), ("settle", ""), ("status", "")]
    server.script(*(call("this_session", action=action, value=value) for action, value in chores), "All tidy.")
    session = said("Tidy up; the password is swordfish9", options={"permissionMode": "plan"})
    *_, refused, _, status = server.requests[-1].results
    assert "only on this session" in refused and "this_session" not in server.requests[0].tools
    assert status == f"Session {session}: Mine now\nPinned: no\nSettled: yes\nLinked: {PULL}" and not current(client)
    said("Now the zebras", session=session)
    assert current(client) == ["Mine now"]

    server.title = '<think>Hm</think>Title: "Count zebras"'
    assert client.call("meta.retitle", session=session)["title"] == "Count zebras"
    assert "User: Now the zebras" in server.title_requests[0].last and "swordfish" not in server.title_requests[0].last
    server.title = Reply("Late", hold=(gate := server.gate()))
    late = client.send("meta.retitle", session=session)
    eventually(lambda: len(server.title_requests) == 2)
    product.cli("session", "rename", session, "My", "own")
    gate.set()
    answer = next(each for each in iter(client.read, None) if each.get("id") == late)
    assert "renamed meanwhile" in answer["result"]["text"] and current(client) == ["My own"]

    server.script(error(400, "No such model"), "- Zebras were counted.")
    quoted = client.call("meta.summary", session=session)
    assert "No such model" in quoted["problem"] and "> Now the zebras" in quoted["text"]
    text, asked = product.cli("session", "summary", session).stdout, len(server.requests)
    assert text == f"# My own\n\nPull request: {PULL}\n\n- Zebras were counted.\n"
    assert client.call("meta.summary", session=session)["text"] == text.strip() and len(server.requests) == asked
    said("And the yaks", session=session)
    assert "were counted" not in server.requests[-1].text
    client.call("cap.set", session=session, capTokens=1)
    assert "spending cap" in client.call("meta.summary", session=session)["problem"]


def test_the_terminal_settles_and_the_list_hides(product, client, said, window):
    ants, bees = said("about ants"), said("about bees")
    client.call("session.create", cwd=str(product.project), title="wasp hunt", childOf=ants)
    only = window("--session", bees, wait="about bees")
    only.send("/settle").shows("Settled “about bees”").send("/settle undo").shows("Brought back", "❯ about bees")
    only.send("/sessions").shows("Sessions here", "about ants", without="wasp")
    only.press("down", "\x14").shows("★ about ants").press("down", "ctrl+s").shows("“settled” for 1 more")
    assert current(client) == ["about ants"]
    only.press("wasp").shows("wasp hunt", "child ·").press("escape").shows(without="Sessions here")
    only.send("/settle list").shows("settled ·", without="★ about ants").press("ctrl+s")
    only.until(lambda: current(client) == ["about ants", "about bees"])
