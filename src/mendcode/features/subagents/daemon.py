"""Every turn imports this, so the rest is imported only when there are agents to read or a task to run."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import anyio.to_thread
from pydantic import Field

from mendcode.api.daemon import (
    Arguments,
    Context,
    Finding,
    Place,
    PlaceMethod,
    Registry,
    Tool,
    Workspace,
    deferred,
    hooks,
)
from mendcode.protocol import methods
from mendcode.system.paths import spellings

_PROJECT_FOLDERS = (".mendcode/agents", ".claude/agents")
_ABOUT = (
    "Hand a self-contained job to a child agent, and get back only its final report. It sees none of this "
    "conversation. Use it for wide searches and independent parts; several calls in one reply run in parallel."
)
_ABOUT_STATUS = "List your child agents. With `id`: get one's report, wait for it, or stop it."


class TaskArguments(Arguments):
    prompt: str = Field(min_length=1, max_length=100_000)
    description: str = Field("", description="A title of a few words")
    agent: str = Field("", description="general (default), or explore, which can only read")
    background: bool = Field(False, description="Return at once; you are told when it ends")
    resume: str = Field("", description="An earlier child's id, to go on with it")
    isolation: Literal["worktree"] | None = Field(None, description="Work on its own branch of HEAD; never merged")
    fork: bool = Field(False, description="Start it with a copy of this conversation")
    model: str = Field("", description="Another engine, such as claude or codex, or a model as PROVIDER/ID")


class StatusArguments(Arguments):
    id: str = ""
    action: Literal["report", "wait", "stop"] = "report"


def register(registry: Registry) -> None:
    registry.tool(Tool("task", _ABOUT, TaskArguments, deferred(__package__, "task:run"), title_of, parallel=True))
    status = deferred(__package__, "following:status")
    registry.tool(Tool("task_status", _ABOUT_STATUS, StatusArguments, status, lambda a: a.id and f"{a.action} {a.id}"))
    registry.hook(hooks.CONTEXT, _agents)
    registry.hook(hooks.BEFORE_FINISH, _before_finish, order=-10)
    registry.hook(hooks.BEFORE_COMPACT, deferred(__package__, "following:keepsakes"))
    registry.hook(hooks.AGENT, deferred(__package__, "briefs:for_command"))
    registry.method(PlaceMethod("agents.list", methods.Place, deferred(__package__, "agents:listing")))
    registry.check(_check)


def title_of(arguments: TaskArguments) -> str:
    return arguments.description.strip() or arguments.prompt.strip().partition("\n")[0]


def folders(workspace: Workspace) -> list[tuple[Path, bool]]:
    """Each with whether it is the project's. The first to have a name keeps it."""
    own = workspace.data / "agents"
    found = [(path, True) for name in _PROJECT_FOLDERS for path in spellings(workspace.project, name) if path != own]
    found += [(path, False) for path in workspace.packaged("agents")]
    return [each for each in [*found, (own, False)] if os.path.isdir(each[0])]


async def _agents(context: Context) -> list[hooks.Fragment]:
    if not (context.workspace.bounds.admits("task") and folders(context.workspace)):
        return []
    return [
        hooks.Fragment("agents", await anyio.to_thread.run_sync(deferred(__package__, "agents:told_to_model"), context))
    ]


async def _before_finish(context: Context) -> str | None:
    """A script, or a parent, takes the turn's answer as the last word, so that waits for the children's."""
    if (context.headless or context.role) and context.has_children_at_work:
        return await deferred(__package__, "following:wait_for_all")(context) or None
    return None


def _check(place: Place) -> Iterable[Finding]:
    return deferred(__package__, "agents:findings")(place) if folders(place.workspace) else ()
