"""How outcomes are put to a person."""

from collections import Counter
from collections.abc import Sequence

from mendcode.features.session_import.contract import PROGRAMS, Outcome
from mendcode.system.text import one_line

_WOULD = {"imported": "to import", "updated": "to update", "copied": "to copy"}
COPIED = "It went on both there and here, so it becomes a second session. The first stays as it is."


def tally(outcomes: Sequence[Outcome], *, is_dry: bool = False) -> str:
    counts = Counter[str](outcome["status"] for outcome in outcomes)
    names = _WOULD if is_dry else {}
    order = (*_WOULD, "unchanged", "skipped", "failed")
    return ", ".join(f"{counts[each]:,} {names.get(each, each)}" for each in order if counts[each]) + "."


def row(outcome: Outcome, *, is_dry: bool) -> str:
    status = _WOULD.get(outcome["status"], outcome["status"]) if is_dry else outcome["status"]
    where = one_line(outcome["cwd"], 200) + ", which is gone" * outcome["isDirectoryGone"]
    what = f"{PROGRAMS[outcome['program']]}: {one_line(outcome['title'], 50)}  ({where})"
    return f"{outcome['id'] or '-':<12}  {status:<9}  {what}" + f"\n    {COPIED}" * (outcome["status"] == "copied")


def problems(outcome: Outcome) -> list[str]:
    reasons = [outcome["reason"]] if outcome["status"] == "failed" else []
    return [f"{outcome['path']}: {each}" for each in [*reasons, *outcome.get("warnings", ())]]
