"""What is installed, and what would keep a window from opening or working."""

import os
import sys
from collections.abc import Iterator, Sequence

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.tsm import programs, targets
from mendcode.features.tsm.choice import Choice, standing
from mendcode.features.tsm.contract import MUXES, Check, Diagnosis
from mendcode.system.text import counted

_IN_SERVICE = "The daemon is a systemd service. Stopping that closes the windows, and any tmux server, that it started."


def diagnose(workspace: Workspace, choice: Choice | None) -> Diagnosis:
    """It blocks."""
    checks = [Check(subject="set-up", status="ok" if choice and choice.is_active else "error", text=standing(choice))]
    for name in MUXES:
        checks += _program(name, workspace, is_chosen=choice is not None and choice.mux == name)
    try:
        count = sum(not each.is_missing for each in targets.known(workspace))
        checks.append(Check(subject="worktrees", status="ok", text=f"{counted(count, 'worktree')} to open."))
    except UserError as error:
        checks.append(Check(subject="worktrees", status="error", text=str(error)))
    if sys.platform == "linux" and os.environ.get("MENDCODE_SERVICE") == "1":
        checks.append(Check(subject="daemon", status="warning", text=_IN_SERVICE))
    return Diagnosis(ok=all(check["status"] != "error" for check in checks), checks=checks)


def about_lacking(names: Sequence[str]) -> str:
    return (
        f"A new window does not get your {', '.join(names)}: the running tmux server has another value or none. "
        "Store a key with /connect, or restart tmux from a shell that has the variable."
    )


def _program(name: str, workspace: Workspace, *, is_chosen: bool) -> Iterator[Check]:
    if not (is_chosen or workspace.program(name)):
        yield Check(subject=name, status="info", text="Not installed.")
        return
    try:
        mux = programs.named(name, workspace)
        yield Check(subject=name, status="ok", text=mux.check())
        if is_chosen and (lacking := mux.lacking()):
            yield Check(subject="keys", status="warning", text=about_lacking(lacking))
    except UserError as error:
        yield Check(subject=name, status="error" if is_chosen else "info", text=str(error))
