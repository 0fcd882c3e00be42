#!/usr/bin/env python3
"""Run real tools in sample projects, and store what they print as the output filters' fixtures.

    .venv/bin/python scripts/capture_output.py [TOOL ...]

It needs npm, cargo, go and git on PATH, and installs pytest, jest, vitest and TypeScript in a temporary folder.
Beside each failing run's output it stores what the tool's own machine-readable report says failed.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parent / "bench"))

import sample_projects as samples

from mendcode.features.shell.output import clean

CAPTURES = Path(__file__).resolve().parents[1] / "tests/features/output_filters/captures"
# Others are left out because some runners print less when a variable tells them that an agent or CI is reading.
INHERITED = re.compile(r"PATH|HOME|.*(CERT|CA_BUNDLE|PROXY|INDEX_URL|REGISTRY).*|RUSTUP_\w+|CARGO_HOME", re.IGNORECASE)
IDENTITY = {f"GIT_{who}_{what}": "dev@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def junit(text: str) -> Iterator[str]:
    for case in ElementTree.fromstring(text).iter("testcase"):
        for problem in (*case.iter("failure"), *case.iter("error")):
            yield from (case.attrib["name"], *(problem.text or "").splitlines())


def jest_json(text: str) -> Iterator[str]:
    for file in json.loads(text)["testResults"]:
        for case in file["assertionResults"]:
            if case["status"] == "failed":
                yield from (case["title"], Path(file["name"]).name, *"\n".join(case["failureMessages"]).splitlines())


def _json_lines(text: str) -> list[dict]:
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def cargo_json(text: str) -> Iterator[str]:
    for event in _json_lines(text):
        if event.get("type") == "test" and event["event"] == "failed":
            yield from (event["name"], *event["stdout"].splitlines())
        elif event.get("reason") == "compiler-message":
            yield from event["message"]["rendered"].splitlines()


def go_json(text: str) -> Iterator[str]:
    events = _json_lines(text)
    failed = {event["Test"] for event in events if event["Action"] == "fail" and "Test" in event}
    return (event["Output"] for event in events if event.get("Test") in failed and "Output" in event)


UNITTEST_REPORT = """python -c "import unittest
result = unittest.TestResult()
unittest.defaultTestLoader.discover('.').run(result)
for test, trace in result.failures + result.errors: print(test.id(), trace, sep='\\n')" """
CARGO_REPORT = (
    "RUSTC_BOOTSTRAP=1 cargo test --no-fail-fast --message-format json -- -Z unstable-options --format json || true"
)
COMMITTED = "git init -qb main && git commit -qm Start --allow-empty && git add . && git commit -qm 'Add the shop'"
BEHIND = f"{COMMITTED} && git clone -q --bare . ../remote.git && git remote add origin file://$PWD/../remote.git"
BEHIND += " && git reset -q --hard HEAD~"
DIVERGED = f"{BEHIND} && mkdir shop && echo other > shop/taxes.py && git add . && git commit -qm Other"
UNPUSHED = f"{COMMITTED} && git init -q --bare ../remote.git && git remote add origin file://$PWD/../remote.git"
VENV = "python -m venv .venv"


class Run(NamedTuple):
    name: str  # with `verbose` in it when a flag asks the tool for more
    command: str
    passes: bool = True  # whether it is also captured in the sound project
    fails: bool = True  # and in the broken one
    before: str = ""
    project: Callable[[bool], dict[str, str]] | None = None


class Tool(NamedTuple):
    version: str
    runs: list[Run]
    report: str = ""  # prints what failed
    read_report: Callable[[str], Iterator[str]] = lambda text: iter(text.splitlines())


TOOLS = {
    "pytest": Tool(
        "pytest --version",
        [
            Run("default", "python -m pytest"),
            Run("quiet", "pytest -q"),
            Run("verbose", "pytest -v"),
            Run("uncaptured", "pytest -s", passes=False),
            Run("verbose-xdist", "pytest -v -n 2", passes=False),
            Run("verbose-uncaptured", "pytest -v -s", passes=False),
        ],
        "pytest --junitxml=report.xml >/dev/null; cat report.xml",
        junit,
    ),
    "unittest": Tool(
        "python --version",
        [Run("default", "python -m unittest"), Run("verbose", "python -m unittest -v")],
        UNITTEST_REPORT,
    ),
    "jest": Tool(
        "jest --version",
        [Run("default", "npm test"), Run("verbose", "npx jest --verbose")],
        "jest --json --outputFile=report.json >/dev/null; cat report.json",
        jest_json,
    ),
    "vitest": Tool(
        "vitest --version",
        [Run("default", "npm test"), Run("verbose", "npx vitest run --reporter=verbose")],
        "vitest run --reporter=json --outputFile=report.json >/dev/null; cat report.json",
        jest_json,
    ),
    "cargo": Tool(
        "cargo --version",
        [
            Run("default", "cargo test"),
            Run("quiet", "cargo test -q"),
            Run("build", "cargo build", project=samples.cargo_build),
            Run("verbose", "cargo test -v --no-fail-fast"),
        ],
        CARGO_REPORT,
        cargo_json,
    ),
    "go": Tool(
        "go version",
        [Run("default", "go test ./..."), Run("verbose", "go test -v ./...")],
        "go test -json ./...",
        go_json,
    ),
    "tsc": Tool("tsc --version", [Run("default", "npx tsc -b"), Run("verbose", "npx tsc -b --verbose")], "tsc -b -f"),
    "npm": Tool(
        "npm --version",
        [Run("default", "npm install"), Run("verbose", "npm install --verbose")],
        "npm install --json | node -p 'Object.values(JSON.parse(/^{.*/ms.exec(fs.readFileSync(0))).error).join(`\\n`)'",
    ),
    "pip": Tool(
        "pip --version | cut -d' ' -f1,2",
        [
            Run("default", ".venv/bin/pip install -r requirements.txt", before=VENV),
            Run(
                "again",
                ".venv/bin/pip install -r requirements.txt",
                fails=False,
                before=f"{VENV} && .venv/bin/pip install -r requirements.txt",
            ),
            Run("verbose", ".venv/bin/pip install -v -r requirements.txt", before=VENV),
        ],
        ".venv/bin/pip install -qq -r requirements.txt 2>&1",
    ),
    "git": Tool(
        "git --version",
        [
            Run("commit", "git init && git add . && git commit -m 'Add the shop'", fails=False),
            Run("pull", "git pull origin main", fails=False, before=BEHIND),
            Run("push", "git push -u origin main", fails=False, before=UNPUSHED),
            Run("verbose-clone", "git clone --progress file://$PWD/../remote.git copy", fails=False, before=BEHIND),
            Run("conflict", "git pull --progress --no-rebase origin main", passes=False, before=DIVERGED),
            Run("rejected", "git push origin main", passes=False, before=DIVERGED),
        ],
        "git diff --name-only --diff-filter=U; git push --porcelain origin main | grep -o '.rejected.'",
    ),
}


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


class Bench:
    """A temporary folder with the tools in it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.environment = {name: value for name, value in os.environ.items() if INHERITED.fullmatch(name)}
        # As the shell tool runs commands, and with no cache, as on a first run.
        self.environment |= {"TERM": "dumb", "NO_COLOR": "1", "LANG": "C.UTF-8", **IDENTITY}
        self.environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GOCACHE": str(root / "go"), "GOFLAGS": "-count=1"}
        self.environment["PATH"] = f"{root}/python/bin:{root}/node_modules/.bin:{os.environ['PATH']}"
        self.shell(f"{sys.executable} -m venv python && python/bin/pip install pytest pytest-xdist", root, check=True)
        self.shell("echo {} > package.json && npm install jest vitest typescript", root, check=True)
        self._serve_wheels()

    def _serve_wheels(self) -> None:
        """The machine's own pip settings would add their paths and warnings to the captures."""
        self.shell("python/bin/pip download -d wheels flask requests", self.root, check=True)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=self.root / "wheels"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        links = f"http://127.0.0.1:{server.server_port}/"
        self.environment |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": links}

    def shell(self, command: str, folder: Path, *, check: bool = False, errors: int = subprocess.STDOUT) -> tuple:
        caches = {"npm_config_cache": str(folder.parent / "npm"), "PIP_CACHE_DIR": str(folder.parent / "pip")}
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env=self.environment | (caches if folder != self.root else {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        if check and done.returncode:
            sys.exit(f"{command} failed:\n{done.stdout.decode()}")
        return done.returncode, clean(done.stdout.decode()).rstrip("\n")

    def neutral(self, text: str, folder: Path) -> str:
        """Without this machine's paths, kernel and registries."""
        places = {folder.parent: "/home/dev", self.root: "/home/dev/tools", sys.base_prefix: "/usr"}
        for path, name in (places | {Path.home(): "/home/dev"}).items():
            text = re.sub(rf"{re.escape(str(path))}\b", name, text)
        text = re.sub(r"(https?://)[^/\s]+", r"\1registry.example", text)
        return text.replace(os.uname().release, "6.1.0")

    def capture(self, name: str, tool: Tool, run: Run, is_broken: bool) -> dict:
        title = f"{name}-{run.name}-{'failing' if is_broken else 'passing'}"
        folder = self.root / title / "shop"
        for file, text in (run.project or getattr(samples, name))(is_broken).items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text)
        self.shell(run.before, folder, check=True)
        status, output = self.shell(run.command, folder)
        if bool(status) != is_broken:
            sys.exit(f"{title} ended with {status}:\n{output}")
        output = self.neutral(output, folder)
        (CAPTURES / f"{title}.txt").write_text(output)
        entry = {"name": title, "tool": name, "version": self.shell(tool.version, folder)[1], "command": run.command}
        if is_broken:
            report = self.shell(tool.report, folder, errors=subprocess.DEVNULL)[1]
            said = {self.neutral(line, folder).strip() for line in tool.read_report(report)}
            # A report also holds what the run did not print, and scraps that any line might hold.
            entry["failures"] = sorted(line for line in said if len(line) > 8 and line in output)
        print(f"{title}: {len(output.encode()):,} bytes")
        return entry | {"status": status}


def main() -> None:
    chosen, index = sys.argv[1:] or list(TOOLS), CAPTURES / "index.json"
    CAPTURES.mkdir(parents=True, exist_ok=True)
    entries = [each for each in json.loads(index.read_text()) if each["tool"] not in chosen] if index.exists() else []
    with tempfile.TemporaryDirectory() as root:
        bench = Bench(Path(root).resolve())
        for name in chosen:
            for run in TOOLS[name].runs:
                wanted = [False] * run.passes + [True] * run.fails
                entries += [bench.capture(name, TOOLS[name], run, is_broken) for is_broken in wanted]
    entries.sort(key=lambda entry: list(TOOLS).index(entry["tool"]))
    index.write_text(json.dumps(entries, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
