"""Evaluating expressions across files."""

import re
from collections.abc import Iterable
from typing import Any

from mendcode.features.codegraph.index.memo import Memo
from mendcode.features.codegraph.index.modules import Modules
from mendcode.features.codegraph.index.sharing import Sharing
from mendcode.features.codegraph.index.store import Store
from mendcode.features.codegraph.index.values import (
    ANYTHING,
    ANYTHING_FOREIGN,
    IN_A_PACKAGE,
    MAX_THINGS,
    PACKAGE,
    UNKNOWN,
    YIELDER,
    Thing,
    Value,
    module_value,
    union,
    without_variables,
)
from mendcode.features.codegraph.languages import Language
from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.facts import Expression
from mendcode.system.text import scrub

_HAS_MEMBERS = (f.CLASS, f.INTERFACE, f.OBJECT, f.INSTANCE, f.FUNCTION)
_TYPES = (f.CLASS, f.INTERFACE, f.SPACE, f.VARIABLE)  # an alias is a variable
_OWN_MODULE = re.compile(r"\.|mod |(?:crate|super)(?: |$)")
_MAX_ANCESTORS = 60


class Resolver:
    def __init__(self, store: Store, modules: Modules) -> None:
        self._store, self._modules = store, modules
        self.memo = Memo(store)
        self.sharing = Sharing(store, modules, lambda need: self.memo.needs.add(need))
        modules.need = lambda entry: self.memo.needs.add((0, scrub(entry)))

    def forget(self, files: Iterable[int] = ()) -> None:
        self.memo.forget(files)
        self.sharing.forget()

    def language(self, file: int) -> Language:
        language = self._store.files[file].language
        assert language
        return language

    def entry(self, file: int, entry: str) -> Value:
        self.memo.needs.add((file, entry))
        outline = self.memo.outline(file)
        if entry not in outline:
            return ()
        if (expression := outline[entry]) and expression[0] <= f.OBJECT:
            return ((expression[0], file, expression[1]),)
        return self.memo.once(self._evaluate_entry, file, entry)

    def _evaluate_entry(self, file: int, entry: str) -> Value:
        return self.evaluate(file, self.memo.outline(file)[entry])

    def _listed(self, file: int, entry: str) -> list[Value]:
        self.memo.needs.add((file, entry))
        return [self.evaluate(file, each) for each in (self.memo.outline(file).get(entry) or (0,))[1:]]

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
                return union(map(self._result, self.callables(self.evaluate(file, expression[1])) or ANYTHING))
            case f.VARIABLE:
                return ((f.VARIABLE, file, expression[1]), *(self.evaluate(file, expression[2]) or ANYTHING))
            case f.MODULE:
                return self.memo.once(self._module, file, expression[1])
            case f.SPACE:
                return ((f.SPACE, 0, expression[1]),)
            case f.SUPER:
                return tuple((f.SUPER, *each[1:]) for each in self.evaluate(file, expression[1]) if each[1]) or ANYTHING
            case f.MANY:
                return ((f.MANY, 0, self.evaluate(file, expression[1])),)
            case f.ELEMENT:
                things = without_variables(self.evaluate(file, expression[1]))
                return union(key if kind == f.MANY else ANYTHING for kind, _, key in things) or ANYTHING
            case f.EITHER:
                return union(self.evaluate(file, each) for each in expression[1:])
            case f.FIRST:
                return self._first(file, expression[1:])
            case f.POINTEE:
                things = without_variables(self.evaluate(file, expression[1]))
                return union(each[2] if each[0] == f.MANY else (each,) for each in things) or ANYTHING
            case f.UNLESS_OWN:
                named = self.evaluate(file, expression[1])
                is_own = any(kind in (f.CLASS, f.INTERFACE) for kind, _, _ in named)
                return self._instance(named) if is_own else self.evaluate(file, expression[2])
            case f.OUTSIDE:
                return IN_A_PACKAGE
        return ANYTHING_FOREIGN if operation == f.FOREIGN else ANYTHING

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
        return union(self._member(each, name, asker) for each in owner if each[0] in _HAS_MEMBERS)

    def _around(self, key: str, name: str, asker: int) -> Value:
        is_nested = self.language(asker).nested_namespaces
        while not (found := self._in_space(key, name, asker)) and is_nested and "." in key:
            key = key.rpartition(".")[0]
        return found

    def _top(self, file: int, name: str) -> Value:
        language = self.language(file)
        found = self._at_top(file, "", name)
        if found or f.entry("", name) in self.memo.outline(file):
            return found
        if language.shares == "project":
            # By custom, only a type starts with a capital. Any other name may be a member of an unknown one.
            is_foreign = not language.globals and name[:1].isupper()
            return self.memo.once(self._in_project, file, name) or (IN_A_PACKAGE if is_foreign else ())
        if language.modules == "cargo":
            return self.memo.once(self._module, file, name)
        return () if language.globals else IN_A_PACKAGE

    def _in_project(self, file: int, name: str) -> Value:
        """Outside any namespace, or in one that some file imports for all."""
        found, language = self._in_space("", name, file), self.language(file)
        if found or not language.reopens:
            return found
        homes = self.sharing.publishers(language.family, f.entry(f.EXPORTS, f.WILDCARDS))
        return union(self._in_wildcards(home, f.EXPORTS, name) for home in homes)

    def _at_top(self, file: int, owner: str, name: str) -> Value:
        if found := self.entry(file, f"{owner} {name}"):
            return found
        self.memo.needs.add((file, wildcards := f"{owner} {f.WILDCARDS}"))
        return self.memo.once(self._in_wildcards, file, owner, name) if wildcards in self.memo.outline(file) else ()

    def _in_wildcards(self, file: int, owner: str, name: str) -> Value:
        """The last one counts, but where a compiler would refuse the choice, or see only one, all are possible."""
        found: list[Value] = []
        for thing in reversed(self.memo.once(self._wildcards, file, owner)):
            if thing[0] not in (UNKNOWN, PACKAGE, f.FOREIGN):
                is_space = thing[0] == f.SPACE
                found.append(self._in_space(thing[2], name, file) if is_space else self._member(thing, name, file))
                if found[-1] and not self.language(file).compiled:
                    break
        return union(found)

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
            return ((f.MODULE, 0, None),) if _OWN_MODULE.match(specifier) else IN_A_PACKAGE
        value: Value = ((f.SPACE, 0, f"/{module.folder}"),) if rule == "go" else module_value(module)
        for name in names[1:]:
            inner = value[0][2] if len(value) == 1 and value[0][0] == f.MODULE else None
            below = None if inner is None else self._modules.submodule(inner, name)
            value = module_value(below) if below else self.member(value, name, file) or ((f.MODULE, 0, None),)
        return value

    def published(self, asker: int, entry: str) -> Value:
        language = self.language(asker)
        homes = self.sharing.publishers(language.family, entry)
        if language.includes and (hidden := self.sharing.publishers(language.family, f.INTERNAL + entry)):
            homes = self.sharing.included(asker, hidden) + homes
            if not homes and len(hidden) == 1:  # a header may name a class without including it
                return tuple(each for each in self.entry(hidden[0], entry) if each[0] == f.CLASS)
        found: list[Value] = []
        for home in homes[: 2 * MAX_THINGS]:
            found.append(self.entry(home, entry))
            if language.reopens and found[-1] and found[-1][0][0] in (f.CLASS, f.INTERFACE):
                return found[-1]  # a class that several files add to is one class
        return union(found)

    def _instance(self, value: Value) -> Value:
        if len(value) == 1 and value[0][0] == f.CLASS:
            return ((f.INSTANCE, value[0][1], value[0][2]),)
        things = [thing for each in without_variables(value) for thing in self.whole(each)]
        types = [each for each in things if each[0] in (f.CLASS, f.INTERFACE)] or things
        made = {f.CLASS: f.INSTANCE, f.INTERFACE: f.INSTANCE, f.FUNCTION: f.INSTANCE, PACKAGE: f.FOREIGN}
        return union([tuple((made.get(kind, kind), file, key) for kind, file, key in types)]) or ANYTHING

    def whole(self, thing: Thing) -> Value:
        """What a module stands for when it exports one thing."""
        is_module = thing[0] == f.MODULE and thing[1]
        return (is_module and without_variables(self.entry(thing[1], f.entry(f.EXPORTS, f.WHOLE)))) or (thing,)

    def callables(self, value: Value) -> Value:
        """Where a field or a type has a function's name, a call means the function."""
        if len(value) == 1 and value[0][0] != f.MODULE:
            return value
        things = tuple(thing for each in without_variables(value) for thing in self.whole(each))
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
            return self.entry(file, f.entry(key, f.RETURNS)) or ANYTHING
        return ((f.INSTANCE, file, key),) if kind == f.CLASS else key if kind == YIELDER else ANYTHING

    def member(self, value: Value, name: str, asker: int) -> Value:
        """Of several things, those that have no such member are taken not to be meant."""
        things = without_variables(value) or ANYTHING
        if len(things) == 1:
            return self._member(things[0], name, asker)
        things = tuple(each for each in things if each[0] not in (f.FUNCTION, f.INTERFACE)) or things
        others = [each for each in things if each[0] != f.SPACE]  # a class may have the name of a namespace
        found = union(self._member(each, name, asker) for each in others if each[0] != f.FOREIGN)
        return found or union(self._in_space(each[2], name, asker) for each in things if each[0] == f.SPACE)

    def _member(self, thing: Thing, name: str, asker: int) -> Value:
        kind, file, key = thing
        language = self.language(asker)
        meaning = language.members.get(name)
        if kind in _HAS_MEMBERS:
            if language.class_side and kind == f.CLASS and (name[:1].islower() or name[:1] == "_"):
                line = self.lineage(file, key)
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
            return self._in_space(key, name, asker) or (() if language.globals else IN_A_PACKAGE)
        if kind == f.SUPER:
            return self._inherited(file, key, name, 1)
        if kind == f.MANY:
            is_same = meaning in ("same", "view")
            return ((YIELDER, 0, key if meaning == "element" else (thing,) if is_same else ANYTHING),)
        return IN_A_PACKAGE if kind == PACKAGE else ((YIELDER, 0, ANYTHING),) if kind == f.FOREIGN else ANYTHING

    def _in_space(self, key: str, name: str, asker: int) -> Value:
        return self.memo.once(self._search_space, key, name, asker)

    def _search_space(self, key: str, name: str, asker: int) -> Value:
        language, entry, inner = self.language(asker), f.entry(key, name), f"{key}.{name}".removeprefix(".")
        # At the top, a file's own entries include its imports, which may be what is asking.
        found = (key and self.entry(asker, entry)) or self.published(asker, entry)
        if not found and key and language.extends and language.nested_namespaces:
            found = union(self._added(asker, key, name))
        is_space = language.shares == "project" and self.sharing.has_space(language.family, inner)
        return (*found, (f.SPACE, 0, inner)) if is_space and not (found and language.reopens) else found

    def _in_module(self, thing: Thing, name: str, asker: int) -> Value:
        _, file, folder = thing
        if file and self.language(file).exports:
            whole = self.whole(thing)
            found = self._at_top(file, f.EXPORTS, name) or (whole != (thing,) and self.member(whole, name, asker))
            return found or (whole if name == "default" else ())
        if file and (found := self.entry(file, f.entry("", name))):
            return found
        below = None if folder is None else self._modules.submodule(folder, name)
        return module_value(below) if below else self._at_top(file, "", name) if file else ()

    def _inherited(self, file: int, key: str, name: str, skipped: int) -> Value:
        field: Value = ()
        for kind, home, owner in self.lineage(file, key)[skipped:]:
            if found := self.own(home, owner, name) if kind != f.MODULE else self._at_top(home, f.EXPORTS, name):
                if not self.language(file).fields_apart or any(each[0] == f.FUNCTION for each in found):
                    return field + found
                field = field or found  # it does not hide an inherited method
        return field

    def own(self, file: int, key: str, name: str) -> Value:
        language, entry = self.language(file), f"{key} {name}"
        found = self.entry(file, entry)
        if not found and (language.reopens or language.includes):
            found = self.published(file, entry)
        if language.extends and not any(kind == f.FUNCTION for kind, _, _ in found):
            found = union([found, self.memo.once(self._all_added, file, key, name)])
        return found or (self._at_top(file, key, name) if language.modules == "cargo" else ())

    def _all_added(self, file: int, key: str, name: str) -> Value:
        return union(self._added(file, key, name))

    def _added(self, file: int, key: str, name: str) -> Iterable[Value]:
        """What the blocks that extend this type, in any file, give it under a name."""
        entry, language = f.extension_entry(key, name), self.language(file)
        for other in self.sharing.publishers(language.family, entry):
            self.memo.needs.add((other, entry))
            for owner, member in (self.memo.outline(other)[entry] or (0,))[1:]:
                owners = [thing for each in self.evaluate(other, owner) for thing in self.whole(each)]
                if any(each[2] == key and (each[1] in (file, 0) or language.reopens) for each in owners):
                    yield self.evaluate(other, member)

    def lineage(self, file: int, key: str) -> Value:
        """A type and its ancestors, each after all that inherit from it."""
        return self.memo.once(self._trace_lineage, file, key)

    def _trace_lineage(self, file: int, key: str) -> Value:
        language, entry = self.language(file), f.entry(key, f.BASES)
        homes = dict.fromkeys([file, *(self.sharing.publishers(language.family, entry) if language.reopens else ())])
        bases = [value for home in homes for value in self._listed(home, entry)]
        bases += self._added(file, key, f.BASES) if language.extends else ()
        line: list[Thing] = [(f.CLASS, file, key)]
        for kind, home, owner in (thing for value in bases for each in value for thing in self.whole(each)):
            if kind in _HAS_MEMBERS:
                line += self.lineage(home, owner)
            elif kind == f.MODULE and home:
                line.append((kind, home, owner))
        return tuple(reversed(dict.fromkeys(reversed(line))))[:_MAX_ANCESTORS]

    def binds(self, file: int, name: str) -> bool:
        return f.entry("", name) in self.memo.outline(file)
