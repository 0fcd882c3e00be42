"""Collecting what other files can reach in this one."""

from __future__ import annotations

from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.definitions import Definitions
from mendcode.features.codegraph.reading.lookup import either
from mendcode.features.codegraph.reading.scopes import FILE, LITERAL, NAMESPACE, ROUTINE, TYPE, Binding, Scope

_DEFINED = (f.FUNCTION, f.CLASS, f.INTERFACE, f.OBJECT)


class Outline:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions, self._evaluator = definitions, definitions.evaluator
        self._language = definitions.language
        self._members: dict[tuple[str, str], list[Binding]] = {}
        self._lists: dict[str, list[f.Expression]] = {}
        self._extensions: dict[str, list[tuple[f.Expression, f.Expression]]] = {}
        self._made_objects: set[str] = set()
        self.variables: dict[str, str] = {}  # the key of each entry that is a listed variable
        self.returned: dict[Scope, list[Binding]] = {}

    def add(self, owner: str, name: str, binding: Binding) -> None:
        earlier = [] if "only" in binding.settings else self._members.get((owner, name), [])
        self._members[owner, name] = earlier
        earlier.append(binding)

    def add_to_list(self, owner: str, name: str, expression: f.Expression) -> None:
        self._lists.setdefault(f.entry(owner, name), []).append(expression)

    def add_base(self, heir: f.Expression, base: f.Expression, *, is_first: bool = False) -> str | None:
        """Returns the heir's key, if it is defined here."""
        if key := self._own_key(heir):
            bases = self._lists.setdefault(f.entry(key, f.BASES), [])
            bases.insert(0 if is_first else len(bases), base)
        else:
            self._extend(heir, f.BASES, (f.EITHER, base))
        return key

    def adopt_owned(self) -> None:
        for owner, scope, name, expression in self._definitions.owned:
            self.attach(self._evaluator.owner_instance(owner, scope), scope, name, Binding(scope, {}, {}, expression))

    def attach(self, owner: f.Expression, scope: Scope, name: str, binding: Binding) -> None:
        """Data is kept only for an object's own fields, since what is set from outside holds for one instance."""
        if not owner:
            return
        value = binding.captures.get("value")
        defined = binding.ready or (self._evaluator.defined.get(value[0].id) if value else None)
        is_definition = bool(defined and defined[0] != f.OBJECT)
        if owner == (f.MODULE, ""):
            self.add(f.EXPORTS, name, binding)
        elif self._evaluator.is_exports(owner, name):
            self.add(f.EXPORTS, f.WHOLE, binding)
        elif self._language.members.get(name) == "itself":
            self.add_base(owner, self._evaluator.binding(binding))
        elif is_definition or not scope.is_local or owner == self._evaluator.own_instance(scope):
            if key := self._own_key(owner) or (self._make_object(owner) if is_definition else None):
                self.add(key, name, binding)
            elif is_definition:
                self._extend(owner, name, defined)

    def _extend(self, owner: f.Expression, name: str, member: f.Expression) -> None:
        named = owner
        while named and named[0] in (f.INSTANCE, f.FIRST, f.UNLESS_OWN):
            named = named[-1 if named[0] == f.FIRST else 1]
        if self._language.extends and named and named[0] in (f.TOP, f.MEMBER):
            self._extensions.setdefault(f.extension_entry(named[-1], name), []).append((owner, member))

    def _own_key(self, expression: f.Expression, depth: int = 0) -> str | None:
        if not expression or depth > 6:
            return None
        operation, file = expression[0], self._definitions.file
        if operation in _DEFINED:
            return str(expression[1])
        if operation == f.TOP:
            if expression[1] in self._made_objects:
                return str(expression[1])
            inner = [self._evaluator.bound(file, expression[1])] if expression[1] in file.names else []
        else:
            inner = list(expression[1:]) if operation in (f.INSTANCE, f.EITHER) else []
        return next(filter(None, (self._own_key(each, depth + 1) for each in inner)), None)

    def _make_object(self, owner: f.Expression) -> str | None:
        """A variable that is given functions, as in `app.use = function () {}`, is an object whatever it began as."""
        if not (owner and owner[0] == f.TOP and f.entry("", owner[1]) in self.variables):
            return None
        name: str = owner[1]
        began_as = self._evaluator.bound(self._definitions.file, name)
        if began_as and began_as[0] in (f.MODULE, f.MEMBER) and began_as != (f.MODULE, ""):
            return None
        self._made_objects.add(name)
        self._lists.setdefault(f.entry(name, f.BASES), []).append(began_as)
        return name

    def finish(self) -> tuple[dict[str, f.Expression], list[str]]:
        """The entries, and which of them are published."""
        definitions, evaluator, language = self._definitions, self._evaluator, self._language
        entries: dict[str, f.Expression] = {}
        shared = {(owner, name) for owner, name, _ in definitions.published}
        for owner, name, binding in definitions.published:
            self.add(owner, name, binding)
        for scope in definitions.scopes:
            if scope.kind in (FILE, NAMESPACE, TYPE, LITERAL):
                for name, bindings in scope.names.items():
                    self._members.setdefault((scope.key, name), []).extend(bindings)
                if language.shares and not scope.is_local and (scope.kind is not TYPE or language.reopens):
                    imported = evaluator.imported if scope.kind is FILE else ()
                    shared.update((scope.key, name) for name in scope.names if name not in imported)
            elif scope.kind is ROUTINE and scope.key == scope.caller and scope.node.id in evaluator.defined:
                self._add_result(scope, entries)
        for (owner, name), bindings in self._members.items():
            key, value = f.entry(owner, name), evaluator.joined(bindings)
            value = (f.OBJECT, name) if not owner and name in self._made_objects else value
            entries[key] = (f.VARIABLE, self.variables[key], value) if key in self.variables else value
        entries |= {key: (f.EITHER, *listed) for key, listed in self._lists.items()}
        entries |= {key: (f.EXTENSION, *pairs) for key, pairs in self._extensions.items()}
        entries |= {f.entry(key, f.ARGUMENTS): (f.COUNTS, *counts) for key, counts in definitions.counts.items()}
        published = {*self._extensions, *(f.space_entry(language.family, key) for key in definitions.spaces)}
        for owner, name in shared:
            is_internal = all("internal" in each.settings for each in self._members[owner, name])
            published.add(f.INTERNAL * is_internal + f.entry(owner, name))
        if language.reopens:
            published.update(key for key in self._lists if key.endswith(f.BASES) or key.startswith(f.EXPORTS))
        return dict.fromkeys(published) | entries, sorted(published)

    def _add_result(self, scope: Scope, entries: dict[str, f.Expression]) -> None:
        if declared := self._definitions.results.get(scope):
            result = self._evaluator.instance(declared, scope)
        else:
            result = self._evaluator.joined(self.returned[scope]) if scope in self.returned else None
        key = f.entry(scope.key, f.RETURNS)
        if result or key in entries:
            entries[key] = either([entries[key], result]) if key in entries else result

    def symbols(self) -> list[f.Symbol]:
        """Where a file says what it exports, the rest of it is private."""
        symbols = self._definitions.symbols
        exported = [
            (name, each) for (owner, name), bound in self._members.items() if owner == f.EXPORTS for each in bound
        ]
        if not exported:
            return symbols
        values = [self._evaluator.binding(binding) for _, binding in exported]
        names = {name for name, _ in exported} | {
            value[1] for value in values if value and value[0] in (f.TOP, *_DEFINED)
        }
        names |= {name for owner, name in self._members if owner in names and "{}" in owner}
        return [
            each._replace(reach=min(each.reach, f.PRIVATE)) if each.key.partition(".")[0] not in names else each
            for each in symbols
        ]
