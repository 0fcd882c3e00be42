"""A child process and everything it starts, as one job object. Its pipes cannot be polled, so each has a thread."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

import anyio

assert sys.platform == "win32"

# ruff: noqa: E402
from mendcode.system.errors import UserError
from mendcode.system.paths import real
from mendcode.system.watchdog import Watchdog
from mendcode.system.windows.job import CREATION_FLAGS, Job

_GRACE_SECONDS = 0.5
_KILL_SECONDS = 5
_POLL_SECONDS = 0.5
_PIPE_BYTES = 1 << 16
_MAX_VARIABLE = 32_000


class ShellCall:
    """The line travels in a variable: Git's bash splits its arguments by other rules than Python quotes them by."""

    def __init__(self, line: str) -> None:
        if len(line.encode("utf-16-le")) // 2 > _MAX_VARIABLE:
            raise UserError(f"The command is over {_MAX_VARIABLE:,} characters. Write it to a file and run that.")
        self._report = Path(tempfile.mkdtemp(prefix="mendcode-"), "directory")
        script = (
            "__command=$MENDCODE_LINE __report=$MENDCODE_REPORT; unset MENDCODE_LINE MENDCODE_REPORT; "
            'trap \'{ pwd -W >"$__report"; } 2>/dev/null || :\' EXIT; eval "$__command"'
        )
        self.arguments = ["-c", script, "bash"]
        self.variables = {"MENDCODE_LINE": line, "MENDCODE_REPORT": self._report.as_posix()}
        self.pass_fds: Sequence[int] = ()

    def note_started(self) -> None:
        """Nothing was lent to the shell."""

    def final_directory(self) -> Path | None:
        with contextlib.suppress(OSError, ValueError):
            if reported := self._report.read_text("utf-8").removesuffix("\n"):
                return real(reported)
        return None

    def close(self) -> None:
        shutil.rmtree(self._report.parent, ignore_errors=True)


class Child:
    def __init__(
        self,
        watchdog: Watchdog,
        argv: Sequence[str],
        directory: Path,
        environment: Mapping[str, str],
        on_output: Callable[[bytes], None],
        *,
        takes_input: bool = False,
        pass_fds: Sequence[int] = (),
        on_errors: Callable[[bytes], None] | None = None,
        umask: int = -1,
    ) -> None:
        # Without SYSTEMROOT most programs cannot use the network. Names that differ only in case are one variable.
        variables = {"SYSTEMROOT": os.environ["SYSTEMROOT"]} | {n.upper(): value for n, value in environment.items()}
        self._process = subprocess.Popen(
            argv, cwd=directory, env=variables, stdin=subprocess.PIPE if takes_input else subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE if on_errors else subprocess.STDOUT, bufsize=0,
            pass_fds=pass_fds, creationflags=CREATION_FLAGS,
        )  # fmt: skip
        self.pid = self._process.pid
        try:
            self._job = Job(self.pid)
        except OSError:
            self._process.kill()
            raise
        self._loop = asyncio.get_running_loop()
        self._exited, self._drained = asyncio.Event(), asyncio.Event()
        self._is_stopped, self._takes_input = False, takes_input
        self._writer = ThreadPoolExecutor(1)  # whose thread starts at the first write
        self._unwritten: list[int] = []
        threading.Thread(target=self._notice_exit, daemon=True).start()
        for pipe, receive in ((self._process.stdout, on_output), (self._process.stderr, on_errors)):
            if pipe:
                threading.Thread(target=self._read, args=(pipe, receive), daemon=True).start()

    async def wait(self) -> int:
        await self._exited.wait()
        with anyio.move_on_after(_GRACE_SECONDS):
            await self._drained.wait()
            while self.has_survivors():  # the hidden console's own process is the last to go
                await anyio.sleep(0.005)
        return self._process.returncode

    def has_survivors(self) -> bool:
        return not self._is_stopped and (not self._drained.is_set() or self._job.lives())

    async def wait_for_survivors(self) -> None:
        await self._drained.wait()
        while self.has_survivors():
            await anyio.sleep(_POLL_SECONDS)

    def write(self, data: bytes) -> int:
        if not self._takes_input:
            raise BrokenPipeError
        if taken := data[: _PIPE_BYTES - sum(self._unwritten)]:
            self._unwritten.append(len(taken))
            self._writer.submit(self._write, taken)
        return len(taken)

    def close_input(self) -> None:
        if self._process.stdin and not self._is_stopped:
            self._takes_input = False
            self._writer.submit(self._process.stdin.close)

    async def stop(self) -> None:
        """At once: Windows has no gentle signal for a process without a window."""
        if self._is_stopped:
            return
        self._job.kill()
        with anyio.move_on_after(_KILL_SECONDS, shield=True):
            await self._exited.wait()
            while self.has_survivors():
                await anyio.sleep(0.005)
        if not self._is_stopped:
            self.close_input()
            self._is_stopped = True
            self._writer.shutdown(wait=False)
            self._job.close()
            self._drained.set()

    def _write(self, data: bytes) -> None:
        assert self._process.stdin
        try:
            while data:
                data = data[self._process.stdin.write(data) :]
        except OSError:
            self._takes_input = False
        self._unwritten.pop(0)

    def _read(self, pipe: IO[bytes], receive: Callable[[bytes], None]) -> None:
        """A piece at a time, so that a flood waits in the pipe and not in memory."""
        room = threading.Semaphore(0)

        def deliver(data: bytes) -> None:
            room.release()
            if not self._is_stopped:
                receive(data)

        with pipe, contextlib.suppress(RuntimeError):  # the loop has closed
            while data := pipe.read(_PIPE_BYTES):
                self._loop.call_soon_threadsafe(deliver, data)
                room.acquire()
            if pipe is self._process.stdout:
                self._loop.call_soon_threadsafe(self._drained.set)

    def _notice_exit(self) -> None:
        self._process.wait()
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._exited.set)
