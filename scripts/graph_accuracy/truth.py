"""What jedi and the TypeScript compiler say each call site calls, cached, and the sample of functions to ask about."""

import hashlib
import json
import os
import random
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from packages import PYTHON, Package, fetch, npm_install, pip_install, source_files

JEDI = ("jedi==0.19.2", "parso==0.8.4")
TYPESCRIPT = ("typescript@5.6.3", "@types/node@20.16.11")
HERE = Path(__file__).resolve().parent
SEED = 1

Place = tuple[str, int]


@dataclass(frozen=True)
class Function:
    path: str
    line: int
    name: str
    symbol: str
    overloads: list[int]
    eligible: bool  # false for constructors, dunder methods and accessors

    @property
    def place(self) -> Place:
        return self.path, self.line


@dataclass(frozen=True)
class Site:
    path: str
    line: int
    name: str
    # "function" (the targets), "class", "outside" (the package), "parameter", "signature" (no body) or "unresolved"
    answer: str
    targets: list[Place]
    indirect: bool = False  # called through a variable that holds the function


class Truth:
    def __init__(self, package: Package, work: Path) -> None:
        self.package = package
        self.source = fetch(package, work)
        self.files = source_files(package, self.source)
        self.text = {path: (self.source / path).read_bytes().splitlines(keepends=True) for path in self.files}
        data = json.loads(self._cached_answers(work).read_bytes())
        self.functions = [Function(**function) for function in data["functions"]]
        self.sites = [Site(**{**site, "targets": [tuple(t) for t in site["targets"]]}) for site in data["sites"]]
        self.sites_at: dict[Place, list[Site]] = defaultdict(list)
        self.callers: dict[Place, set[Place]] = defaultdict(set)
        self.calls_named: dict[str, set[Place]] = defaultdict(set)
        for site in self.sites:
            self.sites_at[site.path, site.line].append(site)
            self.calls_named[site.name].add((site.path, site.line))
            for target in site.targets:
                self.callers[target].add((site.path, site.line))

    def _cached_answers(self, work: Path) -> Path:
        folder = self.package.folder(work)
        environment = dict(os.environ)
        if self.package.language == PYTHON:
            oracle, pins, install, tools = HERE / "oracle_python.py", JEDI, pip_install, work / "jedi"
            # Without -S, jedi would see the packages of the project's own environment.
            command = [sys.executable, "-S", oracle, folder / "site"]
            environment |= {"PYTHONPATH": str(tools), "PYTHONHASHSEED": "0", "XDG_CACHE_HOME": str(work / "cache")}
        else:
            oracle, pins, install, tools = HERE / "oracle_typescript.cjs", TYPESCRIPT, npm_install, work / "typescript"
            command = ["node", oracle, tools / "node_modules"]
        digest = hashlib.sha256(oracle.read_bytes() + repr(pins).encode()).hexdigest()[:12]
        cache = folder / f"truth-{digest}.json"
        if cache.exists():
            return cache
        installed = tools / " ".join(pins).replace("/", "-")
        if not installed.exists():
            install(tools, *pins)
            installed.touch()
        print(f"Resolving the calls in {self.package.name}", file=sys.stderr)
        files = json.dumps(self.files).encode()
        answers = subprocess.check_output(command, input=files, cwd=self.source, env=environment)
        unfinished = cache.with_suffix(".part")
        unfinished.write_bytes(answers)
        return unfinished.rename(cache)

    def sample(self, called: int, uncalled: int) -> list[Function]:
        # PATH:LINE cannot tell two functions on one line apart.
        on_line = Counter(function.place for function in self.functions)
        pool = [function for function in self.functions if function.eligible and on_line[function.place] == 1]
        random.Random(f"{SEED} {self.package.name}").shuffle(pool)
        with_callers = [function for function in pool if self.callers[function.place]]
        without = [function for function in pool if not self.callers[function.place]]
        return sorted(with_callers[:called] + without[:uncalled], key=lambda function: function.place)

    def candidates(self, place: Place, function: Function) -> list[Site]:
        """The calls on a line that an edge to the function could mean: those of its name, or else any, by an alias."""
        sites = self.sites_at[place]
        return [site for site in sites if function.place in site.targets or site.name == function.name] or sites

    def source_line(self, place: Place) -> str:
        path, line = place
        return b"".join(self.text.get(path, [])[line - 1 : line]).decode(errors="replace").strip()
