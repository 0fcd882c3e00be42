"""Which files have an entry, in languages where a name is found without importing its file."""

from collections import deque
from collections.abc import Callable

from mendcode.features.codegraph.index.modules import Modules
from mendcode.features.codegraph.index.store import Store
from mendcode.features.codegraph.reading import facts as f

Need = tuple[int, str]  # an entry of a file's outline. File 0 has the published entries, and the list of files
_MOST_REMEMBERED = 200_000


class Sharing:
    def __init__(self, store: Store, modules: Modules, need: Callable[[Need], None]) -> None:
        self._store, self._modules, self._need = store, modules, need
        self._publishers: dict[tuple[str, str], list[int]] = {}
        self._spaces: dict[str, bool] = {}
        self._direct: dict[int, tuple[list[int], list[Need]]] = {}
        self._reached: dict[int, dict[int, int]] = {}

    def forget(self) -> None:
        self._publishers, self._spaces, self._direct, self._reached = {}, {}, {}, {}

    def publishers(self, family: str, entry: str) -> list[int]:
        """In the order of their paths."""
        self._need((0, entry))
        if (found := self._publishers.get((family, entry))) is None:
            if len(self._publishers) > _MOST_REMEMBERED:
                self._publishers = {}
            files = map(self._store.files.get, self._store.column("SELECT file FROM published WHERE entry = ?", entry))
            own = sorted(
                (each.path, each.id) for each in files if each and each.language and each.language.family == family
            )
            found = self._publishers[family, entry] = [file for _, file in own]
        return found

    def has_space(self, family: str, key: str) -> bool:
        self._need((0, entry := f.space_entry(family, key)))
        if entry not in self._spaces:
            self._spaces[entry] = bool(self._store.rows("SELECT 1 FROM published WHERE entry = ? LIMIT 1", entry))
        return self._spaces[entry]

    def included(self, asker: int, files: list[int]) -> list[int]:
        """Those that it includes, however indirectly. Finding one rests only on the files on the way to it."""
        includers = self._includers(asker)
        found = [each for each in files if each in includers]
        passed = list(includers) if len(found) < len(files) else []
        for each in found if not passed else ():
            while each != asker:
                passed.append(each := includers[each])
        for each in passed:
            for need in self._includes(each)[1]:
                self._need(need)
        return found

    def _includers(self, asker: int) -> dict[int, int]:
        if asker not in self._reached:
            if len(self._reached) > 100:
                self._reached = {}
            found = self._reached[asker] = {asker: asker}
            waiting = deque([asker])
            while waiting:
                file = waiting.popleft()
                for each in self._includes(file)[0]:
                    if each not in found:
                        found[each] = file
                        waiting.append(each)
        return self._reached[asker]

    def _includes(self, file: int) -> tuple[list[int], list[Need]]:
        if file not in self._direct:
            entry, importer = f.entry("", f.INCLUDES), self._store.files[file]
            listed = (self._store.outline(file).get(entry) or (0,))[1:]
            found = [self._modules.find_with_needs(each[1], importer) for each in listed if each]
            needs = [(file, entry), *((0, each) for _, needed in found for each in needed)]
            self._direct[file] = [module.file for module, _ in found if module], needs
        return self._direct[file]
