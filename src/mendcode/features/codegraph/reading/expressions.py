"""From a node to an expression. The language's tables say what each node means."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.facts import Expression
from mendcode.features.codegraph.reading.lookup import (
    AS_CALLEE,
    AS_TYPE,
    AS_VALUE,
    MAX_ALTERNATIVES,
    MAX_DEPTH,
    NOTHING,
    Lookup,
    either,
    names_of,
    wrapped,
)
from mendcode.features.codegraph.reading.scopes import Scope, ancestors

if TYPE_CHECKING:
    from tree_sitter import Node

    from mendcode.features.codegraph.languages import Shape

_DOTTED = re.compile(r"[\w.]+")
_FOREIGN = (f.FOREIGN,)


def operand(node: Node, which: str | int) -> Node | None:
    if isinstance(which, str):
        return node.child_by_field_name(which) or (_above(node, which[1:]) if which[0] == "^" else None)
    count = node.named_child_count
    child = node.named_child(which % count) if -count <= which < count else None
    while child and child.is_extra:  # a comment
        child = child.next_named_sibling if which >= 0 else child.prev_named_sibling
    return child


def _above(node: Node, field: str) -> Node | None:
    """That field of the nearest node around this one that has it before it."""
    found = (each.child_by_field_name(field) for each in ancestors(node, 6))
    return next((each for each in found if each and each.end_byte <= node.start_byte), None)


class Evaluator(Lookup):
    def value(self, node: Node | None, scope: Scope, depth: int = 0) -> Expression:
        if node is None or depth > MAX_DEPTH:
            return None
        if (shape := self._values.get(node.type)) is None:
            return self.defined.get(node.id)
        meaning = shape[0]
        if meaning == "name":
            return self.lookup(self.text(node), scope, depth, AS_VALUE, node.start_byte)
        if meaning == "member":
            return self._member(node, shape, scope, depth + 1)
        if meaning == "result":
            callee = operand(node, shape[1])
            if callee and (word := self._words.get(self.text(callee) if not callee.named_child_count else "")):
                return self._special_call(word, node, scope, depth + 1)
            return (f.RESULT, called) if (called := self.value(callee, scope, depth + 1)) else None
        return self._rarer_value(node, shape, scope, depth + 1)

    def _rarer_value(self, node: Node, shape: Shape, scope: Scope, depth: int) -> Expression:
        match shape[0]:
            case "foreign":
                return _FOREIGN
            case "nothing":
                return NOTHING
            case "same":
                return self.value(operand(node, shape[1]), scope, depth)
            case "invoke":
                return wrapped(f.RESULT, self._member(node, shape, scope, depth))
            case "typed":
                return self.instance(operand(node, shape[1]), scope, depth)
            case "cast":
                named = operand(node, shape[2])
                return (
                    self.instance(named, scope, depth) if named else self.value(operand(node, shape[1]), scope, depth)
                )
            case "element":
                return wrapped(f.ELEMENT, self.value(operand(node, shape[1]), scope, depth))
            case "many":
                item = self.value(operand(node, shape[1]), scope, depth) if node.named_child_count == 1 else None
                return (f.MANY, item)
            case "either":
                return either(self.value(operand(node, each), scope, depth) for each in shape[1:])
            case "path":
                return self.path(self.text(node), scope, depth)
            case "variable":
                return self.variable(self.text(node), scope, depth, may_be_call=len(shape) > 1)
            case "field":
                return (f.MEMBER, own, self.text(node)) if (own := self.own_instance(scope, depth)) else None
            case "pointee":
                return wrapped(f.POINTEE, self.value(operand(node, shape[1]), scope, depth))
            case "index":
                whole, index = self.value(operand(node, shape[1]), scope, depth), operand(node, shape[2])
                return whole if index and self._values.get(index.type) == ("range",) else wrapped(f.ELEMENT, whole)
            case "range":
                return _FOREIGN
            case "made":
                callee = operand(node, shape[1])
                if callee and self._known_generic(self._last_part(callee)):
                    return self.instance(callee, scope, depth)
                return wrapped(f.RESULT, self.value(callee, scope, depth))
        raise ValueError(f"{self._language.name} gives {node.type} the unknown shape {shape[0]}")

    def _member(self, node: Node, shape: Shape, scope: Scope, depth: int) -> Expression:
        owner, name = operand(node, shape[1]), self.name_in(operand(node, shape[2]))
        if name is None:
            return None
        if owner is None:
            return self.lookup(self.text(name), scope, depth, AS_CALLEE, name.start_byte)
        base = self.value(owner, scope, depth)
        base = self._through(node, shape, base) if len(shape) > 3 else base
        return self.member_of(base, self.text(name)) if base else None

    def _through(self, node: Node, shape: Shape, base: Expression) -> Expression:
        operator = operand(node, shape[3])
        return wrapped(f.POINTEE, base) if operator and operator.type == "->" else base

    def member_of(self, base: Expression, name: str) -> Expression:
        if self._language.members.get(name) == "itself":
            return base
        return (f.MODULE, "") if self.is_exports(base, name) else (f.MEMBER, base, name)

    def is_exports(self, owner: Expression, name: str) -> bool:
        """As `module.exports` is."""
        is_holder = bool(owner and owner[0] == f.TOP and self._words.get(owner[1]) == "holder")
        return is_holder and self._words.get(name) == "module"

    def _special_call(self, word: str, node: Node, scope: Scope, depth: int) -> Expression:
        arguments = node.child_by_field_name("arguments")
        first = operand(arguments, 0) if arguments else None
        if word == "require":
            return self.source(self.text(first), scope) if first and first.type == "string" else None
        if word == "collect":
            return (f.MANY, wrapped(f.ELEMENT, self.value(first, scope, depth)))
        if word == "get_super":
            return self._word("super", scope, depth)
        if word == "cast":
            return self.instance(first, scope, depth)
        return wrapped(f.RESULT, self.value(operand(node, self._values[node.type][1]), scope, depth))

    def name_in(self, node: Node | None) -> Node | None:
        """The last name of an expression or type: `c` in `a.b.c<T>`."""
        for _ in range(MAX_DEPTH):
            if node is None or not node.named_child_count:
                break
            shape = self._values.get(node.type) or self._language.types.get(node.type, ("",))
            if shape[0] in ("name", "path"):
                break
            if shape[0] not in ("member", "same", "generic"):
                return None
            node = operand(node, shape[2 if shape[0] == "member" else 1])
        return node

    def callee(self, node: Node, scope: Scope) -> tuple[Expression, Node] | None:
        """With the node of its name. Unlike a value, a member of something unknown is worth keeping."""
        shape = self._values.get(node.type)
        while shape and shape[0] == "same" and (inner := operand(node, shape[1])):
            node, shape = inner, self._values.get(inner.type)
        if shape is None:
            return None
        if shape[0] == "name":
            return self.lookup(self.text(node), scope, 0, AS_CALLEE, node.start_byte), node
        if shape[0] == "path":
            return self.path(self.text(node), scope), node
        if shape[0] not in ("member", "invoke") or not (name := self.name_in(operand(node, shape[2]))):
            return None
        owner, text = operand(node, shape[1]), self.text(name)
        if owner and self._language.members.get(text) == "calls" and (inner_callee := self.callee(owner, scope)):
            return (f.FIRST, (f.MEMBER, self.value(owner, scope), text), inner_callee[0]), inner_callee[1]
        if owner is None:
            return self.lookup(text, scope, 0, AS_CALLEE, name.start_byte), name
        base = self.value(owner, scope)
        return (f.MEMBER, self._through(node, shape, base) if len(shape) > 3 else base, text), name

    def dotted_callee(self, names: tuple[str, ...], scope: Scope) -> Expression:
        """The same for `a.b.c`."""
        found = self.lookup(names[0], scope, 0, AS_CALLEE if len(names) == 1 else AS_VALUE)
        if len(names) == 1:
            return found
        for name in names[1:-1]:
            found = self.member_of(found, name) if found else None
        called = (f.MEMBER, found, names[-1])
        if self._language.members.get(names[-1]) == "calls":
            return (f.FIRST, called, self.dotted_callee(names[:-1], scope))
        return called

    def instance(self, node: Node | None, scope: Scope, depth: int = 0) -> Expression:
        """A value of the type that the node names."""
        if node is None or depth > MAX_DEPTH:
            return None
        if (shape := self._language.types.get(node.type)) is None:
            return self._instance_of(self.value(node, scope, depth + 1))
        depth += 1
        match shape[0]:
            case "same":
                return self.instance(operand(node, shape[1]), scope, depth)
            case "name":
                return self._instance_of(self.lookup(self.text(node), scope, depth, AS_TYPE))
            case "path":
                named, last = self.path(self.text(node), scope, depth), self._last_part(node)
                if last != node and self._words.get(self.text(last)) == "vague":
                    return None
                return (
                    self._generic(last, named, scope, depth) if self._known_generic(last) else self._instance_of(named)
                )
            case "nothing":
                return NOTHING
            case "value":
                return self.value(operand(node, shape[1]), scope, depth)
            case "either":
                return either(self.instance(each, scope, depth) for each in node.named_children if not each.is_extra)
            case "many":
                return (f.MANY, self.instance(operand(node, shape[1]), scope, depth))
            case "generic":
                base = operand(node, shape[1])
                if not self._known_generic(node):
                    return self.instance(base, scope, depth)
                named = self.path(self.text(base), scope, depth) if base and self._language.compiled else None
                return self._generic(node, named, scope, depth)
            case "quoted":
                text = self.text(node).strip("'\"").removesuffix(" | None")
                return wrapped(f.INSTANCE, self.path(text, scope, depth)) if _DOTTED.fullmatch(text) else None
            case "builtin":
                word = self._words.get(self.text(node))
                return self._word(word, scope, depth) if word else _FOREIGN
        return None

    def _instance_of(self, named: Expression) -> Expression:
        if named and named[0] in (f.TOP, f.MEMBER) and self._words.get(named[-1]) == "vague":
            return None
        return named if named == NOTHING else wrapped(f.INSTANCE, named)

    def type_named(self, node: Node, scope: Scope) -> Expression:
        found = self.instance(node, scope)
        if not found or found[0] not in (f.INSTANCE, f.UNLESS_OWN):
            return found and _FOREIGN
        named: Expression = found[1]
        return named[1] if named and named[0] == f.INSTANCE else named  # `this(…)` names the class by its instance

    def _last_part(self, node: Node) -> Node:
        """`c<T>` in `a::b::c<T>`."""
        while len(shape := self._language.types.get(node.type, ())) > 1 and shape[0] == "path":
            if not (inner := operand(node, shape[1])):
                break
            node = inner
        return node

    def _known_generic(self, node: Node) -> str | None:
        shape = self._language.types.get(node.type, ("",))
        name = self.name_in(operand(node, shape[1])) if shape[0] == "generic" else None
        text = self.text(name) if name else ""
        return self._language.generics.get(text if text.isidentifier() else names_of(text)[-1])

    def _generic(self, node: Node, named: Expression, scope: Scope, depth: int) -> Expression:
        shape, meaning = self._language.types[node.type], self._known_generic(node) or ""
        holder = operand(node, shape[2]) if len(shape) > 2 else None
        given = [each for each in (holder.named_children if holder else node.named_children[1:]) if not each.is_extra]
        types = [self.instance(each, scope, depth) for each in given[:MAX_ALTERNATIVES]]
        if self._language.compiled:  # a lifetime may come first
            types = [each for each in types if each != NOTHING]
        types = types or [None]
        if meaning == "class":
            return types[0][1] if types[0] and types[0][0] == f.INSTANCE else None
        item = types[-1] if self._language.compiled else either(types)  # a loop over a map may give its keys
        meanings = {"first": types[0], "either": either(types), "many": (f.MANY, types[0]), "map": (f.MANY, item)}
        return (f.UNLESS_OWN, named, meanings[meaning]) if named and named[0] != f.OUTSIDE else meanings[meaning]

    def source(self, written: str, scope: Scope, *, is_relative: bool = False) -> Expression:
        """What an import names."""
        if is_relative or not self._language.modules:
            return self.path(written.removesuffix("*"), scope, is_absolute=not is_relative)
        return (f.MODULE, name) if (name := written.strip("'\"`<>")) else None
