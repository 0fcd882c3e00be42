from support.exchange import Reply, call
from support.product import PROBE, eventually

WAIT = "touch started; while [ ! -e ../go ]; do sleep 0.01; done"


def test_files_and_conversation_go_back_together_or_apart(agent):
    server = agent.server
    assert agent.refusal().kind == "not_found"
    for word in ("one", "two", "three"):
        agent.turn(call("write", path=word, content=f"{word}\n"), text=f"make {word}")
    [file] = agent.preview()["files"]
    assert "-three" in file["diff"] and (agent.folder / "three").exists()
    assert agent.undo()["message"] == "make three" and agent.undo()["turn"] == 2
    assert agent.texts("user.message") == ["make one"] and list(agent.state()) == [b"one"]
    assert agent.redo()["message"] == "make two" and agent.texts("user.message") == ["make one", "make two"]
    agent.turn(text="question")
    assert "make three" not in server.requests[-1].text and "note from" not in server.requests[-1].last
    assert "nothing to redo" in str(agent.refusal(redo=True)) and "no turn 9" in str(agent.refusal(turn=9))

    assert agent.undo(scope="files")["message"] == "make two" and list(agent.state()) == [b"one"]
    agent.turn(text="again")
    assert "took back the changes that you made to these files: two" in server.requests[-1].last
    assert server.requests[-1].extends(server.requests[-2])

    fork = agent.client.call("session.fork", session=agent.id)["id"]
    agent.undo(scope="conversation", turn=1)
    agent.turn(text="afresh")
    assert "make one" not in server.requests[-1].text and "changed these files: one" in server.requests[-1].last
    assert agent.client.call("undo.apply", session=fork, turn=1)["files"] == [{"path": "one", "action": "delete"}]
    agent.client.call("session.delete", session=agent.id)
    assert agent.client.call("undo.apply", session=fork, redo=True)["files"] and agent.read("one") == "one\n"


def test_what_others_changed_is_left_alone_and_what_is_uncertain_is_a_conflict(agent):
    def release():
        (agent.product.root / "go").touch()

    def started(session, command):
        agent.sh("rm -f started ../go")
        session.start(f"{command}; {WAIT}")
        eventually((agent.folder / "started").exists)

    agent.sh("echo 0 > a; echo 0 > b; echo 0 > c")
    agent.turn("echo 1 > a; echo 1 > b", lambda: agent.sh("echo editor > c; echo editor > d") or "true")
    agent.sh("echo mine > b")
    assert agent.left(agent.undo()) == {"b": "changed since"}
    assert [agent.read(name) for name in "abcd"] == ["0\n", "mine\n", "editor\n", "editor\n"]
    assert not agent.redo()["conflicts"] and not agent.undo(force=True)["conflicts"] and agent.read("b") == "0\n"
    agent.sh("echo later > a")
    assert list(agent.left(agent.redo())) == ["a"] and (agent.read("a"), agent.read("b")) == ("later\n", "mine\n")

    other = agent.elsewhere()
    started(agent, "true")
    assert "A turn is running" in str(agent.refusal())
    other.turn("echo 1 > theirs", call("write", path="written", content="1"))
    release()
    agent.client.until("turn.finished")
    assert "another session" in agent.left(agent.undo())["theirs"] and agent.read("written") == "1"
    assert [file["path"] for file in other.undo()["files"]] == ["written"] and agent.read("theirs") == "1\n"

    inner = agent.elsewhere("project/inner")
    started(agent, "true")
    inner.turn("echo 1 > f")
    release()
    agent.client.until("turn.finished")
    assert "another session" in agent.left(agent.undo())["inner/f"] == agent.left(inner.undo())["f"]

    started(agent, "true")
    agent.client.call("shell.run", session=agent.id, command="echo 1 > yours")
    agent.client.until("tool.finished")
    eventually(lambda: not agent.client.call("background.list", session=agent.id))
    release()
    agent.client.until("turn.finished")
    assert "command of yours" in agent.left(agent.undo())["yours"]

    agent.sh("rm -f ../go")
    job = call("shell", command=f"{WAIT}; echo 1 > by-job; sleep 600", background=True)
    agent.turn(job, call("write", path="sure", content="1"))
    release()
    eventually((agent.folder / "by-job").exists)
    done = agent.undo()
    assert "background job" in agent.left(done)["by-job"] and "still running" in done["notes"][0]
    assert {"path": "sure", "action": "delete"} in done["files"]
    agent.client.call("background.stop", session=agent.id)

    started(agent, "echo 1 > cut")
    agent.client.call("session.interrupt", session=agent.id)
    assert agent.client.until("turn.finished")["status"] == "interrupted"
    assert {"path": "cut", "action": "delete"} in agent.undo()["files"]


def test_a_kill_in_a_turn_or_in_an_undo_loses_nothing(agent):
    product = agent.product

    def kill_and_restart():
        product.kill_daemon()
        product.daemon()
        agent.client = product.connect()

    agent.sh("seq 300 | while read n; do echo old $n > $n; done")
    before = agent.state()
    agent.start("seq 300 | while read n; do echo new $n > $n; done", f"echo 1 > unsure; {WAIT}")
    eventually((agent.folder / "started").exists)
    kill_and_restart()
    after = agent.state()
    assert set(conflicts := agent.left(agent.preview())) == {"unsure", "started"} and "killed" in conflicts["unsure"]
    agent.client.send("undo.apply", session=agent.id, force=True)
    while agent.read("1") != "old 1\n":
        pass
    kill_and_restart()
    if agent.texts("user.message"):  # unless the undo was quicker than the kill
        assert not agent.undo()["conflicts"]
    assert agent.state() == before and not agent.texts("user.message")
    assert not agent.redo()["conflicts"] and agent.state() == after


def test_one_shot_commands_and_an_engine_that_announces_nothing(product, server):
    product.write("f", "old")
    product.program = PROBE
    session = product.run("$ echo new > f; echo 1 > g", "--engine", "parrot")["session"]
    assert "restore      f" in product.cli("session", "undo", session, "--dry-run").stdout
    product.write("g", "mine")
    assert "conflict     g (kept; changed since)" in product.cli("session", "undo", session[:6]).stdout
    assert (product.read("f"), product.read("g")) == (b"old", b"mine")
    assert "nothing to undo" in product.cli("session", "undo", session, status=1).stderr
    assert product.json("session", "redo", session)["files"] == [{"path": "f", "action": "restore"}]


def test_it_is_never_imported_when_off_and_its_snapshot_overlaps_the_first_request(product, server):
    product.configure(undo={"enabled": False})
    product.tools(call("shell", command="touch f"), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "features.shell" in product.last_run["stderr"] and "features.undo" not in product.last_run["stderr"]
    assert not (product.data / "undo").exists()

    product.configure(undo={})
    server.script(Reply(calls=[("shell", {"command": "rm f"})], hold=(gate := server.gate())))
    running = product.start("run", "go", "-d", "--safe-mode", "--session", product.last_run["session"])
    eventually((product.data / "undo").exists)  # while the model is still answering
    gate.set()
    running.communicate()
    done = product.json("session", "undo", product.last_run["session"], "--files", "--turn", "1")
    assert done["files"] == [{"path": "f", "action": "recreate"}]
