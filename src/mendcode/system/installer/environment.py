"""Making one version's environment, and seeing that it works."""

import contextlib
import os
import shlex
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from mendcode.system.errors import UserError
from mendcode.system.installation import IS_WINDOWS, program_in
from mendcode.system.installer import presence
from mendcode.system.installer.programs import run

_FOR_ANY_PROCESS = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "LANG", "LC_ALL", "LD_LIBRARY_PATH")


def fill(folder: Path, requirement: Path, extras: str, constraints: Path, environment: Mapping[str, str]) -> None:
    """In its final place, since an environment cannot be moved."""
    failure = "Python could not make an environment (on Debian and Ubuntu, install python3-venv)"
    run([sys.executable, "-I", "-m", "venv", folder], environment, folder, failure)
    presence.track(folder)
    python = program_in(str(folder), "python")
    pip = [python, "-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-input", "--quiet", "--no-user"]
    # By a relative name: pip hands it on to its builds in a variable that it splits at spaces.
    wanted = ["--compile", "--constraint", constraints.name, str(requirement) + f"[{extras}]" * bool(extras)]
    run([*pip, *wanted], environment, constraints.parent, "pip could not install mendcode and its dependencies")
    shutil.copyfile(constraints, folder / constraints.name)  # for an extra that is added later
    if not IS_WINDOWS:
        # It names this version's own path, so a process goes on importing from here after `current` has moved.
        # Unlike pip's script, it lets no PYTHONPATH supply imports.
        launcher = Path(program_in(str(folder), "mendcode"))
        launcher.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(python)} -E -P -m mendcode "$@"\n'))
        launcher.chmod(0o755)


def try_out(folder: Path, version: str, environment: Mapping[str, str]) -> int:
    """Have it host a daemon on an empty data directory. Returns the format of the database that it made."""
    program, failure = program_in(str(folder), "mendcode"), f"mendcode {version} does not start here"
    variables = {name: environment[name] for name in _FOR_ANY_PROCESS if name in environment}
    with tempfile.TemporaryDirectory(prefix="mendcode-", ignore_cleanup_errors=True) as scratch:
        if (said := run([program, "--version"], variables, Path(scratch), failure)) != f"mendcode {version}":
            raise UserError(f"The release calls itself {said[:80]!r}, not mendcode {version}.")
        listing = [program, "session", "list", "--dir", "data"]
        run(listing, variables | {"MENDCODE_DISCOVER": "0"}, Path(scratch), failure)
        return database_format(Path(scratch, "data", "mendcode.db")) or 0


def database_format(database: Path) -> int | None:
    """None when it cannot be read, as when it is encrypted."""
    if not database.is_file():
        return 0
    try:
        with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error:
        return None
