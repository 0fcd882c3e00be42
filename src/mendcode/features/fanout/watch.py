"""One fan-out as a terminal knows it."""

import asyncio
import os
from typing import Any

from mendcode.api.client.terminal import Terminal
from mendcode.features.fanout.contract import Candidate, Comparison, Details

_NOTHING = Details(commit="", files=[], checkOutput="")


class Watch:
    def __init__(self, terminal: Terminal, comparison: Comparison) -> None:
        self.terminal, self.comparison = terminal, comparison
        self._details: dict[int, Details] = {}
        self._refreshing = asyncio.Lock()

    @property
    def candidates(self) -> list[Candidate]:
        return self.comparison["candidates"]

    def details(self, candidate: Candidate) -> Details:
        return self._details.get(candidate["number"], _NOTHING)

    async def call(self, method: str, **params: Any) -> Any:
        place = {**self.terminal.chat.place(), "session": self.comparison["session"], "id": self.comparison["id"]}
        return await self.terminal.daemon.call(f"fanout.{method}", **place, **params)

    async def change(self, method: str, **params: Any) -> Any:
        """A call that must not be made twice, even if the daemon ends before it answers."""
        return await self.call(method, **params, clientRequestId=os.urandom(8).hex())

    async def refresh(self, *, collects: bool = False) -> None:
        """With `collects`, edits made by hand in the worktrees are taken up too."""
        async with self._refreshing:
            comparison: Comparison = await self.call("collect" if collects else "show")
            if not collects and any(each["isBehind"] for each in comparison["candidates"]):
                comparison = await self.call("collect")
            for each in comparison["candidates"]:
                if each["commit"] != self.details(each)["commit"]:
                    self._details[each["number"]] = await self.call("details", number=each["number"])
            self.comparison = comparison
        self.terminal.screen.redraw()
