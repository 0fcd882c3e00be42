"""Which symbols matter most: those that the most other files use."""

import itertools
from collections import Counter

from mendcode.features.codegraph.index.symbols import Definition, Symbols

_TEST_WEIGHT, _WEIGHT = 1, 5
_OTHERS = "certainty AND target_file != file AND target != ''"


class Ranking:
    """Counted at first use, then kept current as files are linked."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols, self._store = symbols, symbols.store
        self._scores: Counter[tuple[int, str]] | None = None
        self._order: list[tuple[int, str]] = []

    def _count(self, scores: Counter[tuple[int, str]], sign: int, condition: str, *values: int) -> None:
        is_in_tests = self._symbols.is_in_tests
        query = f"SELECT DISTINCT target_file, target, file FROM edges WHERE {condition}"
        for home, key, file in self._store.sql.execute(query, values):
            scores[home, key] += sign * (_TEST_WEIGHT if is_in_tests(file) else _WEIGHT)

    def change(self, file: int, sign: int) -> None:
        self._order = []
        if self._scores is not None:
            self._count(self._scores, sign, f"file = ? AND {_OTHERS}", file)

    def scores(self) -> Counter[tuple[int, str]]:
        if self._scores is None:
            self._scores = Counter()
            self._count(self._scores, 1, _OTHERS)
        return self._scores

    def best(self, folder: str, count: int) -> list[Definition]:
        """In a folder, or a file. What nothing else uses, such as a program's entry, comes last."""
        symbols, files = self._symbols, self._store.files
        inside = [
            file.id for file in files.values() if file.language and (not folder or f"{file.path}/".startswith(folder))
        ]
        wanted = {each for each in inside if not symbols.is_in_tests(each)} or set(inside)
        scores = self.scores()
        self._order = self._order or sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)
        places = itertools.islice((place for place in self._order if place[0] in wanted), count)
        found = {each.id: each for place in places if (each := symbols.keyed(*place)).id}
        rest: list[Definition] = []
        for file in sorted(wanted, key=lambda each: -files[each].lines) if len(found) < count else ():
            if len(found) + len(rest) >= 2 * count:
                break
            rest += [each for each in symbols.of_file(file) if each.reach and each.id not in found]
        rest.sort(key=lambda each: (each.kind in ("variable", "field"), -each.reach, each.qualified.count(".")))
        return [*found.values(), *rest][:count]
