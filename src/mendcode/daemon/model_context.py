"""The kernel's side of `api.daemon.context.ModelContext`, and of requests outside the conversation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mendcode.api.daemon import CompactionRequest, Completion, Context, Engine, ModelFacts, Workspace
from mendcode.api.daemon.hooks import Keepsake, ModelChoice
from mendcode.daemon.engines import engine_for, with_choice
from mendcode.daemon.loaders import loader_of

if TYPE_CHECKING:
    from mendcode.daemon.session import Session


async def for_next_request(session: Session, workspace: Workspace) -> Workspace:
    """A hook may have another model stand in for the session's."""
    own = ModelChoice(workspace.settings.get("model", ""), workspace.settings.get("effort"))
    chosen = await session.hooks.request(own) if session.is_prepared else own
    return (
        workspace
        if chosen.model == own.model
        else with_choice(loader_of(workspace), workspace, {"model": chosen.model})
    )


class ModelContext:
    def __init__(self, session: Session, workspace: Workspace) -> None:
        self._session = session
        self._workspace = workspace

    def facts(self, model: str | None = None) -> ModelFacts:
        engine, context = self._engine(model)
        return engine.describe(context.workspace, context)

    async def keepsakes(self) -> list[Keepsake]:
        return await self._session.hooks.before_compact()

    def compact(self, reason: str) -> None:
        self._session.compact(CompactionRequest(reason), self._session.caller)

    async def complete(self, instructions: str, text: str, role: str | None) -> Completion:
        loader, workspace = loader_of(self._workspace), self._workspace
        engine, context = self._engine(workspace.settings["modelRoles"].get(role))
        return await engine.complete(
            context, lambda api: loader.find("providers", api, workspace.features)[1], instructions, text
        )

    def _engine(self, model: str | None) -> tuple[Engine, Context]:
        """The workspace is pinned, so that a change of model meanwhile does not redirect a request."""
        loader = loader_of(self._workspace)
        workspace = with_choice(loader, self._workspace, {"model": model}) if model else self._workspace
        feature, engine = engine_for(loader, workspace)
        return engine, self._session.scope(feature).within(workspace)
