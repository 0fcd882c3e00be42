"""Seeded histories of all that can be done to a loop, some of it at once."""

import contextlib
import os
import random
import time

import pytest

from support.auditing import is_audit, ruling
from support.exchange import Reply, call, error
from support.looping import Watched
from support.product import eventually
from support.repository import Repository
from support.rpc import RpcFailure

pytestmark = pytest.mark.interop
_TOKENS = 100  # of each reply
_ASKED = ["run", "run", "resume", "resume", "resume", "pause", "budget", "interrupt", "stop"]


def _model(dice):
    def reply(request):
        time.sleep(dice.uniform(0, 0.05))
        if dice.random() < 0.05:
            return error(400, "Bad.")
        if is_audit(request):
            return Reply(ruling(False), usage=(_TOKENS - 1, 1, 0))
        calls = call("write", path=f"{dice.random()}.txt", content="x").calls * (dice.random() < 0.4)
        return Reply("The goal is reached.", calls, usage=(_TOKENS - 1, 1, 0))

    return reply


def _send(client, loop, place, verb, dice):
    own = place | {"session": loop.id, "id": loop.id}
    if verb in ("interrupt", "stop"):
        return client.send("session.interrupt" if verb == "interrupt" else "background.stop", session=loop.id)
    more = {"budget": {dice.choice(["tokens", "tokens", "runs"]): "+300"}} if verb == "budget" else {}
    return client.send(f"loop.{verb}", **own, **more)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "3"))))
def test_no_history_makes_it_overlap_overspend_or_show_a_false_status(client, product, server, seed):
    (git := Repository(product.project, product.home)).commit({"a.txt": "a\n"})
    dice, server.fallback = random.Random(seed), _model(random.Random(seed))
    words = ["--every", "1s"] * dice.randrange(2) + ["--worktree"] * dice.randrange(2)
    loop = Watched(product, "Work", "--until", "never", "--check", "sleep 0.05", "--tokens", "900", "-d", *words)
    for _ in range(60):
        if (chance := dice.random()) < 0.07:
            product.kill_daemon() if chance < 0.04 else product.cli("daemon", "stop")
            product.daemon()
        elif chance < 0.09:
            product.cli("tier", "loops", "off")
            product.cli("tier", "loops", "on")
        else:
            client = loop.client
            sent = {_send(client, loop, product.place, verb, dice) for verb in dice.sample(_ASKED, dice.randint(1, 3))}
            while sent:
                sent.discard((answer := client.read()).get("id"))
                assert "internal" not in str(answer.get("error"))
        time.sleep(dice.choice([0, 0.01, 0.05, 0.2]))
        shown = loop.show()
        assert shown["status"] in ("idle", "running", "paused")
        assert all(each["state"] in ("done", "failed") for each in shown["runs"][:-1])
        assert shown["runCount"] == sum(each["state"] == "done" for each in shown["runs"])
        assert shown["spent"]["tokens"] < shown["budget"]["tokens"] + _TOKENS
        assert len(loop.client.call("daemon.status")["activity"]) <= 2  # its own session and one child

    ending = dice.choice(["loop.pause", "loop.cancel", "loop.remove", "session.delete"])
    own = {"session": loop.id} if ending == "session.delete" else product.place | {"session": loop.id, "id": loop.id}
    with contextlib.suppress(RpcFailure):
        loop.call("resume")
    loop.client.call(ending, **own)
    eventually(lambda: loop.client.call("daemon.status")["keepAlive"] == {"running": 0, "standing": 0})
    product.kill_daemon()
    product.daemon()
    assert loop.client.call("daemon.status")["keepAlive"] == {"running": 0, "standing": 0}
    left = {"loop.pause": ["paused"], "loop.cancel": ["cancelled"]}.get(ending, [])
    assert [each["status"] for each in loop.client.call("loop.list", **product.place)] == left
    if left:
        shown = loop.show()
        assert sum(each["tokens"] for each in shown["runs"]) == shown["spent"]["tokens"]
        assert not any(each["state"] == "running" or "internal" in each["problem"] for each in shown["runs"])
    assert git("status", "--porcelain") == "" and len(git("worktree", "list").splitlines()) <= 2
    assert not any("Traceback" in each.read_text() for each in product.data.glob("logs/*"))
