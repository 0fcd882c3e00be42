"""Seeded histories of all that can be done to a goal and its session, some of it at once."""

import itertools
import os
import random
import time

import pytest

from support.auditing import is_audit, ruling
from support.exchange import Reply, error
from support.goals import Pursued, claim, wrote
from support.product import eventually

pytestmark = pytest.mark.interop
_ASKED = ["set", *["resume"] * 3, "pause", "budget", "clear", "say", "interrupt", "undo", "redo", "compact"]


def _model(dice):
    def reply(request):
        time.sleep(dice.uniform(0, 0.04))
        if is_audit(request):
            return ruling(False)
        choices = [error(400, "Bad."), claim(), Reply("GOAL BLOCKED: why?"), wrote(dice.random()), "GOAL DONE: yes"]
        return dice.choices(choices, [1, 3, 1, 8, 12])[0]

    return reply


def _send(goal, verb, dice):
    contract = dice.choice([{"checks": ["sleep 0.05; false"]}, {"checks": ["true"], "criteria": ["Never"]}, {}])
    method, params = {
        "set": ("goal.set", {"objective": "Do it", "budget": {"turns": "4"}, **contract}),
        "budget": ("goal.budget", {"budget": {"turns": "+2"}}),
        "say": ("session.prompt", {"text": "A remark"}),
        "undo": ("undo.apply", {}),
        "redo": ("undo.apply", {"redo": True}),
        "compact": ("session.compact", {}),
    }.get(verb, (f"goal.{verb}", {}))
    if verb == "interrupt":
        return goal.client.send("session.interrupt", session=goal.session)
    return goal.client.send(method, **goal.place, **params)


def _drivers(goal):
    return sum(each["kind"] == "turns" for each in goal.client.call("background.list", session=goal.session))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "3"))))
def test_no_history_completes_it_falsely_overspends_or_leaves_it_hanging(product, server, goal, seed):
    dice, server.fallback = random.Random(seed), _model(random.Random(seed))
    product.configure(permissionMode="full")
    for _ in range(60):
        if (chance := dice.random()) < 0.06:
            product.kill_daemon() if chance < 0.03 else product.cli("daemon", "stop")
            product.daemon()
            goal = Pursued(product, product.connect(), goal.session)
        elif chance < 0.08:
            product.cli("tier", "goal", "off")
            product.cli("tier", "goal", "on")
        else:
            sent = {_send(goal, verb, dice) for verb in dice.sample(_ASKED, dice.randint(1, 3))}
            while sent:
                sent.discard((answer := goal.client.read()).get("id"))
                assert "internal" not in str(answer.get("error"))
        time.sleep(dice.choice([0, 0.01, 0.05, 0.2]))
        eventually(lambda goal=goal: _drivers(goal) <= 1)
        if shown := goal.stopped() if dice.random() < 0.15 else goal("status"):
            assert shown["state"] != "complete" and "internal" not in shown["reason"]
    ended = goal.stopped()
    assert not ended or ended["state"] not in ("active", "complete")
    versions = [each["goal"] for each in goal.events("goal.updated") if each["goal"]]
    for earlier, later in itertools.pairwise(versions):  # an undo can take back a raise, but nothing that was spent
        if earlier["state"] == later["state"] == "active" and later["spent"]["turns"] > earlier["spent"]["turns"]:
            assert later["spent"]["turns"] <= later["budget"]["turns"]
    product.kill_daemon()
    product.daemon()
    assert product.connect().call("daemon.status")["keepAlive"] == {"running": 0, "standing": 0}
    assert not any("Traceback" in each.read_text() for each in product.data.glob("logs/*"))
