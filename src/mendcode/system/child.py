"""A child process and everything it starts, with no terminal, treated as one thing."""

import asyncio
import contextlib
import fcntl
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import anyio

from mendcode.system.process_table import MARK, Family, group_lives, groups_of, start_time
from mendcode.system.watchdog import Watchdog

_DRAIN_SECONDS = 0.2
_TERM_SECONDS = 1.0
_POLL_SECONDS = 0.5
_HIGH_DESCRIPTOR = 220


def _side_pipe() -> tuple[int, int]:
    """A pipe for a child to inherit: a reader that never blocks, and a writer above the numbers that scripts use."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with contextlib.suppress(OSError):  # the limit on open files is lower
        high = fcntl.fcntl(writer, fcntl.F_DUPFD_CLOEXEC, _HIGH_DESCRIPTOR)
        os.close(writer)
        return reader, high
    return reader, writer


class ShellCall:
    """How bash is given a command line, and how it reports the directory that it ended in: through a pipe."""

    def __init__(self, line: str) -> None:
        self._report, writer = _side_pipe()
        report = f"[ -p /dev/fd/{writer} ] && pwd -P >/dev/fd/{writer}"
        script = f"trap '{{ {report}; }} 2>/dev/null || :' EXIT; __command=$1; shift; eval \"$__command\""
        self.arguments = ["-c", script, "bash", line]
        self.variables: dict[str, str] = {}
        self.pass_fds: Sequence[int] = [writer]

    def note_started(self) -> None:
        """Also when it failed to start."""
        os.close(self.pass_fds[0])

    def final_directory(self) -> Path | None:
        with contextlib.suppress(BlockingIOError):
            if reported := os.read(self._report, 8192).removesuffix(b"\n"):
                return Path(os.fsdecode(reported))
        return None

    def close(self) -> None:
        os.close(self._report)


class Child:
    """Its stdout and stderr reach `on_output` in order, unless `on_errors` takes stderr. Always end with `stop`."""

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
        watchdog.start()
        self._output, writer = os.pipe()
        # Nothing is sent on this one. It stays open while any descendant lives, even a detached and silent one.
        self._tether, tied = _side_pipe()
        pipes = [os.fstat(each).st_ino for each in (self._tether, self._output)]
        self._is_marked = environment.get(MARK) == ""
        if self._is_marked:
            environment = {**environment, MARK: str(pipes[0])}
        watchdog.expect(Family(-1, 0, *pipes))
        try:
            # A new session has no controlling terminal, so a password prompt fails instead of waiting.
            self._process = subprocess.Popen(
                argv, cwd=directory, env=environment, stdin=subprocess.PIPE if takes_input else subprocess.DEVNULL,
                stdout=writer, stderr=subprocess.PIPE if on_errors else writer, start_new_session=True,
                pass_fds=[*pass_fds, tied], bufsize=0, umask=umask,
            )  # fmt: skip
        except BaseException:
            watchdog.expect(None)
            os.close(self._output)
            os.close(self._tether)
            raise
        finally:
            os.close(writer)
            os.close(tied)
        self.pid = self._process.pid
        self._family = Family(self.pid, start_time(self.pid), *pipes)
        self._groups = {self.pid}
        self._is_stopped = False
        self._watchdog, self._on_output, self._on_errors = watchdog, on_output, on_errors
        watchdog.watch(self._family)
        self._loop = asyncio.get_running_loop()
        self._exited, self._drained = asyncio.Event(), asyncio.Event()
        os.set_blocking(self._output, False)
        self._loop.add_reader(self._output, self._read)
        if errors := self._process.stderr:
            os.set_blocking(errors.fileno(), False)
            self._loop.add_reader(errors, self._read_errors)
        self._notice_exit()

    async def wait(self) -> int:
        """The exit status of the process itself. What it left running may hold the pipe, so its end is not awaited."""
        await self._exited.wait()
        self._read()
        self._read_errors()
        if not self._drained.is_set():
            with anyio.move_on_after(_DRAIN_SECONDS):
                await self._drained.wait()
        # A helper that is just exiting, as in `tee >(cat)`, is no survivor.
        if self._drained.is_set() and self.has_survivors():
            with anyio.move_on_after(_DRAIN_SECONDS):
                while self.has_survivors():
                    await anyio.sleep(0.005)
        return self._process.returncode

    def has_survivors(self) -> bool:
        return not self._is_stopped and (not self._drained.is_set() or self._is_tethered() or self._lives())

    async def wait_for_survivors(self) -> None:
        await self._drained.wait()
        while self.has_survivors():
            await anyio.sleep(_POLL_SECONDS)

    def write(self, data: bytes) -> int:
        """Send what fits in the input pipe without waiting, and return how much that was."""
        if self._process.stdin is None or self._process.stdin.closed:
            raise BrokenPipeError
        os.set_blocking(self._process.stdin.fileno(), False)
        return self._process.stdin.write(data) or 0

    def close_input(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    async def stop(self) -> None:
        """End whatever still runs, gently and then by force. It finishes even when the caller is cancelled."""
        if self._is_stopped:
            return
        if not self._exited.is_set() or self._is_marked or self.has_survivors():
            with anyio.CancelScope(shield=True):
                self._groups = set()  # look afresh: a number that was ours long ago may be a stranger's now
                self._adopt_escaped()
                self._signal(signal.SIGTERM)
                with anyio.move_on_after(_TERM_SECONDS):
                    while self._lives():
                        await anyio.sleep(0.01)
                self._adopt_escaped()
                self._signal(signal.SIGKILL)
                with anyio.move_on_after(_DRAIN_SECONDS):
                    await self._exited.wait()
                    await self._drained.wait()
        self._close_output()
        self._close_errors()
        self.close_input()
        os.close(self._tether)
        self._watchdog.forget(self._family)
        self._is_stopped = True

    def _is_tethered(self) -> bool:
        try:
            return bool(os.read(self._tether, 1 << 16))
        except BlockingIOError:
            return True

    def _lives(self) -> bool:
        return any(group_lives(group) for group in self._groups)

    def _signal(self, number: int) -> None:
        for group in self._groups:
            with contextlib.suppress(OSError):
                os.killpg(group, number)

    def _adopt_escaped(self) -> None:
        self._groups |= groups_of(self._family)

    def _read(self) -> None:
        if self._drained.is_set():
            return
        try:
            data = os.read(self._output, 1 << 16)
        except BlockingIOError:
            return
        if data:
            self._on_output(data)
        else:
            self._close_output()

    def _close_output(self) -> None:
        if not self._drained.is_set():
            self._loop.remove_reader(self._output)
            os.close(self._output)
            self._drained.set()

    def _read_errors(self) -> None:
        if self._on_errors and (errors := self._process.stderr) and not errors.closed:
            if data := errors.read(1 << 16):
                self._on_errors(data)
            elif data is not None:  # which means that nothing has come yet
                self._close_errors()

    def _close_errors(self) -> None:
        if (errors := self._process.stderr) and not errors.closed:
            self._loop.remove_reader(errors)
            errors.close()

    def _notice_exit(self) -> None:
        try:
            handle = os.pidfd_open(self.pid)
        except (AttributeError, OSError):  # not Linux, or a kernel before 5.3
            threading.Thread(target=self._wait_in_thread, daemon=True).start()
            return

        def reap() -> None:
            self._loop.remove_reader(handle)
            os.close(handle)
            self._process.wait()
            self._exited.set()

        self._loop.add_reader(handle, reap)

    def _wait_in_thread(self) -> None:
        self._process.wait()
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._exited.set)
