"""A review as text."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mendcode.features.pr_review.contract import OUT_OF_BUDGET
from mendcode.system.errors import NotFoundError
from mendcode.system.text import counted, one_line

if TYPE_CHECKING:
    from mendcode.features.pr_review.contract import Finding, Review, Summary

WATCH_TITLE = "Pull request reviews"
_MOST_IN_BRIEF = 5
_SET_ASIDE = {
    "plausible": "plausible but not confirmed (the strict profile shows them)",
    "unverified": "not verified",
    "refuted": "refuted",
    "unquoted": "with a quote that is not in the code",
    "repeated": "on the lines of another",
    "fixed": "fixed",
}


def chosen(listed: Sequence[Summary], target: str) -> str:
    """The id of the newest review, or of the newest of a number, a URL or a branch."""
    for each in listed:
        names = (
            each["url"],
            each["url"].rpartition("/")[2],
            each["subject"],
            each["subject"].partition(" against ")[0],
        )
        if not target or target.removeprefix("#").rstrip("/").lower() in map(str.lower, filter(None, names)):
            return each["id"]
    what = f"{one_line(target, 80)} has not been" if target else "Nothing has been"
    raise NotFoundError(f"{what} reviewed here. /pr review does that, as does `mendcode pr review`.")


def headline(review: Review) -> str:
    findings, unreviewed = review["findings"], review["unreviewed"]
    read = len(review["reviewed"]) + len(review["unchanged"])
    found = counted(len(findings), "finding")
    if unreviewed:
        return f"Incomplete: {counted(len(unreviewed), 'file')} not reviewed" + f", and {found} so far" * bool(findings)
    if findings:
        return f"{found} in {counted(read, 'changed file')}"
    return f"No findings in {counted(read, 'changed file')}" if read else "Nothing to review"


def in_full(review: Review) -> str:
    findings = [_of_finding(number, each) for number, each in enumerate(review["findings"], 1)]
    lists = [_paths("Not reviewed", review["unreviewed"], review), _paths("Skipped", review["skipped"], review)]
    ending = "\n".join([*_remarks(review), _spend(review)])
    return "\n\n".join(filter(None, [_heading(review), *findings, *lists, ending]))


def in_brief(review: Review) -> str:
    """For the conversation."""
    findings, gaps = review["findings"], review["unreviewed"]
    rows = [f"• {_place(each)} {each['title']} ({_label(each)})" for each in findings[:_MOST_IN_BRIEF]]
    rows += [f"• and {len(findings) - _MOST_IN_BRIEF} more"] * (len(findings) > _MOST_IN_BRIEF)
    for why, paths in _by_reason(gaps[:_MOST_IN_BRIEF], review).items():
        rows.append(f"Not reviewed: {', '.join(paths)}, since {why}")
    rows += [f"Not reviewed: {len(gaps) - _MOST_IN_BRIEF} more"] * (len(gaps) > _MOST_IN_BRIEF)
    more = " /pr findings has the details." * bool(findings or gaps or review["discarded"] or review["skipped"])
    return "\n".join([_heading(review), *rows, *_remarks(review), _spend(review) + more])


def _heading(review: Review) -> str:
    return f"{review['subject']}: {review['headline']}."


def _place(finding: Finding) -> str:
    return f"{finding['path']}:{finding['line']}"


def _label(finding: Finding) -> str:
    return f"{finding['severity']}, {'confirmed' if finding['verdict'] == 'confirmed' else 'plausible, not confirmed'}"


def _of_finding(number: int, finding: Finding) -> str:
    quote = textwrap.indent(textwrap.dedent(finding["quote"]), "- " if finding["isRemoved"] else "> ", bool)
    said = {"Scenario": finding["scenario"], "Verifier": finding["reasoning"], "Fix": finding["fix"]}
    rows = [quote, *(f"{name}: {text}" for name, text in said.items() if text)]
    if proof := finding.get("proof"):
        end = "out of time" if proof["exitCode"] is None else f"exit code {proof['exitCode']}"
        rows += ["Run in the sandbox:", textwrap.indent(proof["script"].strip(), "  ")]
        rows += [f"Output ({end}):", textwrap.indent(proof["output"].rstrip(), "  ")]
    head = f"{number}. {_place(finding)} {finding['title']} ({_label(finding)})"
    return f"{head}\n" + textwrap.indent("\n".join(rows), "   ")


def _by_reason(paths: list[str], review: Review) -> dict[str, list[str]]:
    by_reason: dict[str, list[str]] = {}
    for path in paths:
        by_reason.setdefault(review["reasons"][path], []).append(path)
    return by_reason


def _paths(heading: str, paths: list[str], review: Review) -> str:
    groups = _by_reason(paths, review).items()
    return "\n".join("\n   ".join([f"{heading}, since {why.rstrip('.')}:", *each]) for why, each in groups)


def _remarks(review: Review) -> list[str]:
    counts = Counter[str](each["verdict"] for each in review["discarded"])
    aside = ", ".join(f"{counts[verdict]} {words}" for verdict, words in _SET_ASIDE.items() if counts[verdict])
    same = f"{counted(len(review['unchanged']), 'file')} had nothing new since the last review. --full reads all again."
    return [
        *[f"Set aside: {aside}."] * bool(aside),
        *[same] * bool(review["unchanged"]),
        *review["notes"],
        *review["errors"],
    ]


def _spend(review: Review) -> str:
    usage = review["usage"]
    if not usage["sessions"]:
        spent = "No model was asked."
    else:
        cost = f" (${usage['costUsd']:.2f})" * (usage["costUsd"] >= 0.005)
        spent = f"{review['model']} used {usage['tokens']:,} tokens{cost} in {counted(usage['sessions'], 'session')}."
    is_short = any(why.startswith(OUT_OF_BUDGET) for why in review["reasons"].values())
    return spent + f" The budget was {usage['budget']:,}: review again to go on, or raise it with --tokens." * is_short
