"""Starting a fan-out. All that can be checked is checked before anything is made."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, UserError, Workspace
from mendcode.api.daemon.family import Brief, Outcome
from mendcode.api.daemon.served import require_served
from mendcode.features.fanout import collecting, record
from mendcode.features.fanout.contract import MAX_MODELS, MIN_MODELS, STARTED
from mendcode.features.fanout.record import COLLECTED, Entrant, Fanout
from mendcode.system import git, git_status, side_work, worktrees
from mendcode.system.errors import UsageError
from mendcode.system.paths import main_checkout
from mendcode.system.text import counted, one_line

_MAX_CHECK = 4000
_INSTRUCTIONS = (
    "Several models get this task, each in a git worktree of its own, and the user will keep one result. Work only in "
    "yours, and stay on its branch: what you leave there is committed for you. Ignored files, such as installed "
    "dependencies, are not there yet. End with a few lines on what you changed, and on what you could not do or check."
)


async def start(context: Context, models: Sequence[str], prompt: str, check: str) -> Fanout:
    workspace = context.workspace
    _require_sound(context, len(models), prompt, check)
    instructions = _INSTRUCTIONS + f" Afterwards your work is checked with: {check}" * bool(check)
    briefs = [_brief(context, model, prompt, instructions) for model in models]
    context.children.check_room(len(briefs))
    notes = await _notes(context, check)
    await require_served(context, [brief.role for brief in briefs])
    await record.every(context)  # so that the new one comes last
    labels = [f"fanout-{_slug(brief.role)}" for brief in briefs]
    folder = workspace.settings["git"].get("worktreeFolder", "")
    works = await side_work.begin_several(context, labels, folder, workspace.data)
    try:
        # Nothing is awaited from here on, so the room that is found now is still there for the last child.
        context.children.check_room(len(briefs))
        candidates = []
        for number, (brief, work) in enumerate(zip(briefs, works, strict=True), 1):
            directory = worktrees.counterpart(workspace.directory, workspace.project, Path(work.path))
            child = context.children.create(brief._replace(directory=directory, title=f"#{number} {brief.title}"))
            candidates.append({"model": brief.role, "session": child, "work": list(work), "directory": str(directory)})
        text = f"Fan-out to {', '.join(brief.role for brief in briefs)}: {one_line(context.mask(prompt), 200)}"
        event = {"type": STARTED, "id": os.urandom(3).hex(), "owner": context.session, "prompt": prompt, "check": check}
        event |= {"repository": str(main_checkout(workspace.project)), "text": "\n".join([text, *notes])}
        fanout = record.add(context, context.log.append({**event, "notes": notes, "candidates": candidates}))
    except BaseException:
        await side_work.abandon(context, works)
        raise
    for entrant in fanout.entrants:
        context.children.start(entrant.session, prompt, partial(_ended, context, fanout, entrant), is_users=True)
    return fanout


async def _ended(context: Context, fanout: Fanout, entrant: Entrant, outcome: Outcome) -> None:
    await collecting.collect(context, fanout, entrant)
    # After a failure that changed nothing, a passing check would only mislead.
    is_worth_it = outcome.status == "completed" or entrant.latest.get(COLLECTED, {}).get("files")
    if fanout.check and is_worth_it and outcome.status != "interrupted":
        collecting.queue_check(context, fanout, entrant)


def require_ready(workspace: Workspace) -> None:
    if workspace.settings["permissionMode"] == "plan":
        raise UserError("Plan mode changes nothing, and a fan-out makes worktrees. Leave it first, with Shift+Tab.")
    if not git.is_repository(workspace.project):
        raise UserError("A fan-out needs a git repository, and this folder is not in one. `git init` makes one.")


def _require_sound(context: Context, count: int, prompt: str, check: str) -> None:
    if not MIN_MODELS <= count <= MAX_MODELS:
        raise UsageError(f"A fan-out takes {MIN_MODELS} to {MAX_MODELS} models, with commas between; got {count}.")
    if not prompt:
        raise UsageError("The prompt is empty. Say what the models should do.")
    require_ready(context.workspace)
    if "\0" in check or len(check) > _MAX_CHECK:
        raise UsageError(f"The check is over {_MAX_CHECK} characters or holds a NUL. Put it in a script.")
    if context.mask(check) != check:  # it is run from the log, which has only the masked text
        raise UsageError("The check holds a secret, which would not be saved. Pass that in a variable.")
    if check:
        collecting.require_checkable(context)


def _brief(context: Context, written: str, prompt: str, instructions: str) -> Brief:
    try:
        if not written.strip():
            raise UsageError("Write it as provider/id.")
        model = context.children.check(Brief("fanout", options={"model": written}))
        if (
            model.lower() == f"{context.workspace.settings['engine']}/{written}".lower()
        ):  # more likely a slip than its id
            raise UsageError(f"Write it as provider/id, or as {model}.")
    except UserError as error:
        raise UsageError(f"The model {one_line(written, 100)!r} cannot be used, so none was started. {error}") from None
    return Brief(model, context.mask(prompt), instructions, {"model": model})


def _slug(model: str) -> str:
    return (
        re.sub(r"[^a-z0-9]+", "-", model.removesuffix("/default").rpartition("/")[2].lower())[:32].strip("-") or "model"
    )


async def _notes(context: Context, check: str) -> list[str]:
    workspace, notes = context.workspace, []
    status = await anyio.to_thread.run_sync(git_status.status, workspace.project, workspace.environment)
    if count := len({each.path for each in status.entries}):
        notes.append(f"They start from HEAD, without your uncommitted changes to {counted(count, 'file')}.")
    if check:
        how = "with no sandbox" if workspace.settings["sandbox"]["mode"] == "off" else "in the sandbox"
        notes.append(f"The check runs on what each one writes, unasked and {how}: {one_line(check, 100)}")
    return notes
