"""Runs an extension's module as a worker: `PATH REPLACED MODULE [ARGUMENT...]`."""

import runpy
import sys
from pathlib import Path

from mendcode.loader.own_code import importing, sources

if __name__ == "__main__":
    path, replaced, module = sys.argv[1:4]
    if (source := sources.read(Path(path))).module != module.partition(".")[0]:
        sys.exit(f"{path} has changed since it was loaded.")
    importing.offer(source, replaced)
    del sys.argv[1:4]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
