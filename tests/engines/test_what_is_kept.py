"""What a compaction must not lose, and must not give away."""

import base64
import random
import re

import pytest

from support.exchange import APIS, Reply, call, error
from support.narrow import compactions, filler, reads
from support.product import eventually
from support.rpc import RpcFailure


def test_the_task_survives_hello_and_continue(product, narrow):
    session = product.run("hi")["session"]
    product.run("".join(f"Rule {n}: the parser must keep this.\n" for n in range(230)), "--session", session)
    narrow.script.extend(reads(product, 5))
    product.run("go on", "--session", session)
    assert compactions(product, session)
    assert len(re.findall(r"Rule \d+:", narrow.steps[-1].text)) > 100


def test_a_command_that_the_user_ran_during_a_request_reaches_the_model(product, server, narrow, client):
    *early, last = reads(product, 5)
    product.write("part4.txt", filler("part4", 230))
    last.hold = server.gate()
    narrow.script += [*early[:3], last]
    session = product.prompt(client)
    eventually(lambda: len(narrow.steps) == 4)
    assert not narrow.summaries
    client.call("shell.run", session=session, command="echo ZEBRA-$((6*7))", environment=product.environment)
    while client.until("tool.finished").get("by") != "user":
        pass
    last.hold.set()
    client.until("turn.finished")
    assert narrow.summaries
    assert "ZEBRA-42" in narrow.steps[-1].text
    product.kill_daemon()
    product.run("more", "--session", session)
    assert narrow.steps[-1].text.count("ZEBRA-42") == 1 and narrow.steps[-1].extends(narrow.steps[-2])


def test_an_unseen_attachment_is_not_packed_away(product, server, narrow, client):
    big = Reply(calls=[("write", {"path": "big.txt", "content": filler("big", 600)})], chunk=99_999, hold=server.gate())
    narrow.script.append(big)
    session = product.prompt(client, flags={"permissionMode": "full"})
    eventually(lambda: narrow.steps)
    file = {"name": "rules.txt", "data": base64.b64encode(b"Never use ZEBRA.").decode()}
    product.prompt(client, "Follow these.", session=session, delivery="steer", attachments=[file])
    big.hold.set()
    client.until("turn.finished")
    assert compactions(product, session) and narrow.steps[-1].text.count("Follow these.") == 1
    assert "Never use ZEBRA." in narrow.steps[-1].text


def test_recall_masks_before_it_cuts(product, narrow):
    value = "Zq8vLp2Xw9Rt4Km7Hn3B"
    product.write("conf.txt", f"password {value}\n" + filler("conf"))
    narrow.script += [call("read", path="conf.txt"), *reads(product, 2)]
    session = product.run()["session"]
    product.cli("env", "set", "DB_PASSWORD", input=value)
    product.cli("session", "compact", session)
    event = next(each for each in product.events(session) if each["type"] == "tool.finished")
    offset = f"{event['summary']}\n{event['text']}".index(value) + 1
    narrow.script.append(call("recall", number=event["seq"], offset=offset))
    product.run("more", "--session", session)
    assert value[1:] not in narrow.steps[-2].text, "it had left the context"
    assert value[1:] not in narrow.steps[-1].results[-1]


def test_a_value_hidden_since_is_not_sent_to_the_compaction_provider_or_carried(product, narrow):
    value = "Zq8vLp2Xw9Rt4Km7Hn3B"
    product.configure(modelRoles={"compaction": "gemini/cheap"})
    narrow.script.extend(reads(product, 2))
    session = product.run(f"The password is {value}")["session"]
    product.cli("env", "set", "DB_PASSWORD", input=value)
    product.cli("session", "compact", session)
    product.run("more", "--session", session)
    assert [value in each.text for each in (narrow.summaries[0], narrow.steps[-1])] == [False, False]


class Walk:
    def __init__(self, product, narrow, seed):
        self.product, self.narrow, self.chance, self.files = product, narrow, random.Random(seed), 0
        product.daemon()
        self.client = product.connect()
        self.session = product.prompt(self.client, "FIRST-REQUEST")
        self.client.until("turn.finished")

    def call(self, method, **params):
        return self.client.call(method, session=self.session, **params)

    def change(self, method, **params):
        try:
            return self.call(method, environment=self.product.environment, **params)
        except RpcFailure as failure:
            assert "nothing" in str(failure).lower()
            return {}

    def is_idle(self):
        return self.call("session.get")["state"] == "idle"

    def turn(self, ending=None):
        def snip(request):
            listed = re.findall(r"^#(\d+) ", "".join(request.results[-1:]), re.MULTILINE)
            return call("snip", results=[int(number) for number in listed[-1:]])

        for _ in range(self.chance.randint(0, 4)):
            self.files += 1
            kind, read = self.chance.random(), reads(self.product, 1, self.chance.choice([10, 100, 400]), self.files)
            self.narrow.script += [call("snip"), snip] if kind < 0.2 else [error(400, "no")] if kind < 0.27 else read
        held, half = [], Reply("Half", reasoning="Hm", hold=self.product.server.gate())
        self.narrow.script += [lambda request: held.append(request) or half] if ending else []
        self.product.prompt(self.client, f"request {self.files}", session=self.session)
        eventually(lambda: held or self.is_idle())
        if ending:
            ending()
        eventually(self.is_idle)
        self.narrow.script.clear()

    def stop(self):
        self.turn(lambda: self.call("session.interrupt"))

    def kill(self):
        def restart():
            self.product.kill_daemon()
            self.product.daemon()
            self.client = self.product.connect()

        self.turn(restart)

    def compact(self):
        self.change("session.compact", wait=True)

    def undo(self):
        if (self.change("undo.preview").get("turn") or 0) > 1:
            self.change("undo.apply")

    def redo(self):
        self.change("undo.apply", redo=True)

    def fork(self):
        last = self.call("session.get")["lastSeq"]
        self.session = self.call("session.fork", at=max(min(last, 10), last - self.chance.randint(0, 12)))["id"]

    def configure(self):
        options = {"model": f"{self.chance.choice(list(APIS))}/m", "effort": self.chance.choice(["low", "high", None])}
        self.change("session.configure", options=options)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.interop
def test_a_random_walk_is_never_refused_and_keeps_the_first_request(product, server, narrow, seed):
    profile = {"contextWindow": 9000, "effortUpdates": True}
    product.configure(tier="full", experimental={"snip": True}, modelProfiles={"*/m": profile})
    narrow.window = 9000
    walk = Walk(product, narrow, seed)
    for _ in range(30):
        walk.chance.choice(
            [walk.turn] * 4 + [walk.stop, walk.kill, walk.compact, walk.undo, walk.redo, walk.fork, walk.configure]
        )()
        ends = walk.call("session.events", types=["turn.finished"])["events"]
        assert not [end for end in ends if end.get("errorKind") in ("internal", "overflow")]
    assert narrow.summaries and not server.refusals and all("FIRST-REQUEST" in step.text for step in narrow.steps)
