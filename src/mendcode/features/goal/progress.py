"""Telling a turn that brought a goal further from one that did not."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

import anyio.to_thread

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.verification.contract import Verdict
from mendcode.system import git, git_status
from mendcode.system.checkout import list_files

_READ_BYTES = 32 << 20  # in all; further files count by their size and time
# What differs between two runs of one failure: durations, times of day, addresses, ids and temporary paths.
_NOISE = re.compile(
    r"(?<![\d.])\d+(?:\.\d+)? ?(?:[mµun]?s|secs?|seconds?|m|min)\b|(?<![\d.])\d+\.\d+|\b\d\d?:\d\d(?::\d\d)?"
    r"|\b0x[0-9a-f]+|\b[0-9a-f]{7,}\b|\b\d{5,}|(?:/tmp|/var/folders)/\S+",
    re.IGNORECASE,
)


async def files_now(workspace: Workspace) -> str:
    """A hash of the project's files, apart from those that git ignores."""
    return await anyio.to_thread.run_sync(_files, workspace, abandon_on_cancel=True)


def _files(workspace: Workspace) -> str:
    root, environment = workspace.project, workspace.environment
    with contextlib.suppress(UserError):  # git may be absent, or refuse the repository
        if git.is_repository(root):
            status = git_status.status(root, environment)
            return status.commit + _hash(root, (entry.path for entry in status.entries))
    return _hash(root, list_files(root, environment))


def _hash(root: Path, names: Iterable[str]) -> str:
    digest, room = hashlib.sha256(), _READ_BYTES
    for name in sorted(set(names)):
        digest.update(os.fsencode(name) + b"\0")
        with contextlib.suppress(OSError):
            facts = os.lstat(path := root / name)
            digest.update(b"%d %d\0" % (facts.st_mode, facts.st_size))
            if stat.S_ISREG(facts.st_mode) and facts.st_size <= room:
                room -= max(facts.st_size, 4096)
                digest.update(path.read_bytes())
            else:
                digest.update(b"%d" % facts.st_mtime_ns)
    return digest.hexdigest()


def failure_of(verdict: Verdict) -> str:
    """The same for the same failure. An auditor words its evidence anew each time, so that is left out."""
    failed = [(each["command"], each["exitCode"], each["output"]) for each in verdict["checks"] if not each["ok"]]
    lines = [(command, status, sorted(_NOISE.sub("", output).split("\n"))) for command, status, output in failed]
    return repr([lines, [each["text"] for each in verdict["criteria"] if not each["isMet"]]])


class Progress:
    """A turn is fruitless unless it leads to something new, so going to and fro between two states is too."""

    def __init__(self, files: str) -> None:
        self._before, self._seen = files, {hash(files)}
        self.fruitless = 0  # turns in a row

    def note(self, after_turn: str, signs: Iterable[str], after_checks: str) -> None:
        """The signs are the turn's failure, or without one its tool calls. What the checks write is no progress."""
        found = {*map(hash, signs), *[hash(after_turn)] * (after_turn != self._before)}
        self.fruitless = 0 if found - self._seen else self.fruitless + 1
        self._seen |= found | {hash(after_checks)}
        self._before = after_checks
