"""Who calls a symbol, and what it calls."""

from collections.abc import Iterator
from typing import NamedTuple

from mendcode.features.codegraph.index import inheritance
from mendcode.features.codegraph.index.links import member_guess
from mendcode.features.codegraph.index.resolver import Resolver
from mendcode.features.codegraph.index.store import DIRECT, GUESS, Edge
from mendcode.features.codegraph.index.symbols import MEMBER_KINDS, Definition, Row, Symbols
from mendcode.features.codegraph.reading import facts as f

_CALLABLE = ("function", "method", "class", "struct", "macro", "declaration")
_MOST_OVERRIDES = 5  # with more symbols of one name, those that they override are among them
_MOST_CANDIDATES = 3
_MOST_HEIRS = 200


class Listing(NamedTuple):
    rows: list[Row]
    total: int
    notes: tuple[str, ...] = ()


class Calls:
    def __init__(self, symbols: Symbols, resolver: Resolver) -> None:
        self.symbols, self._store, self._resolver = symbols, symbols.store, resolver

    def resolved_to(self, symbol: Definition, *, with_overridden: bool = True) -> list[Edge]:
        """Edges of every relation. A call of the method that it overrides may reach it too, so that is a guess."""
        store, language = self._store, self._store.files[symbol.file].language
        if not symbol.key:
            return store.edges("target_file = ? AND file != ?", symbol.file, symbol.file)
        keyed = "target_file = ? AND target = ?"
        edges = store.edges(keyed, symbol.file, symbol.key)
        if symbol.kind == "declaration":
            return [
                edge for each in self._definitions(symbol) for edge in self.resolved_to(each, with_overridden=False)
            ]
        if symbol.kind != "method" or not language:
            return edges
        owners = inheritance.owners(self._resolver, symbol.file, symbol.key)
        is_namesake = language.implicit_self and symbol.name == owners[0][1].rpartition(".")[2]
        if symbol.name in language.constructors or is_namesake:
            made = [*owners, *(self._heirs(owners, symbol.name) if not is_namesake else ())]
            return edges + [edge for each in made for edge in store.edges(f"{keyed} AND relation = ?", *each, f.CALLS)]
        if not with_overridden:
            return edges
        overridden = inheritance.overridden(self._resolver, *owners[0], symbol.name)
        for file, key in dict.fromkeys(overridden + (self._required(symbol) if language.implicit_interfaces else [])):
            edges += [
                each._replace(certainty=GUESS) for each in store.edges(keyed, file, key) if each.certainty != DIRECT
            ]
        return edges

    def _heirs(self, classes: list[tuple[int, str]], constructor: str) -> list[tuple[int, str]]:
        """The subclasses that have no constructor of their own."""
        found = list(classes)
        for parent in found:
            for edge in self._store.edges("target_file = ? AND target = ? AND relation = ?", *parent, f.INHERITS):
                for heir in ((edge.file, key) for _, key in edge.sites if len(found) < _MOST_HEIRS):
                    if heir not in found and not self.symbols.keyed(heir[0], f"{heir[1]}.{constructor}").id:
                        found.append(heir)
        return found[len(classes) :]

    def _namesakes(self, symbol: Definition) -> list[Definition]:
        files, family = self._store.files, self._resolver.language(symbol.file).family
        found = self.symbols.where(
            "name = ?1 AND name = ?1 COLLATE BINARY AND id != ?2 LIMIT 500", symbol.name, symbol.id
        )
        return [each for each in found if (language := files[each.file].language) and language.family == family]

    def _definitions(self, declared: Definition) -> list[Definition]:
        """A private function is declared by its own file."""
        found = {
            (each.file, each.key): each
            for each in self._namesakes(declared)
            if each.kind in ("function", "method")
            and (each.key == declared.key or ("." in each.key and declared.key.endswith(f".{each.key}")))
        }
        own = [each for each in found.values() if each.file == declared.file]
        return own or [each for each in found.values() if each.reach == f.PUBLIC]

    def _required(self, method: Definition) -> list[tuple[int, str]]:
        """The methods of interfaces that it may satisfy without saying so."""
        return [
            (each.file, each.key)
            for each in self._namesakes(method)
            if each.kind == "method"
            and inheritance.is_interface(self._resolver, each.file, each.key.rpartition(".")[0])
        ]

    def guessed_for(self, symbol: Definition) -> list[Edge]:
        """Calls that could not be resolved, and use its name."""
        files, language = self._store.files, self._store.files[symbol.file].language
        if symbol.kind not in _CALLABLE or not language or symbol.name in language.constructors:
            return []
        is_member = symbol.kind in MEMBER_KINDS
        # Where modules are values like any other, a function may be reached through one that is unknown.
        may_be_member = is_member or (language.exports and symbol.name not in language.members and self.is_rare(symbol))
        names = [member_guess(symbol.name)] * may_be_member
        names += [symbol.name] * (not is_member or language.implicit_self)
        edges = [each for name in names for each in self._store.edges("target_file = 0 AND target = ?", name)]
        if symbol.reach == f.LOCAL and not is_member:
            return [each for each in edges if each.file == symbol.file]
        return [each for each in edges if (other := files[each.file].language) and other.family == language.family]

    def callers(self, targets: list[Definition], limit: int) -> Listing:
        """Certain ones first. A guess that fits several of the targets is given once, without a target."""
        found: list[tuple[Edge, Definition | None]] = []
        guesses: dict[Edge, Definition | None] = {}
        asked: dict[tuple[object, ...], list[Edge]] = {}
        for target in targets:
            edges = self.resolved_to(target, with_overridden=len(targets) <= _MOST_OVERRIDES)
            found += [(each, target) for each in edges if each.relation == f.CALLS]
            sort = (target.name, target.kind, self._store.files[target.file].language, target.reach or target.file)
            if sort not in asked:
                asked[sort] = self.guessed_for(target)
                guesses |= {each: None if each in guesses else target for each in asked[sort]}
            elif asked[sort]:
                guesses |= dict.fromkeys(asked[sort])
                asked[sort] = []
        order: dict[Definition | None, int] = {each: place for place, each in enumerate(targets)}
        found += guesses.items()
        found.sort(
            key=lambda pair: (not pair[0].certainty, order.get(pair[1], -1), self.symbols.place_order(pair[0].file))
        )
        rows: dict[tuple[int, int, Definition | None], Row] = {}
        total = sum(edge.size for edge, _ in found)
        for edge, aim in found:
            for line, caller in self._sites(edge) if len(rows) < limit else ():
                if (edge.file, line, aim) in rows:
                    total -= 1
                elif len(rows) < limit:
                    facts = {"line": line, "certain": bool(edge.certainty), "target": aim and self.symbols.place(aim)}
                    rows[edge.file, line, aim] = self.symbols.place(caller) | facts
        return Listing(list(rows.values()), total)

    def _sites(self, edge: Edge) -> Iterator[tuple[int, Definition]]:
        known: dict[str, Definition] = {}
        for line, key in edge.sites:
            yield line, known.get(key) or known.setdefault(key, self.symbols.keyed(edge.file, key))

    def callees(self, sources: list[Definition], limit: int) -> Listing:
        """Each once, at its definition. A guess is given only where few symbols have the name."""
        found: list[tuple[bool, int, int, Edge]] = []
        edges: dict[int, list[tuple[Edge, list[f.Site]]]] = {}
        for place, source in enumerate(sources):
            if source.file not in edges:
                own = self._store.edges("file = ? AND relation = ?", source.file, f.CALLS)
                edges[source.file] = [(each, each.sites) for each in own]
            for edge, sites in edges[source.file]:
                if lines := [line for line, _ in sites if source.first <= line <= source.last + (not source.key)]:
                    found.append((not edge.certainty, place, lines[0], edge))
        rows: dict[tuple[int, int], Row] = {}
        for is_guess, place, line, edge in sorted(found):
            for callee in [self.symbols.keyed(*edge[2:4])] if edge.target_file else self._candidates(edge):
                facts = {"certain": not is_guess, "calledAt": self.symbols.place(sources[place]) | {"line": line}}
                rows.setdefault((place, callee.id), self.symbols.row(callee) | facts)
        return Listing(list(rows.values())[:limit], len(rows))

    def _candidates(self, edge: Edge) -> list[Definition]:
        name, files = edge.target.removeprefix("."), self._store.files
        if name in self._resolver.language(edge.file).members:  # most likely a collection's own method
            return []
        named = self.symbols.where("name = ? AND name = ? COLLATE BINARY AND reach LIMIT 20", name, name)
        family = self._resolver.language(edge.file).family
        fitting = {
            (each.file, each.key): each
            for each in named
            if each.kind in _CALLABLE
            and (each.kind in MEMBER_KINDS) == (name != edge.target)
            and (language := files[each.file].language)
            and language.family == family
        }
        return list(fitting.values()) if len(fitting) <= _MOST_CANDIDATES and len(named) < 20 else []

    def is_rare(self, symbol: Definition) -> bool:
        """Whether a guess by its name is likely to mean it."""
        query = "SELECT count(*) FROM (SELECT 1 FROM symbols WHERE name = ? LIMIT ?)"
        return bool(self._store.column(query, symbol.name, _MOST_CANDIDATES + 1)[0] <= _MOST_CANDIDATES)
