"""Compare the graph's callers with the oracle's, and its bytes with those of grep and read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from product import CommandError, Product
from truth import Function, Place, Site, Truth

# For each of a set's eight packages; the functions without callers are shared out among a language's four.
CALLED, UNCALLED = 25, (7, 6, 6, 6)
LINES_EACH_SIDE = 20
ANSWERS = {
    "class": "a class",
    "outside": "a function outside the package",
    "parameter": "a parameter",
    "signature": "an interface's or abstract method",
    "unresolved": "unresolved",
}


@dataclass
class Score:
    size: Counter[str] = field(default_factory=Counter)
    graph: Counter[str] = field(default_factory=Counter)
    baseline: Counter[str] = field(default_factory=Counter)
    bytes: Counter[str] = field(default_factory=Counter)
    misses: list[dict[str, str]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def total(scores: Iterable[Score]) -> Score:
    result = Score()
    for score in scores:
        for name in ("size", "graph", "baseline", "bytes"):
            getattr(result, name).update(getattr(score, name))
    return result


def verdict(truth: Truth, function: Function, place: Place) -> str:
    if place in truth.callers[function.place]:
        return "true"
    return "unresolved" if any(site.answer == "unresolved" for site in truth.candidates(place, function)) else "false"


def count_edges(truth: Truth, function: Function, edges: dict[Place, bool]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for place, certain in edges.items():
        outcome = verdict(truth, function, place)
        counts.update(["all", f"all {outcome}"])
        if certain:
            counts.update(["certain", f"certain {outcome}"])
    if expected := len(truth.callers[function.place]):
        counts.update({"expected": expected, "called": 1, "recall sum": counts["all true"] / expected})
    else:
        counts.update({"all to uncalled": counts["all"], "certain to uncalled": counts["certain"]})
    return counts


def count_search_bytes(truth: Truth, function: Function) -> Counter[str]:
    """What `grep -rnwF NAME` prints for the source files, alone and with what a model would then read."""
    word = re.compile(rb"(?<!\w)" + re.escape(function.name.encode()) + rb"(?!\w)")
    hits: dict[str, list[int]] = defaultdict(list)
    grep = 0
    for path, lines in truth.text.items():
        for index, line in enumerate(lines):
            if word.search(line):
                hits[path].append(index)
                grep += len(f"{path}:{index + 1}:".encode() + line.removesuffix(b"\n") + b"\n")
    around = whole = 0
    for path, indexes in hits.items():
        lines = truth.text[path]
        near = {index + step for index in indexes for step in range(-LINES_EACH_SIDE, LINES_EACH_SIDE)}
        around += sum(len(line) for index, line in enumerate(lines) if index in near)
        whole += sum(map(len, lines))
    return Counter(grep=grep, grep_and_40_lines=grep + around, grep_and_files=grep + whole)


def describe(site: Site) -> str:
    answer = ", ".join(f"{path}:{line}" for path, line in site.targets) or ANSWERS[site.answer]
    return f"{site.name} is {answer}{' (through a variable)' if site.indirect else ''}"


def list_misses(truth: Truth, function: Function, edges: dict[Place, bool]) -> list[dict[str, str]]:
    expected = truth.callers[function.place]
    kinds = dict.fromkeys(expected - edges.keys(), "missed")
    for place in edges.keys() - expected:
        if edges[place]:
            kinds[place] = f"certain, {verdict(truth, function, place)}"
    return [
        {
            "kind": kind,
            "function": f"{function.symbol} at {function.path}:{function.line}",
            "site": f"{place[0]}:{place[1]}",
            "source": truth.source_line(place),
            "oracle": "; ".join(map(describe, truth.candidates(place, function))) or "no call on this line",
        }
        for place, kind in sorted(kinds.items())
    ]


def score_package(product: Product, truth: Truth, uncalled: int) -> Score:
    sample = truth.sample(CALLED, uncalled)
    score = Score()
    score.size.update(
        lines=sum(map(len, truth.text.values())),
        call_sites=len(truth.sites),
        unresolved_sites=sum(site.answer == "unresolved" for site in truth.sites),
        sampled_functions=len(sample),
    )
    product.run(truth.source, "graph", "index")
    for function in sample:
        try:
            edges = product.callers(truth.source, function)
            if truth.callers[function.place]:
                score.bytes.update(graph=len(product.callers_text(truth.source, function)), answers=1)
                score.bytes.update(count_search_bytes(truth, function))
        except CommandError as error:
            edges = {}
            score.failures.append(f"{function.symbol}: {error}")
        score.graph.update(count_edges(truth, function, edges))
        score.baseline.update(count_edges(truth, function, dict.fromkeys(truth.calls_named[function.name], True)))
        score.misses += list_misses(truth, function, edges)
    return score
