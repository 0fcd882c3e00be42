"""The parameters and results of the graph's methods."""

from typing import Any, Literal, NotRequired, Required

from typing_extensions import TypedDict

from mendcode.protocol.methods import Place

Question = Literal["find", "callers", "callees", "impact", "tests", "api", "search", "map", "complete", "status"]


class Query(TypedDict, total=False):
    question: Required[Question]
    name: str  # a symbol, a path, or words
    path: str  # only within this folder, for `search`
    limit: int
    depth: int
    tokens: int  # for `map`


class Ask(Place, Query, total=False):
    patience: float  # seconds, after which an index that is being made gives only `indexing`


class Answer(TypedDict):
    rows: list[dict[str, Any]]  # each has a `path` from the caller's directory, a `line` and a `symbol`
    text: str
    indexing: NotRequired[float]  # the share that is done
