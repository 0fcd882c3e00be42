"""Questions about other processes. Linux answers from /proc; elsewhere only process groups can be seen."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

_HAS_PROC = os.path.exists("/proc/self/stat")


class _Status(NamedTuple):
    pid: int
    is_zombie: bool
    parent: int
    group: int
    started: str


def _status(pid: int) -> _Status | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            fields = file.read(2048).rpartition(b")")[2].split()
        return _Status(pid, fields[0] == b"Z", int(fields[1]), int(fields[2]), fields[19].decode())
    except (OSError, IndexError):
        return None


def _living() -> Iterator[_Status]:
    for name in os.listdir("/proc") if _HAS_PROC else ():
        if name.isdigit() and (status := _status(int(name))) and not status.is_zombie:
            yield status


def start_time(pid: int) -> str | None:
    """With the pid, this tells a process from a later one that got the same number."""
    status = _status(pid)
    return status.started if status else None


def boot_id() -> str:
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip()
    except OSError:
        return "unknown"


def group_lives(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    if not _HAS_PROC or ((leader := _status(group)) and not leader.is_zombie):
        return True
    # Where nothing reaps orphans, as in many containers, a group of zombies still takes signals.
    return any(status.group == group for status in _living())


def escaped_groups(groups: set[int], pipe: int | None, started: str | None) -> set[int]:
    """Groups that a command's processes moved into: its descendants', and those still writing to its pipe."""
    processes = [status for status in _living() if int(status.started) >= int(started or 0)]
    family = {status.pid for status in processes if status.group in groups or (pipe and _writes_to(status.pid, pipe))}
    while children := {status.pid for status in processes if status.parent in family} - family:
        family |= children
    return {status.group for status in processes if status.pid in family} - {os.getpgrp(), 0, 1}


def _writes_to(pid: int, pipe: int) -> bool:
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/fd/{descriptor}") == f"pipe:[{pipe}]":
                return True
    return False
