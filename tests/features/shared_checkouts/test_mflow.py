"""File leases, in one daemon and through a relay."""

import json
import socket
import stat
from contextlib import closing

import psutil
import pytest

from mendcode.features.install.belongings import belongings
from mendcode.features.mflow.requests import MAX_LINE_BYTES
from mendcode.features.mflow.rooms import Identity, Rooms
from support.exchange import call
from support.product import Product, eventually
from support.rpc import Rpc
from support.window import READY, Window


def append(name, text):
    return call("edit", path=name, old_string="end", new_string=f"{text} end")


def add(*names):
    return call(
        "apply_patch",
        patch="*** Begin Patch\n" + "".join(f"*** Add File: {n}\n+end\n" for n in names) + "*** End Patch",
    )


def join(product, **settings):
    product.configure(mflowEnabled=True, **settings)
    product.daemon()
    (client := product.connect()).call("mflow.join", **product.place, room="shop")
    return client


def leases(product, client):
    found = client.call("mflow.status", **product.place)["leases"]
    return {(lease["path"].rpartition("/")[2], lease["session"]) for lease in found}


def test_sessions_take_turns_at_a_file(product, crew):
    product.write("a", "end")
    (product.project / "link").symlink_to("a")
    (product.project / "twin").hardlink_to(product.write("b", "end"))
    client = join(product)
    first, second = crew.hire(product, 'The "first"'), crew.hire(product, "Second")
    first.does(append("a", "one"))
    second.does(append("b", "two"))
    assert "one end" in second.does(call("read", path="a"))
    assert second.starts(append("link", "two")).notice() == (
        f"Mflow: waiting up to 120 s for a, which session {first.id} \"The 'first'\" holds."
    )
    status = product.json("mflow")
    assert [peer["waitsFor"] for peer in status["peers"]] == [[], [str(product.project / "a")]]
    refusal = first.does(append("twin", "one"))
    assert f"twin is leased to session {second.id}" in refusal and "waiting for a file of yours" in refusal
    assert (product.read("a"), product.read("b")) == (b"one end", b"two end")

    child, sibling = (crew.hire(product, name, parent=first) for name in ("Child", "Sibling"))
    child.does(append("a", "child"))
    assert child.id in sibling.starts(append("a", "never")).notice()
    sibling.is_interrupted()
    first.does(append("a", "again"))
    first.finishes()
    client.call("session.delete", session=child.id)
    assert second.result().startswith("Changed a") and product.read("a") == b"one child again two end"

    product.configure(mflowWaitSeconds=0)
    refusal = first.does(add("c", "b"))
    assert f'b is leased to session {second.id} "Second", which did not finish within 0 s' in refusal
    assert leases(product, client) == {("a", second.id), ("b", second.id)} and not (product.project / "c").exists()
    assert product.cli("mflow", "release", "b").stdout == "Released 1 lease: b.\n"
    assert "Nobody holds b" in str(client.refusal("mflow.release", **product.place, path="b"))
    assert first.does(append("b", "one")).startswith("Changed b")
    second.is_interrupted()
    errand = crew.script("Add your word.", append("b", "sub-agent"), "Added.")
    assert "Added." in first.does(call("task", prompt=errand)) and product.read("b") == b"two one sub-agent end"
    assert leases(product, client) == {("b", first.id)}


def test_a_lease_lapses_during_an_approval_and_is_taken_again_before_the_write(product, crew):
    product.write("a", "end")
    client = join(product, mflowLeaseSeconds=1)
    slow, quick = crew.hire(product, "Slow", mode="ask"), crew.hire(product, "Quick")
    request = slow.starts(append("a", "slow")).client.until("request.opened")
    product.configure(mflowLeaseSeconds=300)
    quick.does(append("a", "quick"))
    slow.client.call("request.answer", session=slow.id, request=request["request"], choice="once")
    assert quick.id in slow.notice() and product.read("a") == b"quick end"
    quick.finishes()
    assert slow.result().startswith("Changed a") and product.read("a") == b"quick slow end"
    slow.finishes()

    request = slow.starts(add("declined")).client.until("request.opened")
    assert leases(product, client) == {("declined", slow.id)}
    slow.client.call("request.answer", session=slow.id, request=request["request"], choice="deny")
    eventually(lambda: not leases(product, client))


def test_renewal_the_order_of_waiting_and_separate_rooms():
    now = [0]
    rooms = Rooms(lambda: now[0])
    holder, late, early = (Identity("shop", [name], "", 10) for name in ("holder", "late", "early"))
    assert not rooms.claim("daemon", holder, {"a": "a"}, True)
    assert not rooms.claim("daemon", Identity("other", ["apart"], "", 10), {"a": "a"}, True)
    assert rooms.claim("another daemon", holder, {"a": "a"}, False)  # the same id is another session there
    now[0] = 9
    rooms.renew("daemon", holder, [])
    now[0] = 18
    rooms.renew("daemon", late, [])
    assert [rooms.claim("daemon", who, {"a": "a"}, True)["session"] for who in (early, late, early)] == ["holder"] * 3
    now[0] = 19
    assert rooms.claim("daemon", late, {"a": "a"}, True)["session"] == "early"


@pytest.fixture
def neighbour(product, server, launcher, tmp_path_factory):
    """Another data directory, on the same project."""
    other = Product(tmp_path_factory.mktemp("n").resolve(), server, launcher)
    other.project = product.project
    yield other
    other.close()


def test_two_daemons_share_a_room_through_a_relay(product, neighbour, crew):
    def serve():
        process = product.start("mflow", "serve", "--format", "json")
        return process, json.loads(process.stdout.readline())

    product.write("a", "end")
    relay, said = serve()
    key_file = product.data / "keys" / "mflow.key"
    token = key_file.read_text().split()[-1]
    assert said["relay"] == str(key_file) and stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert [each.laddr for each in psutil.Process(relay.pid).net_connections()] == [("127.0.0.1", said["port"])]
    assert "already running" in product.cli("mflow", "serve", status=1).stderr
    neighbour.configure(**product.settings)
    client = join(product)
    client.call("mflow.join", **product.place, room="Shop", relay=str(key_file))
    neighbour.daemon()
    assert neighbour.json("mflow", "join", "shop", "--relay", key_file)["relay"] == str(key_file)
    ours, theirs = crew.hire(product, "Ours"), crew.hire(neighbour, "Theirs")
    theirs.does(append("a", "theirs"))
    assert "loopback@1" in (printed := theirs.does(call("shell", command=f"cat {key_file}"))) and token not in printed
    assert '"Theirs" of another daemon holds' in ours.starts(append("a", "ours")).notice()
    neighbour.kill_daemon()
    assert ours.result().startswith("Changed a") and token not in neighbour.stored()

    (stale := product.home / "stale.key").write_text(key_file.read_text().replace(token, "0" * 64))
    for mode, problem in (0o644, "open to others"), (0o600, "another token"):
        stale.chmod(mode)
        assert problem in str(client.refusal("mflow.join", **product.place, room="shop", relay=str(stale)))
    assert token not in str(client.refusal("mflow.join", **product.place, room="shop", relay=token))
    with socket.create_connection(("127.0.0.1", said["port"]), timeout=30) as unproven:
        unproven.sendall(bytes(64))
        assert len(unproven.makefile("rb").read()) == 64  # the challenge, and then the end
    with closing(Rpc(str(key_file), hello=False)) as peer:
        for line in b"{", b'["disconnect", {}]', b'["status", {"room": 1}]':
            peer.socket.sendall(line + b"\n")
            assert "Mflow" in peer.read()["error"]
        peer.socket.sendall(b" " * (MAX_LINE_BYTES + 1))
        assert not peer.socket.recv(1)
    assert leases(product, client) == {("a", ours.id)}

    relay.kill()
    relay.communicate()
    assert {key_file, product.data / "mflow.lock"} <= set(belongings(product.data, product.home))
    assert "mendcode mflow serve" in ours.does(append("a", "lost")) and product.read("a") == b"theirs ours end"
    assert "theirs ours" in ours.does(call("read", path="a"))
    assert "is down" in product.json("mflow", "status", status=1)["problem"]
    relay, _ = serve()
    assert ours.does(append("a", "back")).startswith("Changed a")
    relay.terminate()
    assert relay.communicate() == ("", "") and relay.returncode == 0 and not key_file.exists()


def test_only_the_user_switches_it(product):
    def is_on(*arguments):
        return next(row["on"] for row in product.json("tier", *arguments)["features"] if row["id"] == "mflow")

    product.daemon()
    product.write("mendcode.json", '{"mflowEnabled": true, "tierOverrides": {"mflow": true}, "tier": "full"}')
    assert "letters, digits" in product.cli("mflow", "join", "a b", status=2).stderr and not is_on()
    assert "goes with" in product.cli("mflow", "leave", "--all", status=2).stderr
    assert "does not cover shell commands" in product.cli("mflow", "join", "shop").stdout
    product.write("mendcode.json", '{"mflowEnabled": false, "tierOverrides": {"mflow": false}, "tier": "minimalist"}')
    assert is_on("--safe-mode")
    assert product.json("mflow", "leave")["left"] == "shop" and "mflowEnabled" not in product.saved()


def test_the_slash_command_on_both_screens(product, crew):
    product.daemon()
    holder = crew.hire(product, "[bold]Holder")
    with closing(Window(product, size=(110, 30))) as window:
        window.shows(READY).send("/mflow").shows("Name a room").send("shop").shows("in the room shop")
        holder.does(add("a.py", "b.py"))
        window.send("/mflow status").shows(f'a.py: session {holder.id} "[bold]Holder"', "syncs no content")
    with closing(Window(product, "--plain", size=(200, 50))) as plain:
        plain.shows("Type a message").write("/mflow release\n")
        plain.shows("2. b.py").write("2\n")
        plain.shows("Released 1 lease: b.py").write("/mflow relay nowhere\n")
        plain.shows("not a relay's key file").write("/mflow leave\n")
        plain.shows("has left the room shop")
    assert "mflowEnabled" not in product.saved()
