"""A conversation in terms that all three programs share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from mendcode.features.session_import.records import Record, mapping, mappings, string
from mendcode.protocol.events import TurnStatus

T = TypeVar("T")


class Content(NamedTuple):
    text: str = ""
    images: tuple[str, ...] = ()  # in base64


class Result(NamedTuple):
    at: int
    content: Content
    is_error: bool = False


@dataclass
class Call:
    name: str
    arguments: Any
    result: Result | None = None
    diff: str = ""


class Words(NamedTuple):
    kind: Literal["text", "reasoning"]
    text: str


@dataclass
class Prompt:
    at: int
    content: Content
    steers: bool = False  # it joined a running turn
    is_command: bool = False
    expansion: str = ""  # what the model got for a command


@dataclass
class Reply:
    at: int
    model: str
    parts: list[Words | Call] = field(default_factory=list)


@dataclass
class OwnCommand:
    at: int
    command: str
    output: str = ""
    is_error: bool = False


@dataclass
class Compaction:
    at: int
    summary: str  # empty if it cannot be read
    tokens_before: int = 0
    kept_from: "Item | None" = None  # the first that the model still saw whole


@dataclass
class Ending:
    at: int
    status: TurnStatus
    error: str = ""


Item = Prompt | Reply | OwnCommand | Compaction | Ending


class Conversation(NamedTuple):
    id: str  # the program's own
    directory: str
    title: str
    items: list[Item]
    warnings: list[str]


class Tree(Generic[T]):
    """Entries in the order of their file. A parent comes before its child, so there is no cycle."""

    def __init__(self) -> None:
        self.values: list[T] = []
        self.places: dict[str, int] = {}
        self._parents: list[int] = []

    def add(self, name: str, parent: str | None, value: T) -> None:
        """A parent that is unknown was on a damaged line, so the entry before stands in for it."""
        self._parents.append(-1 if parent is None else self.places.get(parent, len(self.values) - 1))
        if name:
            self.places[name] = len(self.values)
        self.values.append(value)

    def branch(self, leaf: int) -> list[T]:
        values = []
        while leaf >= 0:
            values.append(self.values[leaf])
            leaf = self._parents[leaf]
        return values[::-1]


def parts_of(content: Any) -> list[Record]:
    return [{"text": content}] if isinstance(content, str) else mappings(content)


def content_of(parts: Iterable[Record]) -> Content:
    texts, images = [], []
    for part in parts:
        if part.get("type") in ("image", "input_image"):
            data = part.get("data") or mapping(part.get("source")).get("data")
            images.append(string(data) or string(part.get("image_url")).partition(";base64,")[2])
        elif text := string(part.get("text")):
            texts.append(text)
        elif part.get("type") == "document":
            texts.append("[A document was left out.]")
    return Content("\n".join(texts), tuple(images))


def file_diff(before: str | None, after: str | None, hunks: str, directory: str) -> str:
    """The names are None for a file that is made or removed."""
    old, new = ("/dev/null" if name is None else name.removeprefix(f"{directory}/") for name in (before, after))
    return f"--- {old}\n+++ {new}\n{hunks}" + "\n" * (hunks[-1:] not in ("", "\n"))


def whole_file_hunk(sign: Literal["+", "-"], text: str) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    head = f"@@ -0,0 +1,{len(lines)} @@\n" if sign == "+" else f"@@ -1,{len(lines)} +0,0 @@\n"
    return head * bool(lines) + "".join(f"{sign}{line}\n" for line in lines)
