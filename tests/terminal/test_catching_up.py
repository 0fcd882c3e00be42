"""A terminal that was not listening for a moment ends up showing what the daemon holds."""

import contextlib
import signal

import pytest

from support.exchange import Reply, call
from support.own_code import view
from support.relay import Relay
from support.window import READY


@pytest.fixture
def relay(product, client):
    with contextlib.closing(Relay(product)) as running:
        yield running


def reaches(window, stop):
    window.until(lambda: stop.is_reached)
    return stop


@pytest.mark.parametrize("method", ["session.get", "session.subscribe", "workspace.describe"])
def test_a_connection_lost_while_it_opens(product, server, client, window, relay, method):
    server.script(Reply("Half an answer", hold=(gate := server.gate())))
    session, stop = product.prompt(client), relay.stop(method)
    guest = window("--continue", "--socket", relay.path, wait="")
    reaches(guest, stop).cut()
    guest.shows("went away").shows("Half an answer")
    client.call("session.rename", session=session, title="Heard again")
    assert guest.shows("Heard again", "Half an answer").text.count("Half an answer") == 1
    gate.set()
    guest.shows("◆ Done", READY)


def test_a_turn_that_passes_while_it_rereads_after_an_undo(product, server, client, window, relay):
    session = product.prompt(client, "one")
    client.until("turn.finished")
    guest = window("--continue", "--socket", relay.path).send("two").shows("two", READY)
    client.until("turn.finished")
    get, page, subscribe = map(relay.stop, ["session.get", "session.events", "session.subscribe"])
    guest.until(lambda: guest.text.count("◆ Done") == 2)
    client.call("undo.apply", session=session, environment=product.environment, scope="conversation")
    server.script(Reply("Third reply", hold=(gate := server.gate())))
    reaches(guest, get)
    product.prompt(client, "three", session=session)
    get.let_through()
    reaches(guest, page)
    gate.set()
    client.until("turn.finished")
    page.let_through()
    reaches(guest, subscribe)
    client.call("session.rename", session=session, title="Renamed meanwhile")
    subscribe.let_through()
    guest.shows("Renamed meanwhile", "Third reply", READY, without="❯ two")


def test_a_session_deleted_while_it_was_too_far_behind(product, server, client, window):
    server.script(Reply("Half an answer", hold=server.gate()))
    session = product.prompt(client)
    client.call("session.unsubscribe", session=session)
    guest = window("--continue", wait="Half an answer").send("/rename Fully open").shows("◆ Fully open")
    guest.process.send_signal(signal.SIGSTOP)
    for _ in range(14):  # more than a client's queue holds
        queued = client.call("session.prompt", session=session, text="word " * 80_000, delivery="followUp")
        client.call("session.dequeue", session=session, input=queued["input"])
    client.call("session.delete", session=session)
    guest.process.send_signal(signal.SIGCONT)
    guest.shows(READY, without="Half an answer")


def test_a_switch_away_from_a_session_deleted_while_the_daemon_was_stopped(product, window):
    bees, ants = (product.run(f"about {what}")["session"] for what in ("bees", "ants"))
    product.daemon()
    only = window("--session", ants).send("more").shows("more", READY)
    product.cli("daemon", "stop")
    only.shows("daemon stopped")
    product.cli("session", "delete", ants)
    only.send(f"/sessions {bees}").shows("❯ about bees").send("and wasps").shows("❯ about bees", "❯ and wasps")
    assert [session["id"] for session in product.json("session", "list")] == [bees]


def test_a_stop_that_was_cut_off_is_not_made_again_on_a_later_turn(product, server, client, window, relay):
    server.script(Reply("First half", hold=server.gate()), Reply("Second half", hold=(gate := server.gate())))
    session, stop = product.prompt(client), relay.stop("session.interrupt")
    guest = window("--continue", "--socket", relay.path, wait="First half").shows("esc stop").press("escape")
    reaches(guest, stop)
    client.call("session.interrupt", session=session)
    client.until("turn.finished")
    product.prompt(client, "somebody else's", session=session)
    again = relay.stop("session.subscribe")
    stop.cut()
    reaches(guest, again).let_through()
    guest.shows("Second half").send("/rename Heard again").shows("◆ Heard again")
    gate.set()
    assert client.until("turn.finished")["status"] == "completed"


def test_a_job_that_was_running_before_it_opened(product, server, client, window):
    server.script(call("shell", command="while [ ! -e go ]; do sleep 0.02; done", background=True))
    product.prompt(client, flags={"permissionMode": "full"})
    client.until("turn.finished")
    guest = window("--continue").shows("/ps")
    product.write("go", "")
    guest.shows(READY, without="/ps")


def test_settings_that_changed_before_the_first_connection(product, client, window, relay):
    stop = relay.stop("hello")
    only = window("--socket", relay.path, wait="")
    reaches(only, stop)
    product.configure(footer=["tier"], tier="full")
    client.call("settings.reload")
    stop.let_through()
    only.shows(READY).until(lambda: only.lines[-1].strip() == "full")


def test_settings_that_changed_between_two_daemons(product, client, window):
    view(product.project / ".mendcode", "footer", "return [(Span('project footer'),)]")
    only = window().shows("views of an untrusted project")
    only.process.send_signal(signal.SIGSTOP)
    product.kill_daemon()
    product.cli("trust")
    only.process.send_signal(signal.SIGCONT)
    only.shows("project footer")
