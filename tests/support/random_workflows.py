"""Random scripts whose results are known, and a model whose answers depend only on the prompt."""

import hashlib
import json
import random
import re
import threading
import time
from dataclasses import dataclass, field

from support.auditing import is_audit, ruling
from support.exchange import call, error

_LEAVES = ["agent"] * 3 + ["writer"] * 2 + ["data", "flaky", "caught", "check", "litter", "ask", "sleep", "unheard"]
_NESTS = ["series", "parallel", "limited", "pipeline", "race", "memo"]
_EDITABLE = ("agent", "writer", "data")
_PRELUDE = """
const job = (name, x, options) => agent(`job:${name}; ${x}`, {label: name.split(" ")[0], ...options});
const LITTER = "touch litter; sleep .2;";
const sh = (name, x, more, options) =>
  check(["sh", "-c", `echo ${name} >> ${args.ran}; ${more} echo "$0"`, x], {label: name, ...options});
"""


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@dataclass
class Node:
    """A function from text to text."""

    kind: str
    name: str
    branch: int  # of the script's top level. Branches share nothing
    parts: list = field(default_factory=list)
    version: int = 0

    def walk(self):
        yield self
        for each in self.parts:
            yield from each.walk()

    @property
    def job(self):
        return f"{self.name} {self.kind} v{self.version}"

    def source(self):
        name, job, parts = json.dumps(self.name), json.dumps(self.job), ", ".join(e.source() for e in self.parts)
        there = f'{{worktree: "w{self.branch}"}}'
        body = {
            "agent": f"job({job}, x)",
            "flaky": f"job({job}, x)",
            "writer": f"job({job}, x, {there})",
            "data": f'(await job({job}, x, {{schema: {{type: "object"}}}})).value',
            "caught": f'job({job}, x).catch(() => "caught")',
            "check": f'(await sh({name}, x, "")).output.trim()',
            "litter": f'(await job({job}, x, {there}), await sh({name} + "c", x, LITTER, {there}), x)',
            "ask": f'x + await ask({name}, ["yes"])',
            "unheard": '(await Promise.race([ask("Never answered"), sleep(5)]), x)',
            "sleep": "(await sleep(20), x)",
            "series": f"[{parts}].reduce((before, part) => before.then(part), Promise.resolve(x))",
            "pipeline": f"(await pipeline([x], {parts}))[0]",
            "parallel": f"(await parallel([{parts}].map((part) => part(x)))).join()",
            "limited": f"(await parallel([{parts}].map((part) => () => part(x)), {{limit: 2}})).join()",
            "memo": f"memo({name}, async () => (await parallel([{parts}].map((part) => part(x)))).join())",
            # Who won, when, and by what luck go in a prompt, so a replay that slips makes another call.
            "race": f"""{{ const all = [{parts}].map((part) => part(x));
                const first = await Promise.race(all.map((each, at) => each.then(() => at, () => at)));
                const told = job({job}, [first, Date.now(), await memo({name}, () => Math.random())]);
                return (await parallel([told, ...all])).slice(1).join(); }}""",
        }[self.kind]
        return f"async (x) => {body}\n"

    def value(self, x):
        if self.kind in ("series", "pipeline"):
            for each in self.parts:
                x = each.value(x)
            return x
        if self.parts:
            return ",".join(each.value(x) for each in self.parts)
        if self.kind in (*_EDITABLE, "flaky"):
            return digest(f"{self.job}; {x}")
        return {"caught": "caught", "ask": f"{x}yes"}.get(self.kind, x)


class Program:
    def __init__(self, chance):
        self._chance, self._count = chance, 0
        self.branches = [self._node(branch, 2) for branch in range(chance.randint(2, 3))]
        self.meta = {"contract": {"checks": ["touch contract-litter"]}} if chance.random() < 0.4 else {}
        self.nodes = [node for each in self.branches for node in each.walk()]
        if not self.files():  # it would be judged in the checkout
            self.meta = self.meta and {"contract": {"checks": ["true"]}}

    def _node(self, branch, depth):
        self._count += 1
        name, chance = f"n{self._count}", self._chance
        if not depth or chance.random() < 0.3:
            return Node(chance.choice(_LEAVES), name, branch)
        kind = chance.choice(_NESTS)
        return Node(kind, name, branch, [self._node(branch, depth - 1) for _ in range(chance.randint(2, 4))])

    def source(self):
        branches = ", ".join(each.source() for each in self.branches)
        return f'{_PRELUDE}return [await parallel([{branches}].map((each) => each("x"))), (await merge()).files]'

    def editable(self):
        return [each for each in self.nodes if each.kind in _EDITABLE]

    def files(self):
        return sorted(f"{each.name}-v{each.version}" for each in self.nodes if each.kind == "writer")

    def value(self):
        return [[each.value("x") for each in self.branches], self.files()]


class Model:
    def __init__(self, seed):
        self.asked, self.prompts = [], []
        self._chance, self._lock = random.Random(seed), threading.Lock()

    def __call__(self, request):
        if is_audit(request):
            return ruling(True)
        said = [each for each in request.history if each["role"] == "user"][-1]["content"]
        prompt, name, kind, version = re.findall(r"job:((\w+) (\w+) (v\d+); .*)", said)[-1]
        with self._lock:
            is_first, pause = name not in self.asked, self._chance.uniform(0, 0.15)
            self.asked.append(name)
            self.prompts.append((name, prompt))
        time.sleep(pause)
        if kind == "caught" or (kind == "flaky" and is_first):
            return error(400, "No.")
        if kind == "writer" and all("It may have partly run" in each for each in request.results):
            return call("write", path=f"{name}-{version}", content="x")
        return json.dumps({"value": digest(prompt)}) if kind == "data" else digest(prompt)
