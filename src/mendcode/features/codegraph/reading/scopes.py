"""The nested regions of a file, and the names that each binds."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final

if TYPE_CHECKING:
    from tree_sitter import Node

FILE: Final = "file"
NAMESPACE: Final = "namespace"
TYPE: Final = "type"
LITERAL: Final = "literal"  # an object that is written out
ADDITION: Final = "addition"  # a block that gives members to a type defined elsewhere
ROUTINE: Final = "routine"
BLOCK: Final = "block"


class Scope:
    __slots__ = (
        "caller", "end", "found", "generics", "is_local", "key", "kind", "names", "node", "owner", "parent",
        "qualified", "variables",
    )  # fmt: skip

    def __init__(self, kind: str, parent: Scope | None, node: Node, end: int) -> None:
        self.kind, self.parent, self.node, self.end = kind, parent, node, end
        self.key: str = parent.key if parent else ""
        self.qualified: str = parent.qualified if parent else ""
        self.caller: str = parent.caller if parent else ""
        self.is_local: bool = kind in (ROUTINE, BLOCK) or bool(parent and parent.is_local)
        self.owner: Node | str | None = None
        self.names: dict[str, list[Binding]] = {}
        self.generics: dict[str, Binding] | None = None
        self.variables: dict[str, list[Binding]] | None = None  # where they cannot be taken for functions
        self.found: dict[str, Any] = {}


@dataclass(slots=True, eq=False)
class Binding:
    """Evaluated only if something needs it, which for most local variables is never."""

    scope: Scope
    captures: dict[str, list[Node]]
    settings: dict[str, str | None]
    ready: Any = None  # the expression, if it is known already


class Regions:
    """Takes scopes in the order of their starts, the outer first, and then finds the innermost one at any byte."""

    def __init__(self, file: Scope) -> None:
        self._open = file
        self._starts, self._scopes = [0], [file]

    def reach(self, position: int) -> Scope:
        while (parent := self._open.parent) and self._open.end <= position:
            self._mark(self._open.end, parent)
        return self._open

    def enter(self, scope: Scope, start: int) -> None:
        self._mark(start, scope)

    def _mark(self, position: int, scope: Scope) -> None:
        self._starts.append(max(position, self._starts[-1]))
        self._scopes.append(scope)
        self._open = scope

    def at(self, position: int) -> Scope:
        return self._scopes[bisect_right(self._starts, position) - 1]
