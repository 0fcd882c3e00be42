#!/usr/bin/env python3
"""Measure the daemon under load: many streams, many sessions, many turns and many steps. Linux, as root.

    scripts/bench/install-peers && $PEERS/lab/bin/python scripts/perf_scale.py [--part NAME]

MENDCODE_BIN names an installed mendcode; otherwise the checkout is installed. Exits with 1 when a target is missed.
"""

import argparse
import contextlib
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

import psutil
from perf import install, peers

from model_server import ModelServer, Reply, Request  # isort: skip  (perf puts it on the path)

Row = tuple[str, str, str, bool | None]  # measure, figure, target, whether it is met
SOURCES = sorted(path for path in Path(os.__file__).parent.glob("*.py") if path.stat().st_size > 20_000)
PROSE = [part for path in SOURCES for part in path.read_text().split('"""')[1::2] if len(part) > 600]
STREAMS, CLIENTS, SESSIONS, TURNS, STEPS = 50, 10, 2000, 1000, 505


class Client:
    def __init__(self, path: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(path)
        self._socket.settimeout(120)
        self._lines = self._socket.makefile("rb", 1 << 16)
        self._early: deque[dict] = deque()
        self.call("hello", protocol=1)

    def call(self, method: str, **params: object):
        self._socket.sendall(json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n")
        while "method" in (message := json.loads(self._lines.readline())):
            self._early.append(message)
        if "error" in message:
            raise peers.Failed(f"{method}: {message['error']}")
        return message["result"]

    def notification(self) -> dict:
        return self._early.popleft() if self._early else json.loads(self._lines.readline())


class Lab:
    """A daemon of its own, and a model whose turns read a file, search and run a command before they answer."""

    def __init__(self, agent: peers.Agent) -> None:
        self.agent, self.chance = agent, random.Random(0)
        self.data = Path(agent.env["MENDCODE_V2_DIR"])
        for path in SOURCES:
            (agent.repo / path.name).write_bytes(path.read_bytes())
        agent.server.script = self._work
        self.start()

    def start(self) -> None:
        state = json.loads(self.command("daemon", "start", "--format", "json"))
        self.socket, self.daemon = state["socket"], psutil.Process(state["pid"])
        self.client = Client(self.socket)

    def command(self, *words: str) -> bytes:
        return subprocess.check_output([self.agent.program, *words], env=self.agent.env, cwd=self.agent.repo)

    @property
    def place(self) -> dict:
        flags = {"model": "openai/scripted", "permissionMode": "full"}
        return {"cwd": str(self.agent.repo), "environment": self.agent.env, "flags": flags}

    def _work(self, request: Request) -> Reply:
        self.agent.server.requests.clear()
        if not request.tools:
            return Reply("A title")
        name, start = self.chance.choice(SOURCES).name, self.chance.randint(1, 400)
        calls = [
            ("read", {"path": name, "offset": start, "limit": 120}),
            ("grep", {"pattern": f"def _?{self.chance.choice('acgirs')}", "path": name}),
            ("shell", {"command": f"tail -n +{start} {name} | head -n 30"}),
        ]
        made = next(count for count, item in enumerate(reversed(request.history)) if item["role"] == "user") // 2
        return Reply(calls=[calls[made]]) if made < len(calls) else Reply(self.chance.choice(PROSE)[:800], chunk=200)

    def turn(self, session: str | None = None) -> str:
        text = self.chance.choice(PROSE)[:200]
        accepted = self.client.call(
            "session.prompt", text=text, **self.place, **{"session": session} if session else {}
        )
        self.client.call("session.subscribe", session=accepted["session"], after=accepted["after"])
        while (event := self.client.notification()["params"])["type"] != "turn.finished":
            if event.get("error"):
                raise peers.Failed(str(event))
        if event["status"] != "completed":
            raise peers.Failed(str(event))
        self.client.call("session.unsubscribe", session=accepted["session"])
        return accepted["session"]

    def session(self, turns: int = 8) -> str:
        session = None
        for _ in range(turns):
            session = self.turn(session)
        return str(session)

    def megabytes(self) -> float:
        return self.daemon.memory_info().rss / 1e6  # PSS would change with what else runs Python

    def cpu(self) -> float:
        return time.clock_gettime(~self.daemon.pid << 3 | 2)

    def disk(self) -> int:
        time.sleep(1)  # for undo to close its store, which merges its log
        return sum(peers.size(path) for path in self.data.rglob("*") if path.is_file())


def streams(lab: Lab) -> Iterator[Row]:
    """Every client follows every session. Each answer ends with its own number, so that its lag can be told."""
    lab.turn()
    answer = peers.REPORT * 3
    # The prompt is the message's last word, after the orientation note.
    lab.agent.server.script = lambda request: Reply(
        answer + request.history[-1]["content"].split()[-1], chunk=32, delay=0.01
    )
    lab.agent.server.requests.clear()
    place = {key: lab.place[key] for key in ("cwd", "environment")}
    sessions = [lab.client.call("session.create", title="Stream", **place)["id"] for _ in range(STREAMS)]
    stalled, *clients = everyone = [Client(lab.socket) for _ in range(CLIENTS)]
    for client in everyone:
        for session in sessions:
            client.call("session.subscribe", session=session)
    arrived: list[tuple[str, float]] = []
    intact: list[bool] = []

    def follow(client: Client) -> None:
        texts, left = defaultdict(list), len(sessions)
        while left:
            event = client.notification()["params"]
            if event["type"] == "text.delta":
                texts[event["session"]].append(event["text"])
            elif event["type"] == "turn.finished":
                arrived.append((event["session"], time.monotonic()))
                left -= 1
        intact.extend("".join(texts[session]) == answer + session for session in sessions)

    threads = [threading.Thread(target=follow, args=(client,)) for client in clients]
    memory, cpu, started, answers = [lab.megabytes()], lab.cpu(), time.monotonic(), []
    for thread in threads:
        thread.start()
    for session in sessions:
        lab.client.call("session.prompt", session=session, text=session, **lab.place)
    while any(thread.is_alive() for thread in threads):
        answers.append(timed(lambda: lab.client.call("daemon.status")))
        memory.append(lab.megabytes())
        time.sleep(0.1)
    seconds, used = time.monotonic() - started, lab.cpu() - cpu
    ended = {request.history[-1]["content"].split()[-1]: request.ended for request in lab.agent.server.requests}
    lags = [(at - ended[session]) * 1000 for session, at in arrived]

    told, resyncs = Counter[str](), 0
    while told.total() < STREAMS:
        message = stalled.notification()
        if message["method"] == "resync":
            resyncs += 1
            stalled.call("session.subscribe", **message["params"])
        elif message["params"]["type"] == "assistant.message":
            told[message["params"]["blocks"][0]["text"]] += 1
    wanted = STREAMS * len(clients)
    yield "Streams whole at the reading clients", f"{sum(intact)} of {wanted}", "all", sum(intact) == wanted
    caught_up = sum(told[answer + session] == 1 for session in sessions)
    yield (
        "Answers that the stalled client gets on waking",
        f"{caught_up} of {STREAMS}, {resyncs} by a resync",
        "all",
        caught_up == STREAMS,
    )
    yield "Lag behind a stream's end: median; worst", f"{statistics.median(lags):.0f} ms; {max(lags):.0f} ms", "", None
    yield "Another request meanwhile, median", f"{statistics.median(answers):.0f} ms", "", None
    yield "The daemon's CPU", f"{used:.1f} s in {seconds:.1f} s", "", None
    yield "Its RSS: before; at most", f"{memory[0]:.0f} MB; {max(memory):.0f} MB", "", None


def timed(action) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def sessions(lab: Lab) -> Iterator[Row]:
    """125 sessions are really run, which makes 1,000 turns. The others are written straight into the store."""
    (lab.data / "mendcode.json").write_text('{"daemon": {"unloadAfterSeconds": 1}}')
    lab.session()
    before, memory, real = lab.disk(), [], TURNS // 8
    for _ in range(real):
        lab.session()
        memory.append(lab.megabytes())
    each = (lab.disk() - before) / real / 1024
    yield "Disk for a session of 8 turns with 3 tool calls each", f"{each:.0f} KiB", "at most 105", each <= 105
    early, late = statistics.median(memory[10:15]), statistics.median(memory[-5:])
    yield "RSS after 100 turns; after 1,000", f"{early:.1f} MB; {late:.1f} MB", "flat", late < early * 1.1

    lab.command("daemon", "stop")
    python, script = Path(lab.agent.program).with_name("python"), Path(peers.__file__).with_name("fill_sessions.py")
    subprocess.run([python, script, lab.data, str(SESSIONS)], env=lab.agent.env, check=True)
    lab.start()
    yield "Disk for 2,000 such sessions", f"{lab.disk() / 2**20:.0f} MiB", "at most 175", lab.disk() <= 175 << 20
    if len(lab.client.call("session.list")) != SESSIONS:
        raise peers.Failed("the list is not whole")
    listing = statistics.median(timed(lambda: lab.client.call("session.list")) for _ in range(9))
    yield "Listing all 2,000", f"{listing:.0f} ms", "under 100", listing < 100
    for query in ("zipimporter", "decimal context", "return", "the", "se"):
        if not lab.client.call("session.search", query=query):
            raise peers.Failed(f"{query!r} was not found")
        took = statistics.median(timed(lambda q=query: lab.client.call("session.search", query=q)) for _ in range(9))
        yield f"Searching them for `{query}`", f"{took:.0f} ms", "under 100", took < 100
    took = statistics.median(timed(lambda: lab.client.call("session.search", query="the", cwd="/")) for _ in range(9))
    yield "Searching another project for `the`", f"{took:.0f} ms", "under 100", took < 100


def turns(lab: Lab) -> Iterator[Row]:
    """One conversation, which is compacted as it grows."""
    sizes, memory = [], []

    def answer(request: Request) -> Reply:
        lab.agent.server.requests.clear()
        sizes.append(request.size / 1e6)
        return Reply(lab.chance.choice(PROSE)[:800], chunk=200)

    lab.agent.server.script, session = answer, None
    for _ in range(TURNS):
        session = lab.turn(session)
        memory.append(lab.megabytes())
    figure = f"{memory[99]:.1f} MB; {memory[-1]:.1f} MB (its text: {sizes[-1]:.1f} MB)"
    yield "RSS in one conversation after 100 turns; after 1,000", figure, "flat", memory[-1] < memory[99] * 1.1


def steps(lab: Lab) -> Iterator[Row]:
    """From the end of one reply until the next request's headers, which leaves out the scripted model's parsing."""
    (lab.data / "mendcode.json").write_text(json.dumps({"maxSteps": STEPS + 1}))
    marks: list[tuple[Request, float]] = []

    def step(request: Request) -> Reply:
        lab.agent.server.requests.clear()
        request.body = {}
        marks.append((request, lab.cpu()))
        command = f"tail -n +{len(marks)} {SOURCES[0].name} | head -n 30"
        return Reply(calls=[("shell", {"command": command})]) if len(marks) <= STEPS else Reply("Done")

    lab.turn()
    lab.agent.server.script, wall, cpu = step, defaultdict(list), defaultdict(list)
    for _ in range(3):
        marks.clear()
        lab.turn(lab.client.call("session.create", title="Steps", cwd=lab.place["cwd"])["id"])
        for middle in (5, 500):
            for (one, used), (following, used_then) in zip(marks[middle - 3 :], marks[middle - 2 : middle + 3]):  # noqa: B905
                wall[middle].append((following.begun - one.ended) * 1000)
                cpu[middle].append((used_then - used) * 1000)
    for name, figures in (("Time", wall), ("The daemon's CPU", cpu)):
        early, late = (statistics.median(figures[middle]) for middle in (5, 500))
        yield f"{name} for step 5; for step 500", f"{early:.1f} ms; {late:.1f} ms", "", None
    yield "The request at step 500", f"{marks[500][0].size / 1e3:.0f} KB", "", None


def main() -> int:
    parts = {part.__name__: part for part in (streams, sessions, turns, steps)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=parts, action="append")
    chosen, missed = parser.parse_args().part or parts, False
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        if "MENDCODE_BIN" not in os.environ:
            again = os.environ | {"MENDCODE_BIN": str(install(root / "venv"))}
            return subprocess.call([sys.executable, *sys.argv], env=again)
        root.rmdir()  # `isolate` starts this script again
        peers.isolate()
        root.mkdir()
        server = stack.enter_context(ModelServer(lambda _: Reply()))
        stack.callback(peers.end_tree)
        print("| Measure | mendcode | Target |\n|---|---|---|")
        for name in chosen:
            lab = Lab(peers.Agent("mendcode", os.environ["MENDCODE_BIN"], root / name, server))
            for measure, figure, target, is_met in parts[name](lab):
                print(f"| {measure} | {figure} | {target}{': missed' * (is_met is False)} |", flush=True)
                missed |= is_met is False
            peers.end_tree()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
