"""One turn as its engine sees it: the kernel's side of `api.daemon.Turn`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, cast

from mendcode.api.daemon import CompactionRequest, Context, Effects
from mendcode.api.daemon.hooks import MAX_CONTINUATIONS, Fragment, ModelChoice, ModelFailure
from mendcode.daemon.pipeline import Pipeline
from mendcode.protocol.events import Block, Event

if TYPE_CHECKING:
    from mendcode.api.daemon.models import Provider
    from mendcode.daemon.session import Session


class RunningTurn:
    def __init__(self, session: Session, engine_feature: str) -> None:
        self._session = session
        self._loader = session.services.loader
        self._pipeline = Pipeline(session)
        self._continuations = 0
        self.context: Context = session.scope(engine_feature)
        self._compaction = session.turn_compaction
        self.only_compacts = bool(self._compaction)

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
        owners = self._loader.names("tools", self._session.workspace.features)
        return {name: self._loader.catalog.features[feature]["tools"][name] for name, feature in owners.items()}

    def tool_definition(self, name: str) -> dict[str, Any]:
        return self._loader.definition(name)

    def sourced_definitions(self) -> list[dict[str, Any]]:
        sources = self._loader.sources(self._session.workspace.features)
        return [tool.definition for feature, source in sources for tool in source.listed(self._session.scope(feature))]

    def provider(self, api: str) -> Provider:
        return cast("Provider", self._loader.find("providers", api, self._session.workspace.features)[1])

    async def run_tools(self, calls: Sequence[Block]) -> None:
        await self._pipeline.run(calls)

    def changing(self, effects: Effects) -> AbstractAsyncContextManager[None]:
        return self._session.hooks.around_change(effects)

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
        return await self._session.hooks.request(choice)

    async def should_retry(self, failures: Sequence[ModelFailure]) -> bool:
        return await self._session.hooks.after_failure(failures)

    async def should_continue(self) -> bool:
        self._continuations += 1
        return self._continuations <= MAX_CONTINUATIONS and await self._session.hooks.before_finish()
