"""Where the daemon runs, and what becomes of work when terminals come, go and are killed."""

import contextlib
import os
import re
import signal
import sqlite3

import pytest

from support.exchange import Reply, call
from support.product import eventually, is_alive
from support.window import READY


def endings(product):
    [session] = product.json("session", "list")
    return [event["status"] for event in product.events(session["id"]) if event["type"] == "turn.finished"]


def mid_turn(window, server, *arguments):
    gate = server.gate()
    server.script(Reply("Half an answer", hold=gate))
    return window(*arguments).send("first question").shows("Half an answer"), gate


@pytest.mark.parametrize("mode", ["auto", "solo"])
def test_one_terminal_hosts_the_daemon_and_leaves_nothing_behind(product, window, mode):
    only = window("--process", mode).send("hello").shows("Done.")
    assert product.json("daemon", "status")["pid"] == only.process.pid
    assert only.send("/quit").ended() == 0
    product.cli("daemon", "status", status=1)
    assert re.search(rb"mendcode --session [0-9a-f]{12}", only.output)


def test_the_flag_beats_the_variable_which_beats_the_setting(product, window):
    product.configure(processMode="solo")
    flagged = window("--process", "auto", env={"MENDCODE_PROCESS": "daemon"})
    assert eventually(product.daemon_pid) == flagged.process.pid
    flagged.press("ctrl+c", "ctrl+c").ended()
    apart = window(env={"MENDCODE_PROCESS": "daemon"}).send("hello").shows("Done.")
    daemon = product.daemon_pid()
    assert daemon != apart.process.pid
    assert apart.send("/quit").ended() == 0 and is_alive(daemon)


@pytest.mark.parametrize("mode", ["auto", "solo", "daemon"])
def test_a_second_terminal_joins_mid_stream_and_both_can_type(product, server, window, mode):
    first, gate = mid_turn(window, server, "--process", mode)
    second = window("--continue", "--process", mode, wait="Half an answer").shows("first question")
    gate.set()
    first.shows("◆ Done"), second.shows("◆ Done")
    server.script("Second reply", "Third reply")
    second.send("from the second")
    first.shows("from the second", "Second reply", READY).send("from the first")
    second.shows("from the first", "Third reply")
    assert second.text.count("Half an answer") == 1
    assert [request.text.count("from the second") for request in server.requests] == [0, 1, 1]
    # In auto the daemon moves out once it is shared and idle, so that neither window holds the other's work.
    eventually(lambda: (pid := product.daemon_pid()) and (pid == first.process.pid) == (mode == "solo"))


def test_of_two_starting_at_once_one_hosts_and_the_other_attaches(product, server, window):
    both = [window("--process", "solo", wait="") for _ in range(2)]
    for number, each in enumerate(both):
        each.shows(READY).send(f"question {number}").shows("Done.")
    status = product.json("daemon", "status")
    assert status["pid"] in [each.process.pid for each in both] and status["clients"] == 2
    assert {session["title"] for session in product.json("session", "list")} == {"question 0", "question 1"}


def test_a_leaving_host_finishes_the_others_turn_and_hands_over(product, server, window):
    host = window("--process", "solo")
    eventually(product.daemon_pid)
    guest, gate = mid_turn(window, server)
    host.send("/quit").shows("Finishing 1 turn")
    gate.set()
    assert host.ended() == 0
    guest.shows("◆ Done", READY).send("still there?").shows("Done.")
    successor = product.daemon_pid()
    assert successor != host.process.pid
    guest.send("/quit").ended()
    eventually(lambda: not is_alive(successor))
    assert endings(product) == ["completed", "completed"]


def test_ctrl_c_after_quitting_stops_the_turn(product, server, window):
    only, _ = mid_turn(window, server)
    assert only.send("/quit").shows("Finishing 1 turn").press("ctrl+c").ended() == 0
    assert endings(product) == ["interrupted"]


def test_neither_a_question_nor_a_job_holds_up_the_exit(product, server, window):
    server.script(call("shell", command="echo $$ > pid; sleep 600", background=True), call("question", question="Why?"))
    only = window("-d").send("go").shows("The agent asks")
    job = eventually(lambda: (product.project / "pid").exists() and product.read("pid"))
    assert only.press("ctrl+d", "ctrl+d").ended() == 0 and b"Stopped 1 background job" in only.output
    eventually(lambda: not is_alive(job))


@pytest.mark.parametrize("mode", ["auto", "solo", "daemon"])
def test_after_a_hangup_the_turn_goes_on_without_a_screen(product, server, window, mode):
    only, gate = mid_turn(window, server, "--process", mode)
    only.press("a draft that was never sent").shows("never sent").close()
    for _ in range(20):  # some terminals repeat it until their shell has gone
        only.process.send_signal(signal.SIGHUP)
    eventually(lambda: product.json("daemon", "status")["clients"] == 0)
    gate.set()
    assert only.process.wait(30) == 0
    eventually(lambda: endings(product) == ["completed"])
    window().press("up").shows("a draft that was never sent")


@pytest.mark.parametrize(
    ("mode", "ending"), [("auto", "interrupted"), ("solo", "interrupted"), ("daemon", "completed")]
)
def test_kill_9_loses_at_most_the_running_turn(product, server, window, mode, ending):
    killed, gate = mid_turn(window, server, "--process", mode)
    killed.process.kill()
    killed.ended()
    gate.set()
    after = window("--continue", wait="◆ Done" if mode == "daemon" else "■ Stopped")
    after.shows("first question", READY).send("again").shows("Done.")
    eventually(lambda: endings(product) == [ending, "completed"])


@pytest.mark.interop
def test_a_terminal_outlives_its_daemon(product, server, window):
    only, _ = mid_turn(window, server, "--process", "daemon")
    only.press("my draft")
    os.kill(product.daemon_pid(), signal.SIGKILL)
    only.shows("■ Stopped", "my draft")
    server.script("After the kill", "After the restart", "After the stop")
    only.press("enter").shows("After the kill", READY)
    before = product.daemon_pid()
    only.send("/daemon restart").shows("has restarted").send("two").shows("After the restart")
    assert product.daemon_pid() != before
    product.cli("daemon", "stop")
    only.shows("daemon stopped")
    assert not product.daemon_pid()
    only.send("three").shows("After the stop")


def test_what_a_dead_daemon_cannot_keep_is_not_lost_in_silence(product, server, window):
    only, _ = mid_turn(window, server, "--process", "daemon")
    only.press("do this next", "tab").shows("queued  do this next").press("alt+r").shows("message · just now")
    only.press("escape").shows("steers")
    os.kill(product.daemon_pid(), signal.SIGKILL)
    only.shows("A waiting message was not sent").press("up").shows("❯ do this next")
    product.cli("daemon", "stop")
    only.shows("daemon stopped").process.terminate()
    only.ended()
    assert b"do this next" in only.output.rpartition(b"\x1b[?1049l")[2]


def test_a_guest_outlives_a_killed_host(product, server, window):
    host, _ = mid_turn(window, server, "--process", "solo")
    guest = window("--continue", wait="Half an answer")
    host.process.kill()
    guest.shows("■ Stopped", READY).send("again").shows("Done.")


def test_a_chat_without_a_message_leaves_no_session(product, window):
    first, second = window("--process", "solo"), window()
    for each in (first, second):
        each.send("/new").press("shift+tab").shows("plan").send("/new").send("/pwd").shows(str(product.project))
    assert product.json("session", "list") == []


def test_an_isolated_terminal_keeps_nothing(product, window):
    only = window("--isolated").send("hello").shows("Done.", "nothing is kept")
    assert only.send("/quit").ended() == 0
    assert product.json("session", "list") == [] and not list((product.root / "tmp").iterdir())


def test_a_terminal_that_quits_while_its_daemon_starts_still_exits(product, window):
    product.run("go")
    with contextlib.closing(sqlite3.connect(product.data / "mendcode.db")) as database:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")  # holds up the start
        only = window()
        only.until(product.daemon_pid)
        only.press("ctrl+c", "ctrl+c").until(lambda: only.settings == only.settings_before)
    assert only.ended() == 0 and not product.daemon_pid()
