"""Bringing the index up to date: reading the files that changed, then linking those that depend on what changed."""

import itertools
import marshal
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from mendcode.features.codegraph.index.links import Links, links_elsewhere, links_of
from mendcode.features.codegraph.index.modules import Modules, need_of
from mendcode.features.codegraph.index.resolver import Resolver
from mendcode.features.codegraph.index.store import File, Store
from mendcode.features.codegraph.index.tree import Tree
from mendcode.features.codegraph.languages import languages
from mendcode.features.codegraph.reading.facts import SPACES
from mendcode.features.codegraph.reading.files import Reading, give_up, read, read_data
from mendcode.system.parallel import in_processes

Progress = Callable[[float], None]
_WORTH_PROCESSES = 1 << 20  # bytes. Starting one takes as long as reading a third of that
_MANY_FILES = 1000  # to link
_BATCH = 400  # files to a transaction, so that an interrupted index is not lost
_READING_SHARE = 0.85


class Index:
    def __init__(self, root: Path, store: Store, tree: Tree) -> None:
        self.root, self.store, self.tree = root, store, tree
        self._modules = Modules(root, store)
        self.resolver = Resolver(store, self._modules)
        self._doubted = set(store.by_path)  # to compare with the tree
        self._may_be_unlinked = True
        self.is_wary = False  # some file may crash its parser, so none is parsed in this process
        self.before_link: Callable[[int], None] = lambda _file: None
        self.after_link: Callable[[int], None] = lambda _file: None

    def refresh(self, progress: Progress, pretended: Mapping[str, bytes] | None = None) -> None:
        """The `pretended` files are taken to hold that, until the next refresh."""
        pretended, known = pretended or {}, self.store.by_path
        paths, stamps = self.tree.scan() | self._doubted, self.tree.stamps
        self._doubted = paths  # until all of it is stored
        gone = [known[path] for path in paths - stamps.keys() - pretended.keys() if path in known]
        stale = [
            path
            for path in sorted(paths & stamps.keys() - pretended.keys())
            if path not in known or known[path].stamp != stamps[path]
        ]
        given = [read_data(path, data, self._digest(path)) for path, data in pretended.items()]
        if gone or stale or given:
            self._may_be_unlinked = True
            readings = itertools.chain(given, self._read(stale, progress))
            self._store(gone, list(itertools.islice(readings, _BATCH)))
            while batch := list(itertools.islice(readings, _BATCH)):
                self._store([], batch)
        self._doubted = set(pretended)
        if self._may_be_unlinked:
            self._link(progress)
            self._may_be_unlinked = False

    def seekers(self, path: str) -> list[int]:
        """The files that would import this one if it existed."""
        query = "SELECT source FROM needs WHERE file = 0 AND instr(char(10) || entries || char(10), ?)"
        return self.store.column(query, f"\n{need_of(path)}\n")

    def _digest(self, path: str) -> bytes:
        return self.store.by_path[path].digest if path in self.store.by_path else b""

    def _read(self, paths: list[str], progress: Progress) -> Iterator[Reading]:
        sizes = {path: min(int(self.tree.stamps[path].rpartition(" ")[2]), _WORTH_PROCESSES) + 1 for path in paths}
        jobs = [(str(self.root), path, self._digest(path)) for path in paths]
        total, done = sum(sizes.values()), 0
        is_large = total > _WORTH_PROCESSES and len(jobs) > 8
        for reading in in_processes(read, jobs, give_up) if is_large or self.is_wary else itertools.starmap(read, jobs):
            done += sizes[reading.path]
            progress(_READING_SHARE * done / total)
            yield reading

    def _store(self, gone: list[File], readings: list[Reading]) -> None:
        store, changed = self.store, dict[int, set[str]]()
        has_links = bool(store.rows("SELECT 1 FROM needs LIMIT 1"))
        with store.sql:
            for file in gone:
                self._note_outline(changed, file.id, b"")
                changed[0] |= self._modules.note(file.path, -1)
                self.before_link(file.id)
                store.remove_file(file)
            for reading in readings:
                self._put(reading, changed, has_links)
            store.unlink(self._dependents(changed) if has_links else ())
        self.resolver.forget(changed)

    def _put(self, reading: Reading, changed: dict[int, set[str]], has_links: bool) -> None:
        store = self.store
        old = store.by_path.get(reading.path)
        if old and old.digest == reading.digest:
            if old.stamp != reading.stamp:
                store.put_file(old._replace(stamp=reading.stamp))
            return
        language = languages().get(reading.language)
        described = (reading.path, language, reading.stamp, reading.digest, reading.lines, reading.skipped)
        file = store.put_file(File(old.id if old else 0, *described))
        affected = changed.setdefault(0, set())
        affected |= self._modules.note(file.path, 0 if old else 1)
        if old and old.language is not language:  # it is skipped now, or no longer
            affected |= self._modules.note(file.path, -1) | self._modules.note(file.path, 1)
        if old:
            self._note_outline(changed, file.id, reading.packed.outline if reading.packed else b"")
            store.clear_facts(file.id)
        if reading.packed:
            store.put_facts(file.id, reading.packed)
        if has_links:
            published = self._published(file.id)
            affected.update(changed[file.id].intersection(published) if old else published)
        store.unlink([file.id])

    def _note_outline(self, changed: dict[int, set[str]], file: int, packed: bytes) -> None:
        """Which entries differ from the stored ones. Lines are not among them, so most edits change none."""
        old, new = self.store.outline(file), marshal.loads(packed) if packed else {}
        changed[file] = {entry for entry in old.keys() | new.keys() if old.get(entry, 0) != new.get(entry, 0)}
        changed.setdefault(0, set()).update(changed[file].intersection(self._published(file)))

    def _published(self, file: int) -> list[str]:
        """Without the namespaces that other files have too, or each new file would have all the rest linked again."""
        shared = "entry GLOB ?2 AND EXISTS (SELECT 1 FROM published WHERE entry = own.entry AND file != ?1)"
        return self.store.column(
            f"SELECT entry FROM published own WHERE file = ?1 AND NOT ({shared})", file, f"{SPACES}*"
        )

    def _dependents(self, changed: dict[int, set[str]]) -> Iterable[int]:
        return {
            source
            for file, entries in changed.items()
            if entries
            for source, needed in self.store.rows("SELECT source, entries FROM needs WHERE file = ?", file)
            if not entries.isdisjoint(needed.split("\n"))
        }

    def _link(self, progress: Progress) -> None:
        store = self.store
        files = store.column("SELECT id FROM files WHERE NOT is_linked")
        if len(files) > _MANY_FILES:
            found = in_processes(links_elsewhere, [(store.data, self.root, each) for each in files], self._links_here)
        else:
            found = (self._links_here(store.data, self.root, each) for each in files)
        for start in range(0, len(files), _BATCH):
            with store.sql:
                for done, file in enumerate(files[start : start + _BATCH], start):
                    progress(_READING_SHARE + (1 - _READING_SHARE) * done / len(files))
                    self.before_link(file)
                    store.put_links(file, *next(found))
                    self.after_link(file)
        next(found, None)  # which ends the processes

    def _links_here(self, _data: Path, _root: Path, file: int) -> Links:
        return links_of(self.store, self.resolver, file)
