"""One turn as its engine sees it: the kernel's side of `api.daemon.Turn`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, cast

from mendcode.api.daemon import CompactionRequest, Context, Effects
from mendcode.api.daemon.engines import OutsideCall, Verdict
from mendcode.api.daemon.family import NO_BOUNDS, Bounds
from mendcode.api.daemon.hooks import MAX_CONTINUATIONS, Fragment, ModelChoice, ModelFailure
from mendcode.daemon.engines import EngineChange, with_choice
from mendcode.daemon.permissions import decide
from mendcode.daemon.pipeline import Pipeline
from mendcode.protocol.events import Block, Event

if TYPE_CHECKING:
    from mendcode.api.daemon.models import Provider
    from mendcode.daemon.session import Session
    from mendcode.loader.features import Loader


class RunningTurn:
    def __init__(self, session: Session, engine_feature: str) -> None:
        self._session = session
        self._pipeline = Pipeline(session)
        self._continuations = 0
        self._failures: Sequence[ModelFailure] = ()
        self._earlier_failures: Sequence[ModelFailure] = ()
        self.engine: str = session.workspace.settings["engine"]
        self._listed_for: object = None
        self._listing: Mapping[str, Mapping[str, Any]] = {}
        self.context: Context = session.scope(engine_feature)
        self._compaction = session.turn_compaction
        self.only_compacts = bool(self._compaction)

    @property
    def _loader(self) -> Loader:
        return self._session.loader

    def take_compaction(self) -> CompactionRequest | None:
        request, self._compaction = self._compaction, None
        if not request and (item := self._session.inbox.compaction()):
            self._session.inbox.remove(item)
            return item.compaction
        return request

    async def before_compaction(self, request: CompactionRequest) -> None:
        await self._session.hooks.compaction_starts(request)

    async def after_compaction(self, event: Event) -> None:
        await self._session.hooks.after_compact(event)

    def tool_listing(self) -> Mapping[str, Mapping[str, Any]]:
        if self._listed_for is not (workspace := self._session.workspace):
            self._listed_for = workspace
            self._listing = self._loader.tool_entries(workspace.features, self._lasting_bounds)
        return self._listing

    @property
    def _lasting_bounds(self) -> Bounds:
        """A command's own end with its turn, and the list of tools does not."""
        return self._session.workspace.bounds if self._session.family.parent else NO_BOUNDS

    def tool_definition(self, name: str) -> dict[str, Any]:
        definition, on = self._loader.definition(name), self._session.workspace.features
        manifest = self._loader.catalog.features[self._loader.owner("tools", name) or ""]
        if not (off := [key for key, flag in manifest["tools"][name].get("arguments", {}).items() if flag not in on]):
            return definition
        schema = definition["parameters"]
        properties = {key: each for key, each in schema["properties"].items() if key not in off}
        return definition | {"parameters": schema | {"properties": properties}}

    def sourced_definitions(self) -> list[dict[str, Any]]:
        sources = self._loader.sources(self._session.workspace.features)
        tools = (tool for feature, source in sources for tool in source.listed(self._session.scope(feature)))
        return [tool.definition for tool in tools if self._lasting_bounds.admits(tool.name)]

    def provider(self, api: str) -> Provider:
        return cast("Provider", self._loader.find("providers", api, self._session.workspace.features)[1])

    async def run_tools(self, calls: Sequence[Block]) -> None:
        await self._pipeline.run(calls)

    def changing(self, effects: Effects) -> AbstractAsyncContextManager[None]:
        return self._session.hooks.around_change(effects)

    def permitted(self, outside: OutsideCall) -> AbstractAsyncContextManager[Verdict]:
        from mendcode.daemon.outside_calls import permitted

        return permitted(self._session, outside)

    def forbids(self, tool: str, effects: Effects) -> str | None:
        session = self._session
        decision = decide(tool, effects, session.workspace, session.rules, session.scratch)
        return decision.reason if decision.verdict == "deny" else None

    def lent_tools(self) -> list[str]:
        return self._session.hooks.lend(self.engine, self.tool_listing())

    async def steering_arrives(self) -> None:
        await self._session.inbox.until_steered()

    def take_steering(self) -> bool:
        waiting = list(self._session.inbox.steering)
        for item in waiting:
            self._session.feed.append(item.event(), item.blobs)
            self._session.inbox.remove(item)
            self._session.turn_inputs.append(item.id)
        return bool(waiting)

    async def fragments(self) -> list[Fragment]:
        return await self._session.hooks.context()

    async def before_step(self, step: int) -> None:
        await self._session.hooks.before_step(step)

    async def choose(self, choice: ModelChoice) -> ModelChoice:
        choice = await self._session.hooks.request(choice)
        workspace = self._session.workspace
        is_unchanged = choice.model == workspace.settings.get("model", "")
        chosen = workspace if is_unchanged else with_choice(self._loader, workspace, {"model": choice.model})
        if chosen.settings["engine"] != self.engine:
            raise EngineChange(choice.model)
        return choice

    def hand_to(self, engine: str, feature: str) -> None:
        self.engine, self.context = engine, self._session.scope(feature)
        self._earlier_failures = self._failures  # or two engines that fail could pass the turn to and fro

    async def should_retry(self, failures: Sequence[ModelFailure]) -> bool:
        self._failures = [*self._earlier_failures, *failures]
        return await self._session.hooks.after_failure(self._failures)

    async def should_continue(self) -> bool:
        self._continuations += 1
        return self._continuations <= MAX_CONTINUATIONS and await self._session.hooks.before_finish()
