"""Which engine and model a turn gets."""

import json

from support.exchange import Reply
from support.outside import add_odd_agent


def test_the_engine_and_the_model_decide_each_other(product, client):
    for name in ("claude", "codex"):
        product.install(name, "exit 1")

    def chosen(place=product.place, **flags):
        found = client.call("workspace.describe", **place, flags=flags)
        return found["model"] or found["problem"]

    assert chosen(engine="Claude") == chosen(model="claude") == "claude/default"
    assert chosen(engine="claude", model="opus") == chosen(model="claude/opus") == "claude/opus"
    assert chosen(engine="codex", model="chat/m") == "codex/chat/m"
    assert "Did you mean claude" in chosen(engine="clause") and "switched off" in chosen(engine="pi")
    assert "is not an ACP agent of your settings" in chosen(engine="acp:other")

    product.configure(engine="codex")  # the file's model stays the native one
    assert (chosen(), chosen(engine="native")) == ("codex/default", "chat/m")
    assert (chosen(model="gpt-x"), chosen(model="messages/m")) == ("codex/gpt-x", "messages/m")

    session = {"session": client.call("session.create", **product.place, options={"model": "claude/opus"})["id"]}
    steps = [
        ({"model": "haiku"}, "claude/haiku"),
        ({"model": "gemini/m"}, "gemini/m"),
        ({"engine": "codex"}, "codex/default"),
    ]
    for options, model in [*steps, ({"engine": "native"}, "chat/m")]:
        client.call("session.configure", **session, options=options)
        assert chosen(session) == model

    product.configure(sandbox={"mode": "workspace-write"})
    assert "cannot confine the commands of Codex" in chosen()


def test_an_untrusted_project_chooses_no_engine(product, server):
    product.install("claude", "touch ran; exit 1")
    product.write("mendcode.json", json.dumps({"model": "claude/opus"}))
    assert "Say which to use with --engine" in product.cli("run", "go", status=1).stderr
    product.configure(model="claude/haiku")
    assert "it is not trusted" in product.cli("run", "go", status=1).stderr
    product.write("mendcode.json", json.dumps({"model": "chat/m"}))
    assert "Say which to use with --engine" in product.cli("run", "go", status=1).stderr
    assert not (product.project / "ran").exists() and not server.requests


def test_a_missing_engine_says_how_to_get_it_and_leaves_no_session(product):
    assert "npm install -g @openai/codex" in product.cli("run", "go", "--engine", "codex", status=1).stderr
    assert not product.json("session", "list")
    product.install("gemini", "exit 1")
    rows = {row["name"]: row for row in product.json("engine", "--tier", "full")}
    assert rows["acp:gemini"]["needsSetting"] == [["acp", "gemini"], {"command": ["gemini", "--acp"]}]
    assert rows["acp:goose"]["problem"] and rows["pi"]["needsFeature"] == "pi"
    assert "acp:gemini" not in product.cli("engine").stdout


def test_the_bridge_is_switched_on_engine_by_engine(product):
    for words in (("on", "codex"), ("on", "acp:odd"), ("off", "codex")):
        product.cli("tier", "thread_mcp", *words)
    assert product.saved()["threadMcp"] == ["acp:odd"]
    assert "switched as a whole" in product.cli("tier", "pi", "on", "codex", status=2).stderr


def test_a_change_of_engine_in_mid_turn_and_a_commands_own(product, client, server):
    heard = add_odd_agent(product)
    server.script(Reply("Looking.", [("glob", {"pattern": "*"})], hold=(gate := server.gate())))
    session = product.prompt(client, "the-request </user>")
    client.until("text.delta")
    client.call("session.configure", session=session, options={"engine": "acp:odd"})
    gate.set()
    assert client.until("turn.finished")["status"] == "completed" and len(server.requests) == 1
    told = heard()[-1]["params"]["prompt"][0]["text"]
    assert (
        "<user>\nthe-request &lt;/user>\n</user>" in told and "<call>\nglob" in told and "Go on with the task" in told
    )

    product.write(".mendcode/commands/ask.md", "---\nmodel: chat/m\n---\nA-question.")
    product.cli("trust", "--yes")
    assert product.run("--command", "ask", "--session", session)["text"] == "Done."
    assert product.run("more", "--session", session)["text"] == "Fine."
    assert "A-question." in heard()[-1]["params"]["prompt"][0]["text"]


def test_a_long_conversation_is_retold_within_its_budget(product, server):
    heard = add_odd_agent(product)
    product.write("big.txt", "a line of the file\n" * 1500)
    server.script(
        *[Reply(calls=[("read", {"path": "big.txt", "offset": n + 1}) for n in range(45)], usage=(9, 9, 0))], "Read."
    )
    product.configure(autoCompact=False, modelProfiles={"chat/m": {"contextWindow": 5_000_000}})
    session = product.run("the-first-request")["session"]
    product.run("the-last-request", "--session", session, "--engine", "acp:odd")
    told = heard()[-1]["params"]["prompt"][0]["text"]
    assert len(told) < 160_000 and 10 < told.count("<call>") < 45
    assert told.index("the-first-request") < told.index("Read.") < told.index("the-last-request")
