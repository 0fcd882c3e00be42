"""The real command line, with one daemon and none of the user's settings."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from truth import Function, Place

TIMEOUT_SECONDS = 300


class CommandError(Exception):
    pass


@dataclass(frozen=True)
class Product:
    program: Path
    environment: dict[str, str]

    def run(self, folder: Path, *arguments: str) -> bytes:
        done = subprocess.run(
            [self.program, *arguments],
            cwd=folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
        if done.returncode:
            message = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise CommandError(f"`mendcode {' '.join(arguments)}` exited with {done.returncode}: {message}")
        return done.stdout

    def callers_text(self, folder: Path, function: Function, *options: str) -> bytes:
        return self.run(folder, "graph", "callers", f"{function.path}:{function.line}", *options)

    def callers(self, folder: Path, function: Function) -> dict[Place, bool]:
        """Each calling line, and whether any of its edges is certain."""
        output = self.callers_text(folder, function, "--format", "json")
        try:
            edges = [((edge["path"], edge["line"]), edge["certain"]) for edge in json.loads(output)]
        except (ValueError, KeyError, TypeError) as error:
            raise CommandError(f"expected a JSON list of edges, got {output[:200]!r}") from error
        certain = {place for place, is_certain in edges if is_certain}
        return {place: place in certain for place, _ in edges}


@contextmanager
def running(program: Path) -> Iterator[Product]:
    with tempfile.TemporaryDirectory() as home:
        environment = {
            "HOME": home,
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "MENDCODE_DISCOVER": "0",
            "MENDCODE_V2_DIR": f"{home}/data",
        }
        product = Product(program, environment)
        product.run(Path(home), "daemon", "start")
        try:
            yield product
        finally:
            product.run(Path(home), "daemon", "stop")
