"""What a session was told and is doing, read from its log without opening it."""

from collections.abc import Iterator
from typing import Any

from mendcode.api.client.terminal import Daemon
from mendcode.api.ui.board import GAP, Passage, State, section, signed
from mendcode.protocol.events import Event
from mendcode.system.text import exact, one_line

_TYPES = ["assistant.message", "tool.finished", "request.opened", "request.closed"]
_READ_AT_ONCE, _STEPS_SHOWN, _STEP_WIDTH = 30, 6, 100
_DONE, _FAILED = State("✓", "", "green"), State("✗", "", "red")
_GOING, _ASKING, _SAID = State("●", "", "accent"), State("?", "", "yellow"), State("·", "", "muted")


class Glimpse:
    def __init__(self, daemon: Daemon, session: str) -> None:
        self.session, self._daemon = session, daemon
        self._prompt = ""
        self._seen = 0
        self._steps: dict[str, Passage] = {}  # a call's result takes its place
        self._requests: dict[str, str] = {}  # those that are open

    async def prompt(self) -> list[Passage]:
        if not self._prompt:
            first = await self._events(["user.message"], after=0, limit=1)
            self._prompt = "".join(each["text"] for each in first)
        return section("Prompt", self._prompt)

    async def work(self) -> list[Passage]:
        """What it waits for, and its latest steps."""
        for event in await self._events(_TYPES, limit=_READ_AT_ONCE, **{"after": self._seen} if self._seen else {}):
            self._seen = event["seq"]
            self._steps |= _steps_of(event)
            if event["type"] == "request.opened":
                self._requests[event["request"]] = exact(event["text"])
            elif event["type"] == "request.closed":
                self._requests.pop(event["request"], None)
        self._steps = dict([*self._steps.items()][-_STEPS_SHOWN:])
        asked = [signed(_ASKING, each, "yellow") for each in self._requests.values()]
        steps = [*self._steps.values()] or [Passage("It waits for its model's first reply.")]
        return [GAP, *asked] if asked else [GAP, Passage("Latest steps", "muted"), *steps]

    async def _events(self, types: list[str], **page: Any) -> list[Event]:
        return list((await self._daemon.call("session.events", session=self.session, types=types, **page))["events"])


def _steps_of(event: Event) -> Iterator[tuple[str, Passage]]:
    if event["type"] == "tool.finished":
        state = _FAILED if event.get("error") or event.get("refused") else _DONE
        yield event["call"], _step(state, f"{event['name']} {event.get('summary', '')}")
    for block in event.get("blocks", ()):
        if block["type"] == "call":
            yield block["id"], _step(_GOING, f"{block['name']} {_subject(block['arguments'])}")
        elif block["type"] == "text" and block["text"].strip():
            yield f"text {event['seq']}", _step(_SAID, block["text"])


def _step(state: State, text: str) -> Passage:
    return signed(state, one_line(text, _STEP_WIDTH))


def _subject(arguments: object) -> str:
    """The log has a call's own summary only once it has ended."""
    values = arguments.values() if isinstance(arguments, dict) else ()
    return next((each for each in values if isinstance(each, str)), "")
