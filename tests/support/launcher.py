"""Runs the command line in a fork of a process that has already done the imports.

They are most of what a start costs, and the suite starts the product hundreds of times. No feature is loaded
beforehand, and each fork gets its own arguments, environment, directory, session and standard streams.
"""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import termios
import threading
from concurrent.futures import ThreadPoolExecutor

_PRELOADED = """anyio._backends._asyncio difflib h11 httpcore markdown_it pathspec pygments.lexers
mendcode.cli.dispatch mendcode.cli.run mendcode.client.tui.app mendcode.daemon.hosting mendcode.system.http
mendcode.views"""
_STREAMS = (("stdin", "r"), ("stdout", "w"), ("stderr", "w"))


class Forked:
    """As much of `Popen` as the tests use."""

    def __init__(self, reports, outputs):
        self._reports, self._outputs, self.returncode = open(reports, "rb", buffering=0), outputs, None  # noqa: SIM115
        self.pid = int(self._reports.readline())

    def poll(self, seconds=0):
        if self.returncode is None and select.select([self._reports], [], [], seconds)[0]:
            with self._reports:
                self.returncode = int(self._reports.readline())
        return self.returncode

    def wait(self, timeout=120):
        assert self.poll(timeout) is not None, "the command never ended"
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):  # it has ended, and the report is on its way
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def first_line(self):
        return self._outputs[0].readline()

    def communicate(self, _input=None, timeout=120):
        with ThreadPoolExecutor(2) as pool:
            texts = pool.map(_read_all, self._outputs)
            if self.poll(timeout) is None:
                self.kill()
            self.wait()
            return tuple(texts)


class Launcher:
    def __init__(self):
        self._socket, theirs = socket.socketpair()
        argv = [sys.executable, "-P", __file__, str(theirs.fileno())]
        with theirs:
            self._process = subprocess.Popen(argv, env={"LANG": "C.UTF-8"}, cwd="/", pass_fds=[theirs.fileno()])
        self._lock = threading.Lock()

    def start(self, arguments, environment, directory, terminal=None):
        """On the terminal, if one is given; else with no input, and with pipes for its output."""
        (reports, *readers), writers = zip(*(os.pipe() for _ in range(1 if terminal else 3)), strict=True)
        with self._lock:
            socket.send_fds(self._socket, [b"."], [*writers, *[terminal] * bool(terminal)])
            self._socket.sendall(json.dumps([arguments, environment, str(directory)]).encode() + b"\n")
            list(map(os.close, writers))
            return Forked(reports, [open(each, encoding="utf-8") for each in readers])

    def close(self):
        self._socket.close()
        self._process.wait()


def _read_all(file):
    with file:
        return file.read()


def _serve(channel):
    for name in _PRELOADED.split():
        importlib.import_module(name)
    sys.modules["pydantic"].create_model("Warm", text=(str, "")).model_json_schema()  # it loads more at first use
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(channel, 1, 3)[1]:
        with channel.makefile("rb") as lines:
            request = json.loads(lines.readline())
        if not os.fork():
            channel.close()
            _fork_and_report(*descriptors)
            return descriptors[1:], *request
        list(map(os.close, descriptors))
    sys.exit()


def _fork_and_report(reports, *streams):
    """Returns only in the child."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if child := os.fork():
        list(map(os.close, streams))
        os.write(reports, b"%d\n" % child)
        os.write(reports, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os._exit(0)
    os.close(reports)


def _become(streams, arguments, environment, directory):
    os.setsid(), os.chdir(directory)
    is_terminal = len(streams) == 1
    streams = streams * 3 if is_terminal else [os.open(os.devnull, os.O_RDONLY), *streams]
    for number, (name, mode) in enumerate(_STREAMS):
        os.dup2(streams[number], number)
        stream = open(number, mode, encoding="utf-8", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream), setattr(sys, f"__{name}__", stream)
    list(map(os.close, set(streams)))
    if is_terminal:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    os.environ.clear(), os.environ.update(environment)
    sys.argv = ["mendcode", *arguments]
    runpy.run_module("mendcode", run_name="__main__")


if __name__ == "__main__":
    _become(*_serve(socket.socket(fileno=int(sys.argv[1]))))
