#!/usr/bin/env python3
"""Measure the web console and remote terminals: streaming, opening a long session, and resting. Linux, as root.

    .venv/bin/python scripts/perf_web.py [--part NAME] [--runs N] [--seconds N] [--rate N]

`streams` has every kind of client follow at once, and `apart` each kind alone. It needs Chromium on PATH.
MENDCODE_BIN names an installed mendcode; otherwise the checkout is installed. Exits with 1 when a target is missed.
"""

import argparse
import contextlib
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic as now
from typing import NamedTuple

from perf import SCRIPTS, install_and_isolate, peers
from perf_scale import Lab, Row
from perf_terminal import FRAME_END, p95
from websockets.sync.client import connect

from chromium import Tab  # isort: skip  (perf puts these two on the path)
from model_server import ModelServer, Reply, Request  # isort: skip

SESSIONS, MESSAGES = 20, 10_000
MOST_DELAY_MS, MOST_OPENING_MS, RESTING_SECONDS = 50, 1000, 20
STAMP = re.compile(r"(\d+)x\d+x(\d+)x")  # the stream, the delta, and when it left in tenths of a millisecond
STARTED = now()


@dataclass
class Stamped(Reply):
    stream: int = 0
    count: int = 0
    rate: int = 0
    sent: list[str] = field(default_factory=list)

    def pieces(self) -> Iterator[str]:
        due = now()
        for number in range(self.count):
            due += 1 / self.rate
            time.sleep(max(0.0, due - now()))
            self.sent.append(f"{self.stream}x{number}x{(now() - STARTED) * 10_000:.0f}x")
            yield self.sent[-1] + ("\n\n" if number % 25 == 24 else " ")


class Seen(NamedTuple):
    label: str
    streams: list[int]  # those that it should have all of
    stamps: list[tuple[str, float]]  # each with the time of its arrival. One that came twice is here twice


class Site(Lab):
    """A daemon that can listen, with the clients that come in that way."""

    def __init__(self, agent: peers.Agent) -> None:
        (data := Path(agent.env["MENDCODE_V2_DIR"])).mkdir(0o700)
        (data / "mendcode.json").write_text('{"model": "openai/scripted"}')
        super().__init__(agent)
        self.url = self.token = ""
        self.are_finished = threading.Event()  # the streams

    def listen(self) -> None:
        self.url = json.loads(self.command("web", "--format", "json"))["url"]
        self.token = self.token or json.loads(self.command("token", "create", "bench", "--format", "json"))["token"]

    def restart(self) -> None:
        self.command("daemon", "stop")
        self.start()
        self.listen()

    def tab(self) -> Tab:
        """Logged in, with a profile of its own."""
        profile = Path(tempfile.mkdtemp(dir=self.agent.home))
        tab = Tab(profile, self.agent.env, (SCRIPTS / "bench/watch_page.js").read_text())
        tab.go(self.client.call("web.ticket", **self.place)["link"])
        tab.value("bench.until(() => document.querySelector('.shell'))")
        return tab

    def terminal(self, session: str, *, is_remote: bool) -> peers.Terminal:
        argv, env = [self.agent.program, "--session", session], self.agent.env
        if is_remote:  # as on another machine, it has a data directory of its own
            argv += ["--connect", self.url]
            env = env | {"MENDCODE_TOKEN": self.token, "MENDCODE_V2_DIR": str(self.agent.home / "elsewhere")}
        return peers.Terminal(argv, env, self.agent.repo)


def close(terminal: peers.Terminal) -> None:
    os.close(terminal.fd)  # which hangs up
    terminal.process.wait()


# A client gets ready, and yields. It then takes in the streams as cheaply as it can, and yields again.
# Only when all have done so does it read what it has, so that no measurement slows another.
Follower = Iterator[list[Seen]]


def deltas(frames: list[tuple[float, str | bytes]]) -> list[tuple[str, float]]:
    """A stamp that came in two parts counts when it is whole."""
    stamps, rest = [], dict[str, str]()
    for at, frame in frames:
        if (event := json.loads(frame).get("params", {})).get("type") == "text.delta":
            text = rest.get(event["session"], "") + event["text"]
            found = list(STAMP.finditer(text))
            stamps += [(each[0], at) for each in found]
            rest[event["session"]] = text[found[-1].end() :] if found else text
    return stamps


def over_protocol(label: str, send: Callable[[str], object], receive: Callable[[], bytes], ids: list[str]) -> Follower:
    calls = [("hello", {"protocol": 1}), *(("session.subscribe", {"session": each}) for each in ids)]
    for method, params in calls:
        send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
        while "id" not in (answer := json.loads(receive())):
            pass
        if "error" in answer:
            raise peers.Failed(f"{method}: {answer['error']}")
    yield []
    frames, left = list[tuple[float, str | bytes]](), len(ids)
    while left:
        frame = receive()
        frames.append((now(), frame))
        left -= b'"turn.finished"' in frame
    yield []
    yield [Seen(label, [*range(SESSIONS)], deltas(frames))]


def on_socket(site: Site, ids: list[str]) -> Follower:
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb", 1 << 16) as lines:
        link.connect(site.socket)
        link.settimeout(peers.TIMEOUT)
        label = "a client on the socket, all 20"
        yield from over_protocol(label, lambda text: link.sendall(f"{text}\n".encode()), lines.readline, ids)


def on_websocket(site: Site, ids: list[str]) -> Follower:
    address, headers = f"{site.url.replace('http', 'ws', 1)}/rpc", {"Authorization": f"Bearer {site.token}"}
    with connect(address, additional_headers=headers, proxy=None, max_queue=None) as link:
        label = "a client on the WebSocket, all 20"
        yield from over_protocol(label, link.send, lambda: link.recv(peers.TIMEOUT, decode=False), ids)


def in_browser(site: Site, ids: list[str]) -> Follower:
    with contextlib.closing(site.tab()) as tab:
        for number in reversed(range(SESSIONS)):  # as a user who keeps an eye on all of them
            tab.value(f"location.hash = '#/session/{ids[number]}'; bench.until(() => bench.shows('Ready {number}.'))")
        tab.value("bench.watch()")
        yield []
        site.are_finished.wait()
        tab.value(f"bench.until(() => bench.finished >= {SESSIONS})")
        yield []
        offset = time.time() - now()
        frames = [(at / 1000 - offset, data) for at, data in tab.value("bench.frames")]
        drawn, text = dict(tab.value("[...bench.drawn]")), tab.value("document.querySelector('main').textContent")
        stamps = [(each[0], drawn[each[0]] / 1000 - offset) for each in STAMP.finditer(text)]
        others = [each for each in deltas(frames) if not each[0].startswith("0x")]
        yield [
            Seen("Chromium, until in the DOM", [0], stamps),
            Seen("Chromium, until received for the other 19", [*range(1, SESSIONS)], others),
        ]


def in_terminal(site: Site, ids: list[str], *, is_remote: bool = False) -> Follower:
    terminal = site.terminal(ids[stream := 1 + is_remote], is_remote=is_remote)
    terminal.wait(f"Ready {stream}.")
    terminal.pause(1)
    yield []
    while not site.are_finished.is_set():
        terminal.read(0.1)
    terminal.pause(1)
    yield []
    first, repeated = dict[str, float](), set[str]()
    for at, text in terminal.undrawn:
        terminal.stream.feed(text)
        if FRAME_END in text:
            shown = [each[0] for each in STAMP.finditer(terminal.shown())]
            repeated |= {each for each in shown if shown.count(each) > 1}
            first = dict.fromkeys(shown, at) | first
    close(terminal)
    label = f"a {'`--connect`' if is_remote else 'local'} terminal, until on screen"
    yield [Seen(label, [stream], [*first.items(), *((each, first[each]) for each in repeated)])]


def in_remote_terminal(site: Site, ids: list[str]) -> Follower:
    return in_terminal(site, ids, is_remote=True)


FOLLOWERS = (in_browser, in_terminal, in_remote_terminal, on_socket, on_websocket)


def stream_to(
    site: Site, kinds: tuple[Callable[[Site, list[str]], Follower], ...], options: argparse.Namespace
) -> Iterator[Row]:
    count = options.seconds * options.rate
    replies = [Stamped(stream=number, count=count, rate=options.rate) for number in range(SESSIONS)]

    def answer(request: Request) -> Reply:
        site.agent.server.requests.clear()
        word, number = request.history[-1]["content"].split()[-2:]
        return replies[int(number)] if word == "stream" else Reply(f"Ready {number}.")

    def prompt(word: str) -> None:
        for number, session in enumerate(ids):
            site.client.call("session.prompt", session=session, text=f"{word} {number}", **site.place)

    def settle() -> None:
        while site.client.call("daemon.status")["activity"]:
            time.sleep(0.5)

    site.agent.server.script, place = answer, {key: site.place[key] for key in ("cwd", "environment")}
    ids = [site.client.call("session.create", title=f"Stream {n}", **place)["id"] for n in range(SESSIONS)]
    prompt("greet")
    settle()
    followers = [kind(site, ids) for kind in kinds]
    for each in followers:
        next(each)
    site.are_finished.clear()
    cpu, started = site.cpu(), now()
    with ThreadPoolExecutor(len(followers)) as pool:
        following = [pool.submit(next, each) for each in followers]
        try:
            prompt("stream")
            settle()
        finally:
            site.are_finished.set()
        share = (site.cpu() - cpu) / (now() - started)
        for each in following:
            each.result()
    for seen in (seen for follower in followers for last in follower for seen in last):
        sent = [stamp for number in seen.streams for stamp in replies[number].sent]
        if len(sent) != len(seen.streams) * count or sorted(sent) != sorted(each for each, _ in seen.stamps):
            distinct = len({each for each, _ in seen.stamps})
            raise peers.Failed(f"{seen.label}: of {len(sent)} deltas, {distinct} came, {len(seen.stamps)} times in all")
        delays = [(at - STARTED) * 1000 - int(stamp.split("x")[2]) / 10 for stamp, at in seen.stamps]
        figures = f"{statistics.median(delays):.1f} / {p95(delays):.1f} / {max(delays):.0f} ms"
        measure = f"Delay p50 / p95 / max to {seen.label}{', alone' * (len(kinds) == 1)}"
        yield measure, f"{figures}; {len(sent):,} deltas, each once", "p95 under 50", p95(delays) < MOST_DELAY_MS
    if len(kinds) > 1:
        yield "The daemon's CPU meanwhile", f"{share:.0%} of a core", "", None


def streams(site: Site, options: argparse.Namespace) -> Iterator[Row]:
    site.listen()
    yield from stream_to(site, FOLLOWERS, options)


def apart(site: Site, options: argparse.Namespace) -> Iterator[Row]:
    site.listen()
    for kind in FOLLOWERS:
        yield from stream_to(site, (kind,), options)


def opening(site: Site, options: argparse.Namespace) -> Iterator[Row]:
    """Each time from a daemon that has just started, and so has not loaded the session."""
    site.command("daemon", "stop")
    fill = [Path(site.agent.program).with_name("python"), SCRIPTS / "bench/fill_messages.py", site.data]
    session = subprocess.check_output([*fill, site.agent.repo, str(MESSAGES)], env=site.agent.env, text=True).strip()
    last = f"step_{MESSAGES // 2 - 1}"
    shown = f"bench.until(() => bench.shows('{last}'))"
    site.start()

    def by_click() -> float:
        with contextlib.closing(site.tab()) as tab:
            tab.value(f"bench.until(() => bench.link('{session}'))")
            time.sleep(1)
            clicked = f"const at = Date.now(); bench.link('{session}').click(); {shown}.then((then) => then - at)"
            return float(tab.value(clicked))

    def by_loading() -> float:
        with contextlib.closing(site.tab()) as tab:
            tab.go("about:blank")
            tab.call("Network.clearBrowserCache")
            time.sleep(1)
            asked = time.time()
            tab.go(f"{site.url}/#/session/{session}")
            return float(tab.value(shown)) - asked * 1000

    def by_terminal() -> float:
        terminal = site.terminal(session, is_remote=True)
        took = terminal.wait(last) - terminal.started
        close(terminal)
        return took * 1000

    for label, measure in (
        ("in the console, from a click", by_click),
        ("in the console, from loading the page with an empty cache", by_loading),
        ("in a `--connect` terminal, from its start", by_terminal),
    ):
        times = []
        for _ in range(options.runs + 1):
            site.restart()
            times.append(measure())
        middle = statistics.median(times[1:])  # the first warms the machine's caches
        figures = f"{middle:.0f} ms; {max(times[1:]):.0f} ms"
        yield f"Opening 10,000 messages {label}: median; worst", figures, "under 1,000", middle < MOST_OPENING_MS


def resting(site: Site, _options: argparse.Namespace) -> Iterator[Row]:
    def rest(label: str) -> Row:
        time.sleep(3)
        before = site.cpu()
        time.sleep(RESTING_SECONDS)
        share, memory = (site.cpu() - before) / RESTING_SECONDS, site.daemon.memory_full_info()
        # PSS falls when anything else runs the same Python, and RSS does not.
        figures = f"{memory.pss / 1e6:.1f} MB; {memory.rss / 1e6:.1f} MB; {share:.3%} of a core"
        return f"The idle daemon's PSS; RSS; CPU, {label}", figures, "", None

    yield rest("listener closed")
    site.listen()
    yield rest("listener open")
    with contextlib.closing(site.tab()):
        yield rest("with a console open")


def main() -> int:
    parts = {part.__name__: part for part in (streams, apart, opening, resting)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=parts, action="append")
    parser.add_argument("--runs", type=int, default=5, help="of each opening")
    parser.add_argument("--seconds", type=int, default=15, help="of each stream")
    parser.add_argument("--rate", type=int, default=50, help="deltas a second in each stream")
    options, missed = parser.parse_args(), False
    if min(options.runs, options.seconds) < 1:
        parser.error("--runs and --seconds must be at least 1")
    install_and_isolate()
    sys.setswitchinterval(0.0005)  # the model and the clients are threads of this process
    print("| Measure | mendcode | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, ModelServer(lambda _: Reply()) as server:
        for name in options.part or parts:
            try:
                site = Site(peers.Agent("mendcode", os.environ["MENDCODE_BIN"], Path(root, name), server))
                for measure, figure, target, is_met in parts[name](site, options):
                    print(f"| {measure} | {figure} | {target}{': missed' * (is_met is False)} |", flush=True)
                    missed |= is_met is False
            finally:
                peers.end_tree()
    print(f"\nLoad average {os.getloadavg()[0]:.1f}.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
