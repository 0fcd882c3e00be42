"""Makes child processes die with the daemon, even when the daemon is killed outright."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from mendcode.system.files import create_private
from mendcode.system.process_table import boot_id, start_time

# Each line lists every live group. The pipe closes when the daemon ends, however it ends.
_SCRIPT = 'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done'


class Watchdog:
    """Also keeps a record of pids and start times, for the next daemon to act on if the watchdog died too."""

    def __init__(self, record: Path) -> None:
        self._record = record
        self._boot = boot_id()
        self._groups: dict[int, str | None] = {}
        self._shell: subprocess.Popen[bytes] | None = None
        self._record_file: int | None = None

    def end_leftovers(self) -> None:
        try:
            boot, *entries = self._record.read_text().split("\n")[0].split()
        except (OSError, ValueError):
            return
        for entry in entries if boot == self._boot else ():
            pid, _, started = entry.partition(":")
            if pid.isdigit() and start_time(int(pid)) == started:
                with contextlib.suppress(OSError):
                    os.killpg(int(pid), signal.SIGKILL)
        self._record.unlink()

    def start(self) -> None:
        if self._shell is None or self._shell.poll() is not None:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL, cwd="/", env={}, start_new_session=True, bufsize=0,
            )  # fmt: skip

    def watch(self, groups: dict[int, str | None]) -> None:
        """`groups` maps each process group to its leader's start time."""
        self._groups |= groups
        self._publish()

    def forget(self, groups: set[int]) -> None:
        self._groups = {group: started for group, started in self._groups.items() if group not in groups}
        self._publish()

    def _publish(self) -> None:
        if not (self._shell and self._shell.stdin):
            return
        with contextlib.suppress(BrokenPipeError):  # start() replaces a dead watchdog before the next command
            self._shell.stdin.write(" ".join(map(str, self._groups)).encode() + b"\n")
        entries = " ".join(f"{group}:{started}" for group, started in self._groups.items())
        with contextlib.suppress(OSError):  # on a full disk the watchdog alone has to do
            self._record_file = self._record_file or create_private(self._record, os.O_WRONLY)
            os.pwrite(self._record_file, f"{self._boot} {entries}\n".encode(), 0)  # only the first line is read

    def close(self) -> None:
        if self._shell:
            self._shell.communicate()
            self._shell = None
        if self._record_file:
            os.close(self._record_file)
            self._record.unlink(missing_ok=True)
