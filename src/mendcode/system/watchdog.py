"""Makes child processes die with the daemon, even when the daemon is killed outright."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from mendcode.system.detach import own_python
from mendcode.system.files import create_private
from mendcode.system.process_table import Family, boot_id, groups_of, start_time

# Each line lists every live command. The pipe closes when the daemon ends, however it ends; only if commands are
# left then does this small shell start Python, to find and kill their processes.
_SCRIPT = 'while read -r line; do left=$line; done; [ -z "$left" ] || exec "$@" $left'


class Watchdog:
    """Given a `record`, it also lists the commands there, for the next daemon to act on if the watchdog died too."""

    def __init__(self, record: Path | None = None) -> None:
        self._record = record
        self._boot = boot_id()
        self._families: set[Family] = set()
        self._shell: subprocess.Popen[bytes] | None = None
        self._record_file: int | None = None

    def end_leftovers(self) -> None:
        if not self._record:
            return
        with contextlib.suppress(OSError, ValueError, TypeError):
            boot, *entries = self._record.read_text().split("\n")[0].split()
            self._record.unlink()
            for family in map(_decoded, entries if boot == self._boot else ()):
                # Much time may have passed, so the leader's number counts only if it is still the same process.
                if family.started:
                    _kill(family if start_time(family.leader) == family.started else family._replace(leader=-1))

    def start(self) -> None:
        if self._shell is None or self._shell.poll() is not None:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "watchdog", *own_python(__name__)], stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd="/", start_new_session=True, bufsize=0,
                env={"HOME": os.path.expanduser("~")},  # no keys; HOME locates an install made with --user
            )  # fmt: skip

    def expect(self, family: Family | None) -> None:
        """One that is about to start, known by its pipes alone: the daemon may be killed before it learns the pid."""
        self._tell([*self._families, *filter(None, [family])])

    def watch(self, family: Family) -> None:
        self._families.add(family)
        self._publish()

    def forget(self, family: Family) -> None:
        self._families.discard(family)
        self._publish()

    def _tell(self, families: Iterable[Family]) -> str:
        entries = " ".join(":".join(map(str, family)) for family in families)
        if self._shell and self._shell.stdin:
            with contextlib.suppress(BrokenPipeError):  # start() replaces a dead watchdog before the next command
                self._shell.stdin.write(f"{entries}\n".encode())
        return entries

    def _publish(self) -> None:
        if not self._shell:
            return
        entries = self._tell(self._families)
        if not self._record:
            return
        with contextlib.suppress(OSError):  # on a full disk the watchdog alone has to do
            self._record_file = self._record_file or create_private(self._record, os.O_WRONLY)
            os.pwrite(self._record_file, f"{self._boot} {entries}\n".encode(), 0)  # only the first line is read

    def close(self) -> None:
        if self._shell:
            self._shell.communicate()
            self._shell = None
        if self._record and self._record_file:
            os.close(self._record_file)
            self._record.unlink(missing_ok=True)


def _decoded(entry: str) -> Family:
    return Family(*map(int, entry.split(":")))


def _kill(family: Family) -> None:
    for group in groups_of(family):
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    for left in sys.argv[1:]:
        _kill(_decoded(left))
