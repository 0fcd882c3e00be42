"""Running a program that is, or starts, the user's to keep: a terminal window, or a multiplexer's server.

Unlike a `Child`, nothing of it ends with the daemon. Every function blocks.
"""

import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mendcode.system.errors import UserError, explain
from mendcode.system.text import one_line

_ANSWER_SECONDS = 20
_FAILING_SECONDS = 2
_MAX_BYTES = 1 << 20


class Ended(NamedTuple):
    status: int
    output: str
    errors: str


def run(argv: Sequence[str], environment: Mapping[str, str], directory: Path | None = None, umask: int = -1) -> Ended:
    """For a program that answers and exits, though what it starts may stay."""
    process, ended = _watch(argv, environment, directory, umask, _ANSWER_SECONDS)
    if not ended:
        process.kill()
        raise UserError(f"{argv[0]} did not answer in {_ANSWER_SECONDS} seconds. See whether it works in a shell.")
    return ended


def start(argv: Sequence[str], environment: Mapping[str, str], directory: Path, umask: int) -> Ended | None:
    """For a program that stays. None if it still runs after the time that it takes one to fail."""
    return _watch(argv, environment, directory, umask, _FAILING_SECONDS)[1]


def version(program: str, option: str, environment: Mapping[str, str]) -> str:
    """Its first two words, which are its name and number."""
    ended = run([program, option], environment)
    if ended.status:
        raise UserError(f"`{program} {option}` fails: {one_line(ended.errors, 200) or ended.status}. Install it again.")
    return one_line(" ".join(ended.output.split()[:2]), 60) or program


def _watch(
    argv: Sequence[str], environment: Mapping[str, str], directory: Path | None, umask: int, seconds: float
) -> tuple[subprocess.Popen[bytes], Ended | None]:
    # Not pipes: once we are gone, writing to one would kill it.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        folder = str(directory or "/")
        try:
            process = subprocess.Popen(
                argv, cwd=folder, env={**environment, "PWD": folder}, stdin=subprocess.DEVNULL, stdout=output,
                stderr=errors, start_new_session=True, umask=umask,
            )  # fmt: skip
        except OSError as error:
            raise UserError(f"{argv[0]} could not be started. {explain(error)}.") from None
        (reaper := threading.Thread(target=process.wait, daemon=True)).start()
        reaper.join(seconds)
        if process.returncode is None:
            return process, None
        output.seek(0)
        errors.seek(0)
        texts = (file.read(_MAX_BYTES).decode(errors="replace") for file in (output, errors))
        return process, Ended(process.returncode, *texts)
