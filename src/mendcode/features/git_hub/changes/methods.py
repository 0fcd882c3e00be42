"""The Changes tab's methods. Each has a twin under `git.session`, which can also read a session's snapshots."""

import re
from collections.abc import Awaitable, Callable
from pathlib import PurePath
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, Method, Place, PlaceMethod, Registry, UserError, Workspace
from mendcode.features.git_hub.changes import staged
from mendcode.features.git_hub.changes.git_source import GitSource
from mendcode.features.git_hub.changes.listing import listed
from mendcode.features.git_hub.changes.shapes import (
    Diff,
    DiffRequest,
    Listing,
    ListRequest,
    QuoteRequest,
    Reverted,
    RevertRequest,
    Scope,
)
from mendcode.features.git_hub.changes.sources import SnapshotSource, Source
from mendcode.features.git_hub.changes.working import WorkingFile
from mendcode.system import git
from mendcode.system.errors import UsageError
from mendcode.system.git_write import Git

_Handler = Callable[[Workspace, Context | None, Any], Awaitable[Any]]


def _source(workspace: Workspace, context: Context | None, scope: Scope, base: str = "") -> Source:
    if scope in ("tree", "branch"):
        return GitSource(workspace, base if scope == "branch" else None)
    if not context:
        raise UsageError("Nothing has been sent in this session yet, so it has changed nothing.")
    return SnapshotSource(context, last_turn=scope == "turn")


async def _opened(workspace: Workspace, source: Source, request: DiffRequest) -> WorkingFile:
    file, path = request["file"], PurePath(git.unspelled(request["file"]["path"]))
    if request["context"] < 0 or not re.fullmatch("[0-9a-f]*", file["oldId"]):
        raise UsageError("`context` cannot be negative, and `file` must be one that the list of changes gave.")
    if path.anchor or {"..", ".git"} & {part.lower() for part in path.parts}:
        known = [] if source.is_git else (await source.listing())["files"]
        if file["path"] not in [each["path"] for each in known]:
            raise UsageError(f"{file['path']} is not among the changed files.")
    contents = await source.contents([file])
    return await anyio.to_thread.run_sync(WorkingFile, workspace.project, file, source, contents, request["context"])


async def _changes(workspace: Workspace, context: Context | None, request: ListRequest) -> Listing:
    return await listed(workspace.project, _source(workspace, context, request["scope"], request.get("base", "")))


async def _diff(workspace: Workspace, context: Context | None, request: DiffRequest) -> Diff:
    working = await _opened(workspace, _source(workspace, context, request["scope"]), request)
    return await anyio.to_thread.run_sync(working.diff)


def _plan(workspace: Workspace, working: WorkingFile, request: RevertRequest) -> staged.Plan:
    working.revertible(request["hunk"], request["version"])
    return staged.planned(workspace, request["file"], working, request["hunk"])


async def _plan_revert(workspace: Workspace, context: Context | None, request: RevertRequest) -> Reverted:
    working = await _opened(workspace, _source(workspace, context, request["scope"]), request)
    return Reverted(staged=(await anyio.to_thread.run_sync(_plan, workspace, working, request)).staged)


async def _revert(workspace: Workspace, context: Context | None, request: RevertRequest) -> Reverted:
    source, path = _source(workspace, context, request["scope"]), request["file"]["path"]
    working = await _opened(workspace, source, request)
    plan = await anyio.to_thread.run_sync(_plan, workspace, working, request)
    permissions = source.modes.get(path) if isinstance(source, SnapshotSource) else None
    await anyio.to_thread.run_sync(working.revert, request["hunk"], request["version"], workspace.umask, permissions)
    if context:
        shown = workspace.shown(workspace.project / path)
        context.tell(f"The user reverted a change in {shown}. Read it again before relying on it.")
    if plan.staged != "goes":
        return Reverted(staged=plan.staged)
    if not context:  # only a session can run a git that writes
        return Reverted(staged="stays")
    try:
        await staged.carry_out(plan, request["file"], Git(context))
    except UserError as error:
        raise UserError(f"{path} was reverted, but its staged copy stays and would be committed. {error}") from None
    return Reverted(staged="goes")


async def _quotable(context: Context, request: QuoteRequest) -> dict[str, Any]:
    """For each path, its name for the model, and whether the model may be shown its lines."""
    workspace = context.workspace
    paths = {each: workspace.project / git.unspelled(each) for each in request["paths"]}
    return {
        each: {"name": git.spelled(workspace.shown(path)), "mayQuote": context.may_read(path)}
        for each, path in paths.items()
    }


def _register_twins(registry: Registry, name: str, params: type, handler: _Handler, *, mutates: bool = False) -> None:
    async def in_place(place: Place, request: Any) -> Any:
        return await handler(place.workspace, None, request)

    async def in_session(context: Context, request: Any) -> Any:
        return await handler(context.workspace, context, request)

    registry.method(PlaceMethod(f"git.{name}", params, in_place, mutates))
    registry.method(Method(f"git.session.{name}", params, in_session, mutates=mutates))


def register(registry: Registry) -> None:
    _register_twins(registry, "changes", ListRequest, _changes)
    _register_twins(registry, "diff", DiffRequest, _diff)
    _register_twins(registry, "planRevert", RevertRequest, _plan_revert)
    _register_twins(registry, "revert", RevertRequest, _revert, mutates=True)
    registry.method(Method("git.session.quotable", QuoteRequest, _quotable))
