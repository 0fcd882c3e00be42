"""Reading a finder's or a verifier's answer. One that is not whole and valid is never taken for silence."""

import re
from typing import Any, NamedTuple, cast, get_args

from mendcode.features.pr_review.contract import Severity, Verdict
from mendcode.system.answers import UnusableError, object_with
from mendcode.system.text import one_line, printable, scrub

MOST_FINDINGS = 20
_VERDICTS = ("confirmed", "plausible", "refuted")
_SEVERITIES = {"critical": "high", "blocker": "high", "minor": "low"}
_TITLE_WIDTH, _TEXT_WIDTH, _QUOTE_WIDTH = 120, 1500, 2000


class Proposal(NamedTuple):
    path: str
    line: int
    quote: str
    severity: Severity
    title: str
    scenario: str
    fix: str


class Judgement(NamedTuple):
    verdict: Verdict
    reasoning: str
    run: int  # 0 for none


def proposals(answer: str) -> list[Proposal]:
    listed = object_with(answer, "findings")["findings"]
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise UnusableError("`findings` is not a list of objects")
    if len(listed) > MOST_FINDINGS:
        raise UnusableError(f"it has {len(listed)} findings, which is too many")
    return [*map(_proposal, listed)]


def judgement(answer: str) -> Judgement:
    fields = object_with(answer, "verdict")
    if (verdict := _text(fields, "verdict").strip().lower()) not in _VERDICTS:
        raise UnusableError("`verdict` is not refuted, confirmed or plausible")
    return Judgement(cast(Verdict, verdict), one_line(_text(fields, "reasoning"), _TEXT_WIDTH), _number(fields, "run"))


def _proposal(fields: dict[str, Any]) -> Proposal:
    word = str(fields.get("severity")).lower()
    severity = cast(Severity, word if word in get_args(Severity) else _SEVERITIES.get(word, "medium"))
    return Proposal(
        scrub(_text(fields, "path")).strip()[:1000].removeprefix("./"),
        _number(fields, "line"),
        scrub(_text(fields, "quote"))[:_QUOTE_WIDTH],
        severity,
        one_line(_text(fields, "title"), _TITLE_WIDTH),
        one_line(_text(fields, "scenario"), _TEXT_WIDTH),
        printable(scrub(fix)).strip()[:_TEXT_WIDTH] if isinstance(fix := fields.get("fix"), str) else "",
    )


def _text(fields: dict[str, Any], name: str) -> str:
    if not isinstance(value := fields.get(name), str) or not value.strip():
        raise UnusableError(f"`{name}` is missing, or is not text")
    return value


def _number(fields: dict[str, Any], name: str) -> int:
    return int(digits[0]) if (digits := re.match(r"[0-9]{1,9}", str(fields.get(name)))) else 0
