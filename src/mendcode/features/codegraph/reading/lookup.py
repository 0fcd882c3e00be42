"""From a name to an expression, through the file's own scopes."""

from __future__ import annotations

import marshal
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Final

from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.facts import Expression
from mendcode.features.codegraph.reading.scopes import ADDITION, LITERAL, NAMESPACE, ROUTINE, TYPE, Binding, Scope

if TYPE_CHECKING:
    from tree_sitter import Node

    from mendcode.features.codegraph.languages import Language, Shape

SEPARATOR = re.compile(r"(?:(?<!\s)\s++)?(?:::|\\|\.)\s*")
MAX_DEPTH: Final = 16
MAX_ALTERNATIVES: Final = 6
NOTHING: Final = (f.NOTHING,)
AS_VALUE, AS_CALLEE, AS_TYPE = range(3)  # how a name is used
_ARGUMENTS = re.compile(r"<[^<>]*>|\btemplate\s+")
_MAX_PATH = 400
_MAX_BINDINGS = 50
_MAX_BYTES = 1500  # variables that refer to each other could otherwise double an expression with each line
_STAND_FOR_VALUES = ("self", "class", "super", "module", "parent", "root", "top", "outside", "nothing")
_RESERVED = (*_STAND_FOR_VALUES, "vague")
_ANYWHERE = 1 << 62


def either(alternatives: Iterable[Expression]) -> Expression:
    found: dict[Expression, None] = {}
    for each in alternatives:
        found.update(dict.fromkeys(each[1:] if each and each[0] == f.EITHER else [each]))
    found.pop(NOTHING, None)
    if len(found) == 1:
        return next(iter(found))
    return (f.EITHER, *found) if 0 < len(found) <= MAX_ALTERNATIVES else None if found else NOTHING


def wrapped(operation: int, expression: Expression) -> Expression:
    return (operation, expression) if expression else None


def names_of(path: str) -> list[str]:
    """Without type arguments. The first is empty if the path starts at the top."""
    path, count = path[:_MAX_PATH], "<" in path
    while count:
        path, count = _ARGUMENTS.subn("", path)  # type: ignore[assignment]
    first, *rest = SEPARATOR.split(path.strip())[:MAX_DEPTH]
    return [first, *filter(None, rest)]


class Lookup(ABC):
    def __init__(self, language: Language, source: bytes) -> None:
        self._language, self._source = language, source
        self._values, self._words = language.values, language.words
        self.defined: dict[int, Expression] = {}  # by the id of the node
        self.imported: set[str] = set()
        self.submodules: dict[str, Expression] = {}  # a function may have the name of the one that it is in
        self.with_wildcards: set[Scope] = set()

    @abstractmethod
    def value(self, node: Node | None, scope: Scope, depth: int = 0) -> Expression: ...

    @abstractmethod
    def instance(self, node: Node | None, scope: Scope, depth: int = 0) -> Expression: ...

    def text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def path(self, written: str, scope: Scope, depth: int = 0, *, is_absolute: bool = False) -> Expression:
        first, *rest = names_of(written)
        word = self._words.get(first)
        found: Expression
        if (is_absolute or not first) and "\\" in written and rest:  # only namespaces stand before a backslash
            return (f.MEMBER, (f.SPACE, ".".join(filter(None, [first, *rest[:-1]]))), rest[-1])
        if is_absolute or not first:
            found, rest = (None if written[:1] == "<" else (f.SPACE, "")), [first] * bool(first) + rest
        elif word in ("self", "parent") and self._language.modules == "cargo":
            up = [first, *rest].count(first) * (word == "parent")
            found, rest = self._module(scope, up), [each for each in rest if each != first]
            if found == (f.MODULE, "") and rest[1:] and rest[0] in self.submodules:
                found = self.submodules[rest.pop(0)]
        else:
            found = (rest and self.submodules.get(first)) or self.lookup(first, scope, depth, AS_TYPE)
        for name in rest:
            if found != (f.OUTSIDE,) and self._words.get(name) != "self":
                found = (f.MEMBER, found, name)
        return found

    def lookup(self, name: str, scope: Scope, depth: int = 0, use: int = AS_VALUE, at: int = _ANYWHERE) -> Expression:
        language, word = self._language, self._words.get(name)
        may_be_member = language.implicit_self and word not in _RESERVED
        tried: list[Expression] = []
        found: Expression = (f.TOP, name)
        around = scope
        while around.parent:
            kind = around.kind
            if around.generics and name in around.generics:
                return self._once(around, f"<{name}>", [around.generics[name]], depth)
            if kind is TYPE or kind is ADDITION:
                if may_be_member:
                    is_last = language.class_side and use == AS_CALLEE  # only constants come from the classes around
                    owner = self.own_instance(scope if is_last else around, depth)
                    tried.append((f.INNER_TYPE if use == AS_TYPE else f.MEMBER, owner, name))
                    may_be_member = not is_last
                elif around is scope and name in around.names and use != AS_TYPE:
                    return self.bound(around, name, depth)
            elif kind is NAMESPACE and language.shares:
                if name not in self.imported and word not in _RESERVED:
                    tried.append((f.MEMBER, (f.SPACE, around.key), name))
            elif name in around.names and kind is not LITERAL:
                if language.compiled:
                    if visible := self._visible(around, name, use, at):
                        found = self._once(around, f"{name} {id(visible[0])}", visible, depth)
                        break
                elif word in ("self", "class") and _is_receiver(around, name):
                    found = self._word(word, scope, depth)
                    break
                else:
                    found = self.bound(around, name, depth)
                    break
            elif may_be_member and around.owner:
                tried += self._in_owners(around, name, use, depth)
            elif kind is NAMESPACE and around in self.with_wildcards and word not in _RESERVED:
                tried.append((f.MEMBER, (f.OBJECT, around.key), name))
            around = around.parent
        else:
            if word and word in _STAND_FOR_VALUES and name not in around.names:
                return self._word(word, scope, depth)
        return (f.FIRST, *dict.fromkeys(tried), found) if tried else found

    def _visible(self, scope: Scope, name: str, use: int, at: int) -> list[Binding]:
        """A variable counts from the end of its declaration, and hides the ones before it."""
        bindings = scope.names[name]
        if len(bindings) > 4 * _MAX_BINDINGS:
            return [Binding(scope, {}, {})]
        everywhere = [each for each in bindings if each.ready or each.settings.get("listed") == "type"]
        if use == AS_TYPE or (use == AS_CALLEE and self._language.calls_skip_locals):
            return everywhere
        if not scope.is_local:
            return bindings
        before = [each for each in bindings if not each.ready and _end(each) <= at]
        return [max(before, key=_end)] if before else everywhere

    def _in_owners(self, scope: Scope, name: str, use: int, depth: int) -> list[Expression]:
        """`void a::B::f() {}` sees the members of `B`, and then those of `a`."""
        assert scope.parent
        owners = [self.own_instance(scope, depth)]
        names = scope.owner.split(".") if isinstance(scope.owner, str) else []
        owners += [self.path(".".join(names[:count]), scope.parent, depth) for count in range(len(names) - 1, 0, -1)]
        return [(f.INNER_TYPE if use == AS_TYPE else f.MEMBER, each, name) for each in owners]

    def holder(self, name: str, scope: Scope) -> Scope | None:
        """Of a variable that no named function or class inside its scope can see."""
        while not (scope.variables and name in scope.variables):
            if not scope.parent or scope.key != scope.parent.key:
                return None
            scope = scope.parent
        return scope

    def variable(self, name: str, scope: Scope, depth: int, *, may_be_call: bool) -> Expression:
        if word := self._words.get(name):
            return self._word(word, scope, depth)
        if (holder := self.holder(name, scope)) and holder.variables:
            return self._once(holder, f"={name}", holder.variables[name], depth)
        return wrapped(f.RESULT, self.lookup(name, scope, depth, AS_CALLEE)) if may_be_call else None

    def _word(self, word: str, scope: Scope, depth: int) -> Expression:
        match word:
            case "self":
                return self.own_instance(scope, depth)
            case "class":
                own = self.own_instance(scope, depth)
                return own[1] if own and own[0] in (f.INSTANCE, f.UNLESS_OWN) else own
            case "super":
                return wrapped(f.SUPER, self.own_instance(scope, depth))
            case "module":
                return (f.MODULE, "")
            case "parent":
                return self._module(scope, 1)
            case "root":
                return (f.MODULE, "crate")
            case "top":
                return (f.SPACE, "")
            case "outside":
                return (f.OUTSIDE,)
        return NOTHING if word == "nothing" else None

    def _module(self, scope: Scope, up: int) -> Expression:
        """The module around a scope, or one around that, where modules may also be written inside a file."""
        modules: list[Expression] = []
        while scope.parent:
            modules += [(f.OBJECT, scope.key)] if scope.kind is NAMESPACE else []
            scope = scope.parent
        return modules[up] if up < len(modules) else (f.MODULE, " ".join(["super"] * (up - len(modules))))

    def owner_instance(self, owner: Node | str, scope: Scope, depth: int = 0) -> Expression:
        if isinstance(owner, str):
            return wrapped(f.INSTANCE, self.path(owner, scope, depth))
        return self.instance(owner, scope, depth)

    def own_instance(self, scope: Scope, depth: int = 0) -> Expression:
        if self._language.class_side:
            return _instance_or_class(scope)
        while parent := scope.parent:
            if scope.owner:
                return self.owner_instance(scope.owner, parent, depth + 1)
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
            if bindings[0].ready:
                return found
        elif len(bindings) > _MAX_BINDINGS and not all(each.ready for each in bindings):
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
            if "own" in settings:
                return self.own_instance(scope, depth)
            return NOTHING if "empty" in settings and "type" not in captures else None
        if found is None:
            found = self.value(written, scope, depth)
            found = wrapped(f.ELEMENT, found) if "each" in settings else found
        if found and "member" in captures:
            found = (f.MEMBER, found, self.text(captures["member"][0]))
        if found and (method := settings.get("through")):
            found = (f.RESULT, (f.MEMBER, found, method))
        return (f.MANY, found) if "many" in settings else found


def _end(binding: Binding) -> int:
    captures = binding.captures
    return max((captures[each][0].end_byte for each in ("bind", "value", "after") if each in captures), default=0)


def _instance_or_class(scope: Scope) -> Expression:
    """In a class's body and in its class methods, `self` is the class."""
    method = None
    while scope.kind is not TYPE:
        if not scope.parent:
            return None
        method, scope = scope if scope.kind is ROUTINE else method, scope.parent
    key = scope.key.removesuffix(f.CLASS_SIDE)
    is_instance = method and not method.key.startswith(f"{key}{f.CLASS_SIDE}.")
    return (f.INSTANCE, (f.CLASS, key)) if is_instance else (f.CLASS, key)


def _partner(target: Node, values: Node, shapes: Mapping[str, Shape]) -> Node | None:
    """In `a, b = x, y`, the value at the target's position."""
    targets = target.parent.named_children if target.parent else []
    is_list = shapes.get(values.type) == ("foreign",) and values.named_child_count == len(targets)
    return values.named_child(targets.index(target)) if is_list else None


def _is_receiver(scope: Scope, name: str) -> bool:
    """A method's first parameter."""
    nodes = scope.names[name][0].captures.get("bind")
    return bool(scope.parent and scope.parent.kind in (TYPE, ADDITION) and nodes and not nodes[0].prev_named_sibling)
