"""One version's daemon makes way for another's, between turns."""

import contextlib
import json
import shutil
import sys
import time
import venv
from pathlib import Path

import pytest

import mendcode
from support.exchange import Reply, call
from support.product import eventually, is_alive
from support.window import READY, Window

NEW = f"{mendcode.__version__}.post1"


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    """The command of a later version, in an environment of its own."""
    venv.create(folder := tmp_path_factory.mktemp("newer"), symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    shutil.copytree(Path(mendcode.__file__).parent, packages / "mendcode")
    (packages / "libraries.pth").write_text("\n".join(path for path in sys.path if path.endswith("site-packages")))
    hold = f"import os, time\nwhile os.path.exists({str(folder / 'hold')!r}):\n    time.sleep(0.01)\n"
    (packages / "mendcode/__init__.py").write_text(f"{hold}__version__ = {NEW!r}\n")
    return [str(folder / "bin/python"), "-P", "-m", "mendcode"]


@contextlib.contextmanager
def slow_to_start(program):
    (hold := Path(program[0]).parents[1] / "hold").touch()
    try:
        yield
    finally:
        hold.unlink()


def hand_over(product, program):
    own, product.program = product.program, program
    state = product.json("daemon", "handover")["state"]
    product.program = own
    return state


def successor(product, old):
    eventually(lambda: product.daemon_pid() not in (None, old))
    return product.json("daemon", "status")


@pytest.mark.interop
def test_the_turn_its_queue_and_its_job_end_first(product, server, newer):
    assert hand_over(product, newer) == "none"
    job = call("shell", command="while [ ! -e go ]; do sleep 0.02; done", background=True)
    server.script(Reply("", job.calls, hold=(gate := server.gate())), "First.", "Second.", "Woken.")
    old, client = product.daemon()["pid"], product.connect()
    session = product.prompt(client, flags={"permissionMode": "full"})
    client.call("session.prompt", session=session, text="and then")
    assert hand_over(product, newer) == "waiting"
    assert "Another version takes over" in product.cli("daemon", "status").stdout
    gate.set()
    assert [client.until("turn.finished")["status"] for _ in range(2)] == ["completed"] * 2
    assert client.call("daemon.status")["pid"] == old
    product.write("go", "")
    new = successor(product, old)
    assert (new["version"], new["lifetime"]) == (NEW, "resident")
    product.program = newer
    ends = [event["status"] for event in product.events(session) if event["type"] == "turn.finished"]
    assert ends == ["completed"] * 3 and product.json("daemon", "handover") == {"state": "current"}


def test_going_back_calls_it_off(product, server, newer):
    server.script(Reply("Done.", hold=(gate := server.gate())))
    old, client = product.daemon()["pid"], product.connect()
    product.prompt(client)
    assert [hand_over(product, newer), hand_over(product, product.program)] == ["waiting", "current"]
    gate.set()
    client.until("turn.finished")
    assert product.run()["status"] == "completed" and product.daemon_pid() == old


def test_a_terminal_that_hosts_it_goes_on_with_the_new_one(product, server, newer):
    server.script(Reply("Before.", hold=(gate := server.gate())), "After.")
    window = Window(product).shows(READY).send("go").shows("Before.")
    assert hand_over(product, newer) == "waiting"
    gate.set()
    window.shows("◆ Done", f"runs mendcode {NEW} now").send("again").shows("Before.", "After.")
    new = successor(product, window.process.pid)
    assert new["version"] == NEW and product.daemon_pid() == new["pid"]
    window.close()
    eventually(lambda: not is_alive(new["pid"]))


@pytest.mark.interop
def test_a_terminal_waits_for_a_slow_successor_rather_than_start_its_own_version(product, server, newer):
    server.script(Reply("Before.", hold=(gate := server.gate())), "After.")
    window = Window(product).shows(READY).send("go").shows("Before.")
    assert hand_over(product, newer) == "waiting"
    with slow_to_start(newer):
        gate.set()
        window.until(lambda: not product.daemon_pid())
        window.send("again")
        time.sleep(2)  # enough for a daemon of the terminal's version to come first
    window.shows("Before.", "After.")
    assert product.json("daemon", "status")["version"] == NEW
    window.close()


@pytest.mark.interop
def test_an_undo_is_not_cut_in_two(product, server, client, newer):
    for number in range(1000):
        product.write(f"folder/{number}", str(number))
    server.script(call("shell", command="rm -r folder"))
    session, old = product.prompt(client, flags={"permissionMode": "full"}), product.daemon_pid()
    client.until("turn.finished")
    calls = {
        "undo.apply": {"session": session, "environment": product.environment},
        "daemon.handover": {"build": NEW, "python": newer[0]},
    }
    lines = (json.dumps({"id": name, "method": name, "params": params}) + "\n" for name, params in calls.items())
    client.socket.sendall("".join(lines).encode())
    while (reply := client.read()).get("id") != "undo.apply":
        pass
    assert "result" in reply and successor(product, old)["version"] == NEW
    product.program = newer
    assert "session.rewound" in [event["type"] for event in product.events(session)]
    assert len(list((product.project / "folder").iterdir())) == 1000
