import shlex
from pathlib import Path
from typing import Literal

import anyio.to_thread
from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Registry, Tool, ToolResult, UserError, hooks
from mendcode.system import git_status, worktree_changes, worktrees
from mendcode.system.text import counted
from mendcode.system.worktree_changes import Plan
from mendcode.system.worktrees import Stakes, Worktree

_ABOUT = (
    "Work in a separate git worktree, when the user wants that. create: make one on the branch `name`, from HEAD, and "
    "move this session into it. enter: move into an existing one. leave: move back. "
    "remove: delete one that you have left, once it is clean and merged. list: show them."
)
_CREATED = "worktree_tool.created"
_MOVED = "Relative paths and commands now refer to it. Files that you read before were another copy."


class WorktreeArguments(Arguments):
    action: Literal["create", "enter", "leave", "remove", "list"]
    name: str = Field("", max_length=200, description="The branch, for create, enter and remove")


def register(registry: Registry) -> None:
    registry.tool(
        Tool("worktree", _ABOUT, WorktreeArguments, _run, lambda given: f"{given.action} {given.name}", _effects)
    )
    registry.hook(hooks.BEFORE_TOOL, _approval)


def _effects(_: Context, arguments: WorktreeArguments) -> Effects:
    """As the command that it amounts to, so that a rule against that command holds."""
    if arguments.action in ("create", "remove"):
        verb = "add" if arguments.action == "create" else "remove"
        return Effects(command=shlex.join(["git", "worktree", verb, arguments.name]))
    return Effects()


async def _approval(context: Context, call: hooks.ToolCall) -> hooks.ToolDecision | None:
    """What is bound to fail is refused here, before the user is asked."""
    if call.name != "worktree" or (action := call.arguments["action"]) == "list":
        return None
    if context.workspace.settings["permissionMode"] == "plan":
        return hooks.ToolDecision("deny", "plan mode allows no change of worktree")
    try:
        return hooks.ToolDecision("ask", await _what_it_does(context, action, call.arguments.get("name", "")))
    except UserError as error:
        return hooks.ToolDecision("deny", str(error).rstrip("."))


async def _what_it_does(context: Context, action: str, name: str) -> str:
    if action == "remove":
        worktree, _, stakes = await _removable(context, name)
        reason = " ".join([f"it deletes {worktree.path}{', with' * bool(stakes.ignored)}", *stakes.ignored])
    elif context.work():
        raise UserError("the session cannot move while a background job runs. Let it end, or stop it, first")
    elif action == "create":
        plan = await _plan(context, name)
        reason = f"it creates the worktree {plan.path} {plan.text}, and moves this session there"
    else:
        reason = f"it moves this session to {await _destination(context, action, name)}"
    return reason


async def _run(context: Context, arguments: WorktreeArguments) -> ToolResult:
    if arguments.action == "list":
        return ToolResult(await anyio.to_thread.run_sync(_overview, context))
    if arguments.action == "remove":
        return ToolResult(await _remove(context, arguments.name))
    notes = []
    if arguments.action == "create":
        plan, workspace = await _plan(context, arguments.name), context.workspace
        notes = [f"Created {plan.path} {plan.text}. Uncommitted and ignored files did not come along."]
        notes += await worktree_changes.create(context, plan)
        context.log.append({"type": _CREATED, "path": str(plan.path), "branch": plan.branch if plan.start else ""})
        directory = worktrees.counterpart(workspace.directory, workspace.project, plan.path)
    else:
        directory = await _destination(context, arguments.action, arguments.name)
    context.move(directory)
    return ToolResult(
        " ".join([*notes, f"The session is now in {directory}.", _MOVED]), details={"brief": " ".join(notes)}
    )


async def _plan(context: Context, name: str) -> Plan:
    workspace = context.workspace
    folder = workspace.settings["git"].get("worktreeFolder", "")
    where = (workspace.project, workspace.environment, folder, workspace.data)
    return await anyio.to_thread.run_sync(worktree_changes.planned, name, None, *where)


async def _named(context: Context, name: str) -> tuple[Worktree, list[Worktree]]:
    known = await anyio.to_thread.run_sync(worktrees.listed, context.workspace.project, context.workspace.environment)
    if not (found := worktrees.named(name, known) or next((each for each in known if str(each.path) == name), None)):
        raise UserError(
            f"there is no worktree {name!r}, only {', '.join(each.branch or each.path.name for each in known)}"
        )
    return found, known


async def _destination(context: Context, action: str, name: str) -> Path:
    workspace = context.workspace
    if action == "leave":
        moves = await context.log.read(types=["session.moved"], undone=True)
        return worktrees.way_back(moves, workspace.directory, workspace.project)
    worktree, _ = await _named(context, name)
    if worktree.is_missing or worktree.is_bare:
        raise UserError(f"{worktree.path} has no files checked out")
    return worktrees.counterpart(workspace.directory, workspace.project, worktree.path)


async def _removable(context: Context, name: str) -> tuple[Worktree, Worktree, Stakes]:
    (worktree, known), workspace = await _named(context, name), context.workspace
    stakes = await anyio.to_thread.run_sync(worktrees.stakes, worktree, known, workspace.project, workspace.environment)
    if workspace.directory.is_relative_to(worktree.path):
        raise UserError("this session is in that worktree. Leave it first")
    if any(each.is_in_use for each in context.sessions_in(worktree.path)):
        raise UserError("another session is using that worktree")
    if stakes.work:
        raise UserError(
            f"only the user can remove it, with /worktrees, while it holds this: {' '.join(stakes.work).rstrip('.')}"
        )
    return worktree, known[0], stakes


async def _remove(context: Context, name: str) -> str:
    worktree, main, stakes = await _removable(context, name)
    made = [(event["path"], event["branch"]) for event in await context.log.read(types=[_CREATED], undone=True)]
    # A merged branch of the user's may be one that lives on, and a squashed one has the only copy of its history.
    deletes_branch = (
        bool(worktree.branch) and (str(worktree.path), worktree.branch) in made and not stakes.progress.ahead
    )
    await worktree_changes.remove(context, worktree, main, deletes_branch=deletes_branch)
    branch = f" The branch {worktree.branch} was {'deleted' if deletes_branch else 'kept'}." * bool(worktree.branch)
    return f"Removed {worktree.path}.{branch}"


def _overview(context: Context) -> str:
    root, environment, lines = context.workspace.project, context.workspace.environment, []
    for each in (known := worktrees.listed(root, environment)):
        facts = [each.branch or "detached", "main checkout" * each.is_main, "you are here" * (each.path == root)]
        facts += ["locked" * (each.lock is not None), "missing" * each.is_missing]
        if not (each.is_missing or each.is_bare):
            facts.append(counted(len(git_status.status(each.path, environment).entries), "uncommitted file"))
        if not each.is_main:
            made = worktrees.progress(each, known[0], root, environment)
            facts.append(f"merged into {made.base}" if made.is_merged else f"{made.ahead} ahead of {made.base}")
        lines.append(f"{each.path}: {', '.join(filter(None, facts))}")
    return "\n".join(lines)
