"""The two sets of packages, and how each gets into a folder of its own."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PYTHON, SCRIPT = "Python", "JavaScript and TypeScript"
SUFFIXES = {PYTHON: (".py",), SCRIPT: (".js", ".mjs", ".cjs", ".ts", ".tsx")}


@dataclass(frozen=True)
class Package:
    language: str
    name: str
    version: str
    sources: tuple[str, ...]
    # Pinned packages that it imports. With their types, the oracle can tell more calls from calls of a namesake.
    needs: tuple[str, ...] = ()

    def folder(self, work: Path) -> Path:
        return work / "packages" / f"{self.name.lstrip('@').replace('/', '-')}-{self.version}"


SETS = {
    "development": (
        Package(PYTHON, "requests", "2.32.3", ("requests",), ("urllib3==2.2.3",)),
        Package(PYTHON, "click", "8.1.7", ("click",)),
        Package(PYTHON, "black", "24.8.0", ("black", "blib2to3"), ("click==8.1.7", "mypy-extensions==1.0.0")),
        Package(PYTHON, "rich", "13.9.4", ("rich",), ("pygments==2.18.0", "markdown-it-py==3.0.0")),
        Package(SCRIPT, "rxjs", "7.8.1", ("src",)),
        Package(SCRIPT, "mobx", "6.13.5", ("src",)),
        Package(SCRIPT, "svelte", "4.2.19", ("src",)),
        Package(SCRIPT, "mocha", "10.7.3", ("lib",)),
    ),
    "held-out": (
        Package(PYTHON, "paramiko", "3.5.0", ("paramiko",)),
        Package(PYTHON, "jinja2", "3.1.4", ("jinja2",), ("markupsafe==2.1.5",)),
        Package(PYTHON, "isort", "5.13.2", ("isort",)),
        Package(PYTHON, "werkzeug", "3.0.6", ("werkzeug",), ("markupsafe==2.1.5",)),
        Package(SCRIPT, "mongodb", "6.9.0", ("src",), ("bson@6.8.0",)),
        Package(SCRIPT, "@tiptap/core", "2.9.1", ("src",), ("@tiptap/pm@2.9.1",)),
        Package(SCRIPT, "luxon", "3.5.0", ("src",)),
        Package(SCRIPT, "fastify", "4.28.1", ("fastify.js", "lib")),
    ),
}


def pip_install(target: Path, *requirements: str) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"]
    subprocess.run([*command, "--target", target, *requirements], check=True, stdout=sys.stderr)


def npm_install(prefix: Path, *requirements: str) -> None:
    command = ["npm", "install", "--loglevel=error", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run([*command, "--prefix", prefix, *requirements], check=True, stdout=sys.stderr)


def fetch(package: Package, work: Path) -> Path:
    """A Git repository with only the package's sources. What they import lies beside it, where the graph won't look."""
    folder = package.folder(work)
    source, unfinished = folder / "source", folder / "unfinished"
    if source.exists():
        return source
    if folder.exists():
        shutil.rmtree(folder)
    unfinished.mkdir(parents=True)
    if package.language == PYTHON:
        installed = folder / "site"
        pip_install(installed, f"{package.name}=={package.version}", *package.needs)
    else:
        installed = folder / "node_modules" / package.name
        npm_install(folder, f"{package.name}@{package.version}", *package.needs)
        shutil.copy(installed / "package.json", unfinished)
    for name in package.sources:
        (installed / name).rename(unfinished / name)
    for compiled in [*unfinished.rglob("*.so"), *unfinished.rglob("*.pyd")]:
        compiled.unlink()
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.test", "-c", "commit.gpgsign=false"]
    for step in (["init", "-q"], ["add", "--force", "."], [*identity, "commit", "-qm", "Import the sources"]):
        subprocess.run(["git", *step], cwd=unfinished, check=True)
    return unfinished.rename(source)


def source_files(package: Package, source: Path) -> list[str]:
    paths = (path for path in source.rglob("*") if path.suffix in SUFFIXES[package.language] and path.is_file())
    return sorted(path.relative_to(source).as_posix() for path in paths)
