"""The open review, its chosen finding, and what either screen can do with them."""

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.cursor import Cursor
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import ago
from mendcode.features.pr_review.contract import Finding, Review, Summary
from mendcode.features.pr_review.page import words
from mendcode.system.desktop import open_link
from mendcode.system.text import one_line


class Findings:
    review: Review  # from the first `load`

    def __init__(self, terminal: Terminal) -> None:
        self.terminal, self._screen = terminal, terminal.screen
        self.reviews: list[Summary] = []
        self.listed: list[Finding] = []
        self.cursor = Cursor()
        self.shows_discarded = False
        self._is_sending = False

    @property
    def chosen(self) -> Finding | None:
        return self.listed[self.cursor.at] if self.listed else None

    async def load(self, name: str | None) -> bool:
        """False if there is no review."""
        self.reviews = await self.terminal.chat.call("pr.list")
        if not (name or self.reviews):
            return False
        self.review = await self.terminal.chat.call("pr.show", id=name or self.reviews[0]["id"])
        self._list(at=0)
        return True

    async def refresh(self) -> None:
        """It stays with the open review, whichever has ended, so that the next key acts on what the user has read."""
        self.reviews = await self.terminal.chat.call("pr.list")
        review: Review = await self.terminal.chat.call("pr.show", id=self.review["id"])
        if review["id"] == self.review["id"] and review != self.review:
            self.review = review
            self._list()

    async def pick_review(self) -> None:
        self.reviews = await self.terminal.chat.call("pr.list")
        choices = [
            Choice(
                one_line(f"{each['subject']}  {each['title']}", 70),
                each["id"],
                each["headline"],
                ago(each["at"] / 1000),
                is_current=each["id"] == self.review["id"],
            )
            for each in self.reviews
        ]
        if picked := await self._screen.pick(Picker("Reviews", choices, start=self.review["id"])):
            await self.load(picked.value)

    def switch_discarded(self) -> None:
        if not (self.review["discarded"] or self.shows_discarded):
            raise UserError("This review discarded no finding.")
        self.shows_discarded = not self.shows_discarded
        self._list()
        if self.shows_discarded:
            self.cursor.go(len(self.review["findings"]))

    async def open_link(self) -> None:
        if not (url := self.review["url"]):
            raise UserError("This is a review of a branch, so there is no pull request to open.")
        if open_link(url, self.terminal.environment):
            self._screen.notify(f"Opening {url}")
        else:
            await self._screen.copy(url, "the link")

    async def copy(self, finding: Finding) -> None:
        await self._screen.copy(words.in_full(finding), "the finding")

    async def fix(self, finding: Finding) -> None:
        if self._is_sending:
            raise UserError("The finding is being sent.")
        self._is_sending = True
        try:
            await self.terminal.chat.send(words.request_to_fix(self.review, finding))
        finally:
            self._is_sending = False

    async def open_session(self, session: str | None, whose: str) -> None:
        if not session:
            raise UserError(f"This finding has no {whose}'s session.")
        await self.terminal.chat.open(session)
        self.terminal.screen.notify(f"This is the {whose}'s session. /pr findings goes back.")

    def _list(self, at: int | None = None) -> None:
        """Without `at`, the chosen finding stays so, or else the one that takes its place."""
        was = self.chosen
        self.listed = self.review["findings"] + self.review["discarded"] * self.shows_discarded
        if at is None and was:
            at = next((place for place, each in enumerate(self.listed) if each["id"] == was["id"]), None)
        self.cursor.reset(len(self.listed), at)
