"""The `mendcode` command. `--version` and `--help` answer before anything else is imported."""

import gc
import os
import sys

from mendcode import __version__


def main() -> None:
    argv = sys.argv[1:]
    if argv in (["--version"], ["-v"], ["-V"]):
        print(f"mendcode {__version__}")
        return
    if argv in (["--help"], ["-h"], ["help"]):
        from mendcode.cli.help import overview
        from mendcode.loader.catalog import Catalog

        try:
            print(overview(Catalog.read()), flush=True)
        except BrokenPipeError:  # as in `mendcode --help | head`
            os._exit(1)
        return
    gc.disable()  # imports make no garbage; whatever runs for long turns it on again
    from mendcode.cli import first_prompt

    early = first_prompt.start(argv)
    try:
        from mendcode.cli.dispatch import execute

        status = execute(argv, early)
    finally:
        if early:
            early.close()
    # All is flushed and closed by now, and tearing the interpreter down would only add 30 ms.
    os._exit(status)
