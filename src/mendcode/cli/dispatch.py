"""Running a command, and turning its end into an exit status."""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Mapping, Sequence

from mendcode.cli.arguments import Answered, parse
from mendcode.cli.invocation import Invocation, tell
from mendcode.loader.catalog import Catalog
from mendcode.system.console import open_standard_streams
from mendcode.system.errors import UserError, explain

FAILED, BAD_USAGE, INTERRUPTED = 1, 2, 130


def execute(argv: Sequence[str]) -> int:
    open_standard_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        return dispatch(Catalog.read(), argv, dict(os.environ), reads_input=True)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return FAILED
    except OSError as error:
        with contextlib.suppress(OSError):
            tell(f"mendcode: {explain(error)}")
        return FAILED


def dispatch(catalog: Catalog, argv: Sequence[str], environment: Mapping[str, str], *, reads_input: bool) -> int:
    try:
        words, options = parse(catalog, argv, is_piped=not os.isatty(0))
        command = catalog.commands[words]
        invocation = Invocation(catalog, options, environment, reads_input=reads_input)
        if command["feature"]:
            invocation.require(command["feature"])
        module, _, function = command["entry"].partition(":")
        return int(getattr(importlib.import_module(module), function)(invocation))
    except Answered as answer:
        print(answer, flush=True)
        return 0
    except UserError as error:
        tell(f"mendcode: {error}")
        return status_of(error)


def status_of(error: UserError) -> int:
    return BAD_USAGE if error.kind == "usage" else FAILED
