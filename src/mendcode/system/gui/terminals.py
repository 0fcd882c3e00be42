"""Which windows are terminals, and in which of them input could answer mendcode's own approvals."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mendcode.system.gui.window import Window

# What runs behind these is no descendant of the terminal that shows it.
_RELAYS = ("tmux", "screen", "zellij", "dtach", "abduco", "ssh", "mosh-client")
# As the terminal and the web console set it.
_OWN_TITLE = re.compile(r"· mendcode($| )")
_OWN_COMMAND = re.compile(r"(.*/)?mendcode(\.[\w.]+)?")


class Process(NamedTuple):
    pid: int
    parent: int
    terminal: str  # the controlling one, or nothing
    words: Sequence[str]


def judged(windows: Sequence[Window], processes: Sequence[Process], environment: Mapping[str, str]) -> list[Window]:
    """With `is_terminal` and `danger` filled in."""
    by_pid, owners = {each.pid: each for each in processes}, {each.pid for each in windows}
    inside: dict[int, list[Process]] = {}
    for process in processes:
        # Only the nearest with a window counts: a panel is not the terminal that it launched.
        owner = next((each for each in _lineage(process, by_pid) if each.pid in owners), process)
        if owner is not process:
            inside.setdefault(owner.pid, []).append(process)

    def judge(window: Window) -> Window:
        within = inside.get(window.pid, [])
        on_terminal = [each for each in within if each.terminal not in ("", by_pid[window.pid].terminal)]
        is_own = environment.get("WINDOWID") == str(window.id) or _OWN_TITLE.search(window.title)
        danger = ""
        if is_own or any(map(_is_mendcode, within)):
            danger = "mendcode runs in it, and input could answer its approvals"
        elif relay := next((name for each in on_terminal if (name := _program(each)) in _RELAYS), None):
            danger = f"it shows {relay}, where mendcode may be running"
        return window._replace(is_terminal=bool(on_terminal), danger=danger)

    return list(map(judge, windows))


def _lineage(process: Process, by_pid: Mapping[int, Process]) -> Iterator[Process]:
    passed, current = set[int](), by_pid.get(process.pid)
    while current and current.pid not in passed:  # the table is not read in one instant, so it may have a loop
        yield current
        passed.add(current.pid)
        current = by_pid.get(current.parent)


def _program(process: Process) -> str:
    """tmux renames itself to "tmux: client"."""
    return re.split("[: ]", os.path.basename(process.words[0]))[0].lower() if process.words else ""


def _is_mendcode(process: Process) -> bool:
    """Not `vim mendcode`: only as the program, or as Python's first argument that is no option."""
    words = [word for word in process.words if not word.startswith("-")]
    return any(map(_OWN_COMMAND.fullmatch, words[: 2 if _program(process).startswith("python") else 1]))


def from_proc() -> list[Process]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):  # it has ended since
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            words = os.fsdecode((folder / "cmdline").read_bytes()).split("\0")
            found.append(Process(int(folder.name), int(fields[1]), fields[4].decode().lstrip("0"), words))
    return found


def from_ps(output: str) -> list[Process]:
    """Of `ps -axww -o pid=,ppid=,tty=,command=`."""
    rows = [words for line in output.split("\n") if len(words := line.split()) > 3]
    return [Process(int(pid), int(parent), terminal.strip("?"), words) for pid, parent, terminal, *words in rows]
