"""The first pass over a file: its scopes, and the symbols that open them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.expressions import Evaluator
from mendcode.features.codegraph.reading.lookup import SEPARATOR, names_of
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
_OPTIONAL = re.compile(r"=|\.\.\.|^params ")
_ANY_NUMBER = 999

# For each kind of symbol, the scope that it opens and the value that its name has.
KINDS: dict[str, tuple[str, int | None]] = {
    **dict.fromkeys(("function", "method", "macro", "test", "property"), (ROUTINE, f.FUNCTION)),
    **dict.fromkeys(("class", "struct", "enum", "module", "type"), (TYPE, f.CLASS)),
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
    def __init__(self, language: Language, path: str, source: bytes, root: Node, marks: dict[int, Settings]) -> None:
        self.language, self.source, self.marks = language, source, marks
        self.file = self.top = Scope(FILE, None, root, len(source) + 1)
        self.regions = Regions(self.file)
        self.evaluator = Evaluator(language, source)
        self.scopes = [self.file]
        self.symbols: list[f.Symbol] = []
        self.spans: list[tuple[int, int]] = []  # of each symbol, in bytes
        self.results: dict[Scope, Node] = {}  # declared
        self.owned: list[tuple[Node | str, Scope, str, f.Expression]] = []  # an owner, its scope, and a member
        self.published: list[tuple[str, str, Binding]] = []  # under an owner that is no scope of this file
        self.spaces: set[str] = set()
        self.counts: dict[str, list[tuple[int, int]]] = {}  # of arguments, by key
        self._sealed: set[Scope] = set()  # namespaces without a name
        self._homes: dict[str, Scope] = {}
        self._clashes: dict[str, int] = {}
        if language.shares == "folder":
            self.top = Scope(NAMESPACE, self.file, root, self.file.end)
            self.top.key = "/" + path.rpartition("/")[0] + (marks.get(root.id, {}).get("suffix") or "")
            self._enter(self.top, 0)

    def read(self, openings: list[Opening]) -> None:
        """Of two patterns for one node, the one that gives it a name counts."""
        last, marks = None, self.marks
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
        is_body = kind == "block" and parent.node.child_by_field_name("body") == node
        if is_body or parent.key.count(".") > _MAX_NESTING:
            return
        if settings and self._is_left_out(opening, parent):
            return
        if "onwards" in settings and parent.kind is NAMESPACE and parent.end == self.file.end:
            parent.end = node.start_byte  # one such namespace ends where the next begins
            parent = self.regions.reach(node.start_byte)
        scope = Scope(scope_kind, parent, node, self.file.end if "onwards" in settings else node.end_byte)
        self._enter(scope, node.start_byte)
        if "owner" in captures:
            scope.owner = captures["owner"][0]
            if owner := self._owner_name(scope.owner):
                scope.key, scope.qualified = _joined(scope.key, owner), _joined(scope.qualified, owner)
        if settings:
            self._place(scope, parent, settings)
        if scope_kind is ROUTINE and (result := _part(opening, "returns", self.language.returns)):
            self.results[scope] = result
        named = captures.get("name") or captures.get("label")
        if named and not (scope_kind is LITERAL and parent.is_local):
            self._define(opening, scope, parent, named[0])
        elif scope_kind in (TYPE, LITERAL) and not scope.key.endswith(f.CLASS_SIDE):
            scope.key = self.key_for(_joined(scope.key, "{}"), scope)
            self.evaluator.defined[node.id] = (operation, scope.key)

    def _is_left_out(self, opening: Opening, parent: Scope) -> bool:
        kind, node, _, settings = opening
        if "outside_routines" in settings and parent.is_local and parent.kind is not TYPE:
            # A variable with arguments, or a macro that loops.
            return kind == "declaration" or not node.child_by_field_name("type")
        return "fallback" in settings and node.parent == parent.node

    def _place(self, scope: Scope, parent: Scope, settings: Settings) -> None:
        if owner := settings.get("owner"):
            scope.owner = owner
            scope.key, scope.qualified = (
                _joined(scope.key, owner.lstrip(".")),
                _joined(scope.qualified, owner.lstrip(".")),
            )
        if "class_side" in settings and parent.kind is TYPE:
            scope.key = scope.key.removesuffix(f.CLASS_SIDE) + f.CLASS_SIDE
        if "top" in settings:
            scope.key = scope.qualified = ""
        if scope.kind is NAMESPACE and ("static" in settings or parent in self._sealed):
            self._sealed.add(scope)

    def with_linkage(self, settings: Settings, home: Scope) -> Settings:
        """Outside a class, `static` keeps a name to its file and to those that include it."""
        if home in self._sealed or ("static" in settings and home.kind is not TYPE):
            return settings | {"internal": None, "private": None}
        return settings

    def _owner_name(self, node: Node) -> str:
        evaluator = self.evaluator
        name = evaluator.name_in(node)
        text = evaluator.text(name) if name else ""
        if self.language.members.get(text) == "itself":
            return SEPARATOR.split(evaluator.text(node))[-2:][0]
        return "" if text in self.language.words else names_of(text)[-1]

    def _define(self, opening: Opening, scope: Scope, parent: Scope, named: Node) -> None:
        language = self.language
        if language.includes:
            opening = opening._replace(settings=self.with_linkage(opening.settings, parent))
        kind, node, captures, settings = opening
        name, operation = self.evaluator.text(named)[:_MAX_NAME], KINDS[kind][1]
        if kind == "namespace" and language.shares:
            for part in SEPARATOR.split(name) if "transparent" not in settings else ():
                scope.key = _joined(scope.key, part)
                self.spaces.add(scope.key)
            return
        if scope.kind is TYPE and not name.isidentifier():
            *outer, name = names_of(name)
            scope.key = scope.key if all(outer) else ""
            for part in filter(None, outer):
                scope.key, scope.qualified = _joined(scope.key, part), _joined(scope.qualified, part)
                self.spaces |= {scope.key} if language.reopens else set()
        bound = name
        if settings:
            name = name.removeprefix(settings.get("without") or "")
            bound, kind = name + (settings.get("suffix") or ""), "test" if "test" in settings else kind
        home = parent.parent if parent.kind is ADDITION and parent.parent else parent
        home = self.top if "top" in settings else home
        owner_key = scope.key
        scope.key = scope.caller = self.key_for(_joined(owner_key, bound), home)
        scope.qualified = _joined(scope.qualified, name)
        is_member = parent.kind in (TYPE, ADDITION, LITERAL) or scope.owner is not None
        self.add_symbol("method" if kind == "function" and is_member else kind, scope, named, name, opening)
        if operation is None or not name:
            return
        expression: f.Expression = (operation, scope.key)
        self.evaluator.defined[node.id] = expression
        expression = (f.RESULT, expression) if "getter" in settings else expression
        if "name" not in captures:
            return
        if language.implicit_self and is_member and name == owner_key.rpartition(".")[2] and scope.kind is ROUTINE:
            bound = f.CONSTRUCTOR
        binding, holder = Binding(home, {}, settings, expression), parent if parent.kind is ADDITION else scope
        if "anywhere" in settings:
            self.published.append((f.ANYWHERE, bound, binding))
        if holder.owner and holder.parent:
            self.owned.append((holder.owner, holder.parent, bound, expression))
        elif owner_key != home.key:
            self.published.append((owner_key, bound, binding))
        else:
            home.names.setdefault(bound, []).append(binding)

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
        # No other file can be left behind by a change to a local one.
        is_local = bool(scope.parent and scope.parent.is_local and "top" not in settings)
        listed = _part(opening, "parameters", "parameters")
        if self.language.overloads and listed:
            parameters = self._counted(listed, scope, settings)
        else:
            given = [each for each in listed.named_children if not each.is_extra] if listed and not is_local else []
            given = given if listed or is_local else list(filter(None, [node.child_by_field_name("parameter")]))
            parameters = [" ".join(self.evaluator.text(each).split()) for each in given]
        if scope in self.results:
            parameters.append("-> " + " ".join(self.evaluator.text(self.results[scope]).split()))
        end, line = node.end_point, named.start_point[0] + 1
        lines = (line, min(first.start_point[0] + 1, line), end[0] + bool(end[1] or end[0] < line))
        signature = self._signature(start, stop.start_byte if stop else node.end_byte, node)
        signature = f"{settings['keyword']} {signature}" if "keyword" in settings else signature
        described = (signature, "\n".join(parameters), f.LOCAL if is_local else self._reach(name, settings))
        self.symbols.append(f.Symbol(scope.key, name, scope.qualified, kind, *lines, *described))
        self.spans.append((start, node.end_byte))

    def _counted(self, listed: Node, scope: Scope, settings: Settings) -> list[str]:
        """By its commas, since a parameter may be several nodes."""
        words: list[list[str]] = [[]]
        for each in listed.children[1:-1]:
            if each.type == ",":
                words.append([])
            elif not each.is_extra:
                words[-1] += self.evaluator.text(each).split()
        parameters = [" ".join(each) for each in words if each]
        optional = [each for each in parameters if _OPTIONAL.search(each)]
        most = _ANY_NUMBER if optional and "=" not in optional[-1] else len(parameters)
        fewest = len(parameters) - len(optional) - ("anywhere" in settings)
        self.counts.setdefault(scope.key, []).append((fewest, most))
        return parameters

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

    def _reach(self, name: str, settings: Settings) -> int:
        language = self.language
        is_hidden = language.private_prefix and name.startswith(language.private_prefix) and not name.endswith("__")
        is_shown = not language.public_pattern or re.match(language.public_pattern, name)
        return (
            f.PRIVATE if is_hidden or not is_shown or ("private" in settings and "public" not in settings) else f.PUBLIC
        )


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
