"""The first pass over a file: its scopes, and the symbols that open them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.expressions import SEPARATOR, Evaluator
from mendcode.features.codegraph.reading.scopes import (
    ADDITION,
    BLOCK,
    FILE,
    LITERAL,
    NAMESPACE,
    ROUTINE,
    TYPE,
    Binding,
    Regions,
    Scope,
)

if TYPE_CHECKING:
    from tree_sitter import Node

    from mendcode.features.codegraph.languages import Language

Captures = dict[str, list["Node"]]
Settings = dict[str, str | None]
_MAX_SIGNATURE = 240
_MAX_NAME = 120
_MAX_NESTING = 40

# For each kind of symbol, the scope that it opens and the value that its name has.
KINDS: dict[str, tuple[str, int | None]] = {
    **dict.fromkeys(("function", "method", "macro", "test"), (ROUTINE, f.FUNCTION)),
    **dict.fromkeys(("class", "struct", "enum", "module"), (TYPE, f.CLASS)),
    **dict.fromkeys(("interface", "trait"), (TYPE, f.INTERFACE)),
    "object": (LITERAL, f.OBJECT),
    "namespace": (NAMESPACE, f.OBJECT),
    "declaration": (ROUTINE, None),
    "addition": (ADDITION, None),
    "block": (BLOCK, None),
}


class Opening(NamedTuple):
    kind: str
    node: Node
    captures: Captures
    settings: Settings


class Definitions:
    def __init__(self, language: Language, path: str, source: bytes, root: Node) -> None:
        self.language, self.source = language, source
        self.file = self.top = Scope(FILE, None, root, len(source) + 1)
        self.regions = Regions(self.file)
        self.evaluator = Evaluator(language, source, self.file)
        self.scopes = [self.file]
        self.symbols: list[f.Symbol] = []
        self.spans: list[tuple[int, int]] = []  # of each symbol, in bytes
        self.results: dict[Scope, Node] = {}  # declared
        self.owned: list[tuple[Node, Scope, str, f.Expression]] = []  # the owner, where it is named, and the member
        self.private: set[str] = set()  # entries
        self.spaces: dict[str, f.Expression] = {}
        self._homes: dict[str, Scope] = {}
        self._clashes: dict[str, int] = {}
        if language.shares == "folder":
            self.top = Scope(NAMESPACE, self.file, root, self.file.end)
            self.top.key = "/" + path.rpartition("/")[0]
            self._enter(self.top, 0)

    def read(self, openings: list[Opening], marks: dict[int, Settings]) -> None:
        """Of two patterns for one node, the one that gives it a name counts."""
        last = None
        for opening in sorted(openings, key=_order):
            if opening.node.id != last:
                last = opening.node.id
                self._open(opening._replace(settings=opening.settings | marks[last]) if last in marks else opening)
        self.regions.reach(self.file.end)

    def _enter(self, scope: Scope, start: int) -> None:
        self.regions.enter(scope, start)
        self.scopes.append(scope)

    def _open(self, opening: Opening) -> None:
        kind, node, captures, settings = opening
        parent, (scope_kind, operation) = self.regions.reach(node.start_byte), KINDS[kind]
        if "onwards" in settings and parent.kind is NAMESPACE and parent.end == self.file.end:
            parent.end = node.start_byte  # one such namespace ends where the next begins
            parent = self.regions.reach(node.start_byte)
        is_body = kind == "block" and parent.node.child_by_field_name("body") == node
        if is_body or parent.key.count(".") > _MAX_NESTING:
            return
        scope = Scope(scope_kind, parent, node, self.file.end if "onwards" in settings else node.end_byte)
        self._enter(scope, node.start_byte)
        if "owner" in captures:
            scope.owner = captures["owner"][0]
            if owner := self._owner_name(scope.owner):
                scope.key, scope.qualified = _joined(scope.key, owner), _joined(scope.qualified, owner)
        if scope_kind is ROUTINE and (result := _part(opening, "returns", self.language.returns)):
            self.results[scope] = result
        named = captures.get("name") or captures.get("label")
        if named and not (scope_kind is LITERAL and parent.is_local):
            self._define(opening, scope, parent, named[0])
        elif scope_kind in (TYPE, LITERAL):
            scope.key = self.key_for(_joined(scope.key, "{}"), scope)
            self.evaluator.defined[node.id] = (operation, scope.key)

    def _owner_name(self, node: Node) -> str:
        evaluator = self.evaluator
        name = evaluator.name_in(node)
        text = evaluator.text(name) if name else ""
        if self.language.members.get(text) == "itself":
            return SEPARATOR.split(evaluator.text(node))[-2:][0]
        return "" if text in self.language.words else SEPARATOR.split(text)[-1]

    def _define(self, opening: Opening, scope: Scope, parent: Scope, named: Node) -> None:
        kind, node, captures, settings = opening
        name, operation = self.evaluator.text(named)[:_MAX_NAME], KINDS[kind][1]
        if kind == "namespace" and self.language.shares:
            for part in SEPARATOR.split(name):
                self.spaces[f.entry(scope.key, part)] = (f.SPACE, _joined(scope.key, part))
                scope.key = _joined(scope.key, part)
            return
        outer: list[str] = []
        if scope.kind is TYPE and not name.isidentifier():
            *outer, name = SEPARATOR.split(name)
        home = parent.parent if parent.kind is ADDITION and parent.parent else parent
        owner_key = _joined(scope.key, *outer)
        scope.key = self.key_for(_joined(owner_key, name), home)
        scope.qualified = _joined(scope.qualified, *outer, name)
        scope.caller = scope.key
        is_member = parent.kind in (TYPE, ADDITION, LITERAL) or scope.owner is not None
        self.add_symbol("method" if kind == "function" and is_member else kind, scope, named, name, opening)
        if operation is None:
            return
        expression: f.Expression = (operation, scope.key)
        self.evaluator.defined[node.id] = expression
        expression = (f.RESULT, expression) if "getter" in settings else expression
        if "name" not in captures:
            return
        holder = parent if parent.kind is ADDITION else scope
        if holder.owner and holder.parent:
            self.owned.append((holder.owner, holder.parent, name, expression))
            return
        if outer:
            self.spaces[f.entry(owner_key, name)] = expression
            return
        target = self.top if "top" in settings else parent
        target.names.setdefault(name, []).append(Binding(target, {}, {}, expression))
        if "internal" in settings:
            self.private.add(f.entry(target.key, name))

    def key_for(self, wanted: str, home: Scope) -> str:
        """Symbols of one name in one scope are overloads, and share a key."""
        if self._homes.setdefault(wanted, home) is home or (self.language.shares and not home.is_local):
            return wanted
        self._clashes[wanted] = count = self._clashes.get(wanted, 1) + 1
        return f"{wanted}#{count}"

    def add_symbol(self, kind: str, scope: Scope, named: Node, name: str, opening: Opening) -> None:
        _, node, captures, settings = opening
        whole = captures["whole"][0] if "whole" in captures else node
        if (outer := whole.parent if "wrapped" in settings else None) and outer.end_byte == whole.end_byte:
            first = outer
        else:
            first = whole
        stop = node if kind == "object" else _part(opening, "body", "body") or _part(opening, "value", "value")
        start = min(whole.start_byte, named.start_byte)
        is_local = scope.parent and scope.parent.is_local  # so no other file can be left behind by a change
        listed = _part(opening, "parameters", "parameters")
        given = [each for each in listed.named_children if not each.is_extra] if listed and not is_local else []
        parameters = [" ".join(self.evaluator.text(each).split()) for each in given]
        if scope in self.results:
            parameters.append("-> " + " ".join(self.evaluator.text(self.results[scope]).split()))
        end, line = node.end_point, named.start_point[0] + 1
        lines = (line, min(first.start_point[0] + 1, line), end[0] + bool(end[1] or end[0] < line))
        signature = self._signature(start, stop.start_byte if stop else node.end_byte, node)
        described = (signature, "\n".join(parameters), self._reach(scope, name, settings))
        self.symbols.append(f.Symbol(scope.key, name, scope.qualified, kind, *lines, *described))
        self.spans.append((start, node.end_byte))

    def _signature(self, start: int, end: int, node: Node) -> str:
        """Without comments. It is never cut inside a word, where half a secret would escape masking."""
        raw = self.source[start : min(end, start + 4 * _MAX_SIGNATURE)]
        if b"#" in raw or b"/" in raw:
            for comment in reversed(_comments(node, start + len(raw))):
                raw = raw[: max(comment.start_byte - start, 0)] + raw[max(comment.end_byte - start, 0) :]
        text = " ".join(raw.decode(errors="replace").split()).replace("( ", "(").replace(", )", ")").replace(" )", ")")
        if len(text) > _MAX_SIGNATURE or end - start > 4 * _MAX_SIGNATURE:
            return text[:_MAX_SIGNATURE].rpartition(" ")[0] + " …"
        return text.removesuffix("=>").rstrip(" :;={")

    def _reach(self, scope: Scope, name: str, settings: Settings) -> int:
        language = self.language
        if scope.parent and scope.parent.is_local:
            return f.LOCAL
        is_hidden = language.private_prefix and name.startswith(language.private_prefix) and not name.endswith("__")
        is_shown = not language.public_pattern or re.match(language.public_pattern, name)
        return f.PRIVATE if is_hidden or not is_shown or {"private", "internal"} & settings.keys() else f.PUBLIC


def _part(opening: Opening, capture: str, field: str) -> Node | None:
    return opening.captures[capture][0] if capture in opening.captures else opening.node.child_by_field_name(field)


def _comments(node: Node, end: int, depth: int = 2) -> list[Node]:
    found: list[Node] = []
    child = node.named_child(0) if node.named_child_count else None
    while child and child.start_byte < end:
        found += [child] if child.is_extra else _comments(child, end, depth - 1) if depth else []
        child = child.next_named_sibling
    return found


def _order(opening: Opening) -> tuple[int, int, int, int]:
    node, captures = opening.node, opening.captures
    return node.start_byte, -node.end_byte, "name" not in captures and "label" not in captures, -len(captures)


def _joined(*names: str) -> str:
    return ".".join(filter(None, names))
