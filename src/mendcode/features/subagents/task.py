"""The task tool. All that can be checked is checked before anything is made."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

import anyio

from mendcode.api.daemon import Context, Effects, ToolResult, UserError
from mendcode.api.daemon.family import Brief, Outcome
from mendcode.features.subagents import agents, briefs, reports
from mendcode.features.subagents.daemon import TaskArguments, title_of
from mendcode.features.subagents.following import STARTED, Reports, started_as
from mendcode.features.subagents.limits import slot, spend_one
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.features.subagents.isolation import Isolation


class _Task:
    def __init__(self, context: Context, arguments: TaskArguments) -> None:
        self._context, self._arguments = context, arguments
        self.child, self.role, self.is_background = "", "", arguments.background
        self.notes: list[str] = []
        self._brief: Brief | None = None
        self._has_worktree = False
        self._earlier_worktree: list[str] | None = None
        self._isolation: Isolation | None = None

    async def check(self) -> None:
        context = self._context
        await (self._check_resumed() if self._arguments.resume else self._check_new())
        if self._has_worktree:
            if "task_worktree" not in context.workspace.features:
                raise UserError("Worktrees for tasks are off. The user can switch them on: /tier task_worktree on")
            await context.authorise(Effects(command="git worktree add"), is_approved=True)
            from mendcode.features.subagents.isolation import Isolation

            self._isolation = Isolation(context, self._earlier_worktree)

    async def _check_new(self) -> None:
        context, arguments = self._context, self._arguments
        agent, parents = await agents.find(context, arguments.agent), context.model.facts().name
        self.role, self._has_worktree = agent.name, bool(arguments.isolation) or agent.has_worktree
        self.is_background |= agent.is_background
        if arguments.model and "thread_mcp" not in context.workspace.features:
            raise UserError(
                "Choosing a child's model is off. Leave `model` out; the user can allow it: /tier thread_mcp on"
            )
        model = arguments.model or briefs.own_model(context, agent, parents)
        obstacle = arguments.fork and await self._obstacle_to_fork(model or parents)
        if obstacle:
            self.notes.append(f"It started fresh, without this conversation, because {obstacle}.")
        is_fork = arguments.fork and not obstacle
        model = parents if is_fork else model or briefs.usual_model(context, parents)
        self._brief = briefs.for_task(agent, title_of(arguments), model, is_fork=is_fork)
        try:
            context.children.check(self._brief)
        except UserError as error:
            raise UserError(f"The agent {agent.name} cannot run on {one_line(model, 100)}. {error}") from None

    async def _obstacle_to_fork(self, model: str) -> str:
        context = self._context
        if "task_fork" not in context.workspace.features:
            return "forks are off (/tier task_fork on)"
        if self._has_worktree:
            return "it works in a worktree, and this conversation is about another folder"
        reply = await anext(context.log.newest("assistant.message"), None)
        return "it runs on another model" * (not reply or reply["model"] != model)

    async def _check_resumed(self) -> None:
        context, arguments = self._context, self._arguments
        started = await started_as(context, arguments.resume)
        self.child, self.role = started["child"], started["role"]
        if arguments.agent and (await agents.find(context, arguments.agent)).name != self.role:
            raise UserError(f"The child {self.child} is the agent {self.role}, and stays so. Leave `agent` out.")
        if self.child in context.children.at_work():
            raise UserError(f"The child {self.child} is still at work. Wait for it, or stop it, with task_status.")
        if arguments.isolation and "work" not in started:
            raise UserError(f"The child {self.child} has no worktree, and cannot be given one. Start a new task.")
        self._earlier_worktree, self._has_worktree = started.get("work"), "work" in started

    async def prepare(self) -> None:
        context, isolation = self._context, self._isolation
        directory = await isolation.directory(self.notes) if isolation else None
        if self._brief:
            self.child = context.children.create(self._brief._replace(directory=directory))
        elif directory:
            context.children.relocate(self.child, directory)
        work = {"work": isolation.work} if isolation else {}
        context.log.append({"type": STARTED, "child": self.child, "role": self.role, **work})

    async def put_away(self) -> None:
        if self._isolation:
            self.notes += await self._isolation.put_away(title_of(self._arguments))


async def run(context: Context, arguments: TaskArguments) -> ToolResult:
    await (task := _Task(context, arguments)).check()
    with contextlib.ExitStack() as stack:
        try:
            stack.callback(await slot(context, waits=not task.is_background))
        except anyio.get_cancelled_exc_class():
            return ToolResult("Not started: it was still waiting for its turn.", is_error=True)
        context.children.check_room()
        await spend_one(context)
        try:
            await task.prepare()
            if task.is_background:
                return _start(context, task, arguments.prompt, stack)
            outcome = await context.children.run(task.child, arguments.prompt)
        except BaseException:
            await task.put_away()
            raise
        await task.put_away()
    return reports.result(outcome, task.role, task.notes)


def _start(context: Context, task: _Task, prompt: str, stack: contextlib.ExitStack) -> ToolResult:
    free_slot: Callable[[], None]

    async def on_end(outcome: Outcome) -> None:
        try:
            await task.put_away()
        finally:
            free_slot()
        context.state(Reports).deliver(context, outcome, reports.text(outcome, task.role, task.notes))

    context.children.start(task.child, prompt, on_end)
    free_slot = stack.pop_all().close
    return reports.started(task.child, task.role, task.notes)
