"""Guessing how a project runs its tests. The answer is always one of our own strings, never the project's text."""

import contextlib
import json
import re
from pathlib import Path

from mendcode.api.daemon import Context
from mendcode.features.orientation.reading import first_file, is_readable, start_of

# What a project wrote for itself comes first, since it knows the flags that the bare runner needs.
# Each row has a file, what it must hold, and the command.
_OWN = (
    *((name, "", name) for name in ("scripts/test", "scripts/test.sh", "script/test", "bin/test")),
    *((name, r"^test *:(?!=)", "make test") for name in ("GNUmakefile", "Makefile", "makefile")),
    *((name, r"^test(?: [^:\n]*)?:(?!=)", "just test") for name in ("justfile", "Justfile")),
)
_USUAL = (
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    *((name, "pytest", "pytest") for name in ("pyproject.toml", "setup.cfg", "requirements-dev.txt")),
    *((name, "", "pytest") for name in ("pytest.ini", "conftest.py", "tests/conftest.py")),
    ("tox.ini", r"^\[tox\]", "tox"),
    ("manage.py", "django", "python manage.py test"),
    ("requirements.txt", r"^pytest\b", "pytest"),
    ("gradlew", "", "./gradlew test"),
    ("mvnw", "", "./mvnw test"),
    ("pom.xml", "", "mvn test"),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
    ("Package.swift", "", "swift test"),
    ("deno.json", "", "deno test"),
)
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run"}
_PYTHON_LOCKS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}


def guess_test_command(context: Context) -> str | None:
    directory, project = context.workspace.directory, context.workspace.project
    for folder in dict.fromkeys([directory, project]):
        if command := _by_table(context, folder, _OWN) or _node(context, folder) or _by_table(context, folder, _USUAL):
            runner = _by_lock(folder, project, _PYTHON_LOCKS) if command.startswith("py") else ""
            return runner + command + " (in the project root)" * (folder != directory)
    return None


def _by_table(context: Context, folder: Path, rows: tuple[tuple[str, str, str], ...]) -> str | None:
    for name, pattern, command in rows:
        if is_readable(context, path := folder / name) and re.search(pattern, start_of(context, path), re.MULTILINE):
            return command
    return None


def _node(context: Context, folder: Path) -> str | None:
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        script = json.loads(start_of(context, folder / "package.json"))["scripts"]["test"]
        if script and "no test specified" not in script:  # what `npm init` writes
            return f"{_by_lock(folder, context.workspace.project, _NODE_LOCKS) or 'npm'} test"
    return None


def _by_lock(folder: Path, project: Path, locks: dict[str, str]) -> str:
    """The members of a workspace share the lock file at its root."""
    lock = first_file(folder, locks) or first_file(project, locks)
    return locks[lock.name] if lock else ""
