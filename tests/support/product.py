"""The real command line, with a cleared environment and a home, data directory and project of its own."""

import contextlib
import glob
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from support.exchange import APIS, Reply
from support.rpc import Rpc
from support.server import ModelServer

KEY = "sk-test-4f1d9c0b7a2e6358"
_PROGRAM = [sys.executable, "-P", "-m", "mendcode"]
PROBE = [sys.executable, os.path.join(os.path.dirname(__file__), "probe", "__main__.py")]
OBEY_FILE_MODES = "--bounding-set=-dac_override,-dac_read_search"  # for setpriv
_PROGRAMS = """awk bash cat chmod cp cut env false find git grep head kill ln ls mkdir mv printf rm rmdir sed seq
setsid sh sleep tail tee timeout touch tr true wc yes""".split()  # noqa: SIM905


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def while_alive(processes, action):
    """What `action` gives for each process, leaving out those that have ended since they were listed."""
    seen = {}
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):  # a zombie raises one too
            seen[process] = action(process)
    return seen


def running(processes, word):
    """Those with `word` in their command line."""
    return [each for each, words in while_alive(processes, psutil.Process.cmdline).items() if word in words]


@contextlib.contextmanager
def temporary_product():
    """With a scripted model as its `server`. For a script; a test has the `product` fixture."""
    with (
        tempfile.TemporaryDirectory() as root,
        contextlib.closing(ModelServer()) as server,
        contextlib.closing(Product(Path(root).resolve(), server)) as product,
    ):
        yield product


class Product:
    def __init__(self, root, server, launcher=None):
        self.root, self.server, self._launcher = root, server, launcher
        self.home, self.data, self.project, self.bin = (root / name for name in ("home", "data", "project", "bin"))
        for folder in (self.home, self.data, self.project, self.bin, root / "tmp"):
            folder.mkdir()
        self.program = list(_PROGRAM)
        self.environment = {
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "TMPDIR": str(root / "tmp"),
            "LANG": "C.UTF-8",
            "MENDCODE_V2_DIR": str(self.data),
            "MENDCODE_DISCOVER": "0",  # whatever listens on this machine's usual ports is not ours
            "LAB_KEY": KEY,
        }
        self.offer_usual_programs()
        self._processes, self._clients = [], []
        # One provider for each API, named after it: chat/m, responses/m, messages/m and gemini/m.
        lab = {api: {"api": api, "baseUrl": f"{server.url}/v1", "apiKeyEnv": "LAB_KEY"} for api in APIS}
        self.settings = {"model": "chat/m", "providers": lab}
        self.configure()

    def offer_usual_programs(self):
        for name in _PROGRAMS:
            self.offer(name)
        (self.bin / "python3").symlink_to(os.path.realpath(sys.executable))

    def offer(self, name):
        """Put one of the machine's programs on the product's PATH."""
        if path := shutil.which(name):
            (self.bin / name).symlink_to(path)
        return path

    def configure(self, **settings):
        self.settings |= settings
        (self.data / "mendcode.json").write_text(json.dumps(self.settings))

    def write(self, name, content):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.project / name).read_bytes()

    def start(self, *arguments, env=None, cold=False, **options):
        """Like `Popen`. With `cold` it is always a fresh interpreter."""
        if process := None if cold else self.fork(*arguments, env=env, **options):
            return process
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.project, "encoding": "utf-8", "start_new_session": True, **pipes, **options}
        argv = [*self.program, *map(str, arguments)]
        self._processes.append(subprocess.Popen(argv, env=self.environment | (env or {}), **options))
        return self._processes[-1]

    def fork(self, *arguments, env=None, cwd=None, terminal=None, stdin=None, **options):
        """None where only a fresh interpreter will do."""
        environment, program = self.environment | (env or {}), self.program
        obeys_file_modes, is_probe = program[1:] == [OBEY_FILE_MODES, *_PROGRAM], program == PROBE
        is_usual = (program == _PROGRAM or obeys_file_modes or is_probe) and stdin in (None, subprocess.PIPE)
        is_usual &= set(options) <= {"encoding", "bufsize"}
        if not (self._launcher and is_usual) or any(name.startswith(("PYTHON", "LC_")) for name in environment):
            return None
        request = {
            "arguments": [*map(str, arguments)],
            "environment": environment,
            "directory": str(cwd or self.project),
        }
        request |= {"script": program[1] if is_probe else None, "obeys_file_modes": obeys_file_modes}
        self._processes.append(self._launcher.start(request, terminal, takes_input=bool(stdin), **options))
        return self._processes[-1]

    def cli(self, *arguments, status=0, input=None, **options):
        process = self.start(*arguments, **options, **({} if input is None else {"stdin": subprocess.PIPE}))
        stdout, stderr = process.communicate(input, timeout=120)
        assert process.returncode == status, f"exit {process.returncode}\n{stdout}\n{stderr}"
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--format", "json", **options).stdout)

    def run(self, *arguments, **options):
        """One turn. Returns its result line, with the other lines as `events`, and `stderr`."""
        done = self.cli("run", "--format", "json", *(arguments or ["go"]), **options)
        *events, result = map(json.loads, done.stdout.splitlines())
        return result | {"events": events, "stderr": done.stderr}

    def tools(self, *calls, flags=("-d",), **options):
        """Have the model make the calls, one reply each (a list is one reply), and return what it was told."""
        groups = [each if isinstance(each, list) else [each] for each in calls]
        self.server.script(*(Reply(calls=[c for reply in group for c in reply.calls]) for group in groups))
        self.last_run = self.run("go", *flags, **options)
        return self.server.requests[-1].results[-sum(map(len, groups)) :]

    def events(self, session):
        return self.json("session", "show", session)["events"]

    def daemon(self):
        if not self.daemon_pid() and (process := self.fork("daemon", "start", "--foreground", "--format", "json")):
            return json.loads(process.stdout.readline())
        return self.json("daemon", "start")

    def daemon_pid(self):
        """Of whichever process holds the data directory, if one does."""
        with contextlib.suppress(OSError, ValueError, KeyError):
            pid = json.loads((self.data / "daemon.lock").read_text())["pid"]
            return pid if is_alive(pid) else None

    def kill_daemon(self):
        psutil.Process(pid := self.daemon_pid()).kill()
        # Its first thread is a zombie a moment before the last one lets go of the lock.
        eventually(lambda: not is_alive(pid) and len(glob.glob(f"/proc/{pid}/task/*")) <= 1)

    def saved(self):
        return json.loads((self.data / "mendcode.json").read_text())

    def stored(self):
        """Every byte of the data directory."""
        return b"".join(path.read_bytes() for path in self.data.rglob("*") if path.is_file()).decode(errors="replace")

    def install(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def connect(self, **options):
        self._clients.append(Rpc(json.loads((self.data / "daemon.lock").read_text())["socket"], **options))
        return self._clients[-1]

    @property
    def place(self):
        return {"cwd": str(self.project), "environment": self.environment}

    def follow_new(self, client, **params):
        """For a test of what is only sent live: a turn that makes its own session can end before it is followed."""
        session = client.call("session.create", **self.place, **params)["id"]
        client.call("session.subscribe", session=session)
        return session

    def prompt(self, client, text="go", **params):
        """Start a turn as a terminal would, follow it, and return the session's id."""
        where = {} if "session" in params else {"cwd": str(self.project)}
        accepted = client.call("session.prompt", text=text, **{"environment": self.environment, **where, **params})
        if accepted["session"] not in client.followed:  # else what has come live already would be replayed
            client.call("session.subscribe", session=accepted["session"], after=accepted["after"])
        return accepted["session"]

    def close(self):
        for client in self._clients:
            client.close()
        for process in self._processes:
            process.kill()
            process.communicate(timeout=30) if process.returncode is None else None
        # One may have started its successor just before it was killed.
        while daemons := self._detached_daemons():
            while_alive(daemons, psutil.Process.kill)
            eventually(lambda: not any(is_alive(each.pid) for each in daemons))

    def _detached_daemons(self):
        """Those with a directory under this test's own folder, even one that has not taken its lock yet."""
        holders = set()
        for lock in self.root.rglob("daemon.lock"):
            with contextlib.suppress(OSError, ValueError, KeyError):
                holders.add(json.loads(lock.read_text())["pid"])
        found = []
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error):
                words = (process := psutil.Process(pid)).cmdline()
                is_daemon = pid in holders or "mendcode.cli.detached" in words
                found += [process] * (is_daemon and any(f"{self.root}{os.sep}" in word for word in words))
        return found
