"""Which type a method belongs to, what that inherits from, and which method it overrides or overloads."""

from mendcode.features.codegraph.index.resolver import Resolver
from mendcode.features.codegraph.reading import facts as f


def ancestors(resolver: Resolver, file: int, key: str) -> list[tuple[int, str]]:
    resolver.memo.steps = 0
    return [(home, owner) for kind, home, owner in resolver.lineage(file, key)[1:] if kind == f.CLASS]


def is_interface(resolver: Resolver, file: int, key: str) -> bool:
    owner, _, name = key.rpartition(".")
    return (f.INTERFACE, file, key) in resolver.entry(file, f.entry(owner, name))


def accepts(resolver: Resolver, file: int, key: str, count: int) -> bool:
    """Whether an overload takes that many arguments."""
    resolver.memo.needs.add((file, entry := f.entry(key, f.ARGUMENTS)))
    counts = resolver.memo.outline(file).get(entry)
    return not counts or any(fewest <= count <= most for fewest, most in counts[1:])


def owners(resolver: Resolver, file: int, key: str) -> list[tuple[int, str]]:
    """The type that a method belongs to, which other files may define."""
    resolver.memo.steps = 0
    language, (owner, _, name) = resolver.language(file), key.rpartition(".")
    if language.reopens:
        homes = resolver.sharing.publishers(language.family, f.entry(*owner.rpartition(".")[::2]))
        return [(home, owner) for home in dict.fromkeys([file, *homes])]
    if not language.compiled:
        return [(file, owner)]
    entries = (resolver.memo.outline(file).get(f.extension_entry(owner, each)) for each in (name, f.CONSTRUCTOR))
    pairs = [pair for each in entries for pair in (each or (0,))[1:] if pair[1] == (f.FUNCTION, key)]
    things = [thing for each, _ in pairs[:1] for thing in resolver.evaluate(file, each)]
    return [(home, each) for kind, home, each in things if kind == f.INSTANCE] or [(file, owner)]


def overridden(resolver: Resolver, file: int, owner: str, name: str) -> list[tuple[int, str]]:
    members = (each for home, key in ancestors(resolver, file, owner) for each in resolver.own(home, key, name))
    return [(home, key) for kind, home, key in members if kind == f.FUNCTION]
