"""What a usage report has to say, in words and numbers, before it is laid out."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.api.ui.tables import Line, Table
from mendcode.api.ui.words import amount, dollars, duration, percent, short_path
from mendcode.system.text import counted

Sums = Mapping[str, Any]
_UNKNOWN = "unknown"
_OPTIONAL = ("requests", "saved", "out", "cached")
_CUTS = {"compacted": ("Compactions", "compaction"), "snipped": ("Snips", "snip")}
_MOST_LINES = 12
_DAY_SECONDS = 86_400


class Limit(NamedTuple):
    name: str
    used: float
    text: str


class Figures(NamedTuple):
    period: str
    totals: Sequence[tuple[str, str]]  # a name and its figure; none when nothing was used
    caveat: str
    daily: Sequence[tuple[str, int]]  # the tokens of every day in the period
    session: str
    savings: Sequence[tuple[str, str]]
    limits: Sequence[Limit]
    tables: Sequence[Table]


def figures_of(report: Sums, session: Sums | None, limits: Sequence[Sums], home: str | None) -> Figures:
    total, first, last = report["total"], *(date.fromisoformat(report[end]) for end in ("firstDay", "lastDay"))
    days = [first + timedelta(offset) for offset in range((last - first).days + 1)]
    used = {each["day"]: _tokens(each) for each in report["days"]}
    totals = [
        ("cost", _cost(total)),
        ("tokens in", amount(total["inputTokens"])),
        ("tokens out", amount(total["outputTokens"])),
        ("cache hits", _hit_rate(total)),
        ("requests", f"{total['requests']:,}"),
    ]
    unpriced = total["unpricedRequests"]
    caveat = f"The price of {counted(unpriced, 'request')} is unknown. The setting modelProfiles can give one."
    return Figures(
        "Today" if len(days) == 1 else f"Last {len(days):,} days",
        totals if total["requests"] else (),
        caveat if unpriced else "",
        [(_day_name(day), used.get(day.isoformat(), 0)) for day in days],
        _in_brief(session) if session and session["requests"] else "",
        list(_savings(report)),
        [_limit(each) for each in limits],
        [table for table in _tables(report, home) if table.lines],
    )


def _tables(report: Sums, home: str | None) -> Iterator[Table]:
    def project(path: str) -> str:
        return short_path(Path(path), home) if path else "(no session)"

    models = [_line(each["model"], each, "blue") for each in report["models"]]
    projects = [_line(project(each["project"]), each, "magenta") for each in report["projects"]]
    days = [_line(_day_name(date.fromisoformat(each["day"])), each, "accent") for each in reversed(report["days"])]
    yield _largest("By model", models, _OPTIONAL)
    yield _largest("By project", projects, _OPTIONAL)
    yield _largest("By tool", [_tool_line(each) for each in report["tools"]], ("calls",))
    yield Table("By day", days, _OPTIONAL)


def _largest(title: str, lines: Sequence[Line], optional: Sequence[str]) -> Table:
    title += f", {_MOST_LINES} of {len(lines)}" * (len(lines) > _MOST_LINES)
    return Table(title, sorted(lines, key=lambda each: -each.size)[:_MOST_LINES], optional)


def _line(label: str, sums: Sums, colour: str) -> Line:
    figures = {"requests": f"{sums['requests']:,}", "in": amount(sums["inputTokens"])}
    figures |= {"out": amount(sums["outputTokens"]), "cached": _hit_rate(sums), "saved": _saved(sums)}
    return Line(label, _tokens(sums), figures | {"cost": _cost(sums)}, colour)


def _tool_line(tool: Sums) -> Line:
    filtered = amount(tool["savedTokens"]) if tool["savedTokens"] else ""
    figures = {"calls": f"{tool['times']:,}", "tokens": amount(tool["tokens"]), "filtered": filtered}
    return Line(tool["name"], tool["tokens"], figures, "green")


def _savings(report: Sums) -> Iterator[tuple[str, str]]:
    total = report["total"]
    if (read := total["cacheReadTokens"]) or total["cacheSavedUsd"]:
        # Writing to a cache costs extra, which only later reads earn back.
        money = {_UNKNOWN: ", price unknown", "": ""}.get(saved := _saved(total), f", {saved} saved")
        yield "Cache", f"{amount(read)} tokens reused{money}"
    if filtered := sum(each["savedTokens"] for each in report["tools"]):
        whole = filtered + sum(each["tokens"] for each in report["tools"])
        yield "Filters", f"about {amount(filtered)} tokens not sent, {percent(filtered / whole)} of tool output"
    for cut in report["cuts"]:
        name, noun = _CUTS[cut["name"]]
        yield name, f"{amount(cut['savedTokens'])} tokens freed by {counted(cut['times'], noun)}"


def _limit(window: Sums) -> Limit:
    text = f"{percent(window['used'])} used"
    if window["resetsAt"]:
        left = max(0, window["resetsAt"] / 1000 - time.time())
        days, hours = divmod(int(left) // 3600, 24)
        text += f", resets in {f'{days}d {hours}h' if left >= _DAY_SECONDS else duration(left)}"
    return Limit(f"{window['provider']} {window['name']}", window["used"], text)


def _in_brief(sums: Sums) -> str:
    cost = "cost unknown" if (cost := _cost(sums)) == _UNKNOWN else cost
    tokens = f"{amount(sums['inputTokens'])} in ({_hit_rate(sums)} cached), {amount(sums['outputTokens'])} out"
    return f"{cost}, {tokens}, {counted(sums['requests'], 'request')}"


def _cost(sums: Sums) -> str:
    if sums["unpricedRequests"]:
        return f"≥{dollars(sums['costUsd'])}" if sums["costUsd"] else _UNKNOWN
    return dollars(sums["costUsd"]) if sums["costUsd"] else "free"


def _saved(sums: Sums) -> str:
    if saved := sums["cacheSavedUsd"]:
        return dollars(saved) if saved > 0 else f"-{dollars(-saved)}"
    return _UNKNOWN if sums["unpricedRequests"] and sums["cacheReadTokens"] else ""


def _hit_rate(sums: Sums) -> str:
    return percent(sums["cacheReadTokens"] / (sums["inputTokens"] or 1))


def _tokens(sums: Sums) -> int:
    return int(sums["inputTokens"] + sums["outputTokens"])


def _day_name(day: date) -> str:
    return f"{day:%a %b} {day.day}" if day.year == date.today().year else f"{day:%b} {day.day} {day.year}"
