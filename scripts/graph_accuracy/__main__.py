"""Measure `mendcode graph callers` against jedi and the TypeScript compiler, on real packages.

    .venv/bin/python scripts/graph_accuracy --work FOLDER --set development|held-out [--misses] [--format json]

Needs git, Node.js and npm. The packages, the oracles and their answers are kept in FOLDER. Tune the graph on the
development set only, and report the held-out one.

An edge is a calling line and a function. A call's line is that of the callee's last name, and a function's that of its
name; overloads are one function. A decorator, a tagged template, `f.call()` and `f.apply()` are calls. A method call
goes to the method of the receiver's static type, not to its overrides. Constructors, dunder methods and properties are
not sampled. A query that fails counts as finding no callers.
"""

import argparse
import json
import sys
from pathlib import Path
from subprocess import SubprocessError

from packages import PYTHON, SCRIPT, SETS, Package
from product import CommandError, running
from report import Figures, as_text, figures
from score import UNCALLED, Score, score_package, total
from truth import Truth


def measure(packages: tuple[Package, ...], work: Path, program: Path) -> dict[Package, Score]:
    truths = [Truth(package, work) for package in packages]
    scores = {}
    with running(program) as product:
        for language in (PYTHON, SCRIPT):
            of_language = [truth for truth in truths if truth.package.language == language]
            for truth, uncalled in zip(of_language, UNCALLED, strict=True):
                print(f"Asking about {truth.package.name}", file=sys.stderr)
                scores[truth.package] = score_package(product, truth, uncalled)
    return scores


def summarise(scores: dict[Package, Score]) -> Figures:
    return {
        "packages": {f"{package.name} {package.version}": figures(score) for package, score in scores.items()},
        "languages": {
            language: figures(total(score for package, score in scores.items() if package.language == language))
            for language in (PYTHON, SCRIPT)
        },
        "total": figures(total(scores.values())),
        "failures": [f"{package.name} {failure}" for package, score in scores.items() for failure in score.failures],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, required=True, help="a folder outside any project, for the cache")
    parser.add_argument("--set", choices=SETS, required=True)
    parser.add_argument("--misses", action="store_true", help="list each false certain edge and each missed edge")
    parser.add_argument(
        "--mendcode",
        type=Path,
        default=Path(sys.executable).with_name("mendcode"),
        help="the program to measure; by default the one beside this Python",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")
    options = parser.parse_args()
    if not options.mendcode.is_file():
        parser.error(f"{options.mendcode} is not a program; give mendcode's path with --mendcode")
    try:
        scores = measure(SETS[options.set], options.work.resolve(), options.mendcode.absolute())
    except (CommandError, SubprocessError, OSError) as error:
        sys.exit(str(error))
    report = {"set": options.set, **summarise(scores)}
    if options.misses:
        report["misses"] = {package.name: score.misses for package, score in scores.items()}
    print(json.dumps(report, indent=2) if options.format == "json" else as_text(report))


if __name__ == "__main__":
    main()
