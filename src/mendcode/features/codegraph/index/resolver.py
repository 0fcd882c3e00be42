"""Evaluating expressions across files."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Final

from mendcode.features.codegraph.index.modules import Module, Modules
from mendcode.features.codegraph.index.sharing import Need, Sharing
from mendcode.features.codegraph.index.store import Store
from mendcode.features.codegraph.languages import Language
from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.facts import Expression
from mendcode.system.text import scrub

# A value is every thing that an expression may be; an empty one means that the name does not exist. A thing is a kind,
# a file and a key. The kinds are the operations of the same names, and these:
UNKNOWN: Final = -1
YIELDER: Final = -2  # a collection's method, with the value that it returns in place of a key
PACKAGE: Final = -3  # outside the project, so all that is in it is too
Thing = tuple[int, int, Any]
Value = tuple[Thing, ...]

ANYTHING: Final[Value] = ((UNKNOWN, 0, ""),)
_FOREIGN: Final[Value] = ((f.FOREIGN, 0, ""),)
_PACKAGE: Final[Value] = ((PACKAGE, 0, ""),)
_HAS_MEMBERS = (f.CLASS, f.INTERFACE, f.OBJECT, f.INSTANCE, f.FUNCTION)
_TYPES = (f.CLASS, f.INTERFACE, f.SPACE, f.VARIABLE)  # an alias is a variable
_OWN_MODULE = re.compile(r"\.|mod |(?:crate|super)(?: |$)")
_MAX_THINGS = 8
_MAX_DEPTH = 40
_MAX_STEPS = 5000  # for one reference
_MAX_ANCESTORS = 60
_MAX_OUTLINES = 500


def _union(values: Iterable[Value]) -> Value:
    things = tuple(dict.fromkeys(thing for value in values for thing in value))
    return things if len(things) <= _MAX_THINGS else ANYTHING


class Resolver:
    def __init__(self, store: Store, modules: Modules) -> None:
        self._store, self._modules = store, modules
        self._outlines: dict[int, dict[str, Expression]] = {}
        self._known: dict[tuple[Any, ...], tuple[Value, tuple[Need, ...]]] = {}
        self._open: dict[tuple[Any, ...], int] = {}  # being evaluated, each with its depth
        self._cycle = _MAX_DEPTH  # the depth of the outermost open question that an answer lacked
        self.steps = 0
        self.needs: set[Need] = set()
        self._sharing = Sharing(store, modules, lambda need: self.needs.add(need))
        modules.need = lambda entry: self.needs.add((0, scrub(entry)))

    def forget(self, files: Iterable[int] = ()) -> None:
        self._known = {}
        self._sharing.forget()
        for file in files:
            self._outlines.pop(file, None)

    def trim(self) -> None:
        if len(self._outlines) > _MAX_OUTLINES:
            self._outlines, self._known = {}, {}

    def language(self, file: int) -> Language:
        language = self._store.files[file].language
        assert language
        return language

    def _outline(self, file: int) -> dict[str, Expression]:
        if (outline := self._outlines.get(file)) is None:
            outline = self._outlines[file] = self._store.outline(file)
        return outline

    def _once(self, answer: Callable[..., Value], *question: Any) -> Value:
        """Remembers an answer with what it rests on, unless a cycle or a limit cut it short."""
        key = (answer.__name__, *question)
        if known := self._known.get(key):
            self.needs.update(known[1])
            return known[0]
        self.steps += 1
        depth = len(self._open)
        if key in self._open or depth >= _MAX_DEPTH or self.steps > _MAX_STEPS:
            self._cycle = min(self._cycle, self._open.get(key, -1))
            return ()
        outer_needs, outer_cycle = self.needs, self._cycle
        self.needs, self._cycle, self._open[key] = set(), _MAX_DEPTH, depth
        value = answer(*question)
        del self._open[key]
        if self._cycle >= depth:
            self._known[key] = value, tuple(self.needs)
        outer_needs |= self.needs
        self.needs, self._cycle = outer_needs, min(outer_cycle, self._cycle if self._cycle < depth else _MAX_DEPTH)
        return value

    def _entry(self, file: int, entry: str) -> Value:
        self.needs.add((file, entry))
        outline = self._outline(file)
        if entry not in outline:
            return ()
        if (expression := outline[entry]) and expression[0] <= f.OBJECT:
            return ((expression[0], file, expression[1]),)
        return self._once(self._evaluate_entry, file, entry)

    def _evaluate_entry(self, file: int, entry: str) -> Value:
        return self.evaluate(file, self._outline(file)[entry])

    def _listed(self, file: int, entry: str) -> list[Value]:
        self.needs.add((file, entry))
        return [self.evaluate(file, each) for each in (self._outline(file).get(entry) or (0,))[1:]]

    def evaluate(self, file: int, expression: Expression) -> Value:
        if expression is None:
            return ANYTHING
        operation = expression[0]
        if operation == f.TOP:
            return self._top(file, expression[1])
        if operation == f.MEMBER:
            return self.member(self.evaluate(file, expression[1]), expression[2], file)
        if operation <= f.OBJECT:
            return ((operation, file, expression[1]),)
        match operation:
            case f.INSTANCE:
                return self._instance(self.evaluate(file, expression[1]))
            case f.RESULT:
                return _union(map(self._result, self.callables(self.evaluate(file, expression[1])) or ANYTHING))
            case f.VARIABLE:
                return ((f.VARIABLE, file, expression[1]), *(self.evaluate(file, expression[2]) or ANYTHING))
            case f.MODULE:
                return self._once(self._module, file, expression[1])
            case f.SPACE:
                return ((f.SPACE, 0, expression[1]),)
            case f.SUPER:
                return tuple((f.SUPER, *each[1:]) for each in self.evaluate(file, expression[1]) if each[1]) or ANYTHING
            case f.MANY:
                return ((f.MANY, 0, self.evaluate(file, expression[1])),)
            case f.ELEMENT:
                things = _real(self.evaluate(file, expression[1]))
                return _union(key if kind == f.MANY else ANYTHING for kind, _, key in things) or ANYTHING
            case f.EITHER:
                return _union(self.evaluate(file, each) for each in expression[1:])
            case f.FIRST:
                return self._first(file, expression[1:])
            case f.POINTEE:
                things = _real(self.evaluate(file, expression[1]))
                return _union(each[2] if each[0] == f.MANY else (each,) for each in things) or ANYTHING
            case f.UNLESS_OWN:
                named = self.evaluate(file, expression[1])
                is_own = any(kind in (f.CLASS, f.INTERFACE) for kind, _, _ in named)
                return self._instance(named) if is_own else self.evaluate(file, expression[2])
            case f.OUTSIDE:
                return _PACKAGE
        return _FOREIGN if operation == f.FOREIGN else ANYTHING

    def _first(self, file: int, expressions: tuple[Any, ...]) -> Value:
        """All but the last are members."""
        for operation, owner, name in expressions[:-1]:
            if owner and owner[0] == f.SPACE:
                found = self._around(owner[1], name, file)
            else:
                found = self._if_member(self.evaluate(file, owner), name, file)
            if found and (operation == f.MEMBER or any(kind in _TYPES for kind, _, _ in found)):
                return found
        return self.evaluate(file, expressions[-1])

    def _if_member(self, owner: Value, name: str, asker: int) -> Value:
        """A member of something unknown may not exist, so it does not hide what comes after it."""
        if len(owner) == 1 and owner[0][0] == f.SPACE:
            return self._in_space(owner[0][2], name, asker)
        if not self.language(asker).implicit_self:
            found = self.member(owner, name, asker)
            return () if found == ANYTHING else found
        return _union(self._member(each, name, asker) for each in owner if each[0] in _HAS_MEMBERS)

    def _around(self, key: str, name: str, asker: int) -> Value:
        is_nested = self.language(asker).nested_namespaces
        while not (found := self._in_space(key, name, asker)) and is_nested and "." in key:
            key = key.rpartition(".")[0]
        return found

    def _top(self, file: int, name: str) -> Value:
        language = self.language(file)
        found = self._at_top(file, "", name)
        if found or f.entry("", name) in self._outline(file):
            return found
        if language.shares == "project":
            # By custom, only a type starts with a capital. Any other name may be a member of an unknown one.
            is_foreign = not language.globals and name[:1].isupper()
            return self._once(self._in_project, file, name) or (_PACKAGE if is_foreign else ())
        if language.modules == "cargo":
            return self._once(self._module, file, name)
        return () if language.globals else _PACKAGE

    def _in_project(self, file: int, name: str) -> Value:
        """Outside any namespace, or in one that some file imports for all."""
        found, language = self._in_space("", name, file), self.language(file)
        if found or not language.reopens:
            return found
        homes = self._sharing.publishers(language.family, f.entry(f.EXPORTS, f.WILDCARDS))
        return _union(self._in_wildcards(home, f.EXPORTS, name) for home in homes)

    def _at_top(self, file: int, owner: str, name: str) -> Value:
        if found := self._entry(file, f"{owner} {name}"):
            return found
        self.needs.add((file, wildcards := f"{owner} {f.WILDCARDS}"))
        return self._once(self._in_wildcards, file, owner, name) if wildcards in self._outline(file) else ()

    def _in_wildcards(self, file: int, owner: str, name: str) -> Value:
        """The last one counts, but where a compiler would refuse the choice, or see only one, all are possible."""
        found: list[Value] = []
        for thing in reversed(self._once(self._wildcards, file, owner)):
            if thing[0] not in (UNKNOWN, PACKAGE, f.FOREIGN):
                is_space = thing[0] == f.SPACE
                found.append(self._in_space(thing[2], name, file) if is_space else self._member(thing, name, file))
                if found[-1] and not self.language(file).compiled:
                    break
        return _union(found)

    def _wildcards(self, file: int, owner: str) -> Value:
        return tuple(thing for value in self._listed(file, f.entry(owner, f.WILDCARDS)) for thing in value)

    def _module(self, file: int, specifier: str) -> Value:
        if not specifier:
            return ((f.MODULE, file, None),)
        importer, rule = self._store.files[file], self.language(file).modules
        names = [specifier]
        if rule == "python":
            dots = specifier[: len(specifier) - len(specifier.lstrip("."))]
            names = [name for name in (dots, *specifier[len(dots) :].split(".")) if name]
        if not names or (module := self._modules.find(names[0], importer)) is None:
            # A relative import means the project's own code, so its names are still worth a guess.
            return ((f.MODULE, 0, None),) if _OWN_MODULE.match(specifier) else _PACKAGE
        value: Value = ((f.SPACE, 0, f"/{module.folder}"),) if rule == "go" else _as_value(module)
        for name in names[1:]:
            inner = value[0][2] if len(value) == 1 and value[0][0] == f.MODULE else None
            below = None if inner is None else self._modules.submodule(inner, name)
            value = _as_value(below) if below else self.member(value, name, file) or ((f.MODULE, 0, None),)
        return value

    def published(self, asker: int, entry: str) -> Value:
        language = self.language(asker)
        homes = self._sharing.publishers(language.family, entry)
        if language.includes and (hidden := self._sharing.publishers(language.family, f.INTERNAL + entry)):
            homes = self._sharing.included(asker, hidden) + homes
            if not homes and len(hidden) == 1:  # a header may name a class without including it
                return tuple(each for each in self._entry(hidden[0], entry) if each[0] == f.CLASS)
        found: list[Value] = []
        for home in homes[: 2 * _MAX_THINGS]:
            found.append(self._entry(home, entry))
            if language.reopens and found[-1] and found[-1][0][0] in (f.CLASS, f.INTERFACE):
                return found[-1]  # a class that several files add to is one class
        return _union(found)

    def _instance(self, value: Value) -> Value:
        if len(value) == 1 and value[0][0] == f.CLASS:
            return ((f.INSTANCE, value[0][1], value[0][2]),)
        things = [thing for each in _real(value) for thing in self.whole(each)]
        types = [each for each in things if each[0] in (f.CLASS, f.INTERFACE)] or things
        made = {f.CLASS: f.INSTANCE, f.INTERFACE: f.INSTANCE, f.FUNCTION: f.INSTANCE, PACKAGE: f.FOREIGN}
        return _union([tuple((made.get(kind, kind), file, key) for kind, file, key in types)]) or ANYTHING

    def whole(self, thing: Thing) -> Value:
        """What a module stands for when it exports one thing."""
        is_module = thing[0] == f.MODULE and thing[1]
        return (is_module and _real(self._entry(thing[1], f.entry(f.EXPORTS, f.WHOLE)))) or (thing,)

    def callables(self, value: Value) -> Value:
        """Where a field or a type has a function's name, a call means the function."""
        if len(value) == 1 and value[0][0] != f.MODULE:
            return value
        things = tuple(thing for each in _real(value) for thing in self.whole(each))
        if len(things) > 1 and any(kind in (f.FUNCTION, f.CLASS) for kind, _, _ in things):
            kinds = {f.FUNCTION, f.CLASS, UNKNOWN}
            if home := next((file for kind, file, _ in things if kind == f.FUNCTION), 0):
                language = self.language(home)
                kinds = {f.FUNCTION} if language.fields_apart else {f.FUNCTION, UNKNOWN} if language.compiled else kinds
            return tuple(each for each in things if each[0] in kinds)
        return things

    def _result(self, thing: Thing) -> Value:
        kind, file, key = thing
        if kind == f.FUNCTION:
            return self._entry(file, f.entry(key, f.RETURNS)) or ANYTHING
        return ((f.INSTANCE, file, key),) if kind == f.CLASS else key if kind == YIELDER else ANYTHING

    def member(self, value: Value, name: str, asker: int) -> Value:
        """Of several things, those that have no such member are taken not to be meant."""
        things = _real(value) or ANYTHING
        if len(things) == 1:
            return self._member(things[0], name, asker)
        things = tuple(each for each in things if each[0] not in (f.FUNCTION, f.INTERFACE)) or things
        others = [each for each in things if each[0] != f.SPACE]  # a class may have the name of a namespace
        found = _union(self._member(each, name, asker) for each in others if each[0] != f.FOREIGN)
        return found or _union(self._in_space(each[2], name, asker) for each in things if each[0] == f.SPACE)

    def _member(self, thing: Thing, name: str, asker: int) -> Value:
        kind, file, key = thing
        language = self.language(asker)
        meaning = language.members.get(name)
        if kind in _HAS_MEMBERS:
            if language.class_side and kind == f.CLASS and (name[:1].islower() or name[:1] == "_"):
                line = self._once(self._lineage, file, key)
                sides = (self._inherited(home, owner + f.CLASS_SIDE, name, 0) for _, home, owner in line)
                found = next(filter(None, sides), ())
            else:
                found = self._inherited(file, key, name, 0)
            if not found and meaning in ("same", "new"):
                return (thing,) if meaning == "new" else ((YIELDER, 0, (thing,)),)
            return found
        if kind == f.MODULE:
            return self._in_module(thing, name, asker)
        if kind == f.SPACE:
            return self._in_space(key, name, asker) or (() if language.globals else _PACKAGE)
        if kind == f.SUPER:
            return self._inherited(file, key, name, 1)
        if kind == f.MANY:
            is_same = meaning in ("same", "view")
            return ((YIELDER, 0, key if meaning == "element" else (thing,) if is_same else ANYTHING),)
        return _PACKAGE if kind == PACKAGE else ((YIELDER, 0, ANYTHING),) if kind == f.FOREIGN else ANYTHING

    def _in_space(self, key: str, name: str, asker: int) -> Value:
        return self._once(self._search_space, key, name, asker)

    def _search_space(self, key: str, name: str, asker: int) -> Value:
        language, entry, inner = self.language(asker), f.entry(key, name), f"{key}.{name}".removeprefix(".")
        # At the top, a file's own entries include its imports, which may be what is asking.
        found = (key and self._entry(asker, entry)) or self.published(asker, entry)
        if not found and key and language.extends and language.nested_namespaces:
            found = _union(self._added(asker, key, name))
        is_space = language.shares == "project" and self._sharing.has_space(language.family, inner)
        return (*found, (f.SPACE, 0, inner)) if is_space and not (found and language.reopens) else found

    def _in_module(self, thing: Thing, name: str, asker: int) -> Value:
        _, file, folder = thing
        if file and self.language(file).exports:
            whole = self.whole(thing)
            found = self._at_top(file, f.EXPORTS, name) or (whole != (thing,) and self.member(whole, name, asker))
            return found or (whole if name == "default" else ())
        if file and (found := self._entry(file, f.entry("", name))):
            return found
        below = None if folder is None else self._modules.submodule(folder, name)
        return _as_value(below) if below else self._at_top(file, "", name) if file else ()

    def _inherited(self, file: int, key: str, name: str, skipped: int) -> Value:
        field: Value = ()
        for kind, home, owner in self._once(self._lineage, file, key)[skipped:]:
            if found := self._own(home, owner, name) if kind != f.MODULE else self._at_top(home, f.EXPORTS, name):
                if not self.language(file).fields_apart or any(each[0] == f.FUNCTION for each in found):
                    return field + found
                field = field or found  # it does not hide an inherited method
        return field

    def _own(self, file: int, key: str, name: str) -> Value:
        language, entry = self.language(file), f"{key} {name}"
        found = self._entry(file, entry)
        if not found and (language.reopens or language.includes):
            found = self.published(file, entry)
        if language.extends and not any(kind == f.FUNCTION for kind, _, _ in found):
            found = _union([found, self._once(self._all_added, file, key, name)])
        return found or (self._at_top(file, key, name) if language.modules == "cargo" else ())

    def _all_added(self, file: int, key: str, name: str) -> Value:
        return _union(self._added(file, key, name))

    def _added(self, file: int, key: str, name: str) -> Iterable[Value]:
        """What the blocks that extend this type, in any file, give it under a name."""
        entry, language = f.extension_entry(key, name), self.language(file)
        for other in self._sharing.publishers(language.family, entry):
            self.needs.add((other, entry))
            for owner, member in (self._outline(other)[entry] or (0,))[1:]:
                owners = [thing for each in self.evaluate(other, owner) for thing in self.whole(each)]
                if any(each[2] == key and (each[1] in (file, 0) or language.reopens) for each in owners):
                    yield self.evaluate(other, member)

    def _lineage(self, file: int, key: str) -> Value:
        """A type and its ancestors, each after all that inherit from it."""
        language, entry = self.language(file), f.entry(key, f.BASES)
        homes = dict.fromkeys([file, *(self._sharing.publishers(language.family, entry) if language.reopens else ())])
        bases = [value for home in homes for value in self._listed(home, entry)]
        bases += self._added(file, key, f.BASES) if language.extends else ()
        line: list[Thing] = [(f.CLASS, file, key)]
        for kind, home, owner in (thing for value in bases for each in value for thing in self.whole(each)):
            if kind in _HAS_MEMBERS:
                line += self._once(self._lineage, home, owner)
            elif kind == f.MODULE and home:
                line.append((kind, home, owner))
        return tuple(reversed(dict.fromkeys(reversed(line))))[:_MAX_ANCESTORS]

    def ancestors(self, file: int, key: str) -> list[tuple[int, str]]:
        self.steps = 0
        return [(home, owner) for kind, home, owner in self._once(self._lineage, file, key)[1:] if kind == f.CLASS]

    def is_interface(self, file: int, key: str) -> bool:
        owner, _, name = key.rpartition(".")
        return (f.INTERFACE, file, key) in self._entry(file, f.entry(owner, name))

    def binds(self, file: int, name: str) -> bool:
        return f.entry("", name) in self._outline(file)

    def accepts(self, file: int, key: str, count: int) -> bool:
        """Whether an overload takes that many arguments."""
        self.needs.add((file, entry := f.entry(key, f.ARGUMENTS)))
        counts = self._outline(file).get(entry)
        return not counts or any(fewest <= count <= most for fewest, most in counts[1:])

    def owners(self, file: int, key: str) -> list[tuple[int, str]]:
        """The type that a method belongs to, which other files may define."""
        self.steps = 0
        language, (owner, _, name) = self.language(file), key.rpartition(".")
        if language.reopens:
            homes = self._sharing.publishers(language.family, f.entry(*owner.rpartition(".")[::2]))
            return [(home, owner) for home in dict.fromkeys([file, *homes])]
        if not language.compiled:
            return [(file, owner)]
        entries = (self._outline(file).get(f.extension_entry(owner, each)) for each in (name, f.CONSTRUCTOR))
        pairs = [pair for each in entries for pair in (each or (0,))[1:] if pair[1] == (f.FUNCTION, key)]
        things = [thing for each, _ in pairs[:1] for thing in self.evaluate(file, each)]
        return [(home, each) for kind, home, each in things if kind == f.INSTANCE] or [(file, owner)]

    def overridden(self, file: int, owner: str, name: str) -> list[tuple[int, str]]:
        members = (each for home, key in self.ancestors(file, owner) for each in self._own(home, key, name))
        return [(home, key) for kind, home, key in members if kind == f.FUNCTION]


def _real(value: Value) -> Value:
    """Without the variables that it was found through."""
    return value if len(value) == 1 else tuple(thing for thing in value if thing[0] != f.VARIABLE)


def _as_value(module: Module) -> Value:
    return ((f.MODULE, module.file, module.folder),)
