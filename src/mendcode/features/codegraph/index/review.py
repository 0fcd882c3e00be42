"""The callers that an edit leaves behind."""

import contextlib
import re
from collections.abc import Iterator, Mapping

from mendcode.features.codegraph.index.calls import Calls
from mendcode.features.codegraph.index.refresh import Index, Progress
from mendcode.features.codegraph.index.store import CERTAIN, Edge
from mendcode.features.codegraph.index.symbols import Definition, Row
from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.extraction import extract
from mendcode.features.codegraph.signatures import changed_symbols, withdrawn_names
from mendcode.features.codegraph.sources import MAX_FILE_BYTES, as_source
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited

_INERT = re.compile(rb"\s*(?:$|#|//|/?\*|(?:import|from|use|using)\b|(?:\w+,|[)}];?)$)")  # comments and imports
_MOST_SYMBOLS = 20


class Review:
    def __init__(self, index: Index, calls: Calls, before: Mapping[str, bytes]) -> None:
        """`before` has what the edited files held. Edges are read as they were then, since some no longer resolve."""
        self._index, self._calls, self._before = index, calls, before
        self._symbols, self._store = calls.symbols, index.store
        self._texts: dict[str, bytes] = {}
        self._new_keys: dict[int, set[str]] = {}
        self._withdrawn: list[tuple[str, str, list[int]]] = []  # a path, a name, and the files that looked for it

    def left_behind(self, progress: Progress) -> list[Row]:
        """Each row is a symbol with its `change`, and the `users` that still expect it as it was."""
        self._index.refresh(progress, self._before)
        changes = [each for path in self._before for each in self._changes(path)]
        used = [(*each, edges) for each in changes if (edges := self._users(each[0], is_removed=each[1] is None))]
        places = [self._symbols.place(old) for old, _, _ in used[:_MOST_SYMBOLS]]
        self._index.refresh(progress)
        rows = []
        for place, (old, signature, edges) in zip(places, used, strict=False):
            users = self._still_using(old, edges) if signature is None else self._unchanged(old)
            change = "removed" if signature is None else "signature"
            rows += [place | {"change": change, "signature": signature, "users": users}] * bool(users)
        for path, name, files in self._withdrawn[:_MOST_SYMBOLS]:
            users = [row for file in files if file in self._store.files for row in self._broken_imports(file, name)]
            rows += [{"path": path, "line": 1, "symbol": name, "change": "withdrawn", "users": users}] * bool(users)
        return rows

    def _broken_imports(self, file: int, name: str) -> Iterator[Row]:
        resolver = self._index.resolver
        for (relation, target), sites in self._store.references(file).items():
            resolver.memo.steps = 0
            if (
                relation == f.IMPORTS
                and target
                and target[::2] == (f.MEMBER, name)
                and not resolver.evaluate(file, target)
            ):
                yield from (self._row(Edge(file, relation, 0, name, CERTAIN, 1, b""), *site) for site in sites)

    def edited_symbols(self) -> list[Definition]:
        """The innermost ones whose text differs, and the file itself if new code stands outside them all."""
        found: list[Definition] = []
        for path in self._before:
            if not (file := self._store.by_path.get(path)):
                found += map(self._symbols.whole_file, self._index.seekers(path))
                continue
            if not file.language:
                continue
            old_lines, lines = self._old_lines(path), self._text(path).split(b"\n")
            old, known = b"\n".join([*old_lines, b""]), set(old_lines)
            outer = [each for each in self._symbols.of_file(file.id) if each.reach != f.LOCAL]
            edited = [each for each in outer if b"\n".join([*lines[each.first - 1 : each.last], b""]) not in old]
            owners = {each.key.rpartition(".")[0] for each in edited}
            found += [each for each in edited if each.key not in owners]
            covered = {number for each in outer for number in range(each.first, each.last + 1)}
            loose = (line for number, line in enumerate(lines, 1) if number not in covered and line not in known)
            found += [self._symbols.whole_file(file.id)] * any(not _INERT.match(line) for line in loose)
        return found

    def _text(self, path: str) -> bytes:
        if path not in self._texts:
            self._texts[path] = b""
            with contextlib.suppress(OSError, UserError):
                self._texts[path] = as_source(read_limited(self._index.root / path, MAX_FILE_BYTES))
        return self._texts[path]

    def _changes(self, path: str) -> Iterator[tuple[Definition, str | None]]:
        """With the new signature, or None for one that is gone."""
        file = self._store.by_path[path]
        if not file.language:
            return
        facts, old = extract(file.language, path, self._text(path)), self._symbols.of_file(file.id)
        removed = set()
        for symbol, new in changed_symbols(file.language, [f.Symbol(*each[2:]) for each in old], facts.symbols):
            # An import may have taken a definition's place.
            if new or not (symbol.key == symbol.name and f.entry("", symbol.name) in facts.outline):
                removed |= set() if new else {symbol.name}
                yield next(each for each in old if each[2:] == symbol), new and new.signature
        self._new_keys[file.id] = {each.key for each in facts.symbols} - {each.key for each in old}
        needs = self._store.rows("SELECT source, entries FROM needs WHERE file = ?", file.id)
        for name in withdrawn_names(self._store.outline(file.id), facts.outline):
            askers = [source for source, entries in needs if f" {name}\n" in f"{entries}\n"]
            self._withdrawn += [(path, name, askers)] * bool(askers and name not in removed)

    def _users(self, symbol: Definition, *, is_removed: bool = False) -> list[Edge]:
        calls = self._calls
        edges = calls.resolved_to(symbol, with_overridden=False) + calls.guessed_for(symbol) * calls.is_rare(symbol)
        return [each for each in edges if is_removed or each.relation == f.CALLS]

    def _row(self, edge: Edge, line: int, key: str) -> Row:
        facts = {"line": line, "certain": bool(edge.certainty), "relation": edge.relation}
        return self._symbols.place(self._symbols.keyed(edge.file, key)) | facts

    def _old_lines(self, path: str) -> list[bytes]:
        return as_source(self._before[path]).split(b"\n")

    def _unchanged(self, symbol: Definition) -> list[Row]:
        """A call on a line that the same edit wrote has been seen to."""
        rows = [self._row(edge, *site) for edge in self._users(symbol) for site in edge.sites]
        edited = {path: (set(self._old_lines(path)), self._text(path).split(b"\n")) for path in self._before}
        return [
            row
            for row in rows
            if row["path"] not in edited
            or b"".join(edited[row["path"]][1][row["line"] - 1 :][:1]) in edited[row["path"]][0]
        ]

    def _still_using(self, symbol: Definition, edges: list[Edge]) -> list[Row]:
        """Not those that now reach another symbol of the name, as after a move, nor those that the edit took away."""
        rows: dict[tuple[int, int], Row] = {}
        for edge in (each for each in edges if each.file in self._store.files):
            path = self._store.files[edge.file].path
            resolved = {
                line
                for other in self._store.edges("file = ? AND target_file AND certainty", edge.file)
                if other.target.rpartition(".")[2] == symbol.name
                or other.target in self._new_keys.get(other.target_file, ())
                for line, _ in other.sites
            }
            for line, key in self._moved(path, edge.sites) if path in self._before else edge.sites:
                if line not in resolved:
                    rows.setdefault((edge.file, line), self._row(edge, line, key))
        return list(rows.values())

    def _moved(self, path: str, sites: list[f.Site]) -> list[f.Site]:
        """Where the same lines are now, in the same symbols."""
        old, new, file = self._old_lines(path), self._text(path).split(b"\n"), self._store.by_path[path].id
        found = []
        for line, key in sites:
            around = self._symbols.keyed(file, key)
            span = range(around.first, min(around.last + 1, len(new)) + 1) if around.key == key else ()
            found += [(each, key) for each in span if new[each - 1] == old[line - 1]]
        return found
