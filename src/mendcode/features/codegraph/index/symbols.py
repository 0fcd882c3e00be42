"""Finding the symbols that a name means, and describing them."""

import difflib
import heapq
import posixpath
import re
from typing import Any, NamedTuple

from mendcode.features.codegraph.index import inheritance
from mendcode.features.codegraph.index.resolver import Resolver
from mendcode.features.codegraph.index.store import SYMBOL_BITS, File, Store
from mendcode.features.codegraph.languages import language_of
from mendcode.features.codegraph.names import SEPARATOR, qualified_by, within
from mendcode.features.codegraph.reading.facts import LOCAL
from mendcode.system.errors import UserError

Row = dict[str, Any]
_MOST_HEIRS = 10
TOP_LEVEL = "(top level)"
MEMBER_KINDS = ("method", "field")
_PLACE = re.compile(r"(.+?)::?([^:/].*)")
_TEST_PATH = re.compile(
    r"(?:^|[/._])(?i:tests?|__tests__|specs?|e2e)/|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|(?:[._-](?:tests?|spec|unittest)|[a-z](?:Tests?|Spec))\.\w+$"
)


class UnknownNameError(UserError):
    """Its text is the name."""


class Definition(NamedTuple):
    id: int
    file: int
    key: str
    name: str
    qualified: str
    kind: str
    line: int
    first: int
    last: int
    signature: str
    parameters: str
    reach: int


class Symbols:
    def __init__(self, store: Store, resolver: Resolver) -> None:
        self.store, self._resolver = store, resolver
        self._is_test: dict[int, bool] = {}

    def where(self, condition: str, *values: Any) -> list[Definition]:
        return list(map(Definition._make, self.store.sql.execute(f"SELECT * FROM symbols WHERE {condition}", values)))

    def of_file(self, file: int) -> list[Definition]:
        found = self.where("id BETWEEN ? AND ?", file << SYMBOL_BITS, ((file + 1) << SYMBOL_BITS) - 1)
        return sorted(found, key=lambda each: each.line)

    def keyed(self, file: int, key: str) -> Definition:
        """Of overloads, the one with the longest body. A file's own code has a stand-in."""
        found = self.where("file = ? AND key = ?", file, key) if key else []
        return max(found, key=_substance) if found else self.whole_file(file)

    def whole_file(self, file: int) -> Definition:
        return Definition(0, file, "", "", TOP_LEVEL, "file", 1, 1, self.store.files[file].lines, "", "", 1)

    def outermost(self, symbol: Definition) -> Definition:
        """What a local function does is done by the one around it."""
        key = symbol.key
        while symbol.reach == LOCAL and key:
            key = key.rpartition(".")[0]
            symbol = found if (found := self.keyed(symbol.file, key)).id or not key else symbol
        return symbol

    def is_in_tests(self, file: int) -> bool:
        if file not in self._is_test:
            self._is_test[file] = bool(_TEST_PATH.search(self.store.files[file].path))
        return self._is_test[file]

    def place_order(self, file: int) -> tuple[bool, str]:
        return self.is_in_tests(file), self.store.files[file].path

    def file_at(self, path: str, folder: str) -> File | None:
        """From the caller's folder, from the root, or by an ending that only one file has."""
        files = self.store.by_path
        found = files.get(posixpath.normpath(posixpath.join(folder, path))) or files.get(path)
        if found or not language_of(path):
            return found
        ending = [file for each, file in files.items() if each.endswith(f"/{path}")]
        return ending[0] if len(ending) == 1 else None

    def matching(self, written: str, folder: str, most: int) -> tuple[list[Definition], int]:
        """A name, perhaps qualified; a path; or a path with a line or a name. With how many more a bare name means."""
        written, left_out = written.strip().strip("`").removesuffix("()"), 0
        if file := self.file_at(written, folder):
            return [self.whole_file(file.id)], 0
        if (place := _PLACE.fullmatch(written)) and (file := self.file_at(place[1], folder)):
            found = within(self.of_file(file.id), place[2], file.path)
        elif (name := SEPARATOR.split(written)[-1]) != written:
            found = self.where("name = ?", written) or qualified_by(self.where("name = ?", name), written, self._path)
            found = found or self._inherited(written.removesuffix(name).rstrip(":.#>-\\/"), name, folder)
        else:
            query = "SELECT id FROM symbols WHERE name = ?1"
            ids = self.store.column(f"{query} AND name = ?1 COLLATE BINARY", name) or self.store.column(query, name)
            chosen = heapq.nsmallest(most, ids, key=lambda each: self.place_order(each >> SYMBOL_BITS))
            found, left_out = self.where(f"id IN ({','.join(map(str, chosen))})"), len(ids) - len(chosen)
        return sorted(found, key=self._order), left_out

    def _inherited(self, owner: str, name: str, folder: str) -> list[Definition]:
        heirs = self.matching(owner, folder, _MOST_HEIRS)[0] if owner and len(SEPARATOR.split(owner)) < 8 else []
        nearest = (
            inheritance.overridden(self._resolver, each.file, each.key, name)[:1]
            for each in heirs[:_MOST_HEIRS]
            if each.key
        )
        return [self.keyed(*place) for place in dict.fromkeys(place for places in nearest for place in places)]

    def _path(self, symbol: Definition) -> str:
        return self.store.files[symbol.file].path

    def _order(self, symbol: Definition) -> tuple[Any, ...]:
        return symbol.reach == LOCAL, symbol.kind == "declaration", self.place_order(symbol.file), symbol.line

    def required(self, written: str, folder: str, most: int) -> tuple[list[Definition], int]:
        """One of each set of overloads."""
        found, left_out = self.matching(written, folder, most)
        if not found:
            raise UnknownNameError(written)
        best: dict[tuple[int, str], Definition] = {}
        for each in found:
            best[each[1:3]] = max(best.get(each[1:3], each), each, key=_substance)
        return list(best.values()), left_out

    def similar(self, written: str) -> list[Row]:
        """Symbols with the same last name, or else with one that is spelt nearly so."""
        name = SEPARATOR.split(written.strip())[-1][:100]
        query = "SELECT DISTINCT name FROM symbols WHERE name BETWEEN ? AND ? LIMIT 300"
        near = difflib.get_close_matches(name, self.store.column(query, name[:3], name[:3] + "\U0010ffff"), 1)
        found = self.where("name = ? LIMIT 20", name) or self.where("name = ? LIMIT 20", "".join(near))
        return list(map(self.place, {each[1:3]: each for each in found}.values()))[:3]

    def row(self, symbol: Definition) -> Row:
        return self.place(symbol) | {"kind": symbol.kind, "endLine": symbol.last, "signature": symbol.signature}

    def place(self, symbol: Definition) -> Row:
        return {"path": self.store.files[symbol.file].path, "line": symbol.line, "symbol": symbol.qualified}


def _substance(symbol: Definition) -> tuple[bool, int, int]:
    return symbol.kind != "declaration", symbol.last - symbol.first, symbol.line
