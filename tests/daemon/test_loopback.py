"""The transport that Windows uses: a port on 127.0.0.1, and a token that both ends must know."""

import hmac
import os
import socket
import stat
import threading

import psutil
import pytest

from support.exchange import call
from support.product import KEY
from support.rpc import Rpc
from support.window import READY, Window

LOOPBACK = {"MENDCODE_TRANSPORT": "loopback"}
HELLO = b'{"jsonrpc": "2.0", "id": 1, "method": "hello", "params": {"protocol": 1}}\n'


def start(product):
    """Only the daemon is told which transport to use."""
    process = product.fork("daemon", "start", "--foreground", env=LOOPBACK)
    process.stdout.readline() if process else product.cli("daemon", "start", env=LOOPBACK)
    _, port, token = (product.data / "daemon.port").read_text().split()
    return int(port), bytes.fromhex(token)


def dial(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def challenge(connection):
    """Both challenges, and the daemon's proof."""
    connection.sendall(ours := os.urandom(32))
    answer = connection.recv(64, socket.MSG_WAITALL)
    return ours + answer[:32], answer[32:]


def rest_of(connection):
    with connection:
        try:
            return connection.makefile("rb").read()
        except ConnectionResetError:
            return b""


def test_commands_follow_the_transport_that_the_daemon_announced(product):
    started, endpoint = product.json("daemon", "start", env=LOOPBACK), product.data / "daemon.port"
    assert started["socket"] == str(endpoint) and stat.S_IMODE(endpoint.stat().st_mode) == 0o600
    listening = [each.laddr for each in psutil.Process(started["pid"]).net_connections("all") if not each.raddr]
    assert [address for address in listening if address] == [("127.0.0.1", int(endpoint.read_text().split()[1]))]
    assert product.cli("run", "hello").stdout == "Done.\n"
    assert product.json("daemon", "status", "--socket", endpoint)["pid"] == started["pid"]
    assert product.json("daemon", "stop") == {"stopped": True} and not endpoint.exists()
    product.daemon()
    assert product.json("daemon", "status", env=LOOPBACK)["socket"].endswith(".sock")


@pytest.mark.interop
def test_a_terminal_serves_a_second_one_over_the_port(product):
    first = Window(product, env=LOOPBACK).shows(READY).send("hello").shows("Done.")
    assert product.json("daemon", "status")["socket"].endswith("daemon.port")
    second = Window(product, "--continue").shows("hello", "Done.")
    product.server.script("Seen in both.")
    second.send("again").shows("Seen in both.")
    first.shows("Seen in both.")
    first.close()
    second.close()


def test_only_a_client_that_proves_it_knows_the_token_is_served(product):
    port, token = start(product)
    challenges, proof = challenge(honest := dial(port))
    assert proof == hmac.digest(token, b"daemon" + challenges, "sha256")
    honest.sendall(earlier := hmac.digest(token, b"client" + challenges, "sha256"))
    client = Rpc(honest)
    assert client.call("daemon.status")["pid"] == product.daemon_pid()
    client.close()
    for answer in (
        lambda challenges, _: hmac.digest(bytes(32), b"client" + challenges, "sha256"),
        lambda _, proof: proof,
        lambda *_: earlier,
        lambda *_: token,
        lambda *_: b"",
    ):
        stranger = dial(port)
        stranger.sendall(answer(*challenge(stranger)) + HELLO)
        assert rest_of(stranger) == b""
    (unaware := dial(port)).sendall(HELLO * 2)
    assert b"jsonrpc" not in rest_of(unaware)


@pytest.mark.interop
def test_silent_connections_hold_up_nobody_and_are_dropped(product):
    port, _ = start(product)
    silent = [dial(port) for _ in range(100)]
    assert product.json("daemon", "status")["clients"] == 0
    assert [rest_of(each) for each in silent] == [b""] * 100


@pytest.mark.parametrize("left", [None, b"", b"mendcode-loopback@1 99999 " + b"0" * 64])
def test_the_file_of_a_daemon_that_crashed_is_replaced(product, left):
    _, token = start(product)
    product.kill_daemon()
    if left is not None:
        (product.data / "daemon.port").write_bytes(left)
    assert product.json("daemon", "status", status=1) == {"pid": None}
    assert start(product)[1] != token
    assert product.cli("run", "hello").stdout == "Done.\n"


def test_a_stranger_on_a_stale_port_learns_nothing(product):
    port, token = start(product)
    product.kill_daemon()
    heard = []

    def pose():
        for _ in range(2):  # the command as a client, and then as the next daemon
            connection, _ = impostor.accept()
            connection.sendall(os.urandom(64))
            heard.append(rest_of(connection))

    with socket.create_server(("127.0.0.1", port)) as impostor:
        (posing := threading.Thread(target=pose, daemon=True)).start()
        assert product.cli("run", "hello", env=LOOPBACK).stdout == "Done.\n"
        posing.join(30)
    assert list(map(len, heard)) == [32, 32] and token not in heard and KEY.encode() not in b"".join(heard)


def test_a_token_that_others_can_read_is_not_trusted(product):
    start(product)
    (product.data / "daemon.port").chmod(0o644)
    assert "open to others" in product.cli("run", "hello", status=1).stderr
    assert not product.server.requests


def test_the_model_cannot_read_the_token_unasked(product):
    _, token = start(product)
    path = product.data / "daemon.port"
    product.configure(permissions={"allow": [f"read({product.data}/**)"]})
    for result in product.tools(call("read", path=str(path)), call("shell", command=f"cat {path}"), flags=()):
        assert "may hold secrets" in result and token.hex() not in result


def test_a_file_of_the_users_is_never_taken_for_a_dead_endpoint(product):
    notes = product.write("notes.txt", "mine")
    assert "Cannot listen" in product.cli("daemon", "start", "--socket", notes, env=LOOPBACK, status=1).stderr
    assert notes.read_text() == "mine"


def test_an_unknown_transport_is_refused(product):
    refusal = product.cli("daemon", "start", env={"MENDCODE_TRANSPORT": "pipe"}, status=2).stderr
    assert "MENDCODE_TRANSPORT" in refusal and "unix or loopback" in refusal
