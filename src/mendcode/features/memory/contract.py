"""The methods on memories. Each takes a place, whose area and project say which memories it means."""

from typing import Literal, NotRequired, TypedDict

MAX_CHARACTERS = 500

Scope = Literal["project", "user"]
Action = Literal["save", "update", "forget", "archive", "restore"]
Source = Literal["user", "agent", "dream"]


class Memory(TypedDict):
    id: str
    scope: Scope
    text: str
    state: Literal["saved", "archived", "proposed"]
    source: Source
    createdAt: int
    # Of a proposal:
    action: NotRequired[Action]
    target: NotRequired[str]  # the memory that it would change
    was: NotRequired[str]  # that memory's text
    reason: NotRequired[str]


class Listing(TypedDict):
    """Of `memory.list`."""

    area: str
    isOn: bool  # whether the model gets and saves memories
    needsApproval: bool
    memories: list[Memory]  # newest first
    leftOut: list[str]  # the saved ones that do not fit the token budget


class Outcome(TypedDict):
    """Of `memory.change`, `memory.decide` and `memory.undo`."""

    memory: Memory
    changed: bool
    text: str  # one line for the user
