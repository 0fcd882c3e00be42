"""Listing, creating and removing worktrees, and moving a session between them."""

import contextlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio.to_thread

from mendcode.api.daemon import Context, Method, Place, PlaceMethod, Registry, UserError, Workspace
from mendcode.features.git_hub.worktrees.contract import AtStake, Found, Listed, One, Remove, Warp, Warped
from mendcode.protocol import methods
from mendcode.system import git, git_status, worktree_changes, worktrees
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.paths import project_root
from mendcode.system.worktree_changes import Plan
from mendcode.system.worktrees import Stakes, Worktree

_PATH = re.compile(r"~(/|$)|\.\.?([/\\]|$)")
_READERS = 4


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("git.worktrees", methods.Place, _list))
    registry.method(Method("git.findWorktree", Warp, _find))
    registry.method(Method("git.warp", Warp, _warp, mutates=True))
    registry.method(Method("git.inspectWorktree", One, _inspect))
    registry.method(Method("git.removeWorktree", Remove, _remove, mutates=True))


async def _list(place: Place, _: methods.Place) -> list[Listed]:
    root, environment = place.workspace.project, place.workspace.environment

    def described(each: Worktree, main: Worktree) -> Listed:
        row = Listed(
            path=str(each.path), branch=each.branch, commit=each.commit, isMain=each.is_main,
            isCurrent=each.path == root, isMissing=each.is_missing, lock=each.lock,
            changes=0, operation="", base="", ahead=0, isMerged=False, problem="",
        )  # fmt: skip
        try:
            row["base"], row["ahead"], row["isMerged"] = worktrees.progress(each, main, root, environment)
            if not each.is_missing:
                status = git_status.status(each.path, environment)
                row["changes"], row["operation"] = len({entry.path for entry in status.entries}), status.operation
        except UserError as error:
            row["problem"] = str(error)
        return row

    def read() -> list[Listed]:
        known = worktrees.listed(root, environment)
        with ThreadPoolExecutor(_READERS) as pool:
            return list(pool.map(lambda each: described(each, known[0]), [each for each in known if not each.is_bare]))

    return await anyio.to_thread.run_sync(read)


def _is_path(target: str) -> bool:
    return bool(_PATH.match(target)) or os.path.isabs(target)


def _existing(workspace: Workspace, target: str) -> Path | None:
    if not _is_path(target) and git.is_repository(workspace.project):
        found = worktrees.named(target, worktrees.listed(workspace.project, workspace.environment))
        if found and found.is_missing:
            raise UserError(f"The folder of that worktree, {found.path}, is gone. Remove it with /worktrees first.")
        if found:
            return worktrees.counterpart(workspace.directory, workspace.project, found.path)
    if os.path.isdir(path := workspace.resolve(target)):
        return path
    if _is_path(target) and os.path.lexists(path):
        raise UserError(f"{path} is not a directory.")
    return None


def _plan(workspace: Workspace, target: str) -> Plan:
    path, folder = (
        workspace.resolve(target) if _is_path(target) else None,
        workspace.settings["git"].get("worktreeFolder", ""),
    )
    name = path.name if path else target
    return worktree_changes.planned(name, path, workspace.project, workspace.environment, folder, workspace.data)


async def _located(context: Context, params: Warp) -> Path | None:
    workspace = context.workspace
    if not (target := params["target"]) or len(target) > 4000:
        raise UsageError("Say where to: a branch, a path, or back.")
    if params.get("create") == "worktree":
        return None
    if target.lower() == "back":
        moves = await context.log.read(types=["session.moved"], undone=True)
        return worktrees.way_back(moves, workspace.directory, workspace.project)
    return await anyio.to_thread.run_sync(_existing, workspace, target)


async def _find(context: Context, params: Warp) -> Found:
    workspace, target = context.workspace, params["target"]
    is_path = _is_path(target) or not git.is_repository(workspace.project)
    if path := await _located(context, params):
        return Found(path=str(path), exists=True, branch="", text="", isPath=is_path)
    try:
        plan = await anyio.to_thread.run_sync(_plan, workspace, target)
    except UserError as error:
        if not is_path:
            raise
        return Found(path=str(workspace.resolve(target)), exists=False, branch="", text=str(error), isPath=True)
    return Found(path=str(plan.path), exists=False, branch=plan.branch, text=plan.text, isPath=is_path)


async def _warp(context: Context, params: Warp) -> Warped:
    workspace, target, moves, notes = context.workspace, params["target"], not params.get("stays"), list[str]()
    # Before anything is created for a move that would be refused.
    with context.at_rest() if moves else contextlib.nullcontext():
        if moves and context.work():
            raise UserError("Background work is running in this session. Let it end, or stop it with /ps, first.")
        if directory := await _located(context, params):
            pass
        elif params.get("create") == "worktree":
            plan = await anyio.to_thread.run_sync(_plan, workspace, target)
            notes = await worktree_changes.create(context, plan)
            directory = worktrees.counterpart(workspace.directory, workspace.project, plan.path) if moves else plan.path
        elif params.get("create") == "folder":
            (directory := workspace.resolve(target)).mkdir(parents=True)
        else:
            raise NotFoundError(f"There is no worktree or folder {target[:200]!r}.")
    if moves and directory != workspace.directory:
        context.move(directory)
        if project_root(directory, workspace.environment.get("HOME")) != workspace.project:
            left = f"Files that you read or changed in {workspace.project} stay there: leave them alone from now on."
            context.tell(f"The user moved this session to {directory}. {left}")
    return Warped(path=str(directory), notes=notes)


async def _at_stake(context: Context, path: str) -> tuple[Worktree, Worktree, Stakes]:
    where = context.workspace.project, context.workspace.environment
    known = await anyio.to_thread.run_sync(worktrees.listed, *where)
    if not (worktree := next((each for each in known if str(each.path) == path), None)):
        raise NotFoundError(f"{path[:300]} is not a worktree of this repository.")
    stakes = await anyio.to_thread.run_sync(worktrees.stakes, worktree, known, *where)
    for each in context.sessions_in(worktree.path):
        if each.id == context.session:
            raise UserError("This session is in that worktree. Leave it first, with /warp back.")
        if each.is_in_use:
            raise UserError(f"The session “{each.title or each.id}” is at work or open in that worktree.")
    return worktree, known[0], stakes


async def _inspect(context: Context, params: One) -> AtStake:
    worktree, _, stakes = await _at_stake(context, params["path"])
    return AtStake(
        work=stakes.work,
        version=stakes.version,
        ignored=stakes.ignored,
        sessions=sum(bool(each.title) for each in context.sessions_in(worktree.path)),
        canDeleteBranch=bool(worktree.branch) and not stakes.progress.ahead,
    )


async def _remove(context: Context, params: Remove) -> dict[str, str]:
    worktree, main, stakes = await _at_stake(context, params["path"])
    if stakes.work and params.get("givesUp") != stakes.version:
        why = "has changed meanwhile, and now holds" if params.get("givesUp") else "holds"
        raise UserError(f"It was not removed, since it {why} this: {' '.join(stakes.work)}")
    if (deletes_branch := params.get("deletesBranch", False)) and stakes.progress.ahead:
        raise UserError(f"It was not removed: its branch has commits that {stakes.progress.base} lacks.")
    await worktree_changes.remove(context, worktree, main, deletes_branch=deletes_branch)
    return {}
