"""A fan-out as plain text, for the command line and the plain mode."""

from collections.abc import Sequence

from mendcode.api.client.consent import diff
from mendcode.api.ui.words import amount, dollars, duration
from mendcode.features.fanout import words
from mendcode.features.fanout.contract import AT_WORK, AtStake, Candidate, Comparison, Details, Preview
from mendcode.system import patches
from mendcode.system.text import counted, one_line

STATES = {  # each one's mark, word and colour
    "working": ("●", "working", "accent"),
    "waiting": ("?", "needs you", "yellow"),
    "completed": ("✓", "done", "green"),
    "failed": ("✗", "failed", "red"),
    "interrupted": ("■", "stopped", "yellow"),
    "paused": ("■", "paused", "yellow"),
    "deleted": ("✗", "session deleted", "muted"),
}


def name_of(candidate: Candidate) -> str:
    return f"{candidate['model']} (#{candidate['number']})"


def spend(candidate: Candidate) -> list[str]:
    cost = "cost unknown" if candidate["costUsd"] is None else dollars(candidate["costUsd"])
    used = [f"{amount(candidate['tokens'])} tokens", cost] if candidate["tokens"] else []
    return [duration(candidate["seconds"], is_precise=candidate["state"] not in AT_WORK), *used]


def facts(candidate: Candidate) -> str:
    parts = [STATES[candidate["state"]][1], *spend(candidate)]
    if candidate["commit"]:
        parts.append(patches.size(candidate["files"], candidate["added"], candidate["removed"]))
    if check := candidate["check"]:
        parts.append(words.verdict(check))
    return " · ".join([*parts, *["applied"] * candidate["isApplied"], *["removed"] * (not candidate["hasWorktree"])])


def overview(comparison: Comparison) -> str:
    lines = [f"Fan-out {comparison['id']}: {one_line(comparison['prompt'], 200)}"]
    for each in comparison["candidates"]:
        said = filter(None, [each["error"], each["problem"], each["summary"]])
        lines += ["", f"{each['number']}. {each['model']}", f"   {facts(each)}"]
        lines += [f"   {one_line(text, 300)}" for text in said]
    return "\n".join(lines)


def of_candidate(candidate: Candidate, details: Details) -> str:
    where = f"Commit {details['commit'][:12]} in {candidate['path']}" * bool(details["commit"])
    head = "\n".join(filter(None, [f"{name_of(candidate)}: {facts(candidate)}", where]))
    output = details["checkOutput"] and f"The check's output:\n{details['checkOutput']}"
    parts = [head, candidate["error"], candidate["problem"], candidate["summary"], diff(details["files"]), output]
    return "\n\n".join(filter(None, parts))


def before_applying(preview: Preview) -> list[str]:
    files = preview["files"]
    size = patches.size(len(files), sum(each["added"] for each in files), sum(each["removed"] for each in files))
    return [f"This changes {size}, in {preview['checkout']}. Nothing is staged or committed.", *preview["notes"]]


def holdings(stakes: AtStake) -> list[str]:
    applied = ["It was applied, so your checkout got these changes."] * (stakes["isApplied"] and bool(stakes["work"]))
    kept = ["It is on another branch than its own, so no branch is deleted."] * (not stakes["branch"])
    return [*(stakes["work"] or ["No unmerged work."]), *applied, *stakes["ignored"], *kept]


def warning(stakes: Sequence[AtStake]) -> str:
    count = sum(bool(each["work"]) and not each["isApplied"] for each in stakes)
    lost = f" The unmerged work of {counted(count, 'candidate')} goes with them, and /undo cannot bring it back."
    return f"This deletes {counted(len(stakes), 'worktree')} and their branches.{lost * bool(count)}"


def before_removing(stakes: Sequence[AtStake]) -> str:
    lines = []
    for each in stakes:
        lines += [f"{each['number']}. {each['model']}, in {each['path']}", *(f"   {text}" for text in holdings(each))]
    return "\n".join([*lines, warning(stakes)])
