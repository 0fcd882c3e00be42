"""Deciding when to compact. The code that does it is loaded only then."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mendcode.api.daemon import CompactionRequest, Turn, UserError
from mendcode.api.daemon.models import ModelError
from mendcode.engines.native import window
from mendcode.engines.native.setup import Setup
from mendcode.protocol.events import Event, context_tokens

if TYPE_CHECKING:
    from mendcode.engines.native.compaction.progress import Progress

_MAX_REFUSALS = 2
_NEAR = 0.8  # of the compaction point


class Fitting:
    """One for each turn."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._asked: CompactionRequest | None = None
        self._progress: Progress | None = None

    @property
    def _is_automatic(self) -> bool:
        return "auto_compact" in self._turn.context.workspace.features

    async def as_asked(self, setup: Setup) -> bool:
        self._asked = self._turn.take_compaction() or self._asked  # it stands if the model fails and another is tried
        if not self._asked:
            return False
        from mendcode.engines.native.compaction.compact import compact

        await window.discover(self._turn.context, setup.model)
        has_compacted, self._asked = await compact(setup, self._asked), None
        if not has_compacted:
            raise UserError("There is nothing to compact yet.")
        return True

    async def before_request(self, setup: Setup) -> bool:
        """Whether it compacted."""
        context = self._turn.context
        try:
            if await self.as_asked(setup):
                return True
        except ModelError:
            raise
        except UserError as error:  # the task matters more
            self._asked = None
            context.log.notify("warning", str(error))
        if not self._is_automatic:
            return False
        await window.discover(context, setup.model)
        window.note_prefix(context, setup.model, setup.prefix.tokens)
        size = (await setup.conversation.history(setup.profile())).size(setup.prefix.tokens)
        point = window.compaction_point(context.workspace, context, setup.model)
        is_due = size.tokens > max(point, (setup.prefix.tokens + window.LEAST_ROOM) * size.density)
        return is_due and await self._by_itself(setup, "auto")

    async def after_refusal(self, setup: Setup, error: ModelError, earlier: int) -> bool:
        if error.failure != "overflow" or earlier >= _MAX_REFUSALS or not self._is_automatic:
            return False
        size = (await setup.conversation.history(setup.profile())).size(setup.prefix.tokens)
        window.learn(self._turn.context, setup.model, str(error), size.tokens)
        return await self._by_itself(setup, "overflow")

    async def after_reply(self, setup: Setup, reply: Event) -> None:
        context = self._turn.context
        if "compact_notice" in context.workspace.features:
            point, tokens = window.compaction_point(context.workspace, context, setup.model), context_tokens(reply)
            if _NEAR * point <= tokens < point and setup.conversation.noticed_point != point:
                from mendcode.engines.native.compaction.notice import give_notice

                await give_notice(context.log, tokens, point)

    async def _by_itself(self, setup: Setup, reason: str) -> bool:
        from mendcode.engines.native.compaction.compact import compact
        from mendcode.engines.native.compaction.progress import Progress

        self._progress = self._progress or Progress(self._turn.context.log)
        await self._progress.check()
        return await compact(setup, CompactionRequest(reason))
