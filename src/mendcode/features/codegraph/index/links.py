"""From a file's references to its edges."""

import functools
import marshal
from pathlib import Path
from typing import Any

from mendcode.features.codegraph.index import inheritance
from mendcode.features.codegraph.index.modules import Modules
from mendcode.features.codegraph.index.resolver import Resolver
from mendcode.features.codegraph.index.store import CERTAIN, DIRECT, GUESS, Store
from mendcode.features.codegraph.index.values import ANYTHING, UNKNOWN, Value
from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.facts import Expression

Target = tuple[int, str, int]  # a file and a key, or 0 and a name; and the certainty
Links = tuple[list[tuple[Any, ...]], dict[int, str]]  # a file's edges, and what it needs of each other file
_DEFINED = (f.FUNCTION, f.CLASS, f.INTERFACE, f.OBJECT)


def member_guess(name: str) -> str:
    return f".{name}"


def links_elsewhere(data: Path, root: Path, file: int) -> Links:
    """In a process that shares the work, and lives only while no file's facts change."""
    return links_of(*_opened(data, root), file)


@functools.cache
def _opened(data: Path, root: Path) -> tuple[Store, Resolver]:
    store = Store(data, root, only_reads=True)
    return store, Resolver(store, Modules(root, store))


def links_of(store: Store, resolver: Resolver, file: int) -> Links:
    resolver.memo.trim()
    resolver.memo.needs = set()
    has_open_members = (language := store.files[file].language) and language.open_members
    sites: dict[tuple[str, int, str, int], list[f.Site]] = {}
    for (relation, expression), found in store.references(file).items():
        resolver.memo.steps = 0
        targets = _called(resolver, file, expression) if relation == f.CALLS else _named(resolver, file, expression)
        if has_open_members and not targets and relation == f.CALLS:
            targets = _anywhere(resolver, file, expression)
        for target in targets:
            sites.setdefault((relation, *target), []).extend(found)
    needs: dict[int, list[str]] = {}
    for other, entry in resolver.memo.needs:
        if other != file:
            needs.setdefault(other, []).append(entry)
    edges = []
    for aim, found in sites.items():
        distinct = sorted(set(found)) if len(found) > 1 else found
        edges.append((file, *aim, len(distinct), marshal.dumps(distinct)))
    return edges, {other: "\n".join(entries) for other, entries in needs.items()}


def _called(resolver: Resolver, file: int, expression: Expression) -> list[Target]:
    assert expression
    receiver: Value = ()
    if expression[0] == f.MEMBER:
        if expression[1] is None:
            return [(0, member_guess(expression[2]), GUESS)]
        receiver = resolver.evaluate(file, expression[1]) or ANYTHING
        value = resolver.member(receiver, expression[2], file)
    elif expression[0] == f.COUNTED:
        return _overload(resolver, file, *expression[1:])
    else:
        value = resolver.evaluate(file, expression)
    if len(value) == 1 and value[0][0] <= f.CLASS and value[0][0] != UNKNOWN:  # nearly always
        is_direct = len(receiver) == 1 and receiver[0][0] in (f.SUPER, f.CLASS)
        return [(*value[0][1:], DIRECT if is_direct else CERTAIN)] if value[0][0] >= f.FUNCTION else []
    things = resolver.callables(value)
    if things and things[0][0] == f.SUPER:
        parents = inheritance.ancestors(resolver, things[0][1], things[0][2])[:1]
        return [(*each, CERTAIN) for each in parents if not inheritance.is_interface(resolver, *each)]
    is_open = not things or any(kind == UNKNOWN for kind, _, _ in things)
    defined = [(home, key) for kind, home, key in things if kind in (f.FUNCTION, f.CLASS)]
    if not defined and (variables := [each for each in value if each[0] == f.VARIABLE]):
        return [(*variables[-1][1:], CERTAIN)]
    is_direct = any(kind in (f.SUPER, f.CLASS) for kind, _, _ in receiver)
    certainty = GUESS if is_open or len(defined) > 1 else DIRECT if is_direct else CERTAIN
    targets = [(home, key, certainty) for home, key in defined]
    named = _last_tried(expression)
    if receiver and receiver[0][0] == f.SUPER and resolver.language(file).shares:  # the parent is foreign
        return targets
    if is_open and named[0] in (f.TOP, f.MEMBER):
        is_member = named[0] == f.MEMBER and not (receiver and all(each[0] in (f.MODULE, f.SPACE) for each in receiver))
        targets.append((0, member_guess(named[-1]) if is_member else named[-1], GUESS))
    return targets


def _last_tried(expression: tuple[Any, ...]) -> tuple[Any, ...]:
    while expression[0] == f.FIRST:
        expression = expression[-1] or expression[1]
    return expression


def _overload(resolver: Resolver, file: int, expression: Expression, count: int) -> list[Target]:
    """If none of the nearest class's overloads takes that many arguments, an inherited one is meant."""
    targets = _called(resolver, file, expression)
    if len(targets) != 1 or not targets[0][2] or inheritance.accepts(resolver, *targets[0][:2], count):
        return targets
    home, key, certainty = targets[0]
    owner, _, name = key.rpartition(".")
    fitting = [
        (*each, certainty)
        for each in inheritance.overridden(resolver, home, owner, name)
        if inheritance.accepts(resolver, *each, count)
    ]
    return fitting[:1] or [(0, member_guess(name), GUESS)]


def _anywhere(resolver: Resolver, file: int, expression: Expression) -> list[Target]:
    """A trait's method or an extension method may be called on a foreign value, and a macro without an import."""
    assert expression
    named = _last_tried(expression[1] if expression[0] == f.COUNTED else expression)
    if named[0] == f.TOP and named[1].isidentifier() and named[1].islower() and not resolver.binds(file, named[1]):
        return [(0, named[1], GUESS)]  # through a wildcard that leads nowhere, perhaps
    is_possible = named[0] == f.MEMBER or (named[0] == f.TOP and not named[1].isidentifier())
    if not is_possible or named[-1] in resolver.language(file).members:
        return []
    things = resolver.published(file, f.entry(f.ANYWHERE, named[-1]))
    homes = {home for kind, home, _ in things if kind == f.FUNCTION}
    roots = {resolver.evaluate(each, (f.MODULE, "crate")) for each in (file, *homes) if homes and named[0] == f.TOP}
    is_sure = len(things) == len(roots) == 1 and roots.pop()[0][0] == f.MODULE  # the only such macro, and this crate's
    return [(home, key, CERTAIN if is_sure else GUESS) for kind, home, key in things if kind == f.FUNCTION]


def _named(resolver: Resolver, file: int, expression: Expression) -> list[Target]:
    """By an import, or as a base."""
    value = resolver.evaluate(file, expression)
    modules = [(home, "", CERTAIN) for kind, home, _ in value if kind == f.MODULE and home]
    things = [thing for each in value for thing in resolver.whole(each)]
    defined = [(home, key) for kind, home, key in things if kind in _DEFINED and "{}" not in key.rpartition(".")[2]]
    defined = defined or [(home, key) for kind, home, key in things if kind == f.VARIABLE][-1:]
    return modules + [(home, key, CERTAIN if len(set(defined)) == 1 else GUESS) for home, key in defined]
