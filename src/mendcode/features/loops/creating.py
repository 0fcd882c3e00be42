"""From a wish to a stored loop, with its creator's limits."""

import contextlib
import time
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.family import Brief
from mendcode.features.loops.contract import Create
from mendcode.features.loops.keeping import Keeper
from mendcode.features.loops.loop import Loop, sandbox_of
from mendcode.features.loops.records import Ledger, Record
from mendcode.features.loops.schedule import Pace
from mendcode.features.loops.terms import Terms, cadence_of, terms_of
from mendcode.features.verification.contract import Permission
from mendcode.system import git, git_status
from mendcode.system.errors import UsageError
from mendcode.system.paths import main_checkout
from mendcode.system.text import one_line

_CHOICES = {"engine", "model", "effort"}


async def create(creator: Context, params: Create) -> Loop:
    if creator.role:
        raise UserError("A child session cannot have a loop. Create it from the session above.")
    terms, workspace = _masked(creator, terms_of(params)), creator.workspace
    options = _options(creator, params.get("choices", {}))
    if terms.has_worktree:
        await _require_worktree_possible(creator)
    if terms.has_goal:
        await _require_verifiable(creator, terms)
    title, mode = f"Loop: {one_line(terms.objective, 74)}", {"permissionMode": options["permissionMode"]}
    with contextlib.ExitStack() as stack:
        if not params.get("isOwn"):
            own = stack.enter_context(creator.others.reach(creator.others.create(title, mode)))
        elif Ledger(own := creator, creator.session).load():
            raise UsageError("This session has a loop already. Leave out `isOwn`.")
        else:
            own.configure(mode)
            own.log.append({"type": "session.renamed", "title": title})
        own.log.append({"type": "session.marked", "marks": {"unattended": True}})
        record = Record(
            id=own.session,
            creator="" if own is creator else creator.session,
            project=str(main_checkout(workspace.project)),
            directory=str(workspace.directory),
            created=time.time(),
            terms=terms,
            options=options,
            bounds=workspace.bounds._asdict(),
            sandbox=sandbox_of(creator),
            is_unattended=params.get("headless", False),
            pace=Pace(time.time()),
        )
        (loop := Loop(own, record)).ledger.open(record)
        loop.tell(f"was created, and runs {cadence_of(terms.trigger)}.", "info", reaches_creator=False)
        if record.has_plans:
            Keeper(loop)
    return loop


def _masked(context: Context, terms: Terms) -> Terms:
    mask = context.mask
    if any(mask(each) != each for each in terms.checks):
        raise UsageError("A --check has a secret in it, which would be stored. Use `mendcode env set NAME` and $NAME.")
    criteria = [*map(mask, terms.criteria)]
    return terms._replace(objective=mask(terms.objective), until=mask(terms.until), criteria=criteria)


def _options(creator: Context, choices: dict[str, str]) -> dict[str, Any]:
    """Fixed now, so that a later default does not change what an unwatched loop costs or may do."""
    if unknown := choices.keys() - _CHOICES:
        raise UsageError(f"A loop has no choice of {min(unknown)[:40]!r}, only of engine, model and effort.")
    settings = creator.workspace.settings
    options = {
        "model": creator.children.check(Brief("loop", options=choices)),
        "effort": choices.get("effort", settings.get("effort")),
        "permissionMode": settings["permissionMode"],
    }
    return {key: value for key, value in options.items() if value}


async def _require_worktree_possible(context: Context) -> None:
    workspace = context.workspace
    if workspace.settings["permissionMode"] == "plan" or workspace.bounds.is_read_only:
        raise UserError(
            "This session may change nothing, so its loop cannot. Leave plan mode, or leave out --worktree."
        )
    if not git.is_repository(workspace.project):
        raise UserError("--worktree needs a git repository. Without that option, the loop only reports.")
    if not (await anyio.to_thread.run_sync(git_status.head, workspace.project, workspace.environment))[1]:
        raise UserError("This repository has no commit yet, so a worktree has nothing to start from. Commit first.")


async def _require_verifiable(context: Context, terms: Terms) -> None:
    if "verification" not in context.workspace.features:
        raise UserError(
            "A goal needs completion contracts, which are off. Switch them on: mendcode tier verification on"
        )
    for command in terms.checks:
        permission: Permission = await context.call("verification.permission", command=command)
        if permission["verdict"] == "deny":
            raise UserError(f"The check `{one_line(command, 80)}` could never run, because {permission['reason']}.")
