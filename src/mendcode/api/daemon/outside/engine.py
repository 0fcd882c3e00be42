"""The `Engine` of an outside program. It is light: what a turn needs is imported when one starts."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from mendcode.api.daemon.context import Completion, Context
from mendcode.api.daemon.engines import EFFORTS, EngineOffer, Inspection, ModelFacts, Part, Turn, nearest_level
from mendcode.api.daemon.outside.program import Agent, Program, Setup
from mendcode.api.daemon.place import Place
from mendcode.api.daemon.workspace import Workspace
from mendcode.protocol.events import SIZED, context_tokens
from mendcode.system.errors import UsageError, UserError
from mendcode.system.paths import find_program, without_project

if TYPE_CHECKING:
    from mendcode.api.daemon.models import Provider
    from mendcode.api.daemon.outside.link import Link

_SHORTCOMINGS = (
    "Its own tools show hidden values and secrets to its model; they are masked only in mendcode's copy.",
    "It keeps its own history, which /privacy does not encrypt.",
    "The sandbox, output filters and PostToolUse hooks do not reach its tools.",
)


class Held:
    """A session's process, while it has one."""

    link: Link | None = None


class OutsideEngine(ABC):
    announces_changes = True
    needs_bridge = False  # even when no tool is lent

    def __init__(self) -> None:
        self.windows: dict[str, int] = {}  # by model, as the programs have told them
        self._efforts: dict[str, Sequence[str]] = {}

    @abstractmethod
    def programs(self, workspace: Workspace) -> Sequence[Program]: ...

    @abstractmethod
    def agent(self, setup: Setup) -> Agent:
        """It starts nothing."""

    def program(self, workspace: Workspace, name: str) -> Program:
        programs = {program.name: program for program in self.programs(workspace)}
        if name not in programs:
            raise UsageError(f"There is no engine called {name[:100]!r}. `mendcode engine` lists them.")
        return programs[name]

    def executable(self, workspace: Workspace, program: Program) -> str:
        first = program.command[0]
        if os.path.isabs(first) or first.startswith("~/"):  # not resolved, or a virtual environment would be lost
            path = str(workspace.resolve("~") / first[2:]) if first[0] == "~" else first
            found = path if os.access(path, os.X_OK) else None
        else:
            found = find_program(first, without_project(workspace.environment, workspace.project), scripts=True)
        if not found:
            raise UserError(f"{program.label} is not installed: {first} was not found. {program.install}")
        return found

    def offers(self, workspace: Workspace) -> list[EngineOffer]:
        offers = []
        for program in self.programs(workspace):
            offer = EngineOffer(program.name, program.label, "", [*program.shortcomings, *_SHORTCOMINGS])
            try:
                self.executable(workspace, program)
            except UserError as error:
                offer = offer._replace(problem=str(error))
            offers.append(offer._replace(tells_limits=program.tells_limits, setting=program.setting))
        return offers

    async def inspect(self, place: Place, name: str, wanted: str) -> Inspection:
        from mendcode.api.daemon.outside.signals import Signal, Window
        from mendcode.api.daemon.outside.soundness import MISSHAPEN
        from mendcode.api.daemon.outside.starting import start

        setup = Setup(place, program := self.program(place.workspace, name), is_aside=True)
        executable = self.executable(place.workspace, program)

        def take(signal: Signal) -> None:
            if isinstance(signal, Window):
                setup.note_window(signal)

        agent = start(setup, self.agent(setup), executable, take)
        try:
            inspection = await agent.inspect(wanted)
        except MISSHAPEN as error:
            raise UserError(f"{program.label} answered in a way that is not understood ({error!r}).") from None
        finally:
            await agent.wire.close()
        self._efforts |= {f"{name}/{model.id}": model.efforts for model in inspection.models}
        return inspection

    def choose_model(self, workspace: Workspace) -> str:
        model, own = workspace.settings["model"], workspace.own_settings.get("model")
        program = self.program(workspace, workspace.settings["engine"])
        self.executable(workspace, program)
        if model != own and not workspace.is_trusted:
            raise UserError(f"The project's settings choose {model}, and it is not trusted. Say which with --model.")
        if workspace.settings["sandbox"]["mode"] != "off":
            advice = workspace.advice.get("sandboxed", "Use the native engine, or set `sandbox.mode` to off.")
            raise UserError(f"The sandbox is on, and cannot confine the commands of {program.label}. {advice}")
        return str(model)

    def describe(self, workspace: Workspace, context: Context | None) -> ModelFacts:
        model, program = self.choose_model(workspace), self.program(workspace, workspace.settings["engine"])
        efforts = [each for each in self._efforts.get(model, program.efforts) if each in EFFORTS]
        effort = nearest_level(workspace.settings.get("effort"), efforts)
        return ModelFacts(model, self.windows.get(model), efforts, effort, self.compacts_at(workspace))

    def compacts_at(self, workspace: Workspace) -> int | None:
        return None

    async def contents(self, turn: Turn) -> list[Part]:
        """It tells only the sum."""
        async for event in turn.context.log.newest(*SIZED):
            if tokens := context_tokens(event):
                return [Part("In the engine", "Its prompt, tools and conversation", tokens)]
        return []

    async def complete(
        self, context: Context, providers: Callable[[str], Provider], instructions: str, text: str
    ) -> Completion:
        from mendcode.api.daemon.outside.aside import complete

        model, workspace = self.choose_model(context.workspace), context.workspace
        if not (program := self.program(workspace, workspace.settings["engine"])).answers_aside:
            raise UserError(f"{program.label} answers only in the conversation. Choose a model for this: /model roles")
        setup = Setup(context, program, is_aside=True, instructions=instructions)
        return await complete(setup, self.agent(setup), self.executable(workspace, program), model, text)

    async def run(self, turn: Turn) -> None:
        from mendcode.api.daemon.outside.turns import run_turn

        await run_turn(self, turn)
