"""What the parent's model, and its card, say of a child."""

from collections.abc import Sequence

from mendcode.api.daemon import ToolResult
from mendcode.api.daemon.family import Outcome
from mendcode.protocol.events import tokens_in
from mendcode.system.text import clip, one_line

_ANSWER_BYTES = 32 << 10
_BRIEF_WIDTH = 400
_ENDINGS = {"completed": "completed", "failed": "failed", "paused": "paused", "interrupted": "was stopped"}


def text(outcome: Outcome, role: str, notes: Sequence[str]) -> str:
    answer = clip(outcome.text, _ANSWER_BYTES) or "(It said nothing.)"
    if outcome.status != "completed" and outcome.text:
        answer = f"Its last words, which are not a finished report:\n{answer}"
    ending = " ".join(filter(None, [f"The {role} child {outcome.session} {_ENDINGS[outcome.status]}.", outcome.error]))
    return "\n\n".join([answer, f"[{' '.join([ending, *notes])}]"])


def result(outcome: Outcome, role: str, notes: Sequence[str]) -> ToolResult:
    details = {"child": outcome.session, "role": role, "status": outcome.status, "calls": outcome.calls}
    lead = "Stopped." if outcome.status == "interrupted" else outcome.error
    brief = one_line(" ".join([lead, *notes, outcome.text]), _BRIEF_WIDTH) or "It said nothing."
    details |= {"tokens": tokens_in(outcome.usage), "brief": brief}
    return ToolResult(text(outcome, role, notes), outcome.status != "completed", details=details)


def started(child: str, role: str, notes: Sequence[str]) -> ToolResult:
    said = f"The {role} child {child} is at work in the background. You will be told when it ends, so do not poll."
    details = {"child": child, "role": role, "status": "in the background", "goesOn": True}
    return ToolResult(" ".join([said, *notes]), details=details)
