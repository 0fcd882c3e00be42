"""The backlog's methods. Each takes a place, and means the backlog of that place's repository."""

from typing import TypedDict

MAX_ITEMS = 200  # the done ones included
MAX_CHARACTERS = 500


class Item(TypedDict):
    number: int  # never given to another item of the project
    text: str
    createdAt: int
    doneAt: int | None


class Listing(TypedDict):
    """Of `backlog.list`."""

    project: str
    items: list[Item]  # the open ones and then the done ones, each by number


class Outcome(TypedDict):
    """Of every other method."""

    items: list[Item]  # those that it was about
    changed: bool
    text: str  # for the user
