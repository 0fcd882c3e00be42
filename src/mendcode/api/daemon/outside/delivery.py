"""Sending an outside agent the news, and keeping count of what it is known to have got."""

from collections.abc import Sequence

from mendcode.api.daemon.hooks import Fragment
from mendcode.api.daemon.outside.briefing import Briefing, Position
from mendcode.api.daemon.outside.link import Link


class Delivery:
    def __init__(self, link: Link, briefing: Briefing, fragments: Sequence[Fragment]) -> None:
        self._link, self._briefing, self._fragments = link, briefing, fragments
        self._has_sent = False
        self._unanswered: Position | None = None  # of a prompt, until the agent shows that it has it
        self._finished: Position | None = None

    async def send(self, *, must_go_on: bool = False) -> None:
        link = self._link
        if message := await self._briefing.news(self._fragments, must_go_on=must_go_on and not link.is_busy):
            self._has_sent, self._finished = True, None
            if not link.is_busy:
                self._unanswered = self._briefing.position()
            link.is_busy = True
            link.note_activity()
            await link.agent.prompt(message)

    async def steer_with_notes(self) -> None:
        if self._link.agent.can_steer and self._link.is_busy and await self._briefing.has_notes():
            await self.send()

    def note_answer(self) -> None:
        if self._unanswered:
            self._briefing.save(self._link.handle, self._unanswered)
            self._unanswered = None

    def note_end(self) -> None:
        """Only now has it surely had what was sent to steer it."""
        self._finished = self._briefing.position()

    def close(self) -> None:
        if self._briefing.handle or self._has_sent:
            self._briefing.save(self._link.handle, None if self._unanswered else self._finished)
