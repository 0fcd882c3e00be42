"""Keeping a loop to its schedule. One task does all of its runs, so that they cannot overlap."""

import asyncio

import anyio

from mendcode.api.daemon import Place, UserError
from mendcode.features.loops.loop import Loop
from mendcode.features.loops.running import Runner, recover
from mendcode.features.loops.terms import cadence_of
from mendcode.protocol.events import LIKE_A_TURN
from mendcode.system.text import one_line

_LOOK_AT_CLOCK_SECONDS = 20  # the event loop's own clock stands still while the machine sleeps


class Keepers(dict[str, "Keeper"]):
    """By loop."""

    async def close(self) -> None:
        """The sessions end their own work."""


def keeper_of(place: Place, loop: str) -> "Keeper | None":
    return place.shared(Keepers).get(loop)


class Keeper:
    """It lasts while the loop has plans."""

    def __init__(self, loop: Loop) -> None:
        self.loop, self.has_ended = loop, asyncio.Event()
        self._scope, self._news = anyio.CancelScope(), asyncio.Event()
        self._keepers, terms = loop.context.shared(Keepers), loop.record.terms
        label = f"Loop, {cadence_of(terms.trigger)}: {one_line(terms.objective, 60)}"
        loop.context.background(label, self._keep, kind="loop", standing=True, on_stop=self._pause)
        self._keepers[loop.record.id] = self

    @property
    def is_ending(self) -> bool:
        return self._scope.cancel_called or self.loop.record.state != "active"

    def look_again(self) -> None:
        self._news.set()

    async def stop(self) -> None:
        """Returns once the present run's child has stopped, and its work is committed."""
        self._scope.cancel()
        await self.has_ended.wait()

    def _pause(self) -> None:
        if not self.is_ending:
            self.loop.halt("paused", f"You stopped it. {self.loop.command('resume')} lets it go on.", is_asked_for=True)
        self._scope.cancel()

    async def _keep(self) -> None:
        loop = self.loop
        try:
            await recover(loop)
            with self._scope:
                while not loop.context.is_closing:
                    await anyio.sleep(0)
                    self._news.clear()
                    loop.review()
                    self._pause_if_unable()
                    if not loop.record.has_plans:
                        break
                    await self._wait_until_due() if loop.seconds_to_wait() else await self._run()
        except anyio.get_cancelled_exc_class():
            if loop.record.has_plans and not loop.context.is_closing:
                way = f"Once they are on, {loop.command('resume')} lets it go on."
                loop.halt("paused", f"Loops were switched off. {way}")
            raise
        finally:
            del self._keepers[loop.record.id]
            self.has_ended.set()

    def _pause_if_unable(self) -> None:
        """Also before a wait, so that a missing key is said now and not in the night."""
        loop = self.loop
        try:
            current = loop.context.current()
        except UserError:  # the settings are broken. If they still are when a run is due, it fails with the reason
            return
        try:
            loop.require_able(current) if loop.record.has_plans else None
        except UserError as error:
            way = f"{loop.command('resume')} lets it go on, with your shell's environment."
            loop.halt("paused", f"It cannot run. {error} {way}")

    async def _wait_until_due(self) -> None:
        while not self._news.is_set() and (seconds := self.loop.seconds_to_wait()):
            with anyio.move_on_after(min(seconds, _LOOK_AT_CLOCK_SECONDS)):
                await self._news.wait()

    async def _run(self) -> None:
        """A daemon that exits by itself hands standing work on, but first finishes what is like a turn."""
        is_over = asyncio.Event()

        async def hold() -> None:
            await is_over.wait()

        self.loop.context.background("A run of the loop", hold, kind=LIKE_A_TURN, on_stop=self._pause)
        try:
            await Runner(self.loop).run()
        finally:
            is_over.set()
