"""Keeping followed sessions up to date, through a slow host and from one daemon to the next."""

from collections.abc import Callable
from dataclasses import dataclass

from mendcode.api.client import Channel, UserError
from mendcode.api.client.link import Link, is_departure
from mendcode.protocol.events import Event
from mendcode.protocol.limits import MAX_PAGE_EVENTS

_LOOK_AGAIN_SECONDS = 0.5
DAEMON_GONE = {
    "type": "turn.finished",
    "status": "failed",
    "error": "The daemon went away during the turn. What was finished is saved, and a new turn goes on from there.",
    "errorKind": "connection_lost",
}


@dataclass
class _Position:
    last_seq: int
    live_on: Channel | None = None  # the connection that brings its events; on any other it has to catch up first


class Following:
    """While no daemon runs, `take` gets `DAEMON_GONE` again and again. `drop` gets no error for a deleted session."""

    def __init__(
        self, link: Link, take: Callable[[str, Event], None], drop: Callable[[str, UserError | None], None]
    ) -> None:
        self._link, self._take, self._drop = link, take, drop
        self._positions: dict[str, _Position] = {}

    @property
    def patience(self) -> float | None:
        """How long to wait before the next `advance`, if nothing comes."""
        return _LOOK_AGAIN_SECONDS if self._positions and not self._link.channel else None

    def add(self, session: str, after: int) -> None:
        self._positions[session] = _Position(after)

    def remove(self, session: str) -> None:
        if (position := self._positions.pop(session, None)) and position.live_on:
            self._link.try_call("session.unsubscribe", session=session)

    def advance(self) -> bool:
        """Take in a bounded amount of news, without waiting for any. Returns whether there may be more."""
        if not (channel := self._link.attach() if self._positions else self._link.channel):
            for session in self._positions:
                self._take(session, DAEMON_GONE)
            return False
        behind = next((name for name, each in self._positions.items() if each.live_on is not channel), None)
        try:
            if behind:
                self._catch_up(behind, channel)
            notifications = channel.poll()
        except UserError as error:
            if not is_departure(error):
                raise
            self._link.close()
            return True
        for notification in notifications:
            session = notification["params"].get("session")
            # What an earlier subscription left on the way comes again when the session catches up.
            if (position := self._positions.get(session)) and position.live_on:
                if notification["method"] == "resync":
                    position.live_on = None
                elif notification["method"] == "event":
                    self._pass_on(session, notification["params"])
        return bool(behind or notifications)

    def _catch_up(self, session: str, channel: Channel) -> None:
        """A page at a time, since subscribing from far back would bring everything at once."""
        position = self._positions[session]
        place = {"session": session, "after": position.last_seq}
        try:
            if not (page := channel.call("session.events", place | {"limit": MAX_PAGE_EVENTS})["events"]):
                channel.call("session.subscribe", place)
                position.live_on = channel
        except UserError as error:
            if is_departure(error):
                raise
            del self._positions[session]
            self._drop(session, error)
            return
        for event in page:
            self._pass_on(session, event)

    def _pass_on(self, session: str, event: Event) -> None:
        position = self._positions[session]
        if event["type"] == "session.deleted":
            del self._positions[session]
            self._drop(session, None)
        elif "seq" not in event or event["seq"] > position.last_seq:
            position.last_seq = event.get("seq", position.last_seq)
            self._take(session, event)
