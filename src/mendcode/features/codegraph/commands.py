"""`mendcode graph`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mendcode.api.client import CommandLine

_SECONDS_BETWEEN_REPORTS = 2


def _ask(line: CommandLine, question: str, **given: Any) -> Any:
    params = {**line.caller(), "question": question, "patience": _SECONDS_BETWEEN_REPORTS, **given}
    with line.calling() as daemon:
        while "indexing" in (answer := daemon.call("graph.ask", params)):
            line.tell(f"Indexing: {answer['indexing']:.0%}")
    return answer


def _report(line: CommandLine, question: str, **given: Any) -> int:
    answer = _ask(line, question, **{"name": getattr(line.options, "name", "")} | given)
    line.report(answer["rows"], answer["text"])
    return 0


def find(line: CommandLine) -> int:
    return _report(line, "find")


def callers(line: CommandLine) -> int:
    return _report(line, "callers")


def callees(line: CommandLine) -> int:
    return _report(line, "callees")


def impact(line: CommandLine) -> int:
    return _report(line, "impact", depth=line.options.depth)


def tests(line: CommandLine) -> int:
    return _report(line, "tests")


def api(line: CommandLine) -> int:
    return _report(line, "api")


def search(line: CommandLine) -> int:
    return _report(line, "search", name=" ".join(line.options.words), limit=20)


def project_map(line: CommandLine) -> int:
    return _report(line, "map", tokens=line.options.tokens)


def index(line: CommandLine) -> int:
    answer = _ask(line, "status")
    line.report(answer["rows"][0], answer["text"])
    return 0
