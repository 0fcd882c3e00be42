"""From a node to an expression, through the file's own scopes. The language's tables say what each node means."""

from __future__ import annotations

import marshal
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.facts import Expression
from mendcode.features.codegraph.reading.scopes import ADDITION, LITERAL, NAMESPACE, ROUTINE, TYPE, Binding, Scope

if TYPE_CHECKING:
    from tree_sitter import Node

    from mendcode.features.codegraph.languages import Language, Shape

SEPARATOR = re.compile(r"\s*(?:::|\\|\.)\s*")
_DOTTED = re.compile(r"[\w.]+")
_MAX_DEPTH = 16
_MAX_ALTERNATIVES = 6
_MAX_BYTES = 1500  # variables that refer to each other could otherwise double an expression with each line
_STAND_FOR_VALUES = ("self", "class", "super", "module", "parent", "root", "nothing")
_NOTHING, _FOREIGN = (f.NOTHING,), (f.FOREIGN,)


def operand(node: Node, which: str | int) -> Node | None:
    if isinstance(which, str):
        return node.child_by_field_name(which)
    count = node.named_child_count
    child = node.named_child(which % count) if -count <= which < count else None
    while child and child.is_extra:  # a comment
        child = child.next_named_sibling if which >= 0 else child.prev_named_sibling
    return child


def either(alternatives: Iterable[Expression]) -> Expression:
    found: dict[Expression, None] = {}
    for each in alternatives:
        found.update(dict.fromkeys(each[1:] if each and each[0] == f.EITHER else [each]))
    found.pop(_NOTHING, None)
    if len(found) == 1:
        return next(iter(found))
    return (f.EITHER, *found) if 0 < len(found) <= _MAX_ALTERNATIVES else None if found else _NOTHING


class Evaluator:
    def __init__(self, language: Language, source: bytes, file: Scope) -> None:
        self._language, self._source, self._file = language, source, file
        self._values, self._words = language.values, language.words
        self.defined: dict[int, Expression] = {}  # by the id of the node
        self.imported: set[str] = set()

    def text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def value(self, node: Node | None, scope: Scope, depth: int = 0) -> Expression:
        if node is None or depth > _MAX_DEPTH:
            return None
        if (shape := self._values.get(node.type)) is None:
            return self.defined.get(node.id)
        meaning = shape[0]
        if meaning == "name":
            return self.lookup(self.text(node), scope, depth)
        if meaning == "member":
            return self._member(node, shape, scope, depth + 1)
        if meaning == "result":
            callee = operand(node, shape[1])
            if callee and (word := self._words.get(self.text(callee) if not callee.child_count else "")):
                return self._special_call(word, node, scope, depth + 1)
            return (f.RESULT, called) if (called := self.value(callee, scope, depth + 1)) else None
        return self._rarer_value(node, shape, scope, depth + 1)

    def _rarer_value(self, node: Node, shape: Shape, scope: Scope, depth: int) -> Expression:
        match shape[0]:
            case "foreign":
                return _FOREIGN
            case "nothing":
                return _NOTHING
            case "same":
                return self.value(operand(node, shape[1]), scope, depth)
            case "invoke":
                return _wrapped(f.RESULT, self._member(node, shape, scope, depth))
            case "typed":
                return self.instance(operand(node, shape[1]), scope, depth)
            case "cast":
                named = operand(node, shape[2])
                return (
                    self.instance(named, scope, depth) if named else self.value(operand(node, shape[1]), scope, depth)
                )
            case "element":
                return _wrapped(f.ELEMENT, self.value(operand(node, shape[1]), scope, depth))
            case "many":
                item = self.value(operand(node, shape[1]), scope, depth) if node.named_child_count == 1 else None
                return (f.MANY, item)
            case "either":
                return either(self.value(operand(node, each), scope, depth) for each in shape[1:])
            case "path":
                return self.path(self.text(node), scope, depth)
        raise ValueError(f"{self._language.name} gives {node.type} the unknown shape {shape[0]}")

    def _member(self, node: Node, shape: Shape, scope: Scope, depth: int) -> Expression:
        owner, name = operand(node, shape[1]), self.name_in(operand(node, shape[2]))
        if name is None:
            return None
        if owner is None:
            return self.lookup(self.text(name), scope, depth, is_called=shape[0] == "invoke")
        base = self.value(owner, scope, depth)
        return self.member_of(base, self.text(name)) if base else None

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
            return (f.MANY, _wrapped(f.ELEMENT, self.value(first, scope, depth)))
        if word == "get_super":
            return self._word("super", scope, depth)
        if word == "cast":
            return self.instance(first, scope, depth)
        return _wrapped(f.RESULT, self.value(operand(node, self._values[node.type][1]), scope, depth))

    def name_in(self, node: Node | None) -> Node | None:
        """The last name of an expression or type: `c` in `a.b.c<T>`."""
        for _ in range(_MAX_DEPTH):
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
            return self.lookup(self.text(node), scope, is_called=True), node
        if shape[0] == "path":
            return self.path(self.text(node), scope), node
        if shape[0] != "member" or not (name := self.name_in(operand(node, shape[2]))):
            return None
        owner, text = operand(node, shape[1]), self.text(name)
        if owner and self._language.members.get(text) == "calls" and (inner_callee := self.callee(owner, scope)):
            return (f.FIRST, (f.MEMBER, self.value(owner, scope), text), inner_callee[0]), inner_callee[1]
        return (f.MEMBER, self.value(owner, scope), text) if owner else self.lookup(text, scope), name

    def dotted_callee(self, names: tuple[str, ...], scope: Scope) -> Expression:
        """The same for `a.b.c`."""
        found = self.lookup(names[0], scope, is_called=len(names) == 1)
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
        if node is None or depth > _MAX_DEPTH:
            return None
        if (shape := self._language.types.get(node.type)) is None:
            named = self.value(node, scope, depth + 1)
            is_vague = bool(named and named[0] in (f.TOP, f.MEMBER) and self._words.get(named[-1]) == "vague")
            return None if is_vague else named if named == _NOTHING else _wrapped(f.INSTANCE, named)
        depth += 1
        match shape[0]:
            case "same":
                return self.instance(operand(node, shape[1]), scope, depth)
            case "value":
                return self.value(operand(node, shape[1]), scope, depth)
            case "either":
                return either(self.instance(each, scope, depth) for each in node.named_children if not each.is_extra)
            case "many":
                return (f.MANY, self.instance(operand(node, shape[1]), scope, depth))
            case "generic":
                return self._generic(node, shape, scope, depth)
            case "quoted":
                text = self.text(node).strip("'\"").removesuffix(" | None")
                return _wrapped(f.INSTANCE, self.path(text, scope, depth)) if _DOTTED.fullmatch(text) else None
            case "builtin":
                word = self._words.get(self.text(node))
                return self._word(word, scope, depth) if word else _FOREIGN
        return None

    def _generic(self, node: Node, shape: Shape, scope: Scope, depth: int) -> Expression:
        base = operand(node, shape[1])
        name = self.name_in(base)
        if (meaning := self._language.generics.get(self.text(name) if name else "")) is None:
            return self.instance(base, scope, depth)
        holder = operand(node, shape[2]) if len(shape) > 2 else None
        given = [each for each in (holder.named_children if holder else node.named_children[1:]) if not each.is_extra]
        types = [self.instance(each, scope, depth) for each in given[:_MAX_ALTERNATIVES]] or [None]
        if meaning == "class":
            return types[0][1] if types[0] and types[0][0] == f.INSTANCE else None
        meanings = {"first": types[0], "either": either(types), "many": (f.MANY, types[0]), "map": (f.MANY, types[-1])}
        return meanings[meaning]

    def source(self, written: str, scope: Scope) -> Expression:
        """What an import names."""
        if self._language.modules == "names":
            return self.path(written, scope, is_absolute=True)
        if self._language.modules == "cargo":
            return self.path(written, scope)
        return (f.MODULE, name) if (name := written.strip("'\"`<>")) else None

    def path(self, written: str, scope: Scope, depth: int = 0, *, is_absolute: bool = False) -> Expression:
        first, *rest = SEPARATOR.split(written.strip())[:_MAX_DEPTH]
        found: Expression
        if is_absolute or not first:
            found, rest = (f.SPACE, ""), [first, *rest]
        elif self._words.get(first) == "self" and self._language.modules == "cargo":
            found = self._module(scope, 0)
        else:
            found = self.lookup(first, scope, depth)
        for name in filter(None, rest):
            found = found if not found or self._words.get(name) == "self" else (f.MEMBER, found, name)
        return found

    def lookup(self, name: str, scope: Scope, depth: int = 0, *, is_called: bool = False) -> Expression:
        language, word = self._language, self._words.get(name)
        skips_locals = is_called and language.calls_skip_locals
        tried: list[Expression] = []
        found: Expression = (f.TOP, name)
        around = scope
        while around.parent:
            kind = around.kind
            if around.generics and name in around.generics:
                return self._once(around, f"<{name}>", [around.generics[name]], depth)
            if kind is TYPE or kind is ADDITION:
                if language.implicit_self:
                    tried += [(f.MEMBER, self.own_instance(around, depth), name)] if not word else []
                elif around is scope and name in around.names:
                    return self.bound(around, name, depth)
            elif kind is NAMESPACE and language.shares:
                tried += self._in_namespace(around.key, name) if name not in self.imported and not word else []
            elif name in around.names and kind is not LITERAL and not skips_locals:
                is_receiver = word in ("self", "class") and _is_receiver(around, name)
                found = self._word(word, scope, depth) if word and is_receiver else self.bound(around, name, depth)
                break
            around = around.parent
        else:
            if word and word in _STAND_FOR_VALUES and name not in around.names:
                return self._word(word, scope, depth)
        return (f.FIRST, *dict.fromkeys(tried), found) if tried else found

    def _in_namespace(self, key: str, name: str) -> list[Expression]:
        parts = key.split(".") if self._language.nested_namespaces else [key]
        return [(f.MEMBER, (f.SPACE, ".".join(parts[:count])), name) for count in range(len(parts), 0, -1)]

    def _word(self, word: str, scope: Scope, depth: int) -> Expression:
        match word:
            case "self":
                return self.own_instance(scope, depth)
            case "class":
                own = self.own_instance(scope, depth)
                return own[1] if own and own[0] == f.INSTANCE else own
            case "super":
                return _wrapped(f.SUPER, self.own_instance(scope, depth))
            case "module":
                return (f.MODULE, "")
            case "parent":
                return self._module(scope, 1)
            case "root":
                return (f.MODULE, "crate")
        return _NOTHING if word == "nothing" else None

    def _module(self, scope: Scope, up: int) -> Expression:
        """The module around a scope, or the one around that, where modules may also be written inside a file."""
        modules: list[Expression] = []
        while scope.parent:
            modules += [(f.OBJECT, scope.key)] if scope.kind is NAMESPACE else []
            scope = scope.parent
        return [*modules, (f.MODULE, ""), (f.MODULE, "super")][up]

    def own_instance(self, scope: Scope, depth: int = 0) -> Expression:
        while parent := scope.parent:
            if scope.owner:
                return self.instance(scope.owner, parent, depth + 1)
            if scope.kind is TYPE:
                return (f.INSTANCE, (f.CLASS, scope.key))
            if scope.kind is ROUTINE and scope.node.type in self._language.own_self:
                if parent.kind is LITERAL:
                    return (f.OBJECT, parent.key)
                if parent.kind is not TYPE:  # by custom, a function with a capital makes objects
                    is_maker = scope.key != parent.key and scope.key.rpartition(".")[2][:1].isupper()
                    return (f.INSTANCE, (f.FUNCTION, scope.key)) if is_maker else None
            scope = parent
        return None

    def bound(self, scope: Scope, name: str, depth: int = 0) -> Expression:
        return self._once(scope, name, scope.names[name], depth)

    def _once(self, scope: Scope, name: str, bindings: list[Binding], depth: int) -> Expression:
        if name not in scope.found:
            scope.found[name] = None  # for one that is defined by itself
            scope.found[name] = self.joined(bindings, depth + 1)
        found: Expression = scope.found[name]
        return found

    def joined(self, bindings: list[Binding], depth: int = 0) -> Expression:
        """A declared type stands for whatever is assigned later."""
        if len(bindings) == 1:
            found = self.binding(bindings[0], depth)
        elif len(bindings) > 50:
            return None
        else:
            typed = [each for each in bindings if "type" in each.captures]
            chosen = [each for each in bindings if each.ready or "type" in each.captures] if typed else bindings
            found = either(self.binding(each, depth) for each in chosen)
        return found if found is None or len(found) < 2 or len(marshal.dumps(found)) < _MAX_BYTES else None

    def binding(self, binding: Binding, depth: int = 0) -> Expression:
        if binding.ready:
            return binding.ready  # type: ignore[no-any-return]
        scope, captures, settings = binding.scope, binding.captures, binding.settings
        written = captures["value"][0] if "value" in captures else None
        if written and "paired" in settings:
            written = _partner((captures.get("place") or captures["bind"])[0], written, self._values)
        defined = self.defined.get(written.id) if written else None
        if defined and defined[0] != f.OBJECT:
            return defined
        found = self.instance(captures["type"][0], scope, depth) if "type" in captures else None
        if found is None and written is None:
            return _NOTHING if "empty" in settings and "type" not in captures else None
        found = found or self.value(written, scope, depth)
        if found and "member" in captures:
            found = (f.MEMBER, found, self.text(captures["member"][0]))
        if found and (method := settings.get("through")):
            found = (f.RESULT, (f.MEMBER, found, method))
        return _wrapped(f.ELEMENT, found) if "each" in settings else (f.MANY, found) if "many" in settings else found


def _partner(target: Node, values: Node, shapes: Mapping[str, Shape]) -> Node | None:
    """In `a, b = x, y`, the value at the target's position."""
    targets = target.parent.named_children if target.parent else []
    is_list = shapes.get(values.type) == ("foreign",) and values.named_child_count == len(targets)
    return values.named_child(targets.index(target)) if is_list else None


def _is_receiver(scope: Scope, name: str) -> bool:
    """A method's first parameter."""
    nodes = scope.names[name][0].captures.get("bind")
    return bool(scope.parent and scope.parent.kind in (TYPE, ADDITION) and nodes and not nodes[0].prev_named_sibling)


def _wrapped(operation: int, expression: Expression) -> Expression:
    return (operation, expression) if expression else None
