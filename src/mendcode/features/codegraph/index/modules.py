"""From what an import says to a file or folder of the project, by each ecosystem's rules."""

import contextlib
import posixpath
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jsonc

from mendcode.features.codegraph.index.store import File, Store
from mendcode.features.codegraph.sources import MAX_FILE_BYTES, as_source, is_manifest
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited

MANIFESTS = "//manifests"
_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_COMPILED = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_UPWARDS = re.compile(r"^(?:\.{0,2}/)+")
_FIXTURES = re.compile(r"(?:^|/)(?:tests?|fixtures?|testdata|mocks?|stubs?)/")
_BUILT = re.compile(r"^(?:\./)?(?:dist|build|lib|out)/(?:(?:esm|cjs|es|types)/)?")


class Module(NamedTuple):
    file: int  # 0 for a folder alone
    folder: str | None = None  # where its submodules are


def _stem(path: str) -> str:
    folder, slash, name = path.rpartition("/")
    return folder + slash + name.partition(".")[0]


def need_of(path: str) -> str:
    return f"/{_stem(path)}"


def _above(path: str) -> Iterator[str]:
    while path:
        yield (path := path.rpartition("/")[0])


def _join(*parts: str) -> str:
    return "" if (path := posixpath.normpath(posixpath.join(*parts))) == "." else path


class Modules:
    """Each look at the list of files is noted through `need`, so that it is repeated when the answer may differ."""

    def __init__(self, root: Path, store: Store) -> None:
        self._root, self._files = root, store.by_path
        self._folders: Counter[str] = Counter()
        self._named: dict[str, set[str]] = {}  # files and folders, by the start of their last name
        self._manifests: dict[str, Any] = {}
        self._packages: dict[str, dict[str, str]] = {}
        self._found: dict[tuple[str, str, str], tuple[Module | None, set[str]]] = {}
        self.need: Callable[[str], None] = lambda _entry: None
        for path in self._files:
            self.note(path, 1)

    def note(self, path: str, change: int) -> set[str]:
        """A file came (1), went (-1) or was edited (0). Returns the needs that this affects."""
        affected, self._found = set(), {}
        if is_manifest(path):
            self._manifests, self._packages = {}, {}
            affected.add(MANIFESTS)
        for each in (path, *_above(path)) if change else ():
            self._folders[each] += change * (each != path)
            if each == path or self._folders[each] == (change > 0):
                name = _stem(each).rpartition("/")[2]
                (set.add if change > 0 else set.discard)(self._named.setdefault(name, set()), each)
                affected |= {need_of(each), f"//{name}"}
        return affected

    def find(self, specifier: str, importer: File) -> Module | None:
        module, needs = self.find_with_needs(specifier, importer)
        for each in needs:
            self.need(each)
        return module

    def find_with_needs(self, specifier: str, importer: File) -> tuple[Module | None, set[str]]:
        assert importer.language
        name = importer.language.modules or importer.language.name
        key = (name, specifier, importer.path if name == "cargo" else importer.path.rpartition("/")[0])
        if key not in self._found:
            rule = {"python": self._python, "node": self._node, "go": self._go, "cargo": self._cargo}
            needs, need = set[str](), self.need
            self.need = needs.add
            self._found[key] = rule.get(name, self._included)(specifier, importer), needs
            self.need = need
        return self._found[key]

    def _file(self, stem: str, endings: Iterable[str] = ("",)) -> int:
        self.need(need_of(stem))
        return next((file.id for each in endings if (file := self._files.get(stem + each)) and file.language), 0)

    def _is_folder(self, path: str) -> bool:
        self.need(need_of(path))
        return self._folders[path] > 0

    def _called(self, name: str, near: str) -> list[str]:
        """The nearest first."""
        self.need(f"//{name}")
        found = self._named.get(name, ())
        return sorted(found, key=lambda path: (-len(posixpath.commonpath([path, near])), path.count("/"), path))

    def _manifest(self, path: str, *, is_named: bool = False) -> dict[str, Any]:
        self.need(MANIFESTS)
        is_inside = not posixpath.isabs(path) and not path.startswith("..")
        if path not in self._manifests and (path in self._files or (is_named and is_inside)):
            self._manifests[path] = {}
            # It may be half written; imports by path still work.
            with contextlib.suppress(OSError, UserError, ValueError, RecursionError):
                text = as_source(read_limited(self._root / path, MAX_FILE_BYTES)).decode(errors="replace")
                if path.endswith(".mod"):
                    self._manifests[path] = dict(re.findall(r'(?m)^[ \t]*(module)\s+"?([^\s"]+)', text))
                else:
                    self._manifests[path] = tomllib.loads(text) if path.endswith(".toml") else jsonc.loads(text)
        return _table(self._manifests.get(path))

    def _packages_in(self, manifest: str, *keys: str) -> dict[str, str]:
        """The folder of each package of the project, by the name that its manifest gives."""
        self.need(MANIFESTS)
        if manifest not in self._packages:
            found = self._packages[manifest] = {}
            for path in sorted(self._named.get(_stem(manifest), ()), key=lambda path: (path.count("/"), path)):
                name: Any = self._manifest(path) if path.rpartition("/")[2] == manifest else None
                for key in keys:
                    name = _table(name).get(key)
                if isinstance(name, str):
                    found.setdefault(name, path.rpartition("/")[0])
        return self._packages[manifest]

    def submodule(self, folder: str, name: str) -> Module | None:
        path = f"{folder}/{name}" if folder else name
        if file := self._package(path):
            return Module(file, path)
        if file := self._file(path, (".py", ".pyi")):
            return Module(file)
        return Module(0, path) if self._is_folder(path) else None

    def _package(self, folder: str) -> int:
        return self._file(f"{folder}/__init__".removeprefix("/"), (".py", ".pyi"))

    def _python(self, specifier: str, importer: File) -> Module | None:
        """Only dots, or a name without any."""
        above = list(_above(importer.path))
        if specifier[0] == ".":
            folders = above[len(specifier) - 1 :]
            return Module(self._package(folders[0]), folders[0]) if folders else None
        roots = [folder for folder in (*above, "src") if not self._package(folder)]
        near = [found for root in roots if (found := self.submodule(root, specifier))]
        if found := next((each for each in near if each.file), None):
            return found
        if specifier == self._root.name and (file := self._package("")):
            return Module(file, "")
        if specifier in sys.stdlib_module_names:
            return None
        for path in self._called(specifier, importer.path):
            parent = path.rpartition("/")[0]
            is_fixture = _FIXTURES.search(path.removeprefix(posixpath.commonpath([path, importer.path])))
            if (file := self._package(path)) and not (parent and self._package(parent)) and not is_fixture:
                return Module(file, path)
        return near[0] if near else self.submodule("", specifier)

    def _node(self, specifier: str, importer: File) -> Module | None:
        if specifier[0] == ".":
            places = [_join(importer.path, "..", specifier)]
        elif specifier[0] == "#":
            places = [each for folder in _above(importer.path) for each in self._mapped(folder, "imports", specifier)]
            places += self._aliased(specifier, importer.path)
        else:
            places = [*self._aliased(specifier, importer.path), *self._in_workspace(specifier)]
        return next((Module(file) for place in places if (file := self._script(place) or self._entry(place))), None)

    def _script(self, path: str) -> int:
        """TypeScript imports `a.js` to mean `a.ts`."""
        return self._file(path) or self._file(path, _SCRIPTS) or self._file(_COMPILED.sub("", path), _SCRIPTS)

    def _entry(self, folder: str) -> int:
        """A package's entry names what is built, which is rarely in the index, so its source is tried as well."""
        manifest = self._manifest(_join(folder, "package.json")) if self._is_folder(folder) else {}
        exported = _table(manifest.get("exports")).get(".", manifest.get("exports"))
        named = [manifest.get("source"), exported, *_table(exported).values(), *map(manifest.get, ("module", "main"))]
        paths = [path for each in named if isinstance(each, str) for path in (_BUILT.sub("src/", each), each)]
        paths += ["index", "src/index"] if manifest else ["index"]
        tried = (_join(folder, path, *index) for path in paths for index in ((), ("index",)))
        return next(filter(None, map(self._script, tried)), 0)

    def _in_workspace(self, specifier: str) -> list[str]:
        parts, size = specifier.split("/"), 1 + specifier.startswith("@")
        if (folder := self._packages_in("package.json", "name").get("/".join(parts[:size]))) is None:
            return []
        exported = self._mapped(folder, "exports", "/".join([".", *parts[size:]]))
        return [*exported, *(_join(folder, *inside, *parts[size:]) for inside in ((), ("src",)))]

    def _mapped(self, folder: str, key: str, specifier: str) -> list[str]:
        """By a package's `exports` or `imports`, under any of their conditions."""
        table = _table(self._manifest(_join(folder, "package.json")).get(key))
        flat = {name: list(each.values()) if isinstance(each, dict) else each for name, each in table.items()}
        return [
            _join(folder, path) for each in _substituted(flat, specifier) for path in (_BUILT.sub("src/", each), each)
        ]

    def _aliased(self, specifier: str, importer: str) -> list[str]:
        names = (_join(folder, name) for folder in _above(importer) for name in ("tsconfig.json", "jsconfig.json"))
        waiting, seen = [path for path in names if self._manifest(path)][:1], set()
        base: str | None = None
        aliases: tuple[str, dict[str, Any]] | None = None
        while waiting:
            if (path := waiting.pop()) in seen:
                continue
            seen.add(path)
            config = self._manifest(path if path.endswith(".json") else f"{path}.json", is_named=True)
            options, folder = _table(config.get("compilerOptions")), path.rpartition("/")[0]
            if base is None and isinstance(options.get("baseUrl"), str):
                base = _join(folder, options["baseUrl"])
            aliases = aliases or ((folder, _table(options["paths"])) if "paths" in options else None)
            referred = [_table(each).get("path") for each in _listed(config.get("references"))]
            waiting += [
                _join(folder, each) for each in (*referred, *_listed(config.get("extends"))) if isinstance(each, str)
            ]
        home = aliases[0] if aliases and base is None else base or ""
        places = [_join(home, each) for each in _substituted(aliases[1] if aliases else {}, specifier)]
        return places + ([] if base is None else [_join(base, specifier)])

    def _go(self, specifier: str, _importer: File) -> Module | None:
        packages = self._packages_in("go.mod", "module")
        for name in sorted(packages, key=len, reverse=True):
            if f"{specifier}/".startswith(f"{name}/"):
                folder = _join(packages[name], specifier[len(name) + 1 :])
                return Module(0, folder) if self._is_folder(folder) else None
        return None

    def _cargo(self, specifier: str, importer: File) -> Module | None:
        """`mod NAME`, `crate`, one or more of `super`, or the name of a crate."""
        folder, _, name = importer.path.rpartition("/")
        is_root = self._is_crate_root(importer.path)
        if specifier.startswith("mod "):
            homes = [folder] if is_root or name == "mod.rs" else [_stem(importer.path), folder]
            file = next(filter(None, (self._rust_module(_join(home, specifier[4:])) for home in homes)), 0)
        elif specifier.partition(" ")[0] == "super":
            above = list(_above(folder if name == "mod.rs" else importer.path))[specifier.count(" ") :]
            file = (self._rust_module(above[0]) or self._crate(above[0])) if above else 0
        elif specifier == "crate":
            file = importer.id if is_root else next(filter(None, map(self._crate, _above(importer.path))), 0)
        else:
            crates = {
                name.replace("-", "_"): at for name, at in self._packages_in("Cargo.toml", "package", "name").items()
            }
            file = self._file(_join(crates[specifier], "src/lib.rs")) if specifier in crates else 0
        return Module(file) if file else None

    def _is_crate_root(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        above, _, last = folder.rpartition("/")
        if name in ("lib.rs", "main.rs") or f"/{folder}".endswith("/src/bin"):
            return True
        return last in ("tests", "examples", "benches") and bool(self._manifest(_join(above, "Cargo.toml")))

    def _rust_module(self, path: str) -> int:
        return self._file(f"{path}.rs") or self._file(_join(path, "mod.rs"))

    def _crate(self, folder: str) -> int:
        return self._file(_join(folder, "lib.rs")) or self._file(_join(folder, "main.rs"))

    def _included(self, specifier: str, importer: File) -> Module | None:
        """A file by its path: beside the importer, or else the nearest whose path ends so."""
        assert importer.language
        has_ending = "." in specifier.rpartition("/")[2] or importer.language.compiled
        endings = ("", *(f".{each}" for each in sorted(importer.language.extensions) if not has_ending))
        if file := self._file(_join(importer.path, "..", specifier.lstrip("/")), endings):
            return Module(file)
        tails = tuple(f"/{_UPWARDS.sub('', specifier)}{each}" for each in endings)
        paths = self._called(_stem(specifier).rpartition("/")[2], importer.path)
        return next((Module(file) for path in paths if f"/{path}".endswith(tails) and (file := self._file(path))), None)


def _substituted(patterns: dict[str, Any], specifier: str) -> Iterator[str]:
    """The targets of the patterns that fit, the longest pattern's first. Each may have one `*`."""
    for pattern in sorted(patterns, key=len, reverse=True):
        start, star, end = pattern.partition("*")
        if specifier.startswith(start) and specifier.endswith(end) if star else specifier == pattern:
            middle = specifier.removeprefix(start).removesuffix(end)
            yield from (each.replace("*", middle) for each in _listed(patterns[pattern]) if isinstance(each, str))


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
