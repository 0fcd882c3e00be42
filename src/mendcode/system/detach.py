"""Starting and ending a process that outlives its caller."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

_DETACHED = b"\0"
_OF_A_GIT_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_AUTHOR_DATE")


def lasting(environment: Mapping[str, str]) -> dict[str, str]:
    """Without what git gives a hook. Work that inherited it would act on that hook's index, long after the hook."""
    return {name: value for name, value in environment.items() if name not in _OF_A_GIT_HOOK}


def own_python(module: str, python: str = sys.executable) -> list[str]:
    """The command that runs one of our modules. Neither the current directory nor PYTHONPATH can supply imports."""
    return [python, "-E", "-P", "-m", module]


def start_daemon(python: str, data: Path, endpoint: str, lifetime: str) -> str:
    """One version starts another with this command line, so it never changes. Returns why the daemon did not start."""
    try:
        return start_detached([*own_python("mendcode.cli.detached", python), str(data), endpoint, lifetime])
    except OSError as error:
        return str(error)


def start_detached(argv: Sequence[str]) -> str:
    """Start a process and wait until it calls `detach_output` or exits. Returns what it wrote until then."""
    process, said = _start_apart(argv), b""
    assert process.stderr
    with process.stderr:
        while _DETACHED not in said and (more := os.read(process.stderr.fileno(), 1 << 16)):
            said += more
    return said.partition(_DETACHED)[0].decode(errors="replace").strip()


def _start_apart(argv: Sequence[str]) -> subprocess.Popen[bytes]:
    def start(flags: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd="/",
            start_new_session=True, creationflags=flags, env=lasting(os.environ),
        )  # fmt: skip

    if sys.platform == "win32":
        # A hidden console, since without any each program that it runs would open a window.
        with contextlib.suppress(PermissionError):  # the caller's job object lets nobody leave
            return start(subprocess.CREATE_NO_WINDOW | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        return start(subprocess.CREATE_NO_WINDOW)
    return start(0)


def detach_output() -> None:
    sys.stderr.flush()
    if sys.platform == "win32":  # the pipe will not end, since a virtual environment's launcher holds it too
        with contextlib.suppress(OSError):
            os.write(2, _DETACHED)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)


def terminate(pid: int, *, force: bool = False) -> None:
    if sys.platform == "win32":  # where there is no gentle way
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    else:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL if force else signal.SIGTERM)
