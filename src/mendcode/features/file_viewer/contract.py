"""What the viewer's methods answer. A `path` in them is absolute, and written as `system.git.spelled` writes it."""

from typing import Literal

from typing_extensions import TypedDict

Change = tuple[Literal["added", "changed", "removed"], int, int]  # with its first and last line


class Located(TypedDict):
    index: int  # of the name that was found
    paths: list[str]  # several if it is only the end of each
    names: list[str]  # the same, to show


class Content(TypedDict):
    path: str
    name: str
    stamp: str  # differs once there is something new to show
    kind: Literal["text", "folder", "other"]
    text: str  # with line feeds only. For a folder, a name on each line; for anything else, what it is
    first: int  # the number of the text's first line
    has_more: bool
    notes: list[str]
    changes: list[Change]
