"""Random scripts, put through random kills, pauses, budgets and edits by a real daemon.

WORKFLOW_SEEDS=100-200 tries others.
"""

import os
import random
import time

import pytest

from support.random_workflows import Model, Program

_FIRST, _LAST = map(int, os.environ.get("WORKFLOW_SEEDS", "1-4").split("-"))
_OPERATIONS = ("kill", "kill", "stop", "pause", "budget", "edit", "stored")


class _History:
    def __init__(self, flows, seed):
        self.flows, self.product, self.chance = flows, flows.product, random.Random(seed)
        self.program, self.model, self.ran = Program(self.chance), Model(seed), flows.product.root / "ran"
        self.finished = {}  # for each call that is known to have finished, how often it had been done by then
        self.since = 0  # the first prompt after the latest edit or retry
        self.product.server.fallback = self.model
        self.ran.touch()

    def times(self, name):
        return self.model.asked.count(name) + self.ran.read_text().split().count(name)

    def look(self):
        shown = self.flows.show()
        for each in shown["calls"]:
            if each["kind"] in ("agent", "check") and each["state"] == "done":
                self.finished.setdefault(each["label"], self.times(each["label"]))
        assert {name: self.times(name) for name in self.finished} == self.finished
        prompts = set(self.model.prompts[self.since :])
        assert len(prompts) == len(dict(prompts)), "a replay came to another state"
        return shown

    def save(self):
        self.flows.save(self.program.source(), **self.program.meta)

    def resume(self, *flags):
        self.flows("resume", "--detach", *flags)

    def tend(self):
        """What a user does to get it further. Returns the run once it is complete."""
        shown = self.look()
        assert shown["status"] not in ("blocked", "cancelled"), shown
        if shown["status"] == "failed":
            assert "failed: " in shown["reason"], shown
            self.since = len(self.model.prompts)
            # Who won a race may have been the call that failed.
            self.forget(each for each in self.program.nodes if each.kind == "race")
            self.resume()
        elif shown["status"] == "paused":
            assert "budget is used up" in shown["reason"], shown
            self.flows("budget", "--agents", "off", "--tokens", "off")
            self.resume()
        elif asked := [each["id"] for each in shown["questions"] if each["options"]]:
            self.change("answer", shown, question=self.chance.choice(asked), text="yes")
        else:
            assert not (shown["status"] == "waiting" and shown["result"]), shown
        return shown["status"] == "completed" and shown

    def change(self, method, shown, **params):
        client = self.product.connect()
        client.call(f"workflow.{method}", **self.product.place, session=shown["session"], id=shown["id"], **params)
        client.close()

    def forget(self, nodes):
        names = {name for each in nodes for name in (each.name, f"{each.name}c")}
        self.finished = {name: times for name, times in self.finished.items() if name not in names}

    def halt(self):
        self.product.start("workflow", "pause", self.flows.id).communicate()  # it may just have ended
        if self.look()["status"] == "failed":
            self.tend()
            self.halt()

    def operate(self, operation):
        if operation in ("kill", "stop"):
            self.product.kill_daemon() if operation == "kill" else self.product.cli("daemon", "stop")
            self.look()
            self.product.daemon()
        elif operation == "budget":
            self.flows("budget", self.chance.choice(["--agents", "--tokens"]), str(self.chance.randint(1, 9)))
        elif operation == "pause" or not self.program.editable():
            self.halt()
            self.resume()
        else:
            self.halt()
            (node := self.chance.choice(self.program.editable())).version += 1
            self.save()
            if operation == "stored":
                self.resume("--stored")
                node.version -= 1
                self.save()
            else:
                self.forget(each for each in self.program.nodes if each.branch == node.branch)
                self.since = len(self.model.prompts)
                self.resume("--edited")


@pytest.mark.interop
@pytest.mark.parametrize("seed", range(_FIRST, _LAST + 1))
def test_no_history_changes_a_result_or_repeats_a_finished_call(flows, seed):
    git, history = flows.repository({}), _History(flows, seed)
    program, chance = history.program, history.chance
    flows.start(program.source(), f"ran={history.ran}", "-d", **program.meta)
    for _ in range(chance.randint(3, 6)):
        time.sleep(chance.uniform(0, 0.8))
        history.tend()
        print(operation := chance.choice(_OPERATIONS))
        history.operate(operation)
    deadline = time.monotonic() + 120
    while not (shown := history.tend()):
        assert time.monotonic() < deadline, flows.show()
        time.sleep(0.1)
    assert shown["result"] == program.value() and not shown["questions"]
    merged = git("ls-tree", "--name-only", shown["integration"] or "main").split()
    assert merged == [".gitignore", *program.files()] and git("status", "--porcelain") == ""
