"""Questions about other processes. Linux answers from /proc; elsewhere only process groups can be seen."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

_HAS_PROC = os.path.exists("/proc/self/stat")
# A child that is given this variable, empty, gets its family's number in it. Whatever inherits that is of the family:
# nothing else ties an orphan that has a session and descriptors of its own to its dead parent.
MARK = "MENDCODE_FAMILY"


class Family(NamedTuple):
    """What identifies a command's processes, wherever they move."""

    leader: int  # also the id of the command's session and first process group
    started: int  # with the pid, this tells the leader from a later process that got its number
    tether: int  # the inode of a pipe that they all inherit
    output: int = 0  # and of their stdout, which a program that closes what it does not know still hands on


class _Status(NamedTuple):
    pid: int
    is_zombie: bool
    parent: int
    group: int
    session: int
    started: int


def _status(pid: int) -> _Status | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            fields = file.read(2048).rpartition(b")")[2].split()
        return _Status(pid, fields[0] == b"Z", int(fields[1]), int(fields[2]), int(fields[3]), int(fields[19]))
    except (OSError, IndexError):
        return None


def _living() -> Iterator[_Status]:
    for name in os.listdir("/proc") if _HAS_PROC else ():
        if name.isdigit() and (status := _status(int(name))) and not status.is_zombie:
            yield status


def start_time(pid: int) -> int:
    """0 when it is not known."""
    status = _status(pid)
    return status.started if status else 0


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


def groups_of(family: Family) -> set[int]:
    """The groups of all in the command's session, on one of its pipes or with its mark, and of their descendants."""
    if not _HAS_PROC:
        return {family.leader} - {-1}
    names = {f"pipe:[{inode}]" for inode in (family.tether, family.output)}
    younger = [status for status in _living() if status.started >= family.started and status.pid != os.getpid()]
    # Once the leader and its session are gone, its number may go to a stranger.
    session = family.leader if start_time(family.leader) in (0, family.started) else None
    members = {
        status.pid
        for status in younger
        if status.session == session or _writes_to(status.pid, names) or _is_marked(status.pid, family)
    }
    while children := {status.pid for status in younger if status.parent in members} - members:
        members |= children
    return {status.group for status in younger if status.pid in members} - {os.getpgrp(), 0, 1}


def _is_marked(pid: int, family: Family) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
        return f"{MARK}={family.tether}".encode() in file.read().split(b"\0")
    return False


def _writes_to(pid: int, names: set[str]) -> bool:
    with contextlib.suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                link = f"/proc/{pid}/fd/{descriptor}"  # its mode shows how the descriptor was opened
                if os.readlink(link) in names and os.lstat(link).st_mode & 0o200:
                    return True
    return False
