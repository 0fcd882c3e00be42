"""The page of /pet new: the cost, the user's `y`, and the pictures as they come."""

import asyncio
import functools
import os
from collections.abc import Callable, Sequence

from mendcode.api.client.dialogs import Input
from mendcode.api.client.page import LivePage
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import BLANK, Row, Span, hang, paragraphs
from mendcode.api.ui.sheet import Lazy, Scroll, foot, top_bar
from mendcode.api.ui.slots import Room
from mendcode.api.ui.words import dollars
from mendcode.features.pets.companion import shelter_of
from mendcode.features.pets.contract import Drawn, Quote
from mendcode.features.pets.drawing import films, side_by_side
from mendcode.features.pets.importing import pet_of
from mendcode.features.pets.pet import POSES, Pet
from mendcode.features.pets.shelter import PICTURES, REFERENCE
from mendcode.protocol.events import Usage, add_usage
from mendcode.system.errors import UserError
from mendcode.system.text import counted

_LABEL_COLUMNS = 10


class Studio(LivePage):
    """No key agrees before the whole quote has been drawn, and Enter never does."""

    def __init__(self, terminal: Terminal, quote: Quote) -> None:
        super().__init__()
        self._terminal, self._quote, self._shelter = terminal, quote, shelter_of(terminal)
        self._agreed, self._scroll = asyncio.Event(), Scroll()
        self._was_seen = False
        self._drawing = self._failure = ""
        self._bills: list[Usage] = []
        self._sketches: dict[str, Sequence[Row]] = {}
        self.summary = ""

    def draw(self, room: Room) -> Sequence[Row]:
        width, is_agreed = max(4, room.width - 4), self._agreed.is_set()
        rows: list[Row] = [BLANK]
        for label, text in self._facts().items():
            style = "yellow bold" if label == "Cost" else ""
            rows += hang(Span(label.ljust(_LABEL_COLUMNS), "muted"), paragraphs(text, width - _LABEL_COLUMNS, style))
        if is_agreed:
            rows += [BLANK, *paragraphs(self._progress(), width, "accent"), BLANK, *side_by_side(self._sketches, width)]
        [shown] = self._scroll.windows([Lazy(rows)], max(0, room.height - 2))
        self._was_seen |= not self._scroll.has_more
        keys = [("esc", "stop")] if is_agreed else [("y", "pay and draw")] * self._was_seen + [("esc", "cancel")]
        keys[:0] = [("↓", "more")] * self._scroll.has_more
        top = top_bar([Span(f"New pet: {self._quote['name']}", "bold")], [], room.width)
        return [top, *hang(Span("  "), shown), foot(keys, room.width)]

    async def key(self, name: str) -> None:
        if name in ("y", "Y") and self._was_seen:
            self._agreed.set()
        elif name == "escape" or (name in ("n", "q") and not self._agreed.is_set()):
            self.close()
        self._scroll.key(name)

    def wheel(self, x: int, y: int, lines: int) -> None:
        self._scroll.move(lines)

    async def follow(self) -> None:
        await self._agreed.wait()
        await self._order(self._terminal.screen.redraw)
        self.close()

    async def converse(self) -> None:
        screen = self._terminal.screen
        about = "\n".join(f"{label}: {text}" for label, text in self._facts().items())
        answer = await screen.ask(Input(f"New pet: {self._quote['name']}", f"{about}\nType y to pay and draw."))
        if (answer or "").strip().lower() != "y":
            return
        self._agreed.set()
        stop = asyncio.ensure_future(screen.ask(Input("Press Enter to stop.")))
        work = asyncio.ensure_future(self._order(lambda: screen.notify(self._progress())))
        try:
            await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                work.result()
        finally:
            work.cancel()
            stop.cancel()

    async def conclude(self) -> str | None:
        """Make a pet of what there is. Returns its name if it is whole, and otherwise tells the user how far it got."""
        screen, name = self._terminal.screen, self._quote["name"]
        if not self._agreed.is_set():
            screen.notify("Nothing was sent.")
            return None
        made = [each for each in PICTURES if self._shelter.picture(name, each).is_file()]
        if made:
            try:
                self._shelter.add(name, await self._pet(made))
            except UserError as error:
                raise UserError(f"{error} Delete it, and the same /pet new draws it again. {self._spent()}") from None
        if len(made) == len(PICTURES):
            self.summary = f"Made {name}. {self._spent()}"
            return name
        stopped = "Stopped. A call that was under way is still billed, and its picture is kept."
        kept = f"{name} has {len(made)} of {len(PICTURES)} pictures; the same /pet new draws the rest."
        told = filter(None, [self._failure or stopped, kept * bool(made), self._spent()])
        screen.notify(" ".join(told), "error" if self._failure else "warning")
        return None

    async def _order(self, on_progress: Callable[[], None]) -> None:
        terminal = self._terminal
        for picture in self._quote["pictures"]:
            self._drawing = picture
            on_progress()
            try:
                drawn = await self._buy(picture)
            except UserError as error:
                self._failure = str(error)
                return
            self._bills += [] if drawn["wasKept"] else [drawn["usage"]]
            try:
                sketch = films(await self._pet([picture]), terminal)[0]["idle"][0]
            except UserError:  # `conclude` tells of it. Further calls would be wasted
                return
            self._sketches = {
                **{key: rows for key, rows in self._sketches.items() if key != REFERENCE},
                picture: sketch,
            }

    async def _buy(self, picture: str) -> Drawn:
        """With an id, a request that is sent again after a restart of the daemon is not paid for again."""
        daemon, order = self._terminal.daemon, self._terminal.chat.place() | {"quote": self._quote, "picture": picture}
        await daemon.call("pets.draw", **order, clientRequestId=os.urandom(8).hex())
        drawn: Drawn | None = None
        while not drawn:
            drawn = await daemon.call("pets.drawn", **order)
        return drawn

    async def _pet(self, made: Sequence[str]) -> Pet:
        """Until there is an idle pose, the first picture stands in for it."""
        pictures = {"idle": made[0], **{pose: pose for pose in POSES if pose in made}}
        files = {pose: self._shelter.picture(self._quote["name"], picture) for pose, picture in pictures.items()}
        return await asyncio.to_thread(pet_of, files, self._quote["description"])

    def _facts(self) -> dict[str, str]:
        quote, estimate = self._quote, self._quote["estimateUsd"]
        kept = len(PICTURES) - len(quote["pictures"])
        return {
            "Pet": quote["description"],
            "Model": quote["model"],
            "Endpoint": quote["endpoint"],
            "Calls": f"{len(quote['pictures'])} ({', '.join(quote['pictures']) or 'none'})"
            + f"; {counted(kept, 'picture')} kept from before" * bool(kept),
            "Cost": "unknown: the price of this model is not known, and every call may be billed"
            if estimate is None
            else f"about {dollars(estimate)}, billed by the provider",
        }

    def _progress(self) -> str:
        if not self._drawing:
            return ""
        pictures = self._quote["pictures"]
        return (
            f"Drawing {self._drawing}, {pictures.index(self._drawing) + 1} of {len(pictures)}… {self._spent()}".rstrip()
        )

    def _spent(self) -> str:
        if not self._bills:
            return ""
        calls = counted(len(self._bills), "call")
        if not all(self._bills):
            return f"{calls}; the server did not say what was used."
        usage = functools.reduce(add_usage, self._bills)
        cost = dollars(usage["costUsd"]) if "costUsd" in usage else "price unknown"
        return f"{calls}, {usage['inputTokens']:,} tokens in and {usage['outputTokens']:,} out, {cost}."
