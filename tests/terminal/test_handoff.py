"""/handoff and `mendcode session handoff`."""

from support.exchange import Reply, call, error
from support.product import KEY


def test_the_new_session_gets_a_bounded_digest_and_the_stored_choices(product, server, client):
    def say(text, **params):
        session = product.prompt(client, text, **params)
        client.until("turn.finished")
        return session

    product.configure(autoTitle=False)
    todos = [{"text": "Drop the old table", "status": "pending"}, {"text": "Read the schema", "status": "done"}]
    server.script(call("write", path="schema.sql", content="x"), call("todo", items=todos))
    chosen = {"model": "messages/m", "effort": "low", "permissionMode": "edits", "capUsd": 5}
    old = say(f"Move the shop to Postgres with {KEY}. The password is swordfish9", options=chosen)
    say("Migrations must be reversible. " + "Really. " * 60, session=old)
    for number in range(7):
        say(f"Aside {number}. " + "Chatter. " * 600, session=old)
    before = client.call("session.get", session=old)

    server.script("- Use Alembic.")
    made = client.call("handoff.start", session=old, goal="Write the migration", flags={"permissionMode": "full"})
    digest, asked = made["digest"], server.requests[-1]
    assert "Write the migration" in asked.last and len(asked.raw) < 40_000 and len(digest) < 5000
    for kept in ("> Move the shop", "be reversible", "Aside 6", "left out)", "Use Alembic", "schema.sql", "Drop the"):
        assert kept in digest
    for dropped in (KEY, "swordfish9", "Aside 0", "Read the schema"):
        assert dropped not in digest
    assert (
        KEY not in asked.text and "swordfish9" not in asked.text and client.call("session.get", session=old) == before
    )
    new = client.call("session.get", session=made["id"])
    assert {name: new[name] for name in chosen} == chosen and "childOf" not in new and not new["parent"]

    # A child hands off with its parent's choices, and a model that fails leaves the rest of the digest.
    child = client.call("session.create", cwd=str(product.project), childOf=old, options={"model": "chat/small"})["id"]
    assert "nothing to hand off" in str(client.refusal("handoff.start", session=child, goal="Fix it"))
    server.script("Found a race.", Reply("Cut of", is_cut=True))
    say("Review", session=child)
    fix = product.json("session", "handoff", child, "Fix", "it", "--effort", "high")
    assert "cut off" in fix["problem"] and "> Found a race." in fix["digest"] and fix["goal"] == "Fix it"
    options = client.call("session.get", session=fix["id"])
    assert [options[name] for name in chosen] == ["messages/m", "high", "edits", 5]
    assert "goal is empty" in str(client.refusal("handoff.start", session=old, goal=" \x07"))

    client.call("session.delete", session=old)
    say("Write it", session=made["id"])
    assert digest in server.requests[-1].history[0]["content"][0]["text"]
    assert "Chatter. " * 100 not in server.requests[-1].text
    server.script(error(400, "Down"))
    assert "Use Alembic" in client.call("handoff.start", session=made["id"], goal="Test it")["digest"]


def test_the_goal_waits_as_a_draft_though_the_model_fails(product, server, client, window):
    old = product.prompt(client, "about ants")
    client.until("turn.finished")
    server.script(error(400, "Out of order"), "Counted.")
    only = window("--plain", "--session", old, size=(200, 60), wait="about ants")
    only.write("/handoff !count the legs\n")
    only.shows(f"Handed off from “about ants” ({old})", "Out of order", "Draft:  !count the legs")
    assert len(server.requests) == 2
    only.write("/handoff\n")
    only.shows(f"Digest of session {old}", "What the user asked").until(lambda: only.text.count("Draft:") == 2)
    only.write("/sessions legs\n")
    only.shows("1. !count the legs").write("1\n")
    only.until(lambda: only.text.count("Draft:") == 3)
    only.write("\n")
    only.shows("Agent: Counted.")
    sent = server.requests[-1].history[-1]["content"]
    assert "> about ants" in sent and sent.endswith("!count the legs")
