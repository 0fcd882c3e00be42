"""One project's items in the database."""

import time
from collections.abc import Sequence

from mendcode.api.daemon import Place, UserError
from mendcode.features.backlog.contract import MAX_CHARACTERS, MAX_ITEMS, Item
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.paths import main_checkout
from mendcode.system.secrets import Mask
from mendcode.system.stated_secrets import without_stated
from mendcode.system.text import printable, scrub

_MAX_GIVEN = 20 * MAX_CHARACTERS  # a pasted key shrinks to a marker


def now() -> int:
    return int(time.time() * 1000)


class Backlog:
    """The items and their counter are one record, so that a change is stored whole or not at all.

    Await nothing between making one and `save`: that is what keeps two terminals from undoing each other's changes.
    """

    def __init__(self, place: Place) -> None:
        self.project = str(main_checkout(place.workspace.project))
        self._shelf = place.shelf("items", self.project)
        # The second knows the values that are hidden for other sessions and projects.
        self._masks = place.mask, Mask(place.secrets.markers, shapes=False)
        stored = records[0]["value"] if (records := self._shelf.list()) else {}
        self._last_number: int = stored.get("lastNumber", 0)
        self.items: list[Item] = stored.get("items", [])
        for item in self.items:  # a value may have been hidden since
            item["text"] = self._masked(item["text"])

    def save(self) -> None:
        self._shelf.add({"lastNumber": self._last_number, "items": self.items}, keep=1)

    def in_order(self) -> list[Item]:
        return sorted(self.items, key=lambda item: (item["doneAt"] is not None, item["number"]))

    def find(self, numbers: Sequence[int]) -> list[Item]:
        """All of them, or an error."""
        known = {item["number"]: item for item in self.items}
        if not numbers:
            raise UsageError("Say which item, by its number.")
        for number in numbers:
            if number not in known:
                why = "was removed" if 0 < number <= self._last_number else "does not exist"
                raise NotFoundError(f"Item #{number} {why}, so nothing was changed. List the backlog for the numbers.")
        return [known[number] for number in dict.fromkeys(numbers)]

    def add(self, text: str) -> Item:
        if len(self.items) >= MAX_ITEMS:
            raise UserError(f"The backlog is full at {MAX_ITEMS} items. Clear the done ones, or remove some.")
        self._last_number += 1
        self.items.append(item := Item(number=self._last_number, text=text, createdAt=now(), doneAt=None))
        return item

    def remove(self, items: Sequence[Item]) -> None:
        self.items = [item for item in self.items if item not in items]

    def checked(self, given: str) -> str:
        """As one line without secrets. Joining lines can undo a secret's shape or make one, so it is masked twice."""
        if len(given) <= _MAX_GIVEN:
            words = printable(self._masked(scrub(given)).replace("\r", "\n")).split()
            if not words:
                raise UsageError("An item needs some text.")
            if len(text := without_stated(self._masked(" ".join(words)))) <= MAX_CHARACTERS:
                return text
        raise UsageError(f"An item is at most {MAX_CHARACTERS} characters. Shorten it, or name a file with the rest.")

    def _masked(self, text: str) -> str:
        here, anywhere = self._masks
        return anywhere(here(text))
