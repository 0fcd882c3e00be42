"""Scores as figures, and figures as Markdown tables."""

from collections import Counter
from typing import Any

from score import Score

Figures = dict[str, Any]

SIZE = {
    "lines": "Lines",
    "call_sites": "Call sites",
    "unresolved_sites": "Unresolved by the oracle",
    "sampled_functions": "Sampled functions",
}
GRAPH = {
    "oracle_edges": "Oracle's edges",
    "certain_edges": "Certain edges",
    "certain_precision_strict": "Certain precision, strict",
    "certain_precision_resolved": "Certain precision, resolved",
    "precision_strict": "All precision, strict",
    "precision_resolved": "All precision, resolved",
    "recall": "Recall",
    "certain_recall": "Certain recall",
    "mean_recall": "Mean recall",
    "certain_edges_to_uncalled": "Certain to uncalled",
    "edges_to_uncalled": "All to uncalled",
}
BASELINE = {key: title for key, title in GRAPH.items() if not key.startswith("certain")}
BYTES = {
    "graph": "Graph",
    "grep": "grep -n",
    "grep_and_40_lines": "grep and 40 lines",
    "grep_and_files": "grep and files",
}


def share(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def accuracy(counts: Counter[str]) -> Figures:
    return {
        "oracle_edges": counts["expected"],
        "edges": counts["all"],
        "certain_edges": counts["certain"],
        "certain_precision_strict": share(counts["certain true"], counts["certain"]),
        "certain_precision_resolved": share(counts["certain true"], counts["certain"] - counts["certain unresolved"]),
        "precision_strict": share(counts["all true"], counts["all"]),
        "precision_resolved": share(counts["all true"], counts["all"] - counts["all unresolved"]),
        "recall": share(counts["all true"], counts["expected"]),
        "certain_recall": share(counts["certain true"], counts["expected"]),
        "mean_recall": share(counts["recall sum"], counts["called"]),
        "certain_edges_to_uncalled": counts["certain to uncalled"],
        "edges_to_uncalled": counts["all to uncalled"],
    }


def figures(score: Score) -> Figures:
    answers = score.bytes["answers"]
    return {
        "size": {key: score.size[key] for key in SIZE},
        "graph": accuracy(score.graph),
        "baseline": accuracy(score.baseline),
        "mean_bytes": {key: round(score.bytes[key] / answers) if answers else None for key in BYTES},
    }


def cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}" if isinstance(value, float) else f"{value:,}"


def table(rows: dict[str, Figures], part: str, columns: dict[str, str]) -> str:
    cells = [["", *columns.values()]]
    cells += [[name, *(cell(row[part][key]) for key in columns)] for name, row in rows.items()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def as_text(report: Figures) -> str:
    blocks = [
        f"{miss['kind']}: {package} {miss['site']} -> {miss['function']}\n"
        f"    {miss['source']}\n    oracle: {miss['oracle']}"
        for package, misses in report.get("misses", {}).items()
        for miss in misses
    ]
    rows = {**report["packages"], **report["languages"], "Total": report["total"]}
    blocks += [f"The {report['set']} set. Constructors, dunder methods and properties are left out."]
    blocks += [table(rows, "size", SIZE)]
    blocks += ["The graph. Strict precision counts an edge as false where the oracle could not resolve the call."]
    blocks += [table(rows, "graph", GRAPH)]
    blocks += ["Every call of the same bare name:", table(rows, "baseline", BASELINE)]
    blocks += ["Mean bytes to learn the callers of a function that has some:", table(rows, "mean_bytes", BYTES)]
    blocks += [f"Counted as finding no callers: {failure}" for failure in report["failures"]]
    return "\n\n".join(blocks)
