"""Importing sources from memory. No bytecode is read or written: it would end a project's trust, or get round it."""

import importlib.util
import re
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType

from mendcode.loader.own_code.sources import Source

_offered: dict[str, tuple[Source, str]] = {}


def offer(source: Source, replaced: str = "") -> None:
    """Make its module importable. A copy of the built-in package `replaced` means itself wherever it names that."""
    if not _offered:
        sys.meta_path.insert(0, _Finder())
    _offered[source.module] = source, replaced


def offered(module: str) -> tuple[Source, str] | None:
    return _offered.get(module.partition(".")[0])


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, text: bytes) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, fullname: str | None = None) -> CodeType:
        return compile(self._text, self.path, "exec", dont_inherit=True)


class _Finder(MetaPathFinder):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not (found := offered(fullname)):
            return None
        (source, replaced), parts = found, fullname.split(".")[1:]
        inside = "".join(f"{part}/" for part in parts)
        is_package = f"{inside}__init__.py" in source.files or f"{inside[:-1]}.py" not in source.files
        if parts and is_package and not any(name.startswith(inside) for name in source.files):
            raise ModuleNotFoundError(f"{source.path.name} has no {inside[:-1]}.py", name=fullname)
        name = f"{inside}__init__.py" if is_package else f"{inside[:-1]}.py"
        text, file = source.files.get(name, b""), source.path / name if source.is_folder else source.path
        if replaced:
            text = re.sub(rf"\b{re.escape(replaced)}\b".encode(), source.module.encode(), text)
        folders = [str(file.parent)] if is_package else None
        loader = _Loader(fullname, str(file), text)
        return importlib.util.spec_from_file_location(fullname, file, loader=loader, submodule_search_locations=folders)
