"""Many sessions at work, each with a client that notes what it is told, and what must hold whatever befalls them."""

import contextlib
import itertools
import json
import os
import random
import sqlite3
import threading
import time
import traceback
from collections import Counter, defaultdict

import psutil

from support import mcp_server
from support.exchange import APIS, Reply, call
from support.product import eventually, is_alive
from support.repository import Repository
from support.rpc import Rpc, RpcFailure
from support.window import READY, Window

PATIENCE = 120  # seconds, on a crowded machine
LAST_WORD = "Say that you are back."
LINES = 2000
SOURCE = {"shop.py": "def price():\n    return 1\n\n\ndef total():\n    return price()\n"}


def page(mark):
    """A file's content that shows whether it is whole."""
    return f"{mark}\n" * LINES


def native_work(chance):
    name = f"page{chance.randrange(1 << 30)}.txt"
    return chance.choice(
        [
            call("shell", command=f"seq {chance.choice([3, 30_000])}; sleep 0.{chance.randrange(5)}"),
            call("shell", command="sleep 600", background=True),
            call("shell", command="setsid sleep 600 >/dev/null 2>&1 & sleep 0.2"),
            Reply(calls=[("read", {"path": "shop.py"}), ("grep", {"pattern": "price"})], reasoning="Both."),
            call("write", path=name, content=page(name)),
            Reply(calls=[("read", {"path": "page.txt"}), ("write", {"path": "page.txt", "content": page(name)})]),
            call("graph_callers", name="price"),
            call("mcp__lab__echo"),
            call("task", prompt="Look around.", background=chance.random() < 0.5),
        ]
    )


class Crowd:
    def __init__(self, product, chance, work=native_work):
        self.product, self._chance, self._work = product, chance, work
        self.place, self.socket = product.place, str(product.data / "daemon.sock")
        self.told, self.accepted = defaultdict(list), defaultdict(list)  # events, and prompts' texts, by session
        self.sessions, self.clients, self.failures, self.faults = [], {}, [], []
        self.tally = Counter()
        self._is_over, self._threads, self._seen, self._numbers = threading.Event(), [], set(), itertools.count()
        self._model_chance = random.Random(chance.random())
        product.server.fallback = self._answer
        Repository(product.project, product.home).commit(SOURCE | {"page.txt": page("first")})
        mcp_server.configure(product, lab=mcp_server.entry())

    def _answer(self, request):
        chance = self._model_chance
        if LAST_WORD in request.text:
            return "Back."
        if self._is_over.is_set() or chance.random() < 0.3:
            return Reply("All done. " * chance.choice([1, 300]), chunk=200)
        return self._work(chance)

    def start(self, habits, options=None):
        """A session for each habit, which is a method of this class. Those without `options` take the APIs in turn."""
        with contextlib.closing(self.connect()) as client:
            for habit, api in zip(habits, itertools.cycle(APIS)):
                chosen = {"permissionMode": "full", **(options or {"model": f"{api}/m"})}
                self.sessions.append(session := client.call("session.create", **self.place, options=chosen)["id"])
                arguments = habit, session, random.Random(self._chance.random())
                self._threads.append(threading.Thread(target=self._keep_at, args=arguments, daemon=True))
                self._threads[-1].start()

    def _keep_at(self, habit, session, chance):
        try:
            habit(session, chance)
        except BaseException:
            self.faults.append(f"{session}: {traceback.format_exc()}")

    def connect(self):
        def attempt():
            with contextlib.suppress(OSError, ValueError, RpcFailure):
                return Rpc(self.socket)
            time.sleep(0.1)
            return None

        (client := eventually(attempt, PATIENCE)).socket.settimeout(PATIENCE)
        return client

    def _text(self):
        return f"Job {next(self._numbers)}."

    def _note(self, session, events):
        self.told[session] += [event for event in events if "seq" in event]
        self.failures += [each["error"] for each in events if each["type"] == "turn.finished" and "error" in each]

    def by_socket(self, session, chance):
        """It follows on from where it was cut off, and repeats a prompt that had no answer."""
        told, unanswered = self.told[session], None
        while True:
            client = self.connect()
            try:
                client.call("session.subscribe", session=session, after=told[-1]["seq"] if told else 0)
                while unanswered or not self._is_over.is_set():
                    for _ in range(chance.choice([1, 1, 3])):
                        unanswered = unanswered or (self._text(), chance.choice(["steer", "followUp"]))
                        self._send(client, session, *unanswered)
                        unanswered = None
                    self._until_idle(client, session)
                return self._until_idle(client, session)
            except RpcFailure as failure:
                self.failures += [str(failure)] * (failure.kind not in ("stopping", "outcome_unknown"))
                unanswered = None
                time.sleep(0.2)
            except (ConnectionError, ValueError):  # the daemon has gone, perhaps in the middle of a line
                pass
            finally:
                self._note(session, client.events)
                client.close()

    def _send(self, client, session, text, delivery):
        given = {"session": session, "text": text, "delivery": delivery, "environment": self.place["environment"]}
        client.call("session.prompt", **given, clientRequestId=text)
        self.accepted[session].append(text)

    def _until_idle(self, client, session):
        def is_open():
            events = itertools.chain(reversed(client.events), reversed(self.told[session]))
            last = next((each for each in events if each["type"] in ("turn.started", "turn.finished")), None)
            return last and (last["type"] == "turn.started" or last.get("queued"))

        while is_open():
            client.read()

    def by_command(self, session, _chance):
        """Without a daemon it hosts one, so that its end is that of the others' turns too."""
        while not self._is_over.is_set():
            process = self.product.start("run", self._text(), "--session", session, "--format", "json")
            self.clients[session] = process
            output, errors = process.communicate(timeout=PATIENCE)
            assert "Traceback" not in errors, errors
            lines = [json.loads(line) for line in output.split("\n")[:-1]]
            self._note(session, [line for line in lines if line.get("session") == session])
            assert process.returncode == -9 or lines[-1]["type"] == "result", (process.returncode, errors)
            self.failures += [line["error"] for line in lines[-1:] if line["type"] == "result" and line.get("error")]

    def by_terminal(self, session, chance):
        while not self._is_over.is_set():
            with contextlib.closing(Window(self.product, "--session", session)) as window:
                self.clients[session] = process = window.process
                due = 0
                while process.poll() is None and not self._is_over.is_set():
                    window.read(0.2)
                    if time.monotonic() > due and READY in window.text:
                        window.send(self._text())
                        due = time.monotonic() + chance.uniform(1, 3)
                assert process.poll() in (None, -9) and b"Traceback" not in window.output, window.text
                process.kill()
                process.wait()

    def helpers(self):
        """Whatever the daemon has started: commands, engines, servers, workers and its watchdog."""
        with contextlib.suppress(psutil.Error):
            found = psutil.Process(pid).children(recursive=True) if (pid := self.product.daemon_pid()) else []
            self._seen.update(found)
            return [each for each in found if is_alive(each.pid)]
        return []

    def finish(self):
        """Every turn ends, nothing that a client was told is missing, and every session goes on."""
        self._is_over.set()
        for thread in self._threads:
            thread.join(2 * PATIENCE)
        assert not self.faults, "\n".join(self.faults)
        assert not any(thread.is_alive() for thread in self._threads)
        self.product.daemon()
        for session in self.sessions:
            with contextlib.closing(self.connect()) as client:
                self._check(client, session)
        self.helpers()
        self.product.cli("daemon", "stop")
        self._check_the_remains()

    def _check(self, client, session):
        client.call("session.subscribe", session=session, after=0)
        self._send(client, session, f"{LAST_WORD} {session}", "followUp")
        while LAST_WORD not in client.until("user.message")["text"]:
            pass
        assert (end := client.until("turn.finished"))["status"] == "completed", end
        stored, told = [event for event in client.events if "seq" in event], self.told[session]
        by_number = {event["seq"]: event for event in stored}
        assert list(by_number) == sorted(event["seq"] for event in stored)
        assert [event for event in told if by_number.get(event["seq"]) != event] == []
        assert [event["seq"] for event in told] == sorted({event["seq"] for event in told})

        def of(*kinds):
            return [event for event in stored if event["type"] in kinds]

        edges = [event["type"] for event in of("turn.started", "turn.finished")]
        assert edges == ["turn.started", "turn.finished"] * (len(edges) // 2)
        calls = [block["id"] for each in of("assistant.message") for block in each["blocks"] if block["type"] == "call"]
        assert sorted(calls) == sorted(event["call"] for event in of("tool.finished"))
        # Each prompt was taken in once, and then either sent or dropped, once.
        texts = {event["input"]: event["text"] for event in of("input.queued", "user.message")}
        assert sorted(event["input"] for event in of("user.message", "input.dropped")) == sorted(texts)
        assert [text for text in texts.values() if text in self.accepted[session]] == self.accepted[session]
        self.tally.update(events=len(stored), prompts=len(texts), calls=len(calls))
        self.tally.update(f"turns {event['status']}" for event in of("turn.finished"))

    def _check_the_remains(self):
        product = self.product
        with contextlib.suppress(AssertionError):
            eventually(lambda: not self.left_behind())
        assert not [each.cmdline() for each in self.left_behind()]
        with contextlib.closing(sqlite3.connect(product.data / "mendcode.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for path in product.project.glob("page*.txt"):
            assert (text := path.read_text()) == page(text.partition("\n")[0]), f"{path.name} is not whole"
        logs = "".join(path.read_text() for path in product.data.glob("logs/*.log"))
        assert "Traceback" not in logs, logs[-6000:]

    def left_behind(self):
        """Those once seen under a daemon, and any other that has this test's home."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_ours = process in self._seen or process.environ().get("HOME") == str(self.product.home)
                found += [process] * (is_ours and process.pid != os.getpid() and is_alive(process.pid))
        return found

    def close(self):
        self._is_over.set()
        for process in self.left_behind():
            with contextlib.suppress(psutil.Error):
                process.kill()
