"""Saying that a run has stopped: to the user, and to the agent of its session."""

import json

from mendcode.api.daemon import Context
from mendcode.features.script_workflows import report
from mendcode.features.script_workflows.journal import INTEGRATION
from mendcode.features.script_workflows.run import Run
from mendcode.system.text import clip

_SHOWN_BYTES, _TOLD_BYTES = 1500, 16 << 10
_VERBS = {"paused": "is paused", "blocked": "is blocked", "failed": "has failed", "cancelled": "was cancelled"}


def tell(context: Context, run: Run, *, is_users: bool = False) -> None:
    state, journal = run.state, run.journal
    status, is_done = state["status"], state["status"] == "completed"
    verb = _VERBS.get(status, "is complete, and verified" if state["hasContract"] else "is complete")
    news = f"The workflow {state['name']} {verb} ({report.spending(state)}). {state['reason']}".rstrip()
    value = journal.value_returned() if status in ("completed", "blocked") else None
    result = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    work = journal.worktrees.get(INTEGRATION)
    merged = f"Its merged work is on the branch {work.branch}." if work and journal.has_unapplied else ""
    pointer = "" if status == "cancelled" or (is_done and not merged) else "See it in /workflows."
    lines = [news, clip(result, _SHOWN_BYTES), f"{merged} {pointer}".strip()]
    run.announce(context, "\n".join(filter(None, lines)), "info" if is_done or is_users else "warning")
    told = "\n".join(filter(None, [f"{news} Its id is {run.id}.", merged, result and f"It returned:\n{result}"]))
    if state["audience"] == "agent" and status != "paused" and not is_users:
        context.wake(clip(told, _TOLD_BYTES))
    elif state["audience"] == "agent" or (state["audience"] == "session" and result):
        context.tell(clip(told, _TOLD_BYTES))
