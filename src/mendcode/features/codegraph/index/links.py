"""From a file's references to its edges."""

import marshal

from mendcode.features.codegraph.index.resolver import ANYTHING, UNKNOWN, Resolver, Value
from mendcode.features.codegraph.index.store import CERTAIN, DIRECT, GUESS, Store
from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.facts import Expression

Target = tuple[int, str, int]  # a file and a key, or 0 and a name; and the certainty
_DEFINED = (f.FUNCTION, f.CLASS, f.INTERFACE, f.OBJECT)


def member_guess(name: str) -> str:
    return f".{name}"


def link(store: Store, resolver: Resolver, file: int) -> None:
    resolver.trim()
    resolver.needs = set()
    sites: dict[tuple[str, int, str, int], list[f.Site]] = {}
    for (relation, expression), found in store.references(file).items():
        resolver.steps = 0
        targets = _called(resolver, file, expression) if relation == f.CALLS else _named(resolver, file, expression)
        for target in targets:
            sites.setdefault((relation, *target), []).extend(found)
    needs: dict[int, list[str]] = {}
    for other, entry in resolver.needs:
        if other != file:
            needs.setdefault(other, []).append(entry)
    edges = []
    for aim, found in sites.items():
        distinct = sorted(set(found)) if len(found) > 1 else found
        edges.append((file, *aim, len(distinct), marshal.dumps(distinct)))
    store.put_links(file, edges, needs)


def _called(resolver: Resolver, file: int, expression: Expression) -> list[Target]:
    assert expression
    receiver: Value = ()
    if expression[0] == f.MEMBER:
        if expression[1] is None:
            return [(0, member_guess(expression[2]), GUESS)]
        receiver = resolver.evaluate(file, expression[1]) or ANYTHING
        value = resolver.member(receiver, expression[2], file)
    else:
        value = resolver.evaluate(file, expression)
    if len(value) == 1 and value[0][0] <= f.CLASS and value[0][0] != UNKNOWN:  # nearly always
        is_direct = len(receiver) == 1 and receiver[0][0] in (f.SUPER, f.CLASS)
        return [(*value[0][1:], DIRECT if is_direct else CERTAIN)] if value[0][0] >= f.FUNCTION else []
    things = resolver.callables(value)
    if things and things[0][0] == f.SUPER:
        return [(*each, CERTAIN) for each in resolver.ancestors(things[0][1], things[0][2])[:1]]
    is_open = not things or any(kind == UNKNOWN for kind, _, _ in things)
    defined = [(home, key) for kind, home, key in things if kind in (f.FUNCTION, f.CLASS)]
    if not defined and (variables := [each for each in value if each[0] == f.VARIABLE]):
        return [(*variables[-1][1:], CERTAIN)]
    is_direct = any(kind in (f.SUPER, f.CLASS) for kind, _, _ in receiver)
    certainty = GUESS if is_open or len(defined) > 1 else DIRECT if is_direct else CERTAIN
    targets = [(home, key, certainty) for home, key in defined]
    named = expression
    while named[0] == f.FIRST:
        named = named[-1] or named[1]
    if is_open and named[0] in (f.TOP, f.MEMBER):
        is_member = named[0] == f.MEMBER and not (receiver and all(each[0] in (f.MODULE, f.SPACE) for each in receiver))
        targets.append((0, member_guess(named[-1]) if is_member else named[-1], GUESS))
    return targets


def _named(resolver: Resolver, file: int, expression: Expression) -> list[Target]:
    """By an import, or as a base."""
    value = resolver.evaluate(file, expression)
    modules = [(home, "", CERTAIN) for kind, home, _ in value if kind == f.MODULE and home]
    things = [thing for each in value for thing in resolver.whole(each)]
    defined = [(home, key) for kind, home, key in things if kind in _DEFINED and "{}" not in key.rpartition(".")[2]]
    defined = defined or [(home, key) for kind, home, key in things if kind == f.VARIABLE][-1:]
    return modules + [(home, key, CERTAIN if len(set(defined)) == 1 else GUESS) for home, key in defined]
