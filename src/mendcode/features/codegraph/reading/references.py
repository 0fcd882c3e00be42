"""What a file calls, imports and inherits from, and where."""

from __future__ import annotations

import functools
import re
from bisect import bisect_right
from typing import TYPE_CHECKING

from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.definitions import Captures, Definitions, Settings
from mendcode.features.codegraph.reading.lookup import AS_CALLEE, MAX_DEPTH, wrapped
from mendcode.features.codegraph.reading.scopes import Scope, ancestors

if TYPE_CHECKING:
    from tree_sitter import Node

_DOTTED = re.compile(rb"[A-Za-z_]\w*(?:\.\w+)*")
_MOST_DOTTED_BYTES = 100
_CALL_IN_TEXT = re.compile(rb'"(?:\\.|[^"\\])*"?|/\*.*?(?:\*/|$)|(?:[.#]|->)\s*\w+|(\w+)[ \t]*\(|\w+', re.DOTALL)


class References:
    def __init__(self, definitions: Definitions) -> None:
        self._evaluator, self._scope_at = definitions.evaluator, definitions.regions.at
        self._source, self._marks, self._text = definitions.source, definitions.marks, definitions.evaluator.text
        self._most_dotted = _MOST_DOTTED_BYTES * definitions.language.dotted_calls
        self._calls: dict[tuple[Scope, tuple[str, ...]], list[f.Site]] = {}
        self.variables: list[tuple[int, int, str]] = []  # at the top of the file, each with its key
        self.found: dict[tuple[str, f.Expression], list[f.Site]] = {}

    def sites(self, relation: str, target: f.Expression) -> list[f.Site]:
        is_ours = target and target[0] not in (f.FOREIGN, f.NOTHING, f.MANY, f.OUTSIDE)
        return self.found.setdefault((relation, target), []) if is_ours else []

    def refer(self, relation: str, target: f.Expression, node: Node, scope: Scope) -> None:
        caller = scope.caller
        if not caller and (at := bisect_right(self.variables, (node.start_byte, 1 << 62))):
            caller = self.variables[at - 1][2] if node.start_byte < self.variables[at - 1][1] else ""
        self.sites(relation, target).append((node.start_point[0] + 1, caller))

    def on_call(self, node: Node, captures: Captures, settings: Settings) -> None:
        start, end = node.byte_range
        scope, evaluator = self._scope_at(start), self._evaluator
        if settings:
            self._call_with_settings(node, scope, captures, settings)
        elif scope.caller and end - start < self._most_dotted and (names := _dotted(self._source[start:end])):
            # Most calls are of this form, and its text is quicker to take apart than its nodes.
            if (sites := self._calls.get((scope, names))) is None:
                sites = self._calls[scope, names] = self.sites(f.CALLS, evaluator.dotted_callee(names, scope))
            sites.append((node.start_point[0] + 1, scope.caller))
        elif found := evaluator.callee(node, scope):
            self.refer(f.CALLS, found[0], found[1], scope)

    def _call_with_settings(self, node: Node, scope: Scope, captures: Captures, settings: Settings) -> None:
        evaluator, target = self._evaluator, None
        if "type" in settings:
            target = evaluator.type_named(node, scope)
        elif "bare" in settings:
            target = self._bare(node, scope)
        elif "tokens" in settings:
            target = self._tokens(node, scope, 0) if _is_call_in_tokens(node, settings["tokens"]) else None
        elif "suffix" in settings:
            target = evaluator.lookup(f"{self._text(node)}{settings['suffix']}", scope)
        elif "overridden" in settings:
            owner, _, name = scope.caller.rpartition(".")
            target = (f.MEMBER, (f.SUPER, (f.CLASS, owner)), name) if owner else None
        elif "text" in settings:
            self._calls_in_text(node, scope)
        elif found := evaluator.callee(node, scope):
            suffix = self._marks.get(node.id, {}).get("suffix") if "marked" in settings else None
            target, node = found
            if target and suffix and target[0] == f.MEMBER:
                target = (f.MEMBER, target[1], target[2] + suffix)
            if target and "counted" in settings:
                target = (f.COUNTED, target, sum(not each.is_extra for each in captures["arguments"][0].named_children))
        self.refer(f.CALLS, target, node, scope)

    def _bare(self, node: Node, scope: Scope) -> f.Expression:
        """A name alone is a call, unless it is a variable or belongs to the node around it."""
        name = self._text(node)
        if self._evaluator.holder(name, scope) or not (around := node.parent):
            return None
        if node in map(around.child_by_field_name, ("name", "method", "alias")):
            return None
        return self._evaluator.lookup(name, scope, 0, AS_CALLEE)

    def _tokens(self, node: Node, scope: Scope, depth: int) -> f.Expression:
        """What ends with this token, among the arguments of a macro, which the grammar leaves unparsed."""
        before, text = node.prev_sibling, self._text(node) if node.end_byte - node.start_byte < 200 else ""
        if depth > MAX_DEPTH or not before:
            return None
        if node.child_count:
            is_call = self._source[node.start_byte] == ord("(") and before.type == "identifier"
            return wrapped(f.RESULT, self._tokens(before, scope, depth + 1)) if is_call else None
        if not text.isidentifier() or self._text(before) in ("fn", "struct", "$", "#"):
            return None
        if before.child_count or self._text(before) not in (".", "::"):
            if self._source.startswith(b"::", node.end_byte):
                return self._evaluator.path(text, scope)
            found = self._evaluator.lookup(text, scope, 0, at=node.start_byte)
            # A name that the tokens themselves bind, such as a closure's parameter, looks like a global one.
            is_receiver = depth and not self._source.startswith(b"(", node.end_byte)
            return None if is_receiver and found and found[0] in (f.TOP, f.FIRST) and text.islower() else found
        owner = self._tokens(before.prev_sibling, scope, depth + 1) if before.prev_sibling else None
        return (f.MEMBER, owner, text) if owner or not depth else None

    def _calls_in_text(self, node: Node, scope: Scope) -> None:
        """The body of a macro is one token."""
        line, counted = node.start_point[0] + 1, node.start_byte
        for match in _CALL_IN_TEXT.finditer(self._source, node.start_byte, node.end_byte):
            if match[1]:
                line, counted = line + self._source.count(b"\n", counted, match.start()), match.start()
                target = self._evaluator.lookup(match[1].decode(), scope, 0, AS_CALLEE)
                self.sites(f.CALLS, target).append((line, scope.caller))


def _is_call_in_tokens(node: Node, excluded: str | None) -> bool:
    arguments = node.next_sibling
    if not (arguments and arguments.child_count and (opening := arguments.child(0)) and opening.type == "("):
        return False
    return next((each.type for each in ancestors(node, 4) if each.type != arguments.type), None) != excluded


@functools.lru_cache(4096)
def _dotted(text: bytes) -> tuple[str, ...]:
    return tuple(text.decode().split(".")) if _DOTTED.fullmatch(text) else ()
