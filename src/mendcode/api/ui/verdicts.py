"""Whether work was found to be done, for a board."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.ui.board import GAP, Passage, State, facts, signed
from mendcode.api.ui.rows import Span
from mendcode.api.ui.words import duration
from mendcode.system.text import exact

OUTCOMES = {
    "verified": State("✓", "verified", "green"),
    "rejected": State("✗", "rejected", "red"),
    "undecided": State("?", "undecided", "yellow"),
}
_INDENT = Span("  ", "gutter")
_FAILURES = {"timedOut": "timed out", "refused": "refused"}


def passages(verdict: Mapping[str, Any]) -> list[Passage]:
    """From its `outcome`, `summary`, `checks` and `criteria`."""
    made = [signed(OUTCOMES[verdict["outcome"]], verdict["summary"], "bold")]
    for check in verdict["checks"]:
        made += [GAP, signed(_mark(check["ok"]), f"$ {exact(check['command'])}")]
        if not check["ok"]:
            ending = _FAILURES.get(check["state"], f"exit {check['exitCode']}")
            made += [Passage(facts(ending, duration(check["seconds"], is_precise=True)), "red", sign=_INDENT)]
            made += [Passage(check["output"].rstrip(), "muted", "code", _INDENT)] * bool(check["output"].strip())
    for each in verdict["criteria"]:
        made += [GAP, signed(_mark(each["isMet"]), each["text"])]
        made += [Passage(each["evidence"], "muted", sign=_INDENT)] * bool(each["evidence"])
    return made


def _mark(is_met: bool) -> State:
    return OUTCOMES["verified" if is_met else "rejected"]
