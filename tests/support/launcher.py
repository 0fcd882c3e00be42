"""Runs the command line in a fork of a process that has already imported our dependencies.

Importing them is most of what a start costs, and the suite starts the product hundreds of times. Nothing of mendcode's
own is loaded beforehand, and each fork gets its own arguments, environment, directory, session and standard streams.
"""

import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

_PRELOADED = """annotated_types anyio anyio._backends._asyncio anyio.to_thread apsw argparse asyncio dataclasses difflib
h11 httpcore httpx httpx_sse jsonc logging pathspec pydantic.fields pydantic.json_schema pydantic.main
pydantic.type_adapter shutil ssl urllib.request"""
_STREAMS = (("stdin", "r"), ("stdout", "w"), ("stderr", "w"))


class Launcher:
    def __init__(self):
        self._socket, theirs = socket.socketpair()
        argv = [sys.executable, "-P", __file__, str(theirs.fileno())]
        with theirs:
            self._process = subprocess.Popen(argv, env={"LANG": "C.UTF-8"}, cwd="/", pass_fds=[theirs.fileno()])
        self._socket.settimeout(120)
        self._answers, self._lock = self._socket.makefile(), threading.Lock()

    def run(self, arguments, environment, directory):
        """The exit status, stdout and stderr."""
        request = json.dumps([arguments, environment, str(directory)]).encode() + b"\n"
        readers, writers = zip(os.pipe(), os.pipe(), strict=True)
        with self._lock, ThreadPoolExecutor(2) as pool:
            socket.send_fds(self._socket, [b"."], writers)
            list(map(os.close, writers))
            outputs = pool.map(_read_all, readers)
            self._socket.sendall(request)
            pid = int(self._answers.readline())
            try:
                return int(self._answers.readline()), *outputs
            except TimeoutError:
                os.kill(pid, signal.SIGKILL)
                raise

    def close(self):
        self._answers.close(), self._socket.close()
        self._process.wait()


def _read_all(descriptor):
    with open(descriptor, encoding="utf-8") as file:
        return file.read()


def _serve(channel):
    sys.modules["httpx._main"] = None  # as the product does
    for name in _PRELOADED.split():
        importlib.import_module(name)
    sys.modules["pydantic"].create_model("Warm", text=(str, "")).model_json_schema()  # it loads more at first use
    while outputs := socket.recv_fds(channel, 1, 2)[1]:
        with channel.makefile("rb") as lines:
            request = json.loads(lines.readline())
        if not (child := os.fork()):
            channel.close()
            return outputs, *request
        list(map(os.close, outputs))
        channel.sendall(b"%d\n" % child)
        channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit()


def _become(outputs, arguments, environment, directory):
    os.setsid(), os.chdir(directory)
    for number, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), *outputs]):
        os.dup2(descriptor, number), os.close(descriptor)
        name, mode = _STREAMS[number]
        setattr(sys, name, open(number, mode, encoding="utf-8", closefd=False))  # noqa: SIM115
    os.environ.clear(), os.environ.update(environment)
    sys.argv = ["mendcode", *arguments]
    runpy.run_module("mendcode", run_name="__main__")


if __name__ == "__main__":
    _become(*_serve(socket.socket(fileno=int(sys.argv[1]))))
