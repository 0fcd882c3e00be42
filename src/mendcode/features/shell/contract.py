"""What a result's `details["output"]` says of the output in its text, and what the shell's methods return."""

from typing import NotRequired, TypedDict


class Spill(TypedDict):
    """The text has only the head and the tail, and a file has the output."""

    file: str
    bytes: int  # a job that goes on appends more
    isWhole: bool  # not when the size limit was reached, or the disk was full
    tailLength: int  # in characters


class Printed(TypedDict):
    """Given only for output that starts with the command's first line."""

    start: int  # offsets in the text, in characters
    end: int
    command: NotRequired[str]  # a job's, since the call's arguments do not have it
    spill: NotRequired[Spill]


class Captured(TypedDict):
    output: str  # masked, and cut in the middle when long
    status: int | None  # None when it ran out of time or was cancelled; negative for a signal


class CommandEffects(TypedDict):
    """From `shell.effects`: what the permission check must know of a command besides its text and directory."""

    isConfined: bool
