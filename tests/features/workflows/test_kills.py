"""A real daemon is killed at seeded points of a workflow with 30 agents."""

import contextlib
import hashlib
import json
import random
import re
import threading
import time

import apsw
import pytest

from support.exchange import call

_SCRIPT = """
const luck = Math.random(), began = Date.now(), order = [];
const ask = async (name, more, options) => {
  const answer = await agent(`job:${name}; ${more}`, {label: name, ...options});
  order.push([name, Date.now() - began]);
  return answer;
};
const seeds = await parallel([0, 1, 2, 3, 4, 5, 6, 7, 8].map((n) => () => ask(`seed${n}`, "")));
const grown = await pipeline(seeds,
  (seed, _, n) => ask(`tool${n}`, seed),
  (text, _, n) => ask(`data${n}`, text, {schema: {type: "object", required: ["value"]}}),
  async (data, _, n) => (await check(["sh", "-c", `echo ${n} >> checked; echo $0`, data.value])).output);
const first = await Promise.race(["left", "right"].map((name) => memo(name, () => ask(name, grown.join()))));
await parallel([memo("left", () => {}), memo("right", () => {})]);
// Its prompt holds chance, time and the order of finishing, so any slip of a replay makes it another call.
await ask("last", JSON.stringify([luck, first, order]));
return [grown, order.length];
"""
_REQUESTS = 39  # one for each agent, and a second for the nine that use a tool


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


class _Model:
    """Its answers depend only on the prompt, and its speed on the seed."""

    def __init__(self, seed):
        self.asked, self.prompts, self._seed = [], {}, seed
        self.changed = threading.Condition()

    def __call__(self, request):
        name, more = re.findall(r"job:(\w+); (.*)", [e for e in request.history if e["role"] == "user"][-1]["content"])[
            -1
        ]
        with self.changed:
            self.asked.append(name)
            self.prompts.setdefault(name, set()).add(more)
            self.changed.notify_all()
        time.sleep(random.Random(f"{self._seed} {name}").uniform(0, 0.05))
        if name.startswith("tool") and not request.results:
            return call("glob", pattern="*.js")
        return json.dumps({"value": _digest(more)}) if name.startswith("data") else _digest(name + more)


def _finished(product):
    """The labels of the calls whose results are in the database."""
    with contextlib.closing(apsw.Connection(str(next(product.data.glob("*.db"))))) as database:
        entries = [
            json.loads(each) for (each,) in database.execute("SELECT value FROM shelves WHERE shelf LIKE '% log'")
        ]
    labels = {
        made[0]: made[2] for each in entries if each["type"] == "made" for made in each["calls"] if made[1] != "memo"
    }
    return {labels.get(each["key"]) for each in entries if each["type"] == "done"} - {None}


def _checks_run(product):
    return (product.project / "checked").read_text().split() if (product.project / "checked").exists() else []


def _survives(flows, seed, points):
    product, model, chance = flows.product, _Model(seed), random.Random(seed)
    product.server.fallback = model
    flows.start(_SCRIPT, "-d")
    kills = []
    for point in points:
        with model.changed:
            model.changed.wait_for(lambda: len(model.asked) >= point or "last" in model.asked, 60)  # noqa: B023
        time.sleep(chance.uniform(0, 0.06))
        product.kill_daemon()
        finished = _finished(product)
        kills.append((finished, [*model.asked], _checks_run(product)))
        if chance.random() < 0.5:  # otherwise `resume` starts it
            product.daemon()
        elif point != points[-1]:
            flows("resume", "--detach")
    grown = [_digest(_digest(f"tool{n}" + _digest(f"seed{n}"))) for n in range(9)]
    assert json.loads(flows("resume").stdout) == [grown, 30]
    for finished, asked, checked in kills:
        assert finished.isdisjoint(model.asked[len(asked) :])
        done_checks = {found[1] for each in finished if (found := re.search(r"echo (\d) >>", each))}
        assert done_checks.isdisjoint(_checks_run(product)[len(checked) :])
    assert len(model.prompts) == 30 and all(len(each) == 1 for each in model.prompts.values())
    shown = product.json("workflow", "show", flows.id)
    assert shown["spent"]["agents"] == 30 and {each["state"] for each in shown["calls"]} == {"done"}
    return kills


@pytest.mark.interop
def test_one_run_survives_three_kills(flows):
    kills = _survives(flows, 0, [5, 18, 30])
    assert 0 < len(kills[1][0]) < 39


@pytest.mark.interop
@pytest.mark.parametrize("seed", range(1, 51))
def test_a_kill_at_any_point_changes_no_result_and_repeats_no_finished_call(flows, seed):
    _survives(flows, seed, [round((seed - 1) * _REQUESTS / 49)])
