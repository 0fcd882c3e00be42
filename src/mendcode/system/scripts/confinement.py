"""The command that starts a script's process, which sees Python and the system, and nothing of the user's."""

import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import anyio.to_thread

from mendcode.system import sandbox
from mendcode.system.errors import UserError
from mendcode.system.paths import real

_LIBRARIES = ("_quickjs", "jsonschema", "referencing", "rpds", "attrs", "typing_extensions")


class Whereabouts(Protocol):
    @property
    def project(self) -> Path: ...

    @property
    def data(self) -> Path: ...

    @property
    def environment(self) -> Mapping[str, str]: ...


async def require(where: Whereabouts) -> str:
    """The sandbox's program. Raises `UserError` if no script can run here."""
    program = sandbox.backend(where.environment, [where.project])
    if problem := await anyio.to_thread.run_sync(sandbox.problem, program):
        raise UserError(f"A script runs only in the OS sandbox. {problem}")
    if not importlib.util.find_spec("_quickjs"):
        raise UserError(
            "A script needs the package quickjs-ng, which has no ready build for this machine. "
            f"With a C compiler, `{sys.executable} -m pip install quickjs-ng` builds it."
        )
    return str(program)


def command(program: str, where: Whereabouts) -> list[str]:
    """It blocks."""
    python, entry = real(sys.executable), real(Path(__file__).with_name("process.py"))
    libraries = list(dict.fromkeys(map(_folder_of, _LIBRARIES)))
    installed = [real(sys.base_prefix), python]
    # A package manager may keep Python's own libraries beside it, as Homebrew does.
    foreign = [each for each in sandbox.apart_from_system() if not any(each in path.parents for path in installed)]
    private = [real(where.environment.get("HOME") or Path.home()), real(where.data), where.project]
    policy = sandbox.Policy(
        read_only=[*installed, entry, *libraries, *real("/etc").glob("ld.so.*")],
        hidden=[*foreign, *(each for each in private if each != Path("/"))],
        shows_tmp=False,
    )
    return [*sandbox.wrapper(program, policy, Path("/")), *map(str, [python, "-I", "-S", "-B", entry, *libraries])]


def _folder_of(library: str) -> Path:
    spec = importlib.util.find_spec(library)
    assert spec and spec.origin, "they are dependencies"
    return real(spec.origin).parents[1 if spec.submodule_search_locations else 0]
